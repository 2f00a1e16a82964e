"""The scheduler's picture of the control plane, kept up to date one object at a time."""

from datetime import datetime
from functools import cached_property

import numpy as np

from kuberth.framework.columns import Column
from kuberth.framework.fleet.sdk import Clusters
from kuberth.karmada.amounts import footprint
from kuberth.karmada.assumptions import Assumptions
from kuberth.karmada.binding import Binding, BindingSpec, Targets
from kuberth.karmada.cluster import Cluster
from kuberth.karmada.cluster_table import ClusterTable
from kuberth.karmada.general_estimator import GeneralEstimator
from kuberth.karmada.groups import GroupIndex
from kuberth.karmada.result import ScheduleResult
from kuberth.karmada.settings import Gates
from kuberth.objects.meta import Object
from kuberth.objects.world import World


class KarmadaCache:
    """The clusters, the room in them, and where the workload affinity groups are.

    Changes are cheap: they only drop `table`, `room` or `for_plugins`, which are made again when
    next read.
    """

    def __init__(self, gates: Gates) -> None:
        self.clusters: dict[str, Cluster] = {}
        self.groups = GroupIndex()
        self.assumptions = Assumptions()
        self._gates = gates
        self._objects = World()

    @cached_property
    def table(self) -> ClusterTable:
        return ClusterTable(self.clusters.values())

    @cached_property
    def room(self) -> GeneralEstimator:
        """The general estimator over all clusters, with the assumed replicas taken off."""
        room = GeneralEstimator(
            [self.clusters[name] for name in self.table.names], self._gates.resource_models
        )
        for each in self.assumptions:
            room.take(each.unit, self.column(each.times))
        return room

    @cached_property
    def for_plugins(self) -> Clusters:
        """The clusters, as users' plugins see them."""
        return Clusters(self.table, self._objects)

    def column(self, counts: Targets) -> Column:
        """Turn counts by cluster name into an array by row. Unknown names are ignored."""
        column, rows = np.zeros(len(self.clusters), np.int64), self.table.rows
        for name, number in counts.items():
            if name in rows:
                column[rows[name]] = number
        return column

    def set_cluster(self, cluster: Cluster) -> None:
        """Add or replace a cluster. If only its amounts have changed, `table` is kept."""
        before, self.clusters[cluster.name] = self.clusters.get(cluster.name), cluster
        self.set_object(cluster)
        if before is None or before.filter_inputs != cluster.filter_inputs:
            self._outdate("table", "room")
        elif before.status.resource_summary != cluster.status.resource_summary:
            self._outdate("room")

    def remove_cluster(self, name: str) -> None:
        if cluster := self.clusters.pop(name, None):
            self.remove_object(cluster)
            self._outdate("table", "room")

    def set_object(self, obj: Object) -> None:
        """Add or replace an object of a kind that a user's plugin reads."""
        self._objects.add(obj)
        self._outdate("for_plugins")

    def remove_object(self, obj: Object) -> None:
        if stored := self._objects.find(obj.group_kind, obj.name, obj.namespace):
            self._objects.remove(stored)
            self._outdate("for_plugins")

    def set_binding(self, binding: Binding) -> None:
        """Take in a binding's groups and health. Pass every binding, whoever schedules it."""
        if self._gates.workload_affinity:
            self.groups.set(binding, frozenset(binding.spec.targets))
        if self.assumptions.observe(binding):
            self._outdate("room")

    def remove_binding(self, binding: Binding) -> None:
        self.groups.set(binding, frozenset())
        if self.assumptions.remove(binding):
            self._outdate("room")

    def assume(self, binding: Binding, outcome: ScheduleResult, now: datetime) -> None:
        """Live: let later decisions see this one while it is being written.

        If the write fails, `remove_binding` and then `set_binding` take it back.
        """
        spec = binding.spec
        self._regroup(binding, outcome)
        is_counted = self._gates.overcommit_protection and binding.namespace and spec.is_workload
        if is_counted and outcome.is_final and outcome.targets != spec.targets:
            times = units(spec, outcome.targets)
            room = self.room
            if self.assumptions.add(binding, times, now):
                self._outdate("room")
            else:
                room.take(footprint(spec), self.column(times))

    def expire(self, now: datetime) -> None:
        """Live: drop the assumptions that are too old. Call it before deciding."""
        if self.assumptions.expire(now):
            self._outdate("room")

    def carry_out(self, binding: Binding, outcome: ScheduleResult) -> bool:
        """Offline: start and stop the decision's replicas at once. Return whether any stopped.

        The effect on `room` lasts until a cluster is set or removed.
        """
        spec = binding.spec
        self._regroup(binding, outcome)
        if not spec.is_workload or outcome.targets == (before := spec.targets):
            return False
        after, before = units(spec, outcome.targets), units(spec, before)
        changes = {name: n - old for name, n in after.items() if n != (old := before.get(name, 0))}
        changes |= {name: -before[name] for name in before.keys() - after.keys()}
        self.room.take(footprint(spec), self.column(changes))
        return any(n < 0 and name in self.clusters for name, n in changes.items())

    def _regroup(self, binding: Binding, outcome: ScheduleResult) -> None:
        if self._gates.workload_affinity:
            self.groups.set(binding, frozenset(outcome.targets))

    def _outdate(self, *names: str) -> None:
        for name in names:
            vars(self).pop(name, None)


def units(spec: BindingSpec, targets: Targets) -> Targets:
    """Return how many times each target cluster holds the binding's `footprint`."""
    return dict.fromkeys(targets, 1) if spec.components else targets
