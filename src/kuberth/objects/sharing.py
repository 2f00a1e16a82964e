"""Lets stored objects share their equal parts, which saves a third of their memory.

A Deployment, its ReplicaSet and their pods repeat the same containers, labels and selectors. Views
are immutable, so one instance can serve them all, and the scheduler can cache by its identity.
"""

from collections import defaultdict
from typing import Any, TypeVar

import msgspec
from msgspec.structs import force_setattr

from kuberth.objects.meta import Metadata, Object
from kuberth.objects.node import Node
from kuberth.objects.pod import PodSpec
from kuberth.objects.policy import PodDisruptionBudget, Service
from kuberth.objects.storage import PersistentVolume
from kuberth.objects.workloads import DaemonSet, Deployment, Job, ReplicaSet, StatefulSet

Part = TypeVar("Part")

_SPEC_PARTS = (
    "containers",
    "init_containers",
    "affinity",
    "tolerations",
    "topology_spread_constraints",
    "node_selector",
    "volumes",
)
_NO_AFFINITY = PodSpec().affinity
_WITH_TEMPLATE = frozenset((DaemonSet, Deployment, Job, ReplicaSet, StatefulSet))
_encode = msgspec.json.Encoder().encode


class SharedParts:
    """Replaces parts of objects with equal ones that it has seen before.

    It changes its arguments in place, so give it only objects that have just been decoded.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        # A table for each role, since parts of different types can encode alike.
        self._tables: dict[str, dict[Any, Any]] = defaultdict(dict)
        self._names = self._tables["names"]
        self._mappings = self._tables["mappings"]
        self._owners = self._tables["owners"]
        self._seen = 0

    def share_object(self, obj: Object) -> None:
        """Share the parts of any object but a pod that are large and often repeated."""
        self.share_metadata(obj.metadata)
        spec: Any = getattr(obj, "spec", None)
        if type(obj) in _WITH_TEMPLATE:
            self._share_selector(spec.selector)
            self.share_metadata(spec.template.metadata)
            shared = self._part("template", spec.template.spec)
            if shared is spec.template.spec:
                self.share_spec(shared)
            else:
                force_setattr(spec.template, "spec", shared)
        elif type(obj) is Service:
            force_setattr(spec, "selector", self._part("mappings", spec.selector))
        elif type(obj) is PodDisruptionBudget:
            self._share_selector(spec.selector)
        elif type(obj) is PersistentVolume:
            for field in ("node_affinity", "capacity", "access_modes"):
                force_setattr(spec, field, self._part(field, getattr(spec, field)))
        elif type(obj) is Node:
            known, images = self._tables["images"], obj.status.images
            force_setattr(obj.status, "images", tuple(map(known.setdefault, images, images)))

    def share_metadata(self, meta: Metadata) -> None:
        """Share the namespace, labels, owner references and empty annotations."""
        self._seen += 1
        if self._seen == self._capacity:
            self._seen = 0
            for table in self._tables.values():
                table.clear()
        namespace, labels, owners = meta.namespace, meta.labels, meta.owner_references
        force_setattr(meta, "namespace", self._names.setdefault(namespace, namespace))
        force_setattr(meta, "labels", self._mappings.setdefault(_encode(labels), labels))
        if owners:
            force_setattr(meta, "owner_references", self._owners.setdefault(owners, owners))
        if not meta.annotations:
            force_setattr(meta, "annotations", self._mappings.setdefault(b"", meta.annotations))

    def share_spec(self, spec: PodSpec) -> None:
        """Share a pod spec's containers, constraints and volumes."""
        for field in _SPEC_PARTS:
            part = getattr(spec, field)
            if part and part is not _NO_AFFINITY:
                force_setattr(spec, field, self._part(field, part))
        force_setattr(spec, "scheduler_name", self.name(spec.scheduler_name))
        force_setattr(spec, "priority_class_name", self.name(spec.priority_class_name))

    def name(self, name: str) -> str:
        """Return the shared copy of a string that many objects hold."""
        shared: str = self._names.setdefault(name, name)
        return shared

    def _share_selector(self, selector: Any) -> None:
        if selector is not None:
            force_setattr(selector, "match_labels", self._part("mappings", selector.match_labels))

    def _part(self, role: str, part: Part) -> Part:
        shared: Part = self._tables[role].setdefault(_encode(part), part)
        return shared
