"""Estimates room from resource models, by which a cluster reports its nodes in grades.

Karmada takes each node to have its grade's lower bounds free, and 110 pod slots.
"""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.karmada.amounts import Amounts, amounts_of, is_node_resource, request_of
from kuberth.karmada.binding import Component
from kuberth.karmada.cluster import Cluster

_POD_SLOTS = 110
_SINGLES = 8
"""How many single nodes are split off a run at once, as splitting costs more than filling."""


class _Fit(NamedTuple):
    """How many replicas with one request fit on the nodes."""

    request: Amounts
    each: Column
    """How many fit on one node of each run."""
    before: Column
    """How many fit on all the runs before each run, with one more element for the end."""
    totals: Column
    """How many fit in each cluster."""


class ModelNodes:
    """The nodes that the models of all clusters imply, and what is still free on them.

    A row is a run of equal nodes, ordered by cluster and then by grade. While replicas with the
    same request keep coming, they are only subtracted from each cluster's total. They are put on
    nodes when another request is asked about.
    """

    def __init__(self, clusters: Sequence[Cluster]) -> None:
        self.modelled: Mask = np.array([_has_models(each) for each in clusters], bool)
        self._grades = [_bounds(c) if self.modelled[n] else {} for n, c in enumerate(clusters)]
        runs = [
            (row, count, bounds | {"pods": _POD_SLOTS})
            for row, grades in enumerate(self._grades)
            for grade, bounds in grades.items()
            if (count := _count(clusters[row], grade))
        ]
        self._edges = np.searchsorted([row for row, _, _ in runs], range(len(clusters) + 1))
        """Where each cluster's runs begin, and the last one's end."""
        self._count = np.array([count for _, count, _ in runs], np.int64)
        self._free = {
            name: np.array([free.get(name, 0) for _, _, free in runs], np.int64)
            for name in {"pods"}.union(*(free for _, _, free in runs))
        }
        self._last: _Fit | None = None
        self._left = np.zeros(len(clusters), np.int64)
        """How many of the totals in `_last` are not taken yet."""

    def replicas(self, request: Amounts) -> Column:
        """Return how many more replicas with this request fit in each cluster."""
        if self._last is None or self._last.request != request:
            self._fill()
            self._last = self._fit(request)
            self._left = self._last.totals
        return self._left

    def sets(self, components: Sequence[Component], most: Column) -> Column:
        """How many times all of the components fit in each cluster, placed first-fit in turn."""
        if len(components) == 1:
            replicas = self.replicas(request_of(components[0].replica_requirements))
            return (replicas // components[0].replicas).clip(max=most)
        trial, done = copy(self), np.zeros_like(most)
        trial._free = {name: free.copy() for name, free in self._free.items()}
        going = self.modelled & (most > 0)
        while going.any():
            going = trial.place(components, going.astype(np.int64))
            done += going
            going &= done < most
        return done

    def place(self, components: Sequence[Component], times: Column) -> Mask:
        """Use up room for `times` sets of components, and return the clusters where all fitted.

        In a cluster where one component does not fit, the later ones are not placed.
        """
        going = self.modelled & (times > 0)
        for each in components:
            room = self.replicas(request_of(each.replica_requirements))
            left = room - going * times * each.replicas
            going &= left >= 0
            self._left = np.maximum(left, 0)
        return going

    def counts_by_grade(self, row: int) -> dict[int, int]:
        """Return how many nodes of each grade one cluster would report now."""
        self._fill()
        grades, runs = self._grades[row], slice(*self._edges[row : row + 2])
        counts = self._count[runs]
        reached = np.full(len(counts), min(grades))
        for grade, bounds in grades.items():
            if bounds.keys() <= self._free.keys():
                meets = [self._free[name][runs] >= least for name, least in bounds.items()]
                reached[np.all(meets, 0)] = grade
        return {grade: int(counts[reached == grade].sum()) for grade in grades}

    def _fit(self, request: Amounts) -> _Fit:
        each = self._free["pods"].copy()
        for name, amount in request.items():
            if is_node_resource(name):
                free = self._free.get(name)
                np.minimum(each, 0 if free is None else free // amount, out=each)
        before = np.zeros(len(each) + 1, np.int64)
        (each * self._count).cumsum(out=before[1:])
        at_edges = before[self._edges]
        return _Fit(request, each, before, at_edges[1:] - at_edges[:-1])

    def _fill(self) -> None:
        """Put what has been counted on the nodes, first-fit."""
        fit, self._last = self._last, None
        if fit is None or self._left is fit.totals:
            return
        while True:
            edges, before = self._edges, fit.before
            # What each cluster took, as a position in the running sum over all clusters.
            goal = (before[edges[1:]] - self._left).repeat(edges[1:] - edges[:-1])
            (runs,) = ((goal > before[:-1]) & (fit.each > 0)).nonzero()
            due = np.minimum(goal[runs], before[runs + 1]) - before[runs]
            counts, each = self._count[runs], fit.each[runs]
            uneven = (counts > 1) & (due < counts * each)
            if not uneven.any():
                break
            self._part(runs[uneven], due[uneven] // each[uneven])
            fit = self._fit(fit.request)
        on_each = due // counts
        for name, amount in (fit.request | {"pods": 1}).items():
            if name in self._free:
                self._free[name][runs] -= on_each * amount

    def _part(self, runs: Rows, full: Column) -> None:
        """Split each run into `full` nodes that will be filled, some single ones, and the rest."""
        singles = np.minimum(self._count[runs] - full, _SINGLES)
        rest = self._count[runs] - full - singles
        pieces = np.ones(len(self._count), np.intp)
        pieces[runs] = singles + (full > 0) + (rest > 0)
        starts = np.append(0, pieces.cumsum())
        source = np.arange(len(pieces)).repeat(pieces)
        self._count = np.where(pieces > 1, 1, self._count)[source]
        self._count[starts[runs]] = np.maximum(full, 1)
        self._count[starts[runs + 1] - 1] = np.maximum(rest, 1)
        self._free = {name: free[source] for name, free in self._free.items()}
        self._edges = starts[self._edges]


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
