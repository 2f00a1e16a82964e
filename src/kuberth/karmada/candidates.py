"""The feasible clusters of one attempt."""

from collections.abc import Sequence
from typing import NamedTuple

from kuberth.framework.columns import Column, Mask, Rows


class Candidates(NamedTuple):
    """`rows` are in order of preference. Every other array has an element for each cluster."""

    rows: Rows
    score: Column
    room: Column
    """For more replicas."""
    capacity: Column
    """That, and the replicas that the cluster holds already."""
    tier: Column
    """0, or the number of the overflow affinity that lets the cluster in."""

    def only(self, positions: Sequence[int] | Mask | slice) -> "Candidates":
        """Those at some positions in `rows`."""
        return Candidates(self.rows[positions], self.score, self.room, self.capacity, self.tier)
