"""Which GPUs of its node each pod has, and how full the shared ones are."""

from itertools import chain, count, islice

import numpy as np

from kuberth.framework.columns import Column
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import GPU
from kuberth.pods.cache.shares import WHOLE

Indexes = tuple[int, ...]

DEVICES_ANNOTATION = "kuberth/gpus"
"""On a pod in a saved world where GPUs are shared: the devices that it has, as `0,1`."""

# A pod that asks for more is surely counting something else, such as slices of time.
_MOST_LISTED = 1024


class GpuAssignments:
    """The GPUs of every node, by index. Each is idle, held whole by a pod, or shared."""

    def __init__(self, size: int) -> None:
        self.of: dict[PodInfo, Indexes] = {}
        """The GPUs of each bound pod that has any."""
        self.shared: Column = np.zeros((size, 0))
        """By node and device, the fractions' sum out of WHOLE. It widens as devices are opened."""
        self.part_of: dict[PodInfo, float] = {}
        """How much of each of its GPUs a pod that shares them holds, out of WHOLE."""
        self._held: dict[int, set[int]] = {}

    @property
    def is_sharing(self) -> bool:
        """Whether any device has ever been shared, or promised to a nominated pod's share."""
        return bool(self.shared.shape[1])

    def take(self, pod: PodInfo, row: int, wanted: Indexes | None, card: int) -> None:
        """Give the pod the `wanted` GPUs if they have room, and else those that fit it best.

        `card` is the MiB of each. A share of memory takes all of a card whose size is unknown.
        """
        if (share := pod.requests.share) is None:
            whole = pod.requests.held.get(GPU, 0)
            self.of[pod] = self.idle(row, whole, wanted or ()) if whole <= _MOST_LISTED else ()
            self._held.setdefault(row, set()).update(self.of[pod])
            return
        part = self.part_of[pod] = min(share.part(card), WHOLE)
        number = min(share.devices, _MOST_LISTED)
        devices = sorted(set(wanted or ()))
        if len(devices) != number or not all(self._has_room(row, n, part) for n in devices):
            used = self.shared[row]
            fullest = (n for n in np.argsort(-used, kind="stable").tolist() if used[n])
            choices = dict.fromkeys(chain(wanted or (), fullest, self.idle(row, number)))
            devices = sorted(islice((n for n in choices if self._has_room(row, n, part)), number))
        self.widen(devices[-1] + 1)
        for device in devices:
            self.shared[row, device] += part
        self.of[pod] = tuple(devices)

    def beside(self, others: list[PodInfo], pod: PodInfo, row: int, card: int) -> Indexes:
        """The GPUs that would fit the pod best once `others`, which have none yet, had theirs."""
        for each in (*others, pod):
            self.take(each, row, None, card)
        for each in others:
            self.release(each, row)
        return self.release(pod, row)

    def widen(self, devices: int) -> None:
        """Let `shared` hold at least so many devices for each node."""
        if (missing := devices - self.shared.shape[1]) > 0:
            self.shared = np.pad(self.shared, ((0, 0), (0, missing)))

    def release(self, pod: PodInfo, row: int) -> Indexes:
        """Undo `take`, and return the GPUs that the pod had."""
        devices = self.of.pop(pod)
        if pod in self.part_of:
            self.shared[row, list(devices)] -= self.part_of.pop(pod)
        else:
            self._held[row].difference_update(devices)
        return devices

    def idle(self, row: int, number: int, preferred: Indexes = ()) -> Indexes:
        """The lowest indexes that no pod uses. On a full node, they are past the last GPU."""
        busy = self._held.get(row, set()).union(np.flatnonzero(self.shared[row]).tolist())
        if len(set(preferred) - busy) == number:
            return tuple(sorted(set(preferred) - busy))
        return tuple(islice((device for device in count() if device not in busy), number))

    def _has_room(self, row: int, device: int, part: float) -> bool:
        used = self.shared[row, device] if device < self.shared.shape[1] else 0
        return device not in self._held.get(row, ()) and used + part <= WHOLE
