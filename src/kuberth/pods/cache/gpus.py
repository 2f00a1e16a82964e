"""Which GPUs of its node each pod has, and how full the shared ones are."""

from collections.abc import Collection
from itertools import count, islice

import numpy as np

from kuberth.framework.columns import Column
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import FRACTION, GPU, WHOLE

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
        self._held: dict[int, set[int]] = {}

    @property
    def is_sharing(self) -> bool:
        """Whether any device has ever been shared."""
        return bool(self.shared.shape[1])

    def take(self, pod: PodInfo, row: int, wanted: Indexes | None = None) -> None:
        """Give the pod the `wanted` GPUs if they have room, and else those that fit it best."""
        part, whole = pod.requests.held.get(FRACTION, 0), pod.requests.held.get(GPU, 0)
        if not part:
            devices = self._idle(row, whole, wanted or ()) if whole <= _MOST_LISTED else ()
            self._held.setdefault(row, set()).update(devices)
            self.of[pod] = devices
            return
        device = (
            wanted[0] if wanted and self._has_room(row, wanted[0], part) else self._fit(row, part)
        )
        if (missing := device + 1 - self.shared.shape[1]) > 0:
            self.shared = np.pad(self.shared, ((0, 0), (0, missing)))
        self.shared[row, device] += part
        self.of[pod] = (device,)

    def release(self, pod: PodInfo, row: int) -> Indexes:
        """Undo `take`, and return the GPUs that the pod had."""
        devices = self.of.pop(pod)
        if part := pod.requests.held.get(FRACTION):
            self.shared[row, devices[0]] -= part
        else:
            self._held[row].difference_update(devices)
        return devices

    def first_idle(self, row: int) -> int:
        """The lowest index that no pod uses. On a full node, it is past the last GPU."""
        return self._idle(row, 1)[0]

    def _idle(self, row: int, number: int, preferred: Collection[int] = ()) -> Indexes:
        busy = self._held.get(row, set()).union(np.flatnonzero(self.shared[row]).tolist())
        if len(set(preferred) - busy) == number:
            return tuple(sorted(set(preferred) - busy))
        return tuple(islice((device for device in count() if device not in busy), number))

    def _has_room(self, row: int, device: int, part: int) -> bool:
        used = self.shared[row, device] if device < self.shared.shape[1] else 0
        return device not in self._held.get(row, ()) and used + part <= WHOLE

    def _fit(self, row: int, part: int) -> int:
        """The fullest shared device that has room, or else an idle one."""
        used = np.where(self.shared[row] + part <= WHOLE, self.shared[row], 0)
        return int(used.argmax()) if used.any() else self.first_idle(row)
