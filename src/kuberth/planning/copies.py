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
from kuberth.objects.pod import Pod
from kuberth.objects.world import World
from kuberth.planning.headroom import ENDLESS, Headroom
from kuberth.planning.members import Member
from kuberth.planning.outcome import Outcome
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.diagnosis import Diagnosis
from kuberth.pods.framework.result import Domain, Fallbacks
from kuberth.pods.gangs.domains import Domains
from kuberth.pods.gangs.together import Incomplete, place_together
from kuberth.pods.scheduler import Scheduler

MOST_PLACED = 1_000_000
"""Placing stops after this many pods, so that a count ends even where nothing limits it."""

# A run keeps a column of scores for each number of copies on a node.
_DEEPEST_RUN = 1024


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
    within: Domain | None = None
    """The domain that was chosen for the copies of a gang's pod."""


def count_copies(scheduler: Scheduler, members: Sequence[Member], limit: int | None = None) -> int:
    """Count the whole sets that fit, which is often quicker than telling where they go."""
    if (headroom := _headroom(scheduler, members)) is None:
        return _fill(scheduler, members, limit).sets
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
    return _fill(scheduler, members, limit, progress)


def world_with_copies(scheduler: Scheduler, members: Sequence[Member], sets: int) -> World:
    """The objects with this many sets placed, under names that no pod has yet."""
    world = scheduler.cache.world
    numbers = (
        number
        for number in count()
        if not any(world.get(Pod, m.copy(number).name, m.pod.namespace) for m in members)
    )
    is_gang = scheduler.cache.pod_info(members[0].copy(0)).signature.gang
    within = _fill(scheduler, members, sets).within if is_gang else None
    filling = _Filling(scheduler, members, numbers, within)
    with scheduler.cache.trial():
        for _ in range(sets):
            filling.place_set()
        return Outcome(scheduler.cache).world()


def _fill(
    scheduler: Scheduler,
    members: Sequence[Member],
    limit: int | None,
    progress: Callable[[int], None] | None = None,
) -> PlacedCopies:
    """A gang's first copy chooses the domain for all, so each of its domains is tried too."""
    best = _Filling(scheduler, members).run(limit, progress)
    model = scheduler.cache.pod_info(members[0].copy(0))
    if (gang := model.signature.gang) and best.stop and scheduler.cache.nodes:
        domains = Domains(scheduler, gang, [model], 1)
        for domain, room in domains.with_bounds() if domains.keys else ():
            if room and best.stop:
                found = _Filling(scheduler, members, within=domain).run(limit)
                best = found if found.sets > best.sets else best
    return best


def _headroom(scheduler: Scheduler, members: Sequence[Member]) -> Headroom | None:
    if len(members) != 1 or members[0].has_own_claims or members[0].pod.spec.resource_claims:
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
        within: Domain | None = None,
    ) -> None:
        self._scheduler = scheduler
        self._fallbacks = Fallbacks(evicts=False, within=within)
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
        return PlacedCopies(sets, list(on_nodes), stop, self._fallbacks.within)

    def place_set(self) -> Stop | None:
        """Place one more set, or else return what stops it."""
        members, scheduler = self._members, self._scheduler
        pods = {self._new_pod(n): n for n in self._order for _ in range(members[n].replicas)}
        found = place_together(scheduler, list(pods), len(pods), self._fallbacks)
        if not isinstance(found, Incomplete):
            self._placed += [(pods[pod], scheduler.cache.row_of[pod]) for pod, _ in found]
            return None
        pod, result = next(iter(found.refused.items()))
        if result.cause != "Unschedulable":
            return Stop(pods[pod], result.message, cause=result.cause)
        return _stop(pods[pod], scheduler.run_filters(pod))

    def _new_pod(self, index: int) -> PodInfo:
        member, model = self._members[index], self._models[index]
        pod = self._claims.serve(member.copy(next(self._numbers)))
        if self._binder is None or not member.has_own_claims:
            return PodInfo(pod, model.signature, model.requests)
        for claim in member.claims_of(pod):
            self._scheduler.cache.world.add(claim)
            self._binder.settle(claim)
        return self._scheduler.cache.pod_info(pod)
