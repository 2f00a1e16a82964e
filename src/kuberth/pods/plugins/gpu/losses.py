"""How many usable GPUs each node would lose by taking a pod, kept up to date row by row."""

import numpy as np

from kuberth.framework.columns import Column, Rows
from kuberth.framework.recent import Recent
from kuberth.pods.cache.requests import GPU, PodRequests
from kuberth.pods.cache.shares import CARD_LABEL, WHOLE
from kuberth.pods.cache.view import View
from kuberth.pods.plugins.gpu.fragments import fragment_values
from kuberth.pods.plugins.gpu.mix import STEP, Mix, shape_of
from kuberth.pods.plugins.gpu.usable import UsableGpus

_SIZES_KEPT = 256
_IDLE = -1
# In GPUs. Between equal losses, best fit decides.
_TIE = 1e-6
# Smaller differences are rounding errors, which must not set equal nodes apart.
_DECIMALS = 10


class _Known:
    """By node, for one size of request."""

    def __init__(self, size: int) -> None:
        self.clock = np.full(size, -1)
        self.loss = np.zeros(size)
        self.device = np.zeros(size, np.intp)


class Losses:
    """The losses in one cache, for one mix of pods."""

    def __init__(self, mix: Mix) -> None:
        self.mix = mix
        self._fragments = fragment_values(mix)
        self._usable = UsableGpus(mix)
        self._known = Recent[PodRequests, _Known](_SIZES_KEPT)

    def forget_rows(self) -> None:
        self._known.clear()

    def of(self, requests: PodRequests, view: View, rows: Rows) -> Column:
        """The loss on each of these nodes, in GPUs."""
        return self._caught_up(requests, view, rows).loss[rows]

    def gpu(self, requests: PodRequests, view: View, row: int) -> int:
        """The GPU of the node on which a fraction loses least."""
        device = int(self._caught_up(requests, view, np.array([row])).device[row])
        return view.gpus.idle(row, 1)[0] if device == _IDLE else device

    def _caught_up(self, requests: PodRequests, view: View, rows: Rows) -> _Known:
        known = self._known.recall(requests, lambda: _Known(len(view.nodes)))
        rows = rows[(view.changed_at > known.clock)[rows]]
        if len(rows):
            loss, known.device[rows] = self._work_out(requests, view, rows)
            known.loss[rows], known.clock[rows] = loss.round(_DECIMALS), view.clock
        return known

    def _work_out(self, requests: PodRequests, view: View, rows: Rows) -> tuple[Column, Rows | int]:
        shape, share = shape_of(requests), requests.share
        parts = share.parts(view.nodes.labels[CARD_LABEL]) if share else WHOLE
        if isinstance(parts, int):
            part = np.full(len(rows), parts)
        else:
            part = np.minimum(parts[rows], WHOLE).astype(np.intp)
        shared = view.gpus.shared[rows].astype(np.intp)
        gaps = (WHOLE - shared) * (shared > 0)
        idle = np.maximum(view.free(GPU)[rows] - (shared > 0).sum(axis=1), 0)
        fragments = self._fragments[gaps // STEP].sum(axis=1)
        # One pass values each node as it is, with the pod on idle GPUs, and in each fragment.
        size, opened = (
            len(rows),
            shape.gpus * self._fragments[(WHOLE - part) // STEP] if share else 0,
        )
        nodes, devices = (gaps >= part[:, None]).nonzero()
        gap, part = gaps[nodes, devices], part[nodes]
        narrowed = (
            fragments[nodes] - self._fragments[gap // STEP] + self._fragments[(gap - part) // STEP]
        )
        cpu, memory = view.free("cpu")[rows], view.free("memory")[rows]
        cpu_left, memory_left = cpu - shape.cpu, memory - shape.memory
        # Only the first of a pod's several devices is chosen. The others count as idle ones.
        idle_left = np.maximum(idle[nodes] - (shape.gpus - 1), 0)
        usable = self._usable(
            np.concatenate([idle, np.maximum(idle - shape.gpus, 0), idle_left]),
            np.concatenate([fragments, fragments + opened, np.maximum(narrowed, 0)]),
            np.concatenate([cpu, cpu_left, cpu_left[nodes]]),
            np.concatenate([memory, memory_left, memory_left[nodes]]),
        )
        before = usable[:size] + _TIE * (idle + fragments + (view.allocatable(GPU)[rows] > 0))
        loss = before - usable[size : 2 * size]
        if not len(nodes):
            return loss, _IDLE
        choices = np.full((size, 1 + gaps.shape[1]), np.inf)
        choices[:, 0] = np.where(idle > 0, loss, np.inf)
        choices[nodes, 1 + devices] = before[nodes] - usable[2 * size :] - _TIE * (1 - gap / WHOLE)
        best = choices.argmin(axis=1)
        return np.where(best > 0, choices[np.arange(size), best], loss), best - 1
