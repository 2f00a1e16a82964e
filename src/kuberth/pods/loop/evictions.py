"""Which preemptor waits for which victims, so that it can be tried as soon as the last has gone."""

from collections.abc import Iterable

from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.loop.lines import QueuedPod


class PendingEvictions:
    """The victims that are still on their nodes. Each counts for the first pod that chose it."""

    def __init__(self) -> None:
        self._preemptor_of: dict[PodInfo, QueuedPod] = {}
        self._left: dict[QueuedPod, int] = {}

    def add(self, preemptor: QueuedPod, victims: Iterable[PodInfo]) -> None:
        """Record a preemptor's victims, in the place of any earlier ones."""
        self.forget(preemptor)
        if own := [victim for victim in victims if victim not in self._preemptor_of]:
            self._preemptor_of.update(dict.fromkeys(own, preemptor))
            self._left[preemptor] = len(own)

    def replace(self, old: PodInfo, new: PodInfo) -> None:
        """Follow a pod, which may be a victim, to its newer version."""
        if preemptor := self._preemptor_of.pop(old, None):
            self._preemptor_of[new] = preemptor

    def gone(self, pod: PodInfo) -> QueuedPod | None:
        """Note that a pod has gone, and return the preemptor whose last victim it was."""
        if (preemptor := self._preemptor_of.pop(pod, None)) is None:
            return None
        self._left[preemptor] -= 1
        return None if self._left[preemptor] else preemptor

    def forget(self, preemptor: QueuedPod) -> None:
        """Stop following a pod's victims."""
        if self._left.pop(preemptor, 0):
            self._preemptor_of = {v: p for v, p in self._preemptor_of.items() if p is not preemptor}
