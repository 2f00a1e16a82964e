"""What a user's cluster plugin is written against. All of this is public: change nothing."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kuberth.framework.fleet.columns import ClusterColumns
from kuberth.objects.manifest import manifest
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.world import World


class Subject:
    """The binding or placement that is being decided."""

    def __init__(self, obj: Object) -> None:
        self._obj = obj

    @property
    def kind(self) -> str:
        return self._obj.kind

    @property
    def name(self) -> str:
        return self._obj.name

    @property
    def namespace(self) -> str:
        return self._obj.namespace

    @property
    def labels(self) -> Mapping[str, str]:
        return MappingProxyType(self._obj.metadata.labels)

    @property
    def annotations(self) -> Mapping[str, str]:
        return MappingProxyType(self._obj.metadata.annotations)

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """The whole object. This is slow beside the other properties."""
        return _manifest(self._obj)


class Clusters:
    """Every member cluster. Each array has one element for each, in the order of `names`."""

    def __init__(self, columns: ClusterColumns[Any], world: World) -> None:
        self._columns = columns
        self._world = world
        self._manifests: dict[str, Sequence[Mapping[str, Any]]] = {}

    def __len__(self) -> int:
        return len(self._columns)

    @property
    def names(self) -> Sequence[str]:
        return tuple(self._columns.names)

    def label(self, key: str) -> NDArray[np.str_]:
        """A label's values, and "" where a cluster lacks it."""
        column = self._columns.labels[key]
        return np.array([*column.values, ""])[column.codes]

    def has_label(self, key: str, *values: str) -> NDArray[np.bool_]:
        """Where a cluster has the label: with one of these values, if any are given."""
        column = self._columns.labels[key]
        return column.among(values) if values else column.present.copy()

    @cached_property
    def manifests(self) -> Sequence[Mapping[str, Any]]:
        """The whole objects, in the order of `names`."""
        newest = (self._world.find(c.group_kind, c.name) or c for c in self._columns.objects)
        return tuple(map(_manifest, newest))

    def objects(self, kind: str) -> Sequence[Mapping[str, Any]]:
        """The objects of one of the plugin's `kinds`."""
        if kind not in self._manifests:
            objects = self._world.of_kind(GroupKind.parse(kind))
            self._manifests[kind] = tuple(map(manifest, objects))
        return self._manifests[kind]


class ClusterPlugin:
    """Subclass this, and define `filter`, `score` or both. It is made once, without arguments."""

    kinds: ClassVar[Sequence[str]] = ()
    """Further kinds that it reads, each as `Kind.group`, or `Kind` for the core group."""
    annotations: ClassVar[Sequence[str]] = ()
    """The keys of the annotations that it reads, which a snapshot would otherwise leave out."""
    weight: ClassVar[int] = 1
    """Of its score."""

    def filter(self, subject: Subject, clusters: Clusters) -> Iterable[tuple[Any, ...]]:
        """Yield `Reject(where, reason)` for the clusters that cannot take the subject."""
        return ()

    def score(self, subject: Subject, clusters: Clusters) -> ArrayLike:
        """A number from 0 to 100 for each cluster, or one for all. Fractions are dropped."""
        return 0


def _manifest(obj: Object) -> dict[str, Any]:
    return manifest(Object(obj.api_version, obj.kind, obj.metadata, obj.source))
