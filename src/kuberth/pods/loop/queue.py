"""The pending pods, each in one of the stages that `loop` describes."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import count, islice, takewhile
from typing import TypeVar

from msgspec.structs import replace

from kuberth.pods.cache.matchers import MatcherIndex, PodMatcher
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.result import ALL_FALLBACKS, Fallbacks, PodEvent, ScheduleResult
from kuberth.pods.loop.borrowers import BorrowerOrder, Turn, Want
from kuberth.pods.loop.lines import Line, QueuedPod, Stage
from kuberth.pods.loop.order import QueueSort

PARKED_SECONDS = 300.0
"""Then a pod is tried again even if nothing that we watch has changed, as an extender may have."""

# A pool's turn lasts for so many pods. Like pods in a row are placed in far less time.
_TURN = 16
_URGENT = None
Key = TypeVar("Key")


class SchedulingQueue:
    """Says which pod is next.

    Each pool has a line of active pods, and the lines take turns. A pod that must borrow moves to
    a line of borrowers. Those go when no pool has a line left, in the order that `pools` gives.
    """

    def __init__(
        self, order: QueueSort, backoff: tuple[float, float], pools: BorrowerOrder
    ) -> None:
        self.pods: dict[PodInfo, QueuedPod] = {}
        self.arrivals = Counter[tuple[Stage, str]]()
        """How many pods have entered each stage, by the event that sent them."""
        self.rejections = Counter[tuple[str, str]]()
        """How many of the unschedulable pods each profile's plugins have rejected."""
        self._order = order
        self._first_backoff, self._longest_backoff = backoff
        self._pools, self._home = pools, pools.home
        self._cycle = 0
        self._popped: str | None = ""
        self._serial = count()
        self._active: dict[str | None, Line] = {}
        self._borrowers: dict[Want, Line] = {}
        self._turn: Turn | None = None
        """Set while the attempt under way is that of a pod from a line of borrowers."""
        self._woken: dict[str, set[QueuedPod]] = {}
        """By pool, the pods that a change may have helped, and that are still backing off."""
        self._timed: dict[Stage, Line] = {"backoff": Line(), "unschedulable": Line()}
        self._gated: set[QueuedPod] = set()
        self._waiting_for: dict[Hashable, dict[QueuedPod, None]] = {}
        self._awaited = MatcherIndex()
        self._next_timer = math.inf

    def size(self, stage: Stage) -> int:
        """How many pods wait in this stage."""
        if stage == "active":
            return sum(map(len, (*self._active.values(), *self._borrowers.values())))
        return len(self._gated if stage == "gated" else self._timed[stage])

    def due(self) -> float:
        """When `pop` next gives a pod, if nothing changes."""
        if self._active or self._borrowers:
            return -math.inf
        return min((line[0].rank[0] for line in self._timed.values() if line), default=math.inf)

    def fallbacks(self) -> Fallbacks:
        """What the pod that was last popped may do. It borrows at once only if it has no rival."""
        if self._turn:
            return Fallbacks(busy=self._turn.busy, reclaims=True)
        lines = (*self._active, *self._woken)
        if self._borrowers or any(pool is _URGENT or pool != self._popped for pool in lines):
            return Fallbacks(busy=self._pools.everyone(), reclaims=True)
        return ALL_FALLBACKS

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
            rank = *order(pod, cycle), next(serial)
            self.pods[pod] = queued = QueuedPod(pod, "active", pool, None, rank)
            line.append(queued)
        for pool, line in lines.items():
            self._active.setdefault(pool, Line()).extend(line)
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
        if not active and self._borrowers and (queued := self._pop_borrower(now)):
            return queued
        if not active:
            return None
        self._turn = None
        pool = self._popped = _URGENT if _URGENT in active else next(iter(active))
        queued = active[pool][0]
        self._advance(pool, 1)
        _begin(queued, now)
        return queued

    def _pop_borrower(self, now: float) -> QueuedPod | None:
        """Return None if pods with a better claim were backing off, and are now active."""
        lines = self._borrowers
        turn = self._pools.turn(list(lines), lambda want: lines[want][0].rank)
        for pool in self._pools.ahead_of(turn, self._woken) if self._woken else ():
            for queued in sorted(self._woken[pool], key=lambda each: each.rank):
                self.activate(queued, "BackoffComplete")
        if self._active:
            return None
        self._turn, line = turn, lines[turn.want]
        queued = line[0]
        line.skip(1)
        if not line:
            del lines[turn.want]
        _begin(queued, now)
        return queued

    def upcoming(self) -> Iterable[QueuedPod]:
        """The pods that `pop` would give next, up to the end of their pool's turn."""
        if len(self._active) == 1:
            return next(iter(self._active.values()))
        if not self._active or _URGENT in self._active:
            return ()
        line = next(iter(self._active.values()))
        return islice(line, _TURN - line.served)

    def pop_batch(self, batch: list[QueuedPod], now: float) -> None:
        """Begin the attempts of the first few that `upcoming` gave."""
        self._advance(next(iter(self._active)), len(batch))
        for queued in batch:
            _begin(queued, now)

    def _advance(self, pool: str | None, pods: int) -> None:
        line = self._active[pool]
        line.skip(pods)
        self._cycle += pods
        turns, line.served = divmod(line.served + pods, _TURN)
        if not line:
            del self._active[pool]
        elif turns:
            self._active[pool] = self._active.pop(pool)

    def take(self, queued: QueuedPod, now: float) -> None:
        """Begin a pod's attempt out of turn, whatever its stage, as its gang is being decided."""
        want = queued.want
        self._leave(queued)
        queued.want = want
        _begin(queued, now)

    def put_back(self, queued: QueuedPod) -> None:
        """Undo `pop`: the pod has not been tried, and keeps its place."""
        queued.attempts -= not queued.want
        self._enter(queued)

    def queue_behind(self, queued: QueuedPod, result: ScheduleResult) -> None:
        """Have a pod wait for its turn to borrow, which continues the same attempt."""
        want = self._pools.want(queued.pod, result, self._turn)
        if not queued.want:
            queued.rank = *self._order(queued.pod, self._cycle), next(self._serial)
        queued.want = want
        self._enter(queued)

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
                if queued.backoff_ends > now and self._pools.governs(queued.pod):
                    queued.pool = self._home(queued.pod)
                    self._woken.setdefault(queued.pool, set()).add(queued)

    def resume(self, queued: QueuedPod, event: str, now: float) -> None:
        if queued.backoff_ends <= now:
            self.activate(queued, event)
        else:
            self._leave(queued)
            self._wait(queued, "backoff", queued.backoff_ends, event)

    def activate(self, queued: QueuedPod, event: str) -> None:
        """Put a pod behind its equals in its own pool's line, without any backoff."""
        self._stand(queued, self._home(queued.pod))
        self.arrivals["active", event] += 1

    def hurry(self, queued: QueuedPod) -> None:
        """Put a pod before every pool's line, without any backoff."""
        if not (queued.stage == "active" and queued.pool is _URGENT and not queued.want):
            self._stand(queued, _URGENT)

    def _expire(self, now: float) -> None:
        events: dict[Stage, str] = {"backoff": "BackoffComplete"}
        for stage, line in self._timed.items():
            for queued in list(takewhile(lambda each: each.rank[0] <= now, line)):
                self.activate(queued, events.get(stage, "UnschedulableTimeout"))
        heads = (line[0].rank[0] for line in self._timed.values() if line)
        self._next_timer = min(heads, default=math.inf)

    def _stand(self, queued: QueuedPod, pool: str | None) -> None:
        self._leave(queued)
        queued.pool = pool
        queued.rank = *self._order(queued.pod, self._cycle), next(self._serial)
        self._enter(queued)

    def _enter(self, queued: QueuedPod) -> None:
        queued.stage = "active"
        if queued.want:
            self._borrowers.setdefault(queued.want, Line()).add(queued)
        else:
            self._active.setdefault(queued.pool, Line()).add(queued)

    def _wait(self, queued: QueuedPod, stage: Stage, until: float, event: str) -> None:
        queued.stage, queued.rank = stage, (until, next(self._serial))
        self._timed[stage].add(queued)
        self._next_timer = min(self._next_timer, until)
        self.arrivals[stage, event] += 1

    def _leave(self, queued: QueuedPod) -> None:
        if queued.stage == "active" and queued.want:
            _take_out(self._borrowers, queued.want, queued)
        elif queued.stage == "active":
            _take_out(self._active, queued.pool, queued)
        elif queued.stage == "gated":
            self._gated.remove(queued)
        elif queued.stage != "placed":
            self._timed[queued.stage].remove(queued)
            if queued.pool and queued in self._woken.get(queued.pool, ()):
                _take_out(self._woken, queued.pool, queued)
        refusal, queued.refusal = queued.refusal, None
        queued.stage, queued.want = "placed", None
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
    queued.attempts += not queued.want
    queued.stage, queued.last_tried = "placed", now


def _take_out(
    lines: dict[Key, Line] | dict[Key, set[QueuedPod]], key: Key, queued: QueuedPod
) -> None:
    lines[key].remove(queued)
    if not lines[key]:
        del lines[key]


def _events(refusal: ScheduleResult) -> frozenset[Hashable]:
    return refusal.events.union(refusal.awaits, [PodEvent.LEFT] * refusal.awaits_room)
