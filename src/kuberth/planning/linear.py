"""The one wrapper for HiGHS: a linear program, of which some variables may have to be whole."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kuberth.framework.columns import Column, Rows

# Limits on work and not on time, so that every run gives the same answer.
_OPTIONS = {"output_flag": False, "threads": 1, "mip_max_nodes": 200}
_QUICK_OPTIONS = {
    "mip_rel_gap": 1e-3,
    "mip_allow_restart": False,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
}
_BRANCH_UP_TO = 8000
"""Coefficients. A quick program that is larger is left fractional."""


@dataclass(frozen=True)
class Solution:
    """The values of the variables that were minimised over."""

    values: Column
    bound: float
    """No solution costs less."""
    reduced_costs: Column
    """From the linear relaxation. One near zero marks a variable whose value is a close call."""


class LinearProgram:
    """A linear program that can be solved again after its bounds or costs change."""

    def __init__(self, quick: bool = True) -> None:
        """With `quick`, the search for whole values skips HiGHS's costly heuristics."""
        import highspy

        self._solver: Any = highspy.Highs()  # type: ignore[no-untyped-call]
        self._infeasible = highspy.HighsModelStatus.kInfeasible
        self._branch_up_to = _BRANCH_UP_TO if quick else np.inf
        for option, value in (_OPTIONS | _QUICK_OPTIONS if quick else _OPTIONS).items():
            self._solver.setOptionValue(option, value)
        self._rows: list[tuple[Rows, Column, float]] = []

    def variables(self, most: Column) -> Rows:
        """Add a variable from 0 to each of these upper bounds, and return their indexes."""
        first = self._solver.getNumCol()
        self._solver.addVars(len(most), np.zeros(len(most)), most.astype(float))
        return np.arange(first, first + len(most))

    def at_most(self, terms: Iterable[tuple[Rows, Column | float]], limit: float) -> None:
        """Require a sum to be at most `limit`. Each term is some variables and their factors."""
        parts = [(each, np.full(len(each), factors, float)) for each, factors in terms]
        variables, factors = map(np.concatenate, zip(*parts, strict=True))
        self._rows.append((variables[factors != 0], factors[factors != 0], limit))

    def confine(self, variables: Rows, least: Column, most: Column) -> None:
        """Replace the bounds of these variables."""
        self._solver.changeColsBounds(len(variables), variables, least, most)

    def minimise(self, variables: Rows, costs: Column, whole: bool = False) -> Solution | None:
        """Minimise the cost of these variables, or return None if there is no solution.

        With `whole` it looks for whole values, but may return fractions if that takes too much
        work.
        """
        solver = self._load()
        everything = np.arange(solver.getNumCol())
        objective = np.zeros(len(everything))
        objective[variables] = costs
        solver.changeColsCost(len(everything), everything, objective)
        if costs.any():
            solver.clearSolver()  # The last basis is of no use, and would rule out presolving.
        solver.run()
        if solver.getModelStatus() == self._infeasible or not solver.getSolution().value_valid:
            return None
        values, bound = self._values(variables), solver.getInfo().objective_function_value
        reduced_costs = np.array(solver.getSolution().col_dual)[variables]
        is_whole = np.allclose(values, np.rint(values), rtol=0, atol=1e-6)
        if whole and not is_whole and solver.getNumNz() <= self._branch_up_to:
            solver.changeColsIntegrality(len(variables), variables, np.ones(len(variables), "u1"))
            solver.run()
            if solver.getSolution().value_valid:
                values, bound = self._values(variables), max(bound, solver.getInfo().mip_dual_bound)
            solver.changeColsIntegrality(len(variables), variables, np.zeros(len(variables), "u1"))
        return Solution(values, bound, reduced_costs)

    @property
    def size(self) -> int:
        """The number of coefficients that are not zero."""
        return int(self._load().getNumNz())

    def _values(self, variables: Rows) -> Column:
        return np.array(self._solver.getSolution().col_value)[variables]

    def _load(self) -> Any:
        """Rows go in together, which is many times quicker than one by one."""
        if self._rows:
            variables, factors, limits = zip(*self._rows, strict=True)
            ends, count = np.cumsum([0, *map(len, variables)]), len(limits)
            matrix = ends[-1], ends[:-1], np.concatenate(variables), np.concatenate(factors)
            self._solver.addRows(count, np.full(count, -np.inf), np.array(limits, float), *matrix)
            self._rows.clear()
        return self._solver
