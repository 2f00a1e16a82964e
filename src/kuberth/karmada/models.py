"""The nodes that resource models imply: each has its grade's lower bounds, and 110 pod slots."""

from collections import Counter
from collections.abc import Sequence
from copy import copy

import numpy as np

from kuberth.framework.columns import Column, Mask
from kuberth.karmada.amounts import Amounts, amounts_of, is_node_resource, request_of
from kuberth.karmada.binding import Component
from kuberth.karmada.cluster import Cluster

_POD_SLOTS = 110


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

    def replicas(self, request: Amounts) -> Column:
        """How many fit in each cluster."""
        return self._by_cluster(self._each(request) * self._count)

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

    def _each(self, request: Amounts) -> Column:
        """How many fit on one node of each run."""
        fitting = self._free["pods"]
        for name, amount in request.items():
            if is_node_resource(name):
                free = self._free.get(name)
                fitting = np.minimum(fitting, 0 if free is None else free // amount)
        return fitting

    def _by_cluster(self, values: Column) -> Column:
        return np.bincount(self._owner, values, len(self.modelled)).astype(np.int64)

    def _take(self, request: Amounts, wanted: Column) -> Column:
        """Fill nodes in order, and return how many each cluster took. No array is changed."""
        each = self._each(request)
        held = each * self._count
        totals = self._by_cluster(held)
        # What a cluster wants, as a position in the running sum over all clusters.
        goal = wanted + totals.cumsum() - totals
        due = goal[self._owner] - held.cumsum() + held
        runs = np.flatnonzero((due > 0) & (held > 0))
        each, count = each[runs], self._count[runs]
        full, rest = np.divmod(np.minimum(due[runs], held[runs]), each)
        # A run splits into full nodes, one that is partly filled, and untouched ones.
        sizes = np.stack([full, rest > 0, count - full - (rest > 0)], 1)
        taken = np.stack([each, rest, 0 * rest], 1)[sizes > 0]
        parts = np.ones(len(held), np.intp)
        parts[runs] = np.count_nonzero(sizes, 1)
        was_touched = np.zeros(len(held), bool)
        was_touched[runs] = True
        source = np.arange(len(held)).repeat(parts)
        pieces = np.flatnonzero(was_touched[source])
        self._owner, self._count = self._owner[source], self._count[source]
        self._count[pieces] = sizes[sizes > 0]
        self._free = {name: free[source] for name, free in self._free.items()}
        for name, amount in (request | {"pods": 1}).items():
            if name in self._free:
                self._free[name][pieces] -= taken * amount
        return np.minimum(wanted, totals)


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
