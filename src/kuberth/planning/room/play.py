"""Has the scheduler play a proposal."""

from collections.abc import Sequence
from typing import NamedTuple

from kuberth.framework.columns import Mask
from kuberth.planning.moving.drain import DrainRules, Evictions, move_in_waves
from kuberth.planning.moving.mover import Mover
from kuberth.planning.moving.waves import DisruptionBudgets
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.result import ScheduleResult


class Played(NamedTuple):
    """What came of the moves, and why the waiting pods do not fit after them, if they do not."""

    evictions: Evictions
    refusal: ScheduleResult | None

    @property
    def holds(self) -> bool:
        return not (self.evictions.blockers or self.refusal)


def play(
    mover: Mover,
    moving: list[PodInfo],
    cordoned: Mask,
    waiting: Sequence[PodInfo],
    rules: DrainRules,
    budgets: DisruptionBudgets,
) -> Played:
    """Cordon, move in waves, uncordon, and schedule the waiting pods. The cache keeps it all."""
    cache = mover.cache
    for pod in waiting:
        cache.nominate(pod, None)
    cache.close(cordoned)
    evictions = move_in_waves(mover, moving, rules, budgets)
    cache.close(cache.nodes.none)
    return Played(evictions, None if evictions.blockers else mover.start(waiting))
