"""The linear relaxation of sizing, in which pods may be split over nodes at will.

Every real placement satisfies the model, so its optimum is a lower bound. It is also a good guess.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.planning.linear import LinearProgram, Solution
from kuberth.planning.sizing.limits import DomainLimit, NodeLimit
from kuberth.planning.sizing.problem import PackingProblem
from kuberth.planning.sizing.trials import Counts

_POOLS = 8
"""Existing nodes are pooled by which pods they take. Past this many pools, the rest share one."""
_DIVISORS = 6
_TOLERANCE = 1e-6


class PackingModel:
    """A linear program for how many nodes of each offer to add. It uses only the `undominated`."""

    def __init__(self, problem: PackingProblem, undominated: Mask) -> None:
        self._problem = problem
        self._program = program = LinearProgram()
        self._sizes = sizes = np.array([group.size for group in problem.groups], float)
        self._asks = np.array([group.asks for group in problem.groups])
        self._fits = np.array([group.fits for group in problem.groups])
        self._under: defaultdict[int, list[int]] = defaultdict(list)
        for number, group in enumerate(problem.groups):
            for each in group.limits:
                self._under[each].append(number)
        self._most = sizes.sum() * undominated
        self._nodes = program.variables(self._most)
        self._left_out = program.variables(sizes)
        self._excess = program.variables(np.zeros(1))

        pools = [(rows, self._nodes[:0]) for rows in self._existing()]
        pools += zip(problem.probes[undominated, None], self._nodes[undominated, None], strict=True)
        shares, rooms = zip(*(self._pool(*pool) for pool in pools), strict=True)
        # A row for each pool and a column for each group: the variable for its pods there, or -1.
        self._shares = np.array(shares)
        for number, size in enumerate(sizes):
            self._program.at_most(
                [(self._pods([number]), -1), (self._left_out[[number]], -1)], -size
            )
        program.at_most([(self._left_out, 1), (self._excess, -1)], 0)
        old = len(pools) - int(undominated.sum())
        self._totals = np.array([group.total for group in problem.groups])
        self._lacking: Column = self._totals.sum(axis=0) - sum(rooms[:old])
        self._hold_totals()
        for number, limit in enumerate(problem.limits):
            if isinstance(limit, DomainLimit):
                self._hold_domains(limit, self._under[number], [rows[0] for rows, _ in pools])
        self.unplaceable = problem.hopeless + self._allow_excess()
        """At least this many pods fit nowhere, whatever is added."""

    @property
    def size(self) -> int:
        return self._program.size

    def cheapest(self, weights: Column) -> Counts:
        """The counts of least weight that hold as many of the pods as any counts can."""
        values = self._solve(weights).values
        return np.ceil(values - _TOLERANCE).astype(np.intp)

    def bound(self, weights: Column) -> float:
        """A total weight that no set of nodes which holds the pods can beat."""
        return self._solve(weights).bound * float(weights.max())

    def admits(self, counts: Counts) -> bool:
        """Whether these counts could hold the pods. False is certain, but True needs a trial."""
        self._program.confine(self._nodes, counts.astype(float), counts.astype(float))
        found = self._program.minimise(self._nodes, np.zeros(len(counts)))
        self._program.confine(self._nodes, 0 * self._most, self._most)
        return found is not None

    def spare(self, offers: Rows, mixes: Rows) -> Column:
        """For each row of counts, the share by which it exceeds the tightest of the sums."""
        problem, needed = self._problem, self._lacking > 0
        room = mixes @ problem.room[problem.probes[offers]][:, needed]
        spare: Column = (room / self._lacking[needed] - 1).min(axis=1, initial=np.inf)
        return spare if self.unplaceable == problem.hopeless else np.maximum(spare, 0)

    def _solve(self, weights: Column) -> Solution:
        found = self._program.minimise(self._nodes, weights / (weights.max() or 1), whole=True)
        return found or Solution(0 * self._most, 0, 0 * self._most)

    def _allow_excess(self) -> int:
        """Placing pods comes before saving nodes."""
        self._program.confine(self._excess, np.zeros(1), np.full(1, np.inf))
        found = self._program.minimise(self._excess, np.ones(1))
        excess = math.ceil(found.bound - 1e-4) if found else 0
        self._program.confine(self._excess, np.zeros(1), np.full(1, excess, float))
        return excess

    def _existing(self) -> list[Rows]:
        problem = self._problem
        fits = self._fits[:, problem.existing].T
        domains = {
            e.domain.tobytes(): e.domain for e in problem.limits if isinstance(e, DomainLimit)
        }
        takes = {
            row: each.tobytes()
            for row, each in zip(problem.existing, fits, strict=True)
            if each.any()
        }
        common = dict(Counter(takes.values()).most_common(_POOLS))
        pools: defaultdict[object, list[int]] = defaultdict(list)
        for row, taken in takes.items():
            pools[taken in common and taken, *(each[row] for each in domains.values())].append(row)
        return [np.array(rows) for rows in pools.values()]

    def _pool(self, rows: Rows, nodes: Rows) -> tuple[Rows, Column]:
        """Some existing nodes, or an offer with the variable for its count. Gives their room."""
        problem, program = self._problem, self._program
        most = np.repeat(self._sizes[:, None], len(rows), axis=1)
        for asks, room in zip(self._asks.T, problem.room[rows].T, strict=True):
            most[asks > 0] = np.minimum(most[asks > 0], room // asks[asks > 0, None])
        most *= self._fits[:, rows]
        per_node = [
            (np.array(self._under[number], np.intp), limit.room[rows])
            for number, limit in enumerate(problem.limits)
            if isinstance(limit, NodeLimit)
        ]
        for under, allowed in per_node:
            most[under] = np.minimum(most[under], allowed)
        taken = np.flatnonzero(most.any(axis=1))
        shares = np.full(len(most), -1)
        shares[taken] = program.variables(
            self._sizes[taken] if len(nodes) else most[taken].sum(axis=1)
        )

        def hold(groups: Rows, amounts: Column | float, room: float) -> None:
            terms = [(shares[groups], amounts), (nodes, -room)]
            program.at_most(terms, 0 if len(nodes) else room)

        for group in taken if len(nodes) else ():
            hold(np.array([group]), 1, most[group, 0])
        for under, allowed in per_node:
            if len(under) > 1 and len(members := under[shares[under] >= 0]) > 1:
                hold(members, 1, np.minimum(allowed, most[members].sum(axis=0)).sum())
        for asks, room in zip(self._asks[taken].T, problem.room[rows].T, strict=True):
            # A resource that outlasts the pods sets no limit.
            usable = np.minimum(room, asks @ most[taken])
            if (usable < asks @ most[taken]).any():
                for amounts, total in _roundings(asks, usable):
                    hold(taken, amounts, total)
        return shares, problem.room[rows][most.any(axis=0)].sum(axis=0)

    def _pods(self, groups: list[int], pools: Rows | slice = slice(None)) -> Rows:
        shares = self._shares[pools][:, groups]
        return shares[shares >= 0]

    def _hold_totals(self) -> None:
        """Groups round their amounts down, and the sums make up for that."""
        problem = self._problem
        largest = self._totals - self._asks * (self._sizes[:, None] - 1)
        for resource in np.flatnonzero((self._lacking > 0) & (largest > self._asks).any(axis=0)):
            unit, room = largest[:, resource].max(), problem.room[problem.probes, resource]
            terms = [(self._nodes, -room / unit), (self._left_out, -largest[:, resource] / unit)]
            self._program.at_most(terms, -self._lacking[resource] / unit)

    def _hold_domains(self, limit: DomainLimit, groups: list[int], rows: list[int]) -> None:
        domains = limit.domain[rows]
        rise = self._program.variables(np.array([np.inf if limit.leads else 0]))
        for domain in sorted({*domains[domains >= 0].tolist(), *limit.leads}):
            pods = self._pods(groups, np.flatnonzero(domains == domain))
            self._program.at_most([(pods, 1), (rise, -1)], limit.room[domain])
            if domain in limit.leads:
                self._program.at_most([(pods, -1), (rise, 1)], limit.leads[domain])


def _roundings(asks: Column, room: Column) -> Iterator[tuple[Column, float]]:
    """Ways to measure one resource, each giving the pods' amounts and the room of all the nodes.

    Counted in whole units of any size, pods still take no more than their node has. That tells
    the model of the ends that no pod can use.
    """
    if not (top := room.max()):
        return
    sizes = np.unique(asks[asks > 0])
    unit = float(math.gcd(*map(int, sizes)))
    yield asks / top, float((room - room % unit).sum() / top)
    by_parts = {top // size: size for size in sizes[::-1] if size > unit}
    for size in list(by_parts.values())[:_DIVISORS]:
        yield asks // size, float((room // size).sum())
