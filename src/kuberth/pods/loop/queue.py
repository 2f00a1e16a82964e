"""The pending pods, each in one of the stages that `loop` describes."""

import math
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import count, takewhile
from operator import attrgetter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from kuberth.pods.cache.matchers import MatcherIndex, PodMatcher
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.result import PodEvent, ScheduleResult
from kuberth.pods.loop.order import QueueSort

Stage = Literal["active", "backoff", "unschedulable", "gated", "placed"]

PARKED_SECONDS = 300.0
"""Then a pod is tried again even if nothing that we watch has changed, as an extender may have."""

_URGENT = None
_rank = attrgetter("rank")


class QueuedPod(Struct, eq=False, gc=False):
    """A pod from its arrival until it is seen bound or gone, with the record of its attempts."""

    pod: PodInfo
    stage: Stage = "placed"
    """A pod is "placed" during an attempt, and from then on if it got a node."""
    pool: str | None = ""
    """While it is active: the pool in whose line it stands, or None if it goes before all."""
    is_borrowing: bool = False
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


class _Line:
    """Pods sorted by `rank`, of which the first are taken off cheaply."""

    __slots__ = "_pods", "_start"

    def __init__(self) -> None:
        self._pods: list[QueuedPod] = []
        self._start = 0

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


class SchedulingQueue:
    """Says which pod is next. Each pool has a line of active pods, and the lines take turns."""

    def __init__(
        self, order: QueueSort, backoff: tuple[float, float], home: Callable[[PodInfo], str]
    ) -> None:
        """`home` names the pool in whose line a pod belongs."""
        self.pods: dict[PodInfo, QueuedPod] = {}
        self.arrivals = Counter[tuple[Stage, str]]()
        """How many pods have entered each stage, by the event that sent them."""
        self.rejections = Counter[tuple[str, str]]()
        """How many of the unschedulable pods each profile's plugins have rejected."""
        self._order = order
        self._first_backoff, self._longest_backoff = backoff
        self._home = home
        self._cycle = 0
        self._serial = count()
        self._active: dict[str | None, _Line] = {}
        self._timed: dict[Stage, _Line] = {"backoff": _Line(), "unschedulable": _Line()}
        self._gated: set[QueuedPod] = set()
        self._waiting_for: dict[Hashable, dict[QueuedPod, None]] = {}
        self._awaited = MatcherIndex()
        self._next_timer = math.inf

    def size(self, stage: Stage) -> int:
        """How many pods wait in this stage."""
        if stage == "active":
            return sum(map(len, self._active.values()))
        return len(self._gated if stage == "gated" else self._timed[stage])

    def due(self) -> float:
        """When `pop` next gives a pod, if nothing changes."""
        if self._active:
            return -math.inf
        return min((line[0].rank[0] for line in self._timed.values() if line), default=math.inf)

    def busy(self) -> frozenset[str]:
        """The pools that have active pods of their own."""
        lines = self._active.items()
        return frozenset([pool for pool, line in lines if pool and not line[0].is_borrowing])

    # Arriving and leaving

    def add(self, pods: Iterable[PodInfo]) -> None:
        """Make new pods active."""
        order, cycle, serial, lines = (
            self._order,
            self._cycle,
            self._serial,
            dict[str, list[QueuedPod]](),
        )
        signature, pool, line = None, "", list[QueuedPod]()
        for pod in pods:
            if pod.signature is not signature:
                signature, pool = pod.signature, self._home(pod)
                line = lines.setdefault(pool, [])
            rank = False, *order(pod, cycle), next(serial)
            self.pods[pod] = queued = QueuedPod(pod, "active", pool, False, rank)
            line.append(queued)
        for pool, line in lines.items():
            self._active.setdefault(pool, _Line()).extend(line)
            self.arrivals["active", "UnschedulablePodAdd"] += len(line)

    def add_backing_off(self, pod: PodInfo, until: float, now: float) -> None:
        queued = self.pods[pod] = QueuedPod(pod, backoff_ends=until)
        self.resume(queued, "UnschedulablePodAdd", now)

    def replace(self, queued: QueuedPod, pod: PodInfo) -> None:
        """Let a newer version of a pod take its place."""
        del self.pods[queued.pod]
        self.pods[pod], queued.pod = queued, pod

    def remove(self, queued: QueuedPod) -> None:
        self._leave(self.pods.pop(queued.pod))

    # Attempts

    def pop(self, now: float) -> QueuedPod | None:
        """Begin the attempt of the pod whose turn it is, if any is due."""
        if now >= self._next_timer:
            self._expire(now)
        active = self._active
        if not active:
            return None
        pool = _URGENT if _URGENT in active else next(iter(active))
        line = active.pop(pool)
        queued = line[0]
        line.skip(1)
        if line:
            active[pool] = line
        self._cycle += 1
        _begin(queued, now)
        return queued

    def upcoming(self) -> Iterable[QueuedPod]:
        """The pods that `pop` would give next, as far as that is known without any turns taken."""
        return next(iter(self._active.values())) if len(self._active) == 1 else ()

    def pop_batch(self, batch: list[QueuedPod], now: float) -> None:
        """Begin the attempts of the first few that `upcoming` gave."""
        [(pool, line)] = self._active.items()
        line.skip(len(batch))
        if not line:
            del self._active[pool]
        self._cycle += len(batch)
        for queued in batch:
            _begin(queued, now)

    def take(self, queued: QueuedPod, now: float) -> None:
        """Begin a pod's attempt out of turn, whatever its stage, as its gang is being decided."""
        was_borrowing = queued.is_borrowing
        self._leave(queued)
        queued.is_borrowing = was_borrowing
        _begin(queued, now)

    def put_back(self, queued: QueuedPod) -> None:
        """Undo `pop`: the pod has not been tried, and keeps its place."""
        queued.stage, queued.is_borrowing = "active", bool(queued.rank[0])
        queued.attempts -= not queued.is_borrowing
        self._active.setdefault(queued.pool, _Line()).add(queued)

    def queue_behind(self, queued: QueuedPod, lender: str) -> None:
        """Put a pod behind the lender's own pods. Its next turn continues the same attempt."""
        self._stand(queued, lender, True)

    def refuse(self, queued: QueuedPod, result: ScheduleResult, now: float) -> None:
        """End a failed attempt. The pod waits for whatever the result says could help it."""
        self._leave(queued)
        if result.cause == "SchedulingGated":
            queued.stage, queued.attempts = "gated", 0
            self._gated.add(queued)
            self._await_events(queued, result)
            return
        doublings = min(queued.attempts - 1, 32)
        queued.backoff_ends = now + min(self._first_backoff * 2**doublings, self._longest_backoff)
        if result.cause == "SchedulerError":
            self.resume(queued, "ScheduleAttemptFailure", now)
            return
        until = max(now + PARKED_SECONDS, queued.backoff_ends)
        self._wait(queued, "unschedulable", until, "ScheduleAttemptFailure")
        self._await_events(queued, result)

    def _await_events(self, queued: QueuedPod, result: ScheduleResult) -> None:
        queued.refusal = replace(result, victims=()) if result.victims else result
        for event in _events(result):
            if event not in self._waiting_for and isinstance(event, PodMatcher):
                self._awaited.add(event)
            self._waiting_for.setdefault(event, {})[queued] = None
        for plugin in result.rejected_by:
            self.rejections[queued.pod.signature.scheduler_name, plugin] += 1

    # Waking

    def waiting_for(self, event: Hashable) -> list[QueuedPod]:
        """The unschedulable pods that this event could help."""
        return list(self._waiting_for.get(event, ()))

    def awaiting(self, pod: PodSignature) -> list[QueuedPod]:
        """The unschedulable pods that the arrival of such a pod on a node could help."""
        if not (self._awaited or PodEvent.ARRIVED in self._waiting_for):
            return []
        events = PodEvent.ARRIVED, *self._awaited.matching(pod)
        return list({each: None for event in events for each in self._waiting_for.get(event, ())})

    def unschedulable(self) -> list[QueuedPod]:
        return list(self._timed["unschedulable"])

    def wake(self, pods: Iterable[QueuedPod], event: str, now: float) -> None:
        """Have those of the pods that wait for a change tried again, after their backoff."""
        for queued in pods:
            if queued.stage in ("unschedulable", "gated"):
                self.resume(queued, event, now)

    def resume(self, queued: QueuedPod, event: str, now: float) -> None:
        if queued.backoff_ends <= now:
            self.activate(queued, event)
        else:
            self._leave(queued)
            self._wait(queued, "backoff", queued.backoff_ends, event)

    def activate(self, queued: QueuedPod, event: str) -> None:
        """Put a pod behind its equals in its own pool's line, without any backoff."""
        self._stand(queued, self._home(queued.pod), False)
        self.arrivals["active", event] += 1

    def hurry(self, queued: QueuedPod) -> None:
        """Put a pod before every pool's line, without any backoff."""
        if not (queued.stage == "active" and queued.pool is _URGENT):
            self._stand(queued, _URGENT, False)

    def _expire(self, now: float) -> None:
        events: dict[Stage, str] = {"backoff": "BackoffComplete"}
        for stage, line in self._timed.items():
            for queued in list(takewhile(lambda each: each.rank[0] <= now, line)):
                self.activate(queued, events.get(stage, "UnschedulableTimeout"))
        heads = (line[0].rank[0] for line in self._timed.values() if line)
        self._next_timer = min(heads, default=math.inf)

    def _stand(self, queued: QueuedPod, pool: str | None, is_borrowing: bool) -> None:
        self._leave(queued)
        queued.stage, queued.pool, queued.is_borrowing = "active", pool, is_borrowing
        queued.rank = is_borrowing, *self._order(queued.pod, self._cycle), next(self._serial)
        self._active.setdefault(pool, _Line()).add(queued)

    def _wait(self, queued: QueuedPod, stage: Stage, until: float, event: str) -> None:
        queued.stage, queued.rank = stage, (until, next(self._serial))
        self._timed[stage].add(queued)
        self._next_timer = min(self._next_timer, until)
        self.arrivals[stage, event] += 1

    def _leave(self, queued: QueuedPod) -> None:
        if queued.stage == "active":
            self._active[queued.pool].remove(queued)
            if not self._active[queued.pool]:
                del self._active[queued.pool]
        elif queued.stage == "gated":
            self._gated.remove(queued)
        elif queued.stage != "placed":
            self._timed[queued.stage].remove(queued)
        refusal, queued.refusal = queued.refusal, None
        queued.stage, queued.is_borrowing = "placed", False
        for event in _events(refusal) if refusal else ():
            del self._waiting_for[event][queued]
            if not self._waiting_for[event]:
                del self._waiting_for[event]
                if isinstance(event, PodMatcher):
                    self._awaited.remove(event)
        for plugin in refusal.rejected_by if refusal else ():
            self.rejections[queued.pod.signature.scheduler_name, plugin] -= 1


def _begin(queued: QueuedPod, now: float) -> None:
    if not queued.attempts:
        queued.first_tried = now
    queued.attempts += not queued.is_borrowing
    queued.stage, queued.is_borrowing, queued.last_tried = "placed", False, now


def _events(refusal: ScheduleResult) -> frozenset[Hashable]:
    return refusal.events.union(refusal.awaits, [PodEvent.LEFT] * refusal.awaits_room)
