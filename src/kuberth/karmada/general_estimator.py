"""Karmada's general estimator: how many replicas each cluster's totals leave room for."""

from collections.abc import Sequence

import numpy as np

from kuberth.framework.columns import Column
from kuberth.karmada.amounts import LARGEST, amount, request_of, total_of
from kuberth.karmada.binding import Component, ReplicaRequirements
from kuberth.karmada.cluster import AllocatableModeling, Cluster, ResourceSummary
from kuberth.karmada.resource_models import ModelNodes
from kuberth.objects.quantity import Quantity, format_amount, milli, whole

UNLIMITED = 2**31 - 1


class GeneralEstimator:
    """The free resources of all clusters, from their resource summaries, less what was taken.

    Each array has one element for each cluster, in the order given. For a cluster that reports
    resource models, the estimate comes from those.
    """

    def __init__(self, clusters: Sequence[Cluster], with_models: bool) -> None:
        self._summaries = [cluster.status.resource_summary for cluster in clusters]
        self._columns: dict[str, tuple[Column, Column]] = {}
        models = ModelNodes(clusters) if with_models else None
        self.models = models if models and models.modelled.any() else None

    def allocatable(self, resource: str) -> Column:
        return self._column(resource)[0]

    def free(self, resource: str) -> Column:
        """Return each cluster's free amount, which is negative where it is overcommitted."""
        return self._column(resource)[1]

    def replicas(self, requirements: ReplicaRequirements | None) -> Column:
        """Return a new array of how many more such replicas fit in each cluster."""
        slots = fitting = np.minimum(self.free("pods"), UNLIMITED)
        request = request_of(requirements)
        for resource, wanted in request.items():
            fitting = np.minimum(fitting, self.free(resource) // wanted)
        if self.models and requirements is not None:
            by_model = np.minimum(slots, self.models.replicas(request))
            fitting = np.where(self.models.modelled, by_model, fitting)
        return np.maximum(fitting, 0)

    def sets(self, components: Sequence[Component]) -> Column:
        """Return how many times all of the components fit together in each cluster."""
        components = [each for each in components if each.replicas]
        fitting = np.clip(self.free("pods"), 0, UNLIMITED)
        if not components:
            return fitting
        fitting //= sum(each.replicas for each in components)
        for resource, wanted in _as_written(components).items():
            sets = [
                min(max(free, 0) // wanted, UNLIMITED) for free in self._free_as_written(resource)
            ]
            fitting = np.minimum(fitting, sets)
        if self.models:
            return np.where(self.models.modelled, self.models.sets(components, fitting), fitting)
        return fitting

    def take(self, components: Sequence[Component], times: Column) -> None:
        """Use up room for `times` sets of the components in each cluster.

        A negative count frees room, though not on the nodes of resource models.
        """
        moved = times[times.nonzero()].tolist() or [0]
        least, peak = min(moved), max(map(abs, moved))
        for resource, each in total_of(components).items():
            allocatable, free = self._column(resource)
            most = LARGEST // each
            free -= (times if peak <= most else times.clip(-most, most)) * each
            if least < 0:
                np.minimum(free, allocatable, out=free)
            np.maximum(free, -LARGEST, out=free)
        if self.models:
            self.models.place(components, times)

    def summary(self, row: int) -> ResourceSummary:
        """Return the summary that one cluster would report once all that was taken runs there."""
        before = self._summaries[row]
        allocated, allocating = dict(before.allocated), dict(before.allocating)
        for resource, (sizes, free) in self._columns.items():
            if free[row] != free_in(before, resource):
                allocated[resource] = format_amount(resource, int(sizes[row] - free[row]))
                allocating.pop(resource, None)
        grades = before.allocatable_modelings
        if self.models and self.models.modelled[row] and allocated != before.allocated:
            grades = tuple(
                AllocatableModeling(*each) for each in self.models.counts_by_grade(row).items()
            )
        return ResourceSummary(before.allocatable, allocated, allocating, grades)

    def _column(self, resource: str) -> tuple[Column, Column]:
        if (found := self._columns.get(resource)) is None:
            sizes = [
                amount(resource, milli(s.allocatable.get(resource, 0))) for s in self._summaries
            ]
            free = [free_in(summary, resource) for summary in self._summaries]
            found = self._columns[resource] = np.array(sizes, np.int64), np.array(free, np.int64)
        return found

    def _free_as_written(self, resource: str) -> list[int]:
        unit = 1 if resource == "cpu" else 1000
        return [
            _by_suffix(summary.allocatable.get(resource, 0), free * unit)
            for summary, free in zip(self._summaries, self.free(resource).tolist(), strict=True)
        ]


def free_in(summary: ResourceSummary, resource: str) -> int:
    """Return what is allocatable of a resource, less what is allocated or being allocated."""
    size, *used = (
        milli(part.get(resource, 0))
        for part in (summary.allocatable, summary.allocated, summary.allocating)
    )
    return amount(resource, size - sum(used))


def _as_written(components: Sequence[Component]) -> dict[str, int]:
    total: dict[str, int] = {}
    for each in components:
        request = each.replica_requirements.resource_request if each.replica_requirements else {}
        for resource, quantity in request.items():
            if wanted := _by_suffix(quantity, milli(quantity)) * each.replicas:
                total[resource] = total.get(resource, 0) + wanted
    return total


def _by_suffix(quantity: Quantity, thousandths: int) -> int:
    """For sets, Karmada counts `1Gi` in bytes but `1G` in thousandths, and mixes the two."""
    return whole(thousandths) if str(quantity).endswith("i") else thousandths
