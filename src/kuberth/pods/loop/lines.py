"""A pending pod's record, and the sorted lines in which such records wait."""

from bisect import bisect_left, insort
from collections.abc import Iterator
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.result import ScheduleResult
from kuberth.pods.loop.borrowers import Want

Stage = Literal["active", "backoff", "unschedulable", "gated", "placed"]

_rank = attrgetter("rank")


class QueuedPod(Struct, eq=False, gc=False):
    """A pod from its arrival until it is seen bound or gone, with the record of its attempts."""

    pod: PodInfo
    stage: Stage = "placed"
    """A pod is "placed" during an attempt, and from then on if it got a node."""
    pool: str | None = ""
    """While it is active: the pool in whose line it stands, or None if it goes before all."""
    want: Want | None = None
    """The line of borrowers in which it stands instead, or stood before the attempt under way."""
    rank: tuple[float, ...] = ()
    """Its sort key in the line where it stands."""
    attempts: int = 0
    first_tried: float = 0.0
    last_tried: float = 0.0
    backoff_ends: float = 0.0
    refusal: ScheduleResult | None = None
    """While it is unschedulable: why."""
    node: str = ""
    """The node that it is assumed on."""


class Line:
    """Pods sorted by `rank`, of which the first are taken off cheaply."""

    __slots__ = "_pods", "_start", "served"

    def __init__(self) -> None:
        self._pods: list[QueuedPod] = []
        self._start = 0
        self.served = 0
        """How many pods have gone in the line's present turn."""

    def __len__(self) -> int:
        return len(self._pods) - self._start

    def __getitem__(self, place: int) -> QueuedPod:
        return self._pods[self._start + place]

    def __iter__(self) -> Iterator[QueuedPod]:
        return map(self._pods.__getitem__, range(self._start, len(self._pods)))

    def add(self, queued: QueuedPod) -> None:
        insort(self._pods, queued, self._start, key=_rank)

    def extend(self, pods: list[QueuedPod]) -> None:
        if len(pods) * 16 < len(self):
            for queued in pods:
                self.add(queued)
        else:
            self._pods, self._start = sorted([*self, *pods], key=_rank), 0

    def remove(self, queued: QueuedPod) -> None:
        del self._pods[bisect_left(self._pods, queued.rank, self._start, key=_rank)]

    def skip(self, pods: int) -> None:
        self._start += pods
        if 2 * self._start >= len(self._pods):
            del self._pods[: self._start]
            self._start = 0
