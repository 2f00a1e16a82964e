"""The order in which pending pods are tried, and tried again."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from itertools import count

from kuberth.pods.catalog import PodInfo
from kuberth.pods.census import Measure
from kuberth.pods.gangs.table import Gangs
from kuberth.pods.traits import Traits


class Queue:
    """By priority, then creation time, then input order.

    A refused pod is parked. When something happens that could help it, it goes behind the other
    pods of its priority, as in kube-scheduler. A pod that has to borrow goes behind all the others.
    """

    def __init__(self, pods: Iterable[PodInfo], now: datetime, gangs: Gangs | None = None) -> None:
        def order(pod: PodInfo) -> tuple[int, datetime]:
            return -pod.traits.priority, pod.pod.metadata.creation_timestamp or now

        self._fresh = sorted(pods, key=order)
        if gangs and gangs.any_placed():
            self._fresh.sort(key=lambda pod: not gangs.is_half_placed(pod.traits.gang))
        self._borrowers: list[tuple[int, int, PodInfo]] = []
        self._next = 0
        self._again: list[tuple[int, int, PodInfo]] = []
        self._arrivals = count()
        self._parked: dict[PodInfo, None] = {}
        self._awaiting: defaultdict[Measure, list[PodInfo]] = defaultdict(list)
        self._irrelevant: set[Traits] = set()
        self._evicted_for: int | None = None

    def advance(self) -> bool:
        """Whether any pod is left. Call it before each `pop` or `run`."""
        if self._evicted_for is not None and self._top_priority() < self._evicted_for:
            self._evicted_for = None
            self._wake(list(self._parked))
            self._awaiting.clear()
        return self._next < len(self._fresh) or bool(self._again or self._borrowers)

    def pop(self) -> PodInfo:
        if self._is_fresh_next():
            self._next += 1
            return self._fresh[self._next - 1]
        return heapq.heappop(self._again or self._borrowers)[-1]

    def has_only_borrowers(self) -> bool:
        return self._next == len(self._fresh) and not self._again

    def run(self, shortest: int) -> list[PodInfo]:
        """The pods at the head that look alike, if placing them can wake no other. Pops none."""
        fresh, end, last = self._fresh, self._next + 1, self._next + shortest - 1
        if last >= len(fresh) or fresh[last].demand is not fresh[self._next].demand:
            return []
        if not self._is_fresh_next():
            return []
        traits, demand = fresh[self._next].traits, fresh[self._next].demand
        if traits.gang or (self._awaiting and self._awaited(traits)):
            return []
        while end < len(fresh) and fresh[end].demand is demand and fresh[end].traits is traits:
            end += 1
        return fresh[self._next : end] if end > last else []

    def skip(self, pods: int) -> None:
        """Pop that many of the run."""
        self._next += pods

    def push(self, pod: PodInfo, borrows: bool = False) -> None:
        heap = self._borrowers if borrows else self._again
        heapq.heappush(heap, (-pod.traits.priority, next(self._arrivals), pod))

    def park(self, pod: PodInfo, awaits: Iterable[Measure]) -> None:
        self._parked[pod] = None
        for measure in awaits:
            if measure not in self._awaiting:
                self._irrelevant.clear()
            self._awaiting[measure].append(pod)

    def placed(self, pod: PodInfo) -> None:
        if self._awaiting:
            for measure in self._awaited(pod.traits):
                self._wake(self._awaiting.pop(measure))

    def evicted(self, preemptor: PodInfo) -> None:
        """An eviction frees room, ports and domains, so any parked pod may fit now.

        They sit out the preemptor's priority, as a backoff would have them do. Otherwise each
        eviction would try them all again.
        """
        self._evicted_for = preemptor.traits.priority

    def _top_priority(self) -> float:
        if self._is_fresh_next():
            return self._fresh[self._next].traits.priority
        return -self._again[0][0] if self._again else -math.inf

    def _is_fresh_next(self) -> bool:
        if self._next == len(self._fresh):
            return False
        return not self._again or -self._fresh[self._next].traits.priority <= self._again[0][0]

    def _awaited(self, traits: Traits) -> list[Measure]:
        if traits in self._irrelevant:
            return []
        measures = [measure for measure in self._awaiting if measure.of(traits)]
        if not measures:
            self._irrelevant.add(traits)
        return measures

    def _wake(self, pods: Iterable[PodInfo]) -> None:
        for pod in pods:
            if pod in self._parked:
                del self._parked[pod]
                self.push(pod)
