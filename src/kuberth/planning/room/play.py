"""Has the scheduler play a proposal."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from kuberth.framework.columns import Mask
from kuberth.planning.moving.drain import DrainRules, Evictions, move_in_waves
from kuberth.planning.moving.mover import Mover
from kuberth.planning.moving.waves import DisruptionBudgets
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.result import ScheduleResult


class Moves(NamedTuple):
    """The pods to move, and the nodes that take no pod meanwhile."""

    pods: list[PodInfo]
    cordoned: Mask
    first: Sequence[PodInfo] = ()
    """Those of the pods that move first, to make room for the rest."""
    reopened: Mask | None = None
    """The nodes that are uncordoned once the `first` pods have moved."""


class Played(NamedTuple):
    """What came of the moves, and why the waiting pods do not fit after them, if they do not."""

    evictions: Evictions
    refusal: ScheduleResult | None

    @property
    def holds(self) -> bool:
        return not (self.evictions.blockers or self.refusal)


def play(
    mover: Mover,
    moves: Moves,
    waiting: Sequence[PodInfo],
    rules: DrainRules,
    budgets: DisruptionBudgets,
) -> Played:
    """Cordon, move in waves, uncordon, and schedule the waiting pods. The cache keeps it all."""
    cache, closed, first = mover.cache, mover.cache.closed, set(moves.first)
    if first and not rules.waves:
        stages = first, set(moves.pods) - first
        ordered = mover.in_order(moves.pods)
        rules = replace(rules, waves=[[p.pod.key for p in ordered if p in each] for each in stages])

    def before(wave: Sequence[PodInfo]) -> None:
        if moves.reopened is not None and first.isdisjoint(wave):
            cache.close(closed | (moves.cordoned & ~moves.reopened))

    for pod in waiting:
        cache.nominate(pod, None)
    cache.close(closed | moves.cordoned)
    evictions = move_in_waves(mover, moves.pods, rules, budgets, before)
    cache.close(closed)
    return Played(evictions, None if evictions.blockers else mover.start(waiting))
