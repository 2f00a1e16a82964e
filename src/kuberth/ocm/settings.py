"""What a scheduler is told once: its gates, users' plugins and its patience."""

from collections.abc import Mapping
from typing import NamedTuple

from kuberth.framework.fleet.custom import CustomRule

GATES = SPREAD_POLICY, SORT_BY_SCORE, KEEP_LAST_GOOD = (
    "SpreadPolicy",
    "SortByScore",
    "KeepLastGoodDecision",
)


class Settings(NamedTuple):
    gates: Mapping[str, bool] = {}
    """Each is off unless it is here. Those of other schedulers are passed over."""
    plugins: tuple[CustomRule, ...] = ()
    rations_cel: bool = False
    """For a caller who waits for every answer, and so cannot let a placement give way."""
