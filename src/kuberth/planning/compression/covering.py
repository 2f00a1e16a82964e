"""The cheapest set of nodes that together supply enough of everything."""

from dataclasses import dataclass

import numpy as np

from kuberth.framework.columns import Column, Mask
from kuberth.planning.linear import LinearProgram

_UNDECIDED = 60
"""How many variables are left to branching. The others keep their rounded-up relaxed values."""
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Constraints:
    """Linear constraints on a set of nodes: for each row, their `supply` must sum to `wanted`."""

    supply: Column
    """A row for each need, and a column for each node. All of them together meet every need."""
    wanted: Column

    def substitutes(self, chosen: Mask, row: int) -> Mask:
        """The nodes outside `chosen` that could each replace `row` within the constraints."""
        rest = self.supply[:, chosen].sum(axis=1) - self.supply[:, row]
        lacking = self.wanted * (1 - _TOLERANCE) - rest
        enough: Mask = np.all(self.supply >= lacking[:, None], axis=0)
        return enough & ~chosen

    def __and__(self, other: "Constraints") -> "Constraints":
        supply = np.vstack([self.supply, other.supply])
        return Constraints(supply, np.append(self.wanted, other.wanted))

    def without(self, lost: Mask) -> "Constraints":
        """The same needs with these nodes lost, as far as all the others can meet them."""
        supply = self.supply * ~lost
        return Constraints(supply, np.minimum(self.wanted, supply.sum(axis=1)))


@dataclass(frozen=True)
class Cover:
    """A set of nodes that meets the constraints, with a lower bound on the cost of any such set."""

    chosen: Mask
    bound: float
    """No set that meets the needs costs less."""


def cover(costs: Column, constraints: Constraints, forced: Mask) -> Cover:
    """Choose a cheap set of nodes that includes `forced` and meets the constraints.

    The linear relaxation settles most nodes, and branching settles the few that are close calls.
    """
    wanted = constraints.wanted - constraints.supply[:, forced].sum(axis=1)
    unmet = wanted > _TOLERANCE * constraints.wanted
    chosen, fixed = forced.copy(), float(costs[forced].sum())
    if not unmet.any():
        return Cover(chosen, fixed)

    # Nodes that are alike share a variable, which spares the solver their permutations.
    shares = np.minimum(constraints.supply[unmet][:, ~forced] / wanted[unmet, None], 1)
    kinds, kind_of, stock = np.unique(
        np.vstack([costs[~forced], shares]), axis=1, return_inverse=True, return_counts=True
    )
    scale = kinds[0].max() or 1
    prices, shares, stock = kinds[0] / scale, kinds[1:], stock.astype(float)
    program = LinearProgram(quick=False)
    counts = program.variables(stock)
    for share in shares:
        program.at_most([(counts, -share)], _TOLERANCE - 1)
    if (relaxed := program.minimise(counts, prices)) is None:
        return Cover(np.ones_like(forced), fixed)
    bound, taken = relaxed.bound, np.ceil(relaxed.values - _TOLERANCE)

    settled = np.argsort(np.abs(relaxed.reduced_costs), kind="stable")[_UNDECIDED:]
    program.confine(counts[settled], taken[settled], taken[settled])
    if whole := program.minimise(counts, prices, whole=True):
        taken = np.ceil(whole.values.round(5))
        if not len(settled):
            bound = max(bound, whole.bound)

    for row, kind in zip(np.flatnonzero(~forced), kind_of.ravel(), strict=True):
        chosen[row] = taken[kind] > 0
        taken[kind] -= 1
    return Cover(chosen, fixed + bound * scale)
