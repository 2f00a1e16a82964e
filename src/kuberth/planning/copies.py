"""How many copies of a pod, or whole sets of several pods, fit in a scheduler's present state.

Nobody is evicted, and the state is left as it was. Call these outside any trial.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Literal

import numpy as np

from kuberth.admission.binding import Binder
from kuberth.framework.columns import Column, Mask
from kuberth.objects.storage import PersistentVolumeClaim
from kuberth.planning.headroom import ENDLESS, Headroom
from kuberth.planning.members import Member
from kuberth.pods.catalog import PodInfo
from kuberth.pods.outcome import Outcome
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.verdict import Verdict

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
class Copies:
    sets: int
    on_nodes: Sequence[Column]
    """For each member, how many of its pods in those sets each node takes."""
    stop: Stop | None
    """None if the limit, or MOST_PLACED, came first."""


def count_copies(scheduler: Scheduler, members: Sequence[Member], limit: int | None = None) -> int:
    """The number of whole sets alone, which is often quicker to tell than where they go."""
    if (headroom := _headroom(scheduler, members)) is None:
        return _Filling(scheduler, members).run(limit).sets
    sets = int(headroom.on_nodes.sum()) // members[0].replicas
    return sets if limit is None else min(sets, limit)


def place_copies(
    scheduler: Scheduler,
    members: Sequence[Member],
    limit: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> Copies:
    """Place set after set, as the scheduler would, until a pod fits nowhere or `limit` sets do."""
    headroom = _headroom(scheduler, members)
    if headroom and (deepest := headroom.on_nodes.max()) < ENDLESS:
        room, replicas = int(headroom.on_nodes.sum()), members[0].replicas
        sets = room // replicas if limit is None else min(room // replicas, limit)
        # Only if every node ends up full does the order not matter.
        if sets * replicas == room:
            stop = None if sets == limit else _stop(0, headroom.verdict())
            return Copies(sets, [headroom.on_nodes], stop)
        if sets == limit and deepest <= _DEEPEST_RUN:
            model = scheduler.catalog(members[0].copy(0))
            rows = scheduler.decide_run(model, sets * replicas)
            if len(rows) == sets * replicas:  # A run does not borrow from other pools.
                return Copies(sets, [np.bincount(rows, minlength=len(headroom.on_nodes))], None)
    return _Filling(scheduler, members).run(limit, progress)


def _headroom(scheduler: Scheduler, members: Sequence[Member]) -> Headroom | None:
    if len(members) != 1 or members[0].has_own_claims:
        return None
    return Headroom.of(scheduler, scheduler.catalog(members[0].copy(0)))


def _stop(member: int, verdict: Verdict) -> Stop:
    return Stop(member, verdict.message(), verdict.reasons)


class _Filling:
    """Places the copies one by one, and then takes them all back."""

    def __init__(self, scheduler: Scheduler, members: Sequence[Member]) -> None:
        self._scheduler = scheduler
        self._members = members
        self._models = [scheduler.catalog(member.copy(0)) for member in members]
        self._order = sorted(range(len(members)), key=lambda n: -self._models[n].traits.priority)
        self._numbers = count()
        self._placed: list[tuple[int, int]] = []
        self._binder: Binder | None = None

    def run(self, limit: int | None, progress: Callable[[int], None] | None = None) -> Copies:
        size = sum(member.replicas for member in self._members)
        most = max(MOST_PLACED // size, 1)
        most = most if limit is None else min(limit, most)
        sets, stop = 0, None
        with self._scratch_claims(), self._scheduler.cluster.trial():
            while sets < most and (stop := self._place_set()) is None:
                sets += 1
                if progress:
                    progress(len(self._placed))
        on_nodes = np.zeros((len(self._members), len(self._scheduler.cluster.nodes)), np.int64)
        for member, row in self._placed[: sets * size]:
            on_nodes[member, row] += 1
        return Copies(sets, list(on_nodes), stop)

    def _place_set(self) -> Stop | None:
        """A pod that is refused waits for the other members, which it may need to be near."""
        missing = {member: self._members[member].replicas for member in self._order}
        refused: dict[int, tuple[PodInfo, Outcome]] = {}
        while missing:
            before = len(self._placed)
            for member in list(missing):
                while missing[member]:
                    pod = refused.pop(member)[0] if member in refused else self._new_pod(member)
                    outcome = self._scheduler.decide(pod)
                    if outcome.row is None or outcome.victims:
                        refused[member] = pod, outcome
                        break
                    self._scheduler.place(pod, outcome.row)
                    self._placed.append((member, outcome.row))
                    missing[member] -= 1
                else:
                    del missing[member]
            if len(self._placed) == before:
                member = next(iter(missing))
                pod, outcome = refused[member]
                if outcome.cause != "Unschedulable":
                    return Stop(member, outcome.message, cause=outcome.cause)
                return _stop(member, self._scheduler.judge(pod))
        return None

    def _new_pod(self, index: int) -> PodInfo:
        member, model = self._members[index], self._models[index]
        pod = member.copy(next(self._numbers))
        if self._binder is None or not member.has_own_claims:
            return PodInfo(pod, model.traits, model.demand)
        for claim in member.claims_of(pod):
            self._scheduler.cluster.world.add(claim)
            self._binder.settle(claim)
        return self._scheduler.catalog(pod)

    @contextmanager
    def _scratch_claims(self) -> Iterator[None]:
        """The copies' claims and volumes go into a world that is then thrown away."""
        if not any(member.has_own_claims for member in self._members):
            yield
            return
        scheduler, kinds = self._scheduler, [PersistentVolumeClaim.GROUP_KIND]
        world = scheduler.cluster.world
        scheduler.cluster.world = world.copy()
        scheduler.revise(kinds)
        self._binder = Binder(scheduler.cluster.world, scheduler.warn_once)
        try:
            yield
        finally:
            scheduler.cluster.world = world
            scheduler.revise(kinds)
