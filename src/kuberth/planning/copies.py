"""How many copies of a pod, or whole sets of several pods, fit in a scheduler's present state.

Nobody is evicted, and the state is left as it was.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Literal

import numpy as np

from kuberth.admission.binding import Binder
from kuberth.admission.resource_claims import ClaimMaker
from kuberth.framework.columns import Column, Mask
from kuberth.objects.gangs import Gang
from kuberth.objects.pod import Pod
from kuberth.objects.world import World
from kuberth.planning.gang_copies import GangCopier
from kuberth.planning.headroom import ENDLESS, Headroom
from kuberth.planning.members import Member
from kuberth.planning.outcome import Outcome
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.diagnosis import Diagnosis
from kuberth.pods.framework.result import Fallbacks
from kuberth.pods.gangs.placing import place_gang
from kuberth.pods.gangs.together import Incomplete, place_together
from kuberth.pods.scheduler import Scheduler

MOST_PLACED = 1_000_000
"""Placing stops after this many pods, so that a count ends even where nothing limits it."""

# A run keeps a column of scores for each number of copies on a node.
_DEEPEST_RUN = 1024
_NO_EVICTIONS = Fallbacks(evicts=False)
_ONLY_A_PART = "node(s) had room for only part of a gang"


@dataclass(frozen=True)
class Stop:
    """The pod that fitted nowhere."""

    member: int
    message: str
    """kube-scheduler's."""
    reasons: dict[str, Mask] = field(default_factory=dict)
    """The nodes that each reason rejects."""
    cause: Literal["Unschedulable", "SchedulingGated", "SchedulerError"] = "Unschedulable"


@dataclass(frozen=True)
class PlacedCopies:
    """How many whole sets fit, where their pods go, and what stopped the next set."""

    sets: int
    on_nodes: Sequence[Column]
    """For each member, how many of its pods in those sets each node takes."""
    stop: Stop | None
    """None if the limit, or MOST_PLACED, came first."""


def count_copies(scheduler: Scheduler, members: Sequence[Member], limit: int | None = None) -> int:
    """Count the whole sets that fit, which is often quicker than telling where they go."""
    if (headroom := _headroom(scheduler, members)) is None:
        return _Filling(scheduler, members).run(limit).sets
    sets = int(headroom.on_nodes.sum()) // members[0].replicas
    return sets if limit is None else min(sets, limit)


def place_copies(
    scheduler: Scheduler,
    members: Sequence[Member],
    limit: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> PlacedCopies:
    """Place set after set, as the scheduler would, until a pod fits nowhere or `limit` sets do."""
    headroom = _headroom(scheduler, members)
    if headroom and (deepest := headroom.on_nodes.max()) < ENDLESS:
        room, replicas = int(headroom.on_nodes.sum()), members[0].replicas
        sets = room // replicas if limit is None else min(room // replicas, limit)
        # Only if every node ends up full does the order not matter.
        if sets * replicas == room:
            stop = None if sets == limit else _stop(0, headroom.diagnosis())
            return PlacedCopies(sets, [headroom.on_nodes], stop)
        if sets == limit and deepest <= _DEEPEST_RUN:
            model = scheduler.cache.pod_info(members[0].copy(0))
            rows = list(islice(scheduler.schedule_copies(model), sets * replicas))
            if len(rows) == sets * replicas:  # A run does not borrow from other pools.
                return PlacedCopies(
                    sets, [np.bincount(rows, minlength=len(headroom.on_nodes))], None
                )
    return _Filling(scheduler, members).run(limit, progress)


def world_with_copies(scheduler: Scheduler, members: Sequence[Member], sets: int) -> World:
    """The objects with this many sets placed, under names that no pod has yet."""
    world = scheduler.cache.world
    numbers = (
        number
        for number in count()
        if not any(world.get(Pod, m.copy(number).name, m.pod.namespace) for m in members)
    )
    filling = _Filling(scheduler, members, numbers)
    with scheduler.cache.trial():
        for _ in range(sets):
            filling.place_set()
        return Outcome(scheduler.cache).world()


def _headroom(scheduler: Scheduler, members: Sequence[Member]) -> Headroom | None:
    first = members[0]
    if members[1:] or first.gang or first.has_own_claims or first.pod.spec.resource_claims:
        return None
    return Headroom.of(scheduler, scheduler.cache.pod_info(members[0].copy(0)))


def _stop(member: int, diagnosis: Diagnosis) -> Stop:
    return Stop(member, diagnosis.message(), diagnosis.reasons)


class _Filling:
    """Places the copies one by one, and then takes them all back."""

    def __init__(
        self,
        scheduler: Scheduler,
        members: Sequence[Member],
        numbers: Iterator[int] | None = None,
    ) -> None:
        self._scheduler = scheduler
        self._gangs = GangCopier(scheduler.cache.world, members)
        self._members = members
        self._models = [scheduler.cache.pod_info(member.copy(0)) for member in members]
        self._order = sorted(range(len(members)), key=lambda n: -self._models[n].signature.priority)
        self._numbers = numbers or count()
        self._claims = ClaimMaker(scheduler.cache.world)
        self._placed: list[tuple[int, int]] = []
        has_claims = any(member.has_own_claims for member in members)
        self._binder = Binder(scheduler.cache.world, scheduler.warn_once) if has_claims else None

    def run(self, limit: int | None, progress: Callable[[int], None] | None = None) -> PlacedCopies:
        size = sum(member.replicas for member in self._members)
        most = max(MOST_PLACED // size, 1)
        most = most if limit is None else min(limit, most)
        sets, stop = 0, None
        with self._scheduler.cache.trial():
            while sets < most and (stop := self.place_set()) is None:
                sets += 1
                if progress:
                    progress(len(self._placed))
        on_nodes = np.zeros((len(self._members), len(self._scheduler.cache.nodes)), np.int64)
        for member, row in self._placed:
            on_nodes[member, row] += 1
        return PlacedCopies(sets, list(on_nodes), stop)

    def place_set(self) -> Stop | None:
        """Place one more set, or else return what stops it."""
        members, models, scheduler = self._members, self._models, self._scheduler
        if self._gangs:
            members = self._gangs.next_set()
            models = [scheduler.cache.pod_info(member.copy(0)) for member in members]
        pods = {
            self._new_pod(members[n], models[n]): n
            for n in self._order
            for _ in range(members[n].replicas)
        }
        for gang in dict.fromkeys(member.gang for member in members if member.gang):
            if stop := self._start(
                gang, {p: n for p, n in pods.items() if members[n].gang == gang}
            ):
                return stop
        rest = [pod for pod in pods if pod not in scheduler.cache.row_of]
        found = place_together(scheduler, rest, len(rest), _NO_EVICTIONS) if rest else []
        if not isinstance(found, Incomplete):
            self._placed += [(n, scheduler.cache.row_of[pod]) for pod, n in pods.items()]
            return None
        pod, result = next(iter(found.refused.items()))
        if result.cause != "Unschedulable":
            return Stop(pods[pod], result.message, cause=result.cause)
        return _stop(pods[pod], scheduler.run_filters(pod))

    def _start(self, gang: Gang, pods: dict[PodInfo, int]) -> Stop | None:
        """Place as many of its pods as a gang needs to start, or else return what stops it."""
        scheduler = self._scheduler
        if not scheduler.gangs.is_short(gang):
            return None
        found = place_gang(scheduler, gang, list(pods))
        if isinstance(found, list):
            for pod, result in found:
                assert result.row is not None
                scheduler.assume(pod, result.row)
            return None
        for pod, member in {member: (pod, member) for pod, member in pods.items()}.values():
            if (alone := scheduler.schedule_one(pod, _NO_EVICTIONS)).cause != "Unschedulable":
                return Stop(member, alone.message, cause=alone.cause)
        largest = min(pods, key=lambda pod: pod.requests.largest_first)
        diagnosis = scheduler.run_filters(largest)
        reasons = diagnosis.reasons | {_ONLY_A_PART: diagnosis.feasible}
        return Stop(pods[largest], found.message, reasons)

    def _new_pod(self, member: Member, model: PodInfo) -> PodInfo:
        pod = self._claims.serve(member.copy(next(self._numbers)))
        if self._binder is None or not member.has_own_claims:
            return PodInfo(pod, model.signature, model.requests)
        for claim in member.claims_of(pod):
            self._scheduler.cache.world.add(claim)
            self._binder.settle(claim)
        return self._scheduler.cache.pod_info(pod)
