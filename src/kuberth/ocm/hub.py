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
    """Decode an object of one of OCM's kinds, and return any other as it is. Raises InputError."""
    view = VIEWS.get(obj.group_kind)
    return obj if view is None or isinstance(obj, view) else view_of(obj, view)


class Hub:
    """The objects that placements are decided from, with indexes and columns over them.

    A cluster has a row, which shifts as clusters come and go, and an id, which never changes.
    """

    def __init__(self, objects: Iterable[Object] = ()) -> None:
        self.world = World()
        """Typed views, and whatever else users' plugins read."""
        self.decision_counts = DecisionCounts()
        self.bindings: dict[str, set[str]] = defaultdict(set)
        """The names of the sets that are bound to each namespace."""
        self.scores: dict[str, dict[str, AddOnPlacementScore]] = defaultdict(dict)
        """The AddOnPlacementScores, by cluster and then by name."""
        self.revisions = np.zeros(0, np.int64)
        """By a cluster's id, a number that rises when the cluster or one of its scores changes."""
        self._decisions: dict[Key, dict[str, PlacementDecision]] = defaultdict(dict)
        self._versions = Counter[Hashable]()
        self._shared: Recent[Hashable, Any] = Recent(_SHARED)
        for obj in objects:
            self.put(typed(obj))
        for key, decisions in self._decisions.items():
            self.hold(key, decisions.values())

    def put(self, view: Object) -> Object | None:
        """Add or replace a `typed` object, and return the one that it replaces.

        A PlacementDecision does not count in `decision_counts` until it is passed to `hold`.
        """
        old = self.world.add(view)
        self._index(old, view)
        return old

    def remove(self, obj: Object) -> Object | None:
        """Remove the stored object with this kind, namespace and name, and return it."""
        if old := self.world.find(obj.group_kind, obj.name, obj.namespace):
            self.world.remove(old)
            self._index(old, None)
        return old

    def decisions(self, key: Key) -> Collection[PlacementDecision]:
        """Return a placement's stored PlacementDecisions."""
        return self._decisions.get(key, {}).values()

    def hold(self, key: Key, decisions: Iterable[PlacementDecision]) -> None:
        """Count these as the placement's decisions, in place of those counted before."""
        self.decision_counts.hold(
            key, self.decision_counts.ids(name for each in decisions for name in each.clusters)
        )

    @cached_property
    def columns(self) -> ClusterColumns[ManagedCluster]:
        """The clusters as a table. Only names, labels and deletions are current in it."""
        return ClusterColumns(self.world.all(ManagedCluster))

    @cached_property
    def ids(self) -> Ids:
        """The id of the cluster in each row."""
        return self.decision_counts.ids(self.columns.names)

    @cached_property
    def names(self) -> NDArray[np.object_]:
        return np.array(self.columns.names, object)

    @property
    def claims(self) -> LabelTable:
        """The clusters' claims, as a table like that of their labels."""
        return self.shared(
            "claims", "claims", lambda: LabelTable([c.claims for c in self.clusters])
        )

    @property
    def clusters(self) -> list[ManagedCluster]:
        """The current ManagedCluster in each row."""
        return sorted(self.world.all(ManagedCluster), key=lambda cluster: cluster.metadata.name)

    @property
    def for_plugins(self) -> Clusters:
        return self.shared("plugins", "visible", lambda: Clusters(self.columns, self.world))

    def shared(self, key: Hashable, part: Hashable, make: Callable[[], T]) -> T:
        """Cache `make()` under `key` for all placements, until the columns or `part` change.

        A part is a key of _PARTS, "sets", `("scores", name)`, "visible" for all that a user's
        plugin can see, or None.
        """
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


def _set_nested(outer: dict[Any, dict[str, T]], key: Hashable, name: str, item: T | None) -> None:
    """Set `outer[key][name]`. None removes it, and the inner dict too once that is empty."""
    if item is not None:
        outer[key][name] = item
    elif outer[key].pop(name) and not outer[key]:
        del outer[key]
