"""What an expression may cost: on one cluster, and offline on all of them together."""

from kuberth.cel.environment import COST_LIMIT, TOO_COSTLY

CUT_SHORT = "it was cut short, having cost too much on other clusters"

_LOW_LIMIT = 2_000
_TOTAL = 20_000_000
_OVERRUNS = 3


class CostBudget:
    """The cost limit of one expression, which an offline run lowers once it has cost too much.

    It counts cost and not time, so that every run gives the same answer.
    """

    def __init__(self, is_rationed: bool) -> None:
        self.limit = COST_LIMIT
        """The limit for the next evaluation."""
        self._is_rationed = is_rationed
        self._spent = self._overruns = 0

    def charge(self, outcome: str, cost: int) -> str:
        """Count one evaluation. Return its outcome, or CUT_SHORT if a lowered limit ended it."""
        if self.limit < COST_LIMIT:
            return CUT_SHORT if outcome == TOO_COSTLY else outcome
        self._spent += min(cost, COST_LIMIT)
        self._overruns += outcome == TOO_COSTLY
        if self._is_rationed and (self._spent > _TOTAL or self._overruns >= _OVERRUNS):
            self.limit = _LOW_LIMIT
        return outcome
