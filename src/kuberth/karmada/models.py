"""The nodes that resource models imply: each has its grade's lower bounds, and 110 pod slots."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.karmada.amounts import Amounts, amounts_of, is_node_resource, request_of
from kuberth.karmada.binding import Component
from kuberth.karmada.cluster import Cluster

_POD_SLOTS = 110


class _Fit(NamedTuple):
    request: Amounts
    each: Column
    """How many fit on one node of each run."""
    held: Column
    """And on all of its nodes."""
    totals: Column
    """And in each cluster."""


class ModelNodes:
    """The nodes of all clusters. A row is a run of equal nodes, by cluster and then by grade."""

    def __init__(self, clusters: Sequence[Cluster]) -> None:
        self.modelled: Mask = np.array([_has_models(each) for each in clusters], bool)
        self._grades = [_bounds(c) if self.modelled[n] else {} for n, c in enumerate(clusters)]
        runs = [
            (row, count, bounds | {"pods": _POD_SLOTS})
            for row, grades in enumerate(self._grades)
            for grade, bounds in grades.items()
            if (count := _count(clusters[row], grade))
        ]
        self._owner = np.array([row for row, _, _ in runs], np.intp)
        self._count = np.array([count for _, count, _ in runs], np.int64)
        self._free = {
            name: np.array([free.get(name, 0) for _, _, free in runs], np.int64)
            for name in {"pods"}.union(*(free for _, _, free in runs))
        }
        self._tidy_at = 2 * len(runs)
        self._last: _Fit | None = None

    def replicas(self, request: Amounts) -> Column:
        """How many fit in each cluster."""
        return self._fit(request).totals

    def sets(self, components: Sequence[Component], most: Column) -> Column:
        """How many times all of the components fit in each cluster, placed first-fit in turn."""
        if len(components) == 1:
            replicas = self.replicas(request_of(components[0].replica_requirements))
            return (replicas // components[0].replicas).clip(max=most)
        trial, done = copy(self), np.zeros_like(most)
        going = self.modelled & (most > 0)
        while going.any():
            going = trial.place(components, going.astype(np.int64))
            done += going
            going &= done < most
        return done

    def place(self, components: Sequence[Component], times: Column) -> Mask:
        """Use up room, and return where all of it fitted. A component that does not ends it."""
        going = self.modelled & (times > 0)
        for each in components:
            if going.any():
                wanted = going * times * each.replicas
                going &= self._take(request_of(each.replica_requirements), wanted) == wanted
        return going

    def counts_by_grade(self, row: int) -> dict[int, int]:
        """What one cluster would report now."""
        grades, counts = self._grades[row], Counter[int]()
        for run in np.flatnonzero(self._owner == row):
            reached = (
                grade
                for grade, bounds in grades.items()
                if all(
                    name in self._free and self._free[name][run] >= n for name, n in bounds.items()
                )
            )
            counts[max(reached, default=min(grades))] += int(self._count[run])
        return {grade: counts[grade] for grade in grades}

    def _fit(self, request: Amounts) -> _Fit:
        """A decision asks once to estimate, and once more to take."""
        if self._last is None or self._last.request is not request:
            each = self._free["pods"]
            for name, amount in request.items():
                if is_node_resource(name):
                    free = self._free.get(name)
                    each = np.minimum(each, 0 if free is None else free // amount)
            held = each * self._count
            totals = np.bincount(self._owner, held, len(self.modelled)).astype(np.int64)
            self._last = _Fit(request, each, held, totals)
        return self._last

    def _take(self, request: Amounts, wanted: Column) -> Column:
        """Fill nodes in order, and return how many each cluster took. Copies share the arrays."""
        _, each, held, totals = self._fit(request)
        # What a cluster wants, as a position in the running sum over all clusters.
        goal = wanted + totals.cumsum() - totals
        due = np.minimum(goal[self._owner] - held.cumsum() + held, held)
        (runs,) = (due > 0).nonzero()
        each = each[runs]
        full, rest = np.divmod(due[runs], each)

        # Each such run splits into full nodes, one that is partly filled, and untouched ones.
        source = np.arange(len(held)).repeat(1 + 2 * (due > 0))
        first = runs + np.arange(0, 2 * len(runs), 2)
        second = first + 1
        self._keep(source)
        self._count[first], self._count[second] = full, rest > 0
        self._count[first + 2] -= full + (rest > 0)
        for name, amount in (request | {"pods": 1}).items():
            if name in self._free:
                self._free[name][first] -= each * amount
                self._free[name][second] -= rest * amount
        if len(source) > self._tidy_at:
            self._tidy()
        return np.minimum(wanted, totals)

    def _keep(self, runs: Rows) -> None:
        self._owner, self._count, self._last = self._owner[runs], self._count[runs], None
        self._free = {name: free[runs] for name, free in self._free.items()}

    def _tidy(self) -> None:
        """Drop the empty runs, and join equal neighbours."""
        self._keep(np.flatnonzero(self._count))
        differs = [column[1:] != column[:-1] for column in (self._owner, *self._free.values())]
        starts = np.flatnonzero(np.append(True, np.any(differs, 0)))
        counts = np.add.reduceat(self._count, starts)
        self._keep(starts)
        self._count, self._tidy_at = counts, len(starts) * 3 // 2


def _has_models(cluster: Cluster) -> bool:
    counts = [each.count for each in cluster.status.resource_summary.allocatable_modelings]
    return bool(cluster.spec.resource_models and counts) and min(counts) >= 0


def _bounds(cluster: Cluster) -> dict[int, Amounts]:
    return {
        model.grade: amounts_of({r.name: r.min for r in model.ranges if is_node_resource(r.name)})
        for model in sorted(cluster.spec.resource_models, key=lambda model: model.grade)
    }


def _count(cluster: Cluster, grade: int) -> int:
    modelings = cluster.status.resource_summary.allocatable_modelings
    return sum(each.count for each in modelings if each.grade == grade)
