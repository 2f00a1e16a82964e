"""How much of its worth each node would lose by taking a pod, kept up to date row by row."""

import numpy as np

from kuberth.framework.columns import Column, Rows
from kuberth.framework.recent import Recent
from kuberth.pods.cluster import Cluster
from kuberth.pods.demand import FRACTION, GPU, WHOLE, Demand
from kuberth.pods.packing.holes import hole_worths
from kuberth.pods.packing.mix import STEP, Mix, shape_of
from kuberth.pods.packing.worth import Worth

_DEMANDS = 256
_IDLE = -1
# In GPUs. Between equal losses, best fit decides.
_TIE = 1e-6
# Smaller differences are rounding errors, which must not set equal nodes apart.
_DECIMALS = 10


class _Known:
    """By node, for one demand."""

    def __init__(self, size: int) -> None:
        self.clock = np.full(size, -1)
        self.loss = np.zeros(size)
        self.device = np.zeros(size, np.intp)


class Losses:
    """For one cluster and one mix."""

    def __init__(self, mix: Mix) -> None:
        self.mix = mix
        self._holes = hole_worths(mix)
        self._worth = Worth(mix)
        self._known = Recent[Demand, _Known](_DEMANDS)

    def forget_rows(self) -> None:
        self._known.clear()

    def of(self, demand: Demand, cluster: Cluster, rows: Rows) -> Column:
        return self._caught_up(demand, cluster, rows).loss[rows]

    def device(self, demand: Demand, cluster: Cluster, row: int) -> int:
        """The one on which a fraction loses least."""
        device = int(self._caught_up(demand, cluster, np.array([row])).device[row])
        return cluster.devices.first_idle(row) if device == _IDLE else device

    def _caught_up(self, demand: Demand, cluster: Cluster, rows: Rows) -> _Known:
        known = self._known.recall(demand, lambda: _Known(len(cluster.nodes)))
        rows = rows[(cluster.changed_at > known.clock)[rows]]
        if len(rows):
            loss, known.device[rows] = self._work_out(demand, cluster, rows)
            known.loss[rows], known.clock[rows] = loss.round(_DECIMALS), cluster.clock
        return known

    def _work_out(self, demand: Demand, cluster: Cluster, rows: Rows) -> tuple[Column, Rows | int]:
        shape, part = shape_of(demand), demand.held.get(FRACTION, 0)
        shared = cluster.devices.shared[rows].astype(np.intp)
        gaps = (WHOLE - shared) * (shared > 0)
        idle = np.maximum(cluster.free[GPU][rows] - (shared > 0).sum(axis=1), 0)
        holes = self._holes[gaps // STEP].sum(axis=1)
        # One pass values each node as it is, then with the pod on idle devices, then in each hole.
        size, opened = len(rows), self._holes[(WHOLE - part) // STEP] if part else 0
        nodes, devices = (gaps >= (part or WHOLE)).nonzero()
        gap = gaps[nodes, devices]
        narrowed = holes[nodes] - self._holes[gap // STEP] + self._holes[(gap - part) // STEP]
        cpu, memory = cluster.free["cpu"][rows], cluster.free["memory"][rows]
        cpu_left, memory_left = cpu - shape.cpu, memory - shape.memory
        worth = self._worth(
            np.concatenate([idle, np.maximum(idle - shape.gpus, 0), idle[nodes]]),
            np.concatenate([holes, holes + opened, np.maximum(narrowed, 0)]),
            np.concatenate([cpu, cpu_left, cpu_left[nodes]]),
            np.concatenate([memory, memory_left, memory_left[nodes]]),
        )
        before = worth[:size] + _TIE * (idle + holes + (cluster.nodes.allocatable(GPU)[rows] > 0))
        loss = before - worth[size : 2 * size]
        if not len(nodes):
            return loss, _IDLE
        choices = np.full((size, 1 + gaps.shape[1]), np.inf)
        choices[:, 0] = np.where(idle > 0, loss, np.inf)
        choices[nodes, 1 + devices] = before[nodes] - worth[2 * size :] - _TIE * (1 - gap / WHOLE)
        best = choices.argmin(axis=1)
        return np.where(best > 0, choices[np.arange(size), best], loss), best - 1
