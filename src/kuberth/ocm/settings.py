"""The options and feature gates of the OCM scheduler."""

from collections.abc import Mapping
from typing import NamedTuple

from kuberth.framework.fleet.custom import CustomRule

GATES = SPREAD_POLICY, SORT_BY_SCORE, KEEP_LAST_GOOD = (
    "SpreadPolicy",
    "SortByScore",
    "KeepLastGoodDecision",
)


class Settings(NamedTuple):
    """What the scheduler is told once, when it is made."""

    gates: Mapping[str, bool] = {}
    """A gate is off unless it is true here. Other schedulers' gates are ignored."""
    plugins: tuple[CustomRule, ...] = ()
    rations_cel: bool = False
    """Whether an expression that has cost too much gets a lower limit on the remaining clusters.
    Offline runs need this. A controller lets a slow placement wait its turn instead.
    """
