"""The cheapest set of nodes that together supply enough of everything."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kuberth.framework.columns import Column, Mask

# Limits on work and not on time, so that every run gives the same plan.
_BRANCHES = 200
_UNDECIDED = 60
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Needs:
    supply: Column
    """A row for each need, and a column for each node. All of them together meet every need."""
    wanted: Column

    def stand_ins(self, chosen: Mask, row: int) -> Mask:
        """The other nodes with which the needs are still met, each in place of this chosen one."""
        rest = self.supply[:, chosen].sum(axis=1) - self.supply[:, row]
        lacking = self.wanted * (1 - _TOLERANCE) - rest
        enough: Mask = np.all(self.supply >= lacking[:, None], axis=0)
        return enough > chosen


@dataclass(frozen=True)
class Cover:
    chosen: Mask
    bound: float
    """No set that meets the needs costs less."""


def cover(costs: Column, needs: Needs, forced: Mask) -> Cover:
    """The linear relaxation settles most nodes, and branching the few that are close calls."""
    wanted = needs.wanted - needs.supply[:, forced].sum(axis=1)
    unmet = wanted > _TOLERANCE * needs.wanted
    chosen, fixed = forced.copy(), float(costs[forced].sum())
    if not unmet.any():
        return Cover(chosen, fixed)

    # Nodes that are alike share a variable, which spares the solver their permutations.
    shares = np.minimum(needs.supply[unmet][:, ~forced] / wanted[unmet, None], 1)
    kinds, kind_of, stock = np.unique(
        np.vstack([costs[~forced], shares]), axis=1, return_inverse=True, return_counts=True
    )
    scale = kinds[0].max() or 1
    prices, shares, stock = kinds[0] / scale, kinds[1:], stock.astype(float)
    solver = _solve(prices, shares, np.zeros(len(stock)), stock, whole=False)
    bound, relaxed = solver.getInfo().objective_function_value, solver.getSolution()
    taken = np.ceil(np.array(relaxed.col_value) - _TOLERANCE)

    settled = np.argsort(np.abs(relaxed.col_dual), kind="stable")[_UNDECIDED:]
    least, most = np.zeros(len(stock)), stock.copy()
    least[settled] = most[settled] = taken[settled]
    solver = _solve(prices, shares, least, most, whole=True)
    if solver.getSolution().value_valid:
        taken = np.rint(solver.getSolution().col_value)
        if not len(settled):
            bound = max(bound, solver.getInfo().mip_dual_bound)

    for row, kind in zip(np.flatnonzero(~forced), kind_of.ravel(), strict=True):
        chosen[row] = taken[kind] > 0
        taken[kind] -= 1
    return Cover(chosen, fixed + bound * scale)


def _solve(prices: Column, shares: Column, least: Column, most: Column, whole: bool) -> Any:
    import highspy

    solver: Any = highspy.Highs()  # type: ignore[no-untyped-call]
    for option, value in ("output_flag", False), ("threads", 1), ("mip_max_nodes", _BRANCHES):
        solver.setOptionValue(option, value)
    size = len(prices)
    columns = np.arange(size, dtype=np.int32)
    solver.addVars(size, least, most)
    solver.changeColsCost(size, columns, prices)
    for row in shares:
        solver.addRow(1 - _TOLERANCE, np.inf, size, columns, np.ascontiguousarray(row))
    if whole:
        solver.changeColsIntegrality(size, columns, np.ones(size, np.uint8))
    solver.run()
    return solver
