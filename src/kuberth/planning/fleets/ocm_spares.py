"""Tells which Placements a loss of clusters can strand, without deciding them again."""

from collections.abc import Collection
from typing import NamedTuple

from kuberth.framework.columns import Mask, count
from kuberth.ocm.scheduler import PlacementResult


class Spares(NamedTuple):
    """The clusters that a Placement may choose, and how many more they are than it needs.

    Each cluster passes the built-in filters by itself, and scores only rank those that pass. So
    the Placement is stranded exactly if too few remain, and it then takes all of them.
    """

    feasible: Mask
    surplus: int

    @classmethod
    def of(cls, outcome: PlacementResult, healthy: Mask) -> "Spares | None":
        """Return None if a fault or a spread policy leaves the choice to more than the filters."""
        evaluation = outcome.evaluation
        spec = evaluation.attempt.placement.spec
        if outcome.fault or spec.spread_policy.spread_constraints or evaluation.attempt.cut_short:
            return None
        feasible = healthy & next(reversed(evaluation.filters.values())).passing
        return cls(feasible, count(feasible) - (spec.number_of_clusters or 1))

    def cover(self, lost: Collection[int]) -> bool:
        """Return whether enough clusters remain without those in these rows."""
        return self.surplus >= len(lost) or self.surplus >= count(self.feasible[list(lost)])
