"""The feasible clusters of one attempt."""

from collections.abc import Sequence
from typing import NamedTuple

from kuberth.framework.columns import Column, Mask, Rows


class Candidates(NamedTuple):
    """The clusters that passed the filters, with what is needed to choose among them.

    `rows` holds their rows, the most preferred first. The other arrays are indexed by row, and
    cover every cluster.
    """

    rows: Rows
    score: Column
    room: Column
    """How many more replicas each cluster can take."""
    capacity: Column
    """`room`, plus the binding's replicas that the cluster holds already."""
    tier: Column
    """0, or the number of the overflow affinity that lets the cluster in."""

    def only(self, positions: Sequence[int] | Mask | slice) -> "Candidates":
        """Keep only the candidates at these positions in `rows`."""
        return Candidates(self.rows[positions], self.score, self.room, self.capacity, self.tier)
