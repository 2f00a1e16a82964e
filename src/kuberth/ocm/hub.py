"""The objects of a hub, kept current one change at a time, and the columns made from them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from kuberth.framework.columns import LabelTable
from kuberth.framework.fleet.columns import ClusterColumns
from kuberth.framework.fleet.sdk import Clusters
from kuberth.framework.fleet.views import view_of
from kuberth.framework.recent import Recent
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.world import World
from kuberth.ocm.decision_counts import DecisionCounts, Ids, padded
from kuberth.ocm.kinds import (
    AddOnPlacementScore,
    Key,
    ManagedCluster,
    ManagedClusterSet,
    ManagedClusterSetBinding,
    PlacementDecision,
    placement_of,
)
from kuberth.ocm.placement import Placement

T = TypeVar("T")

VIEWS: dict[GroupKind, type[Object]] = {
    view.GROUP_KIND: view
    for view in (
        ManagedCluster,
        ManagedClusterSet,
        ManagedClusterSetBinding,
        AddOnPlacementScore,
        PlacementDecision,
        Placement,
    )
}

_SHARED = 4096
# The parts of a cluster that can change without new columns.
_PARTS: dict[str, Callable[[ManagedCluster], object]] = {
    "taints": lambda cluster: cluster.spec.taints,
    "claims": lambda cluster: cluster.status.cluster_claims,
    "resources": lambda cluster: (cluster.status.allocatable, cluster.status.capacity.keys()),
}


def typed(obj: Object) -> Object:
    """Raises an InputError. An object of another kind comes back as it is."""
    view = VIEWS.get(obj.group_kind)
    return obj if view is None or isinstance(obj, view) else view_of(obj, view)


class Hub:
    def __init__(self, objects: Iterable[Object] = ()) -> None:
        self.world = World()
        """Typed views, and whatever else users' plugins read."""
        self.decision_counts = DecisionCounts()
        self.bindings: dict[str, set[str]] = defaultdict(set)
        """The names of sets, by namespace."""
        self.scores: dict[str, dict[str, AddOnPlacementScore]] = defaultdict(dict)
        """By cluster and name."""
        self.revisions = np.zeros(0, np.int64)
        """By a cluster's id: it rises when the cluster or one of its scores changes."""
        self._decisions: dict[Key, dict[str, PlacementDecision]] = defaultdict(dict)
        self._versions = Counter[Hashable]()
        self._shared: Recent[Hashable, Any] = Recent(_SHARED)
        for obj in objects:
            self.put(typed(obj))
        for key, decisions in self._decisions.items():
            self.hold(key, decisions.values())

    def put(self, view: Object) -> Object | None:
        """Returns what it replaces. The tally follows only when it is told to `hold`."""
        old = self.world.add(view)
        self._index(old, view)
        return old

    def remove(self, obj: Object) -> Object | None:
        if old := self.world.find(obj.group_kind, obj.name, obj.namespace):
            self.world.remove(old)
            self._index(old, None)
        return old

    def decisions(self, key: Key) -> Collection[PlacementDecision]:
        return self._decisions.get(key, {}).values()

    def hold(self, key: Key, decisions: Iterable[PlacementDecision]) -> None:
        self.decision_counts.hold(
            key, self.decision_counts.ids(name for each in decisions for name in each.clusters)
        )

    @cached_property
    def columns(self) -> ClusterColumns[ManagedCluster]:
        """Only the names, labels and deletions in it are current. For the rest, see `clusters`."""
        return ClusterColumns(self.world.all(ManagedCluster))

    @cached_property
    def ids(self) -> Ids:
        """By row."""
        return self.decision_counts.ids(self.columns.names)

    @cached_property
    def names(self) -> NDArray[np.object_]:
        return np.array(self.columns.names, object)

    @property
    def claims(self) -> LabelTable:
        return self.shared(
            "claims", "claims", lambda: LabelTable([c.claims for c in self.clusters])
        )

    @property
    def clusters(self) -> list[ManagedCluster]:
        """By row."""
        return sorted(self.world.all(ManagedCluster), key=lambda cluster: cluster.metadata.name)

    @property
    def for_plugins(self) -> Clusters:
        return self.shared("plugins", "visible", lambda: Clusters(self.columns, self.world))

    def shared(self, key: Hashable, part: Hashable, make: Callable[[], T]) -> T:
        """Made once for all placements, and again when the columns or that part have changed."""
        version, known = self._versions.get(part, 0), self._shared.get(key)
        if known is None or known[0] != version:
            known = self._shared.put(key, (version, make()))
        return cast("T", known[1])

    def _index(self, old: Object | None, new: Object | None) -> None:
        obj = new or old
        match obj:
            case ManagedCluster():
                self._cluster_changed(cast("Any", old), cast("Any", new))
                self._revise(obj.name)
            case ManagedClusterSet():
                self._versions["sets"] += 1
            case ManagedClusterSetBinding() if new:
                self.bindings[obj.namespace].add(obj.name)
            case ManagedClusterSetBinding():
                self.bindings[obj.namespace].discard(obj.name)
            case AddOnPlacementScore():
                _set_nested(self.scores, obj.namespace, obj.name, obj if new else None)
                self._versions["scores", obj.name] += 1
                self._revise(obj.namespace)
            case PlacementDecision():
                if old:
                    _set_nested(self._decisions, placement_of(old), obj.name, None)
                if new:
                    _set_nested(self._decisions, placement_of(obj), obj.name, obj)
        self._versions["visible"] += not isinstance(obj, Placement | PlacementDecision)

    def _cluster_changed(self, old: ManagedCluster | None, new: ManagedCluster | None) -> None:
        if old and new and _in_columns(old) == _in_columns(new):
            self._versions.update(name for name, part in _PARTS.items() if part(old) != part(new))
        else:
            for derived in ("columns", "ids", "names"):
                vars(self).pop(derived, None)
            self._shared.clear()

    def _revise(self, cluster: str) -> None:
        (number,) = self.decision_counts.ids([cluster])
        self.revisions = padded(self.revisions, len(self.decision_counts))
        self.revisions[number] += 1


def _in_columns(cluster: ManagedCluster) -> object:
    return cluster.metadata.labels, cluster.metadata.deletion_timestamp


def _set_nested(
    shelves: dict[Any, dict[str, T]], shelf: Hashable, name: str, item: T | None
) -> None:
    if item is not None:
        shelves[shelf][name] = item
    elif shelves[shelf].pop(name) and not shelves[shelf]:
        del shelves[shelf]
