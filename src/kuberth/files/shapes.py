"""Recognises objects by their fields, since client libraries leave `kind` out."""

import re
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Raw

from kuberth.files.documents import Document, Header

# For each kind, sets of fields that no other kind has together.
_SIGNS = {
    "Pod": ["spec.containers"],
    "Node": ["status.nodeInfo", "status.daemonEndpoints"],
    "Namespace": ["spec.finalizers"],
    "Service": ["spec.clusterIP", "spec.ports spec.selector"],
    "PersistentVolume": ["spec.accessModes spec.capacity"],
    "PersistentVolumeClaim": ["spec.accessModes spec.resources"],
    "StorageClass": ["metadata provisioner"],
    "PriorityClass": ["value preemptionPolicy", "value globalDefault"],
    "PodDisruptionBudget": [
        "status.disruptionsAllowed",
        "spec.selector spec.minAvailable",
        "spec.selector spec.maxUnavailable",
    ],
    "Deployment": ["spec.template spec.strategy.rollingUpdate", "spec.template spec.strategy.type"],
    "ReplicaSet": ["spec.selector.matchLabels status.fullyLabeledReplicas"],
    "StatefulSet": ["spec.template spec.serviceName", "spec.template spec.volumeClaimTemplates"],
    "DaemonSet": ["spec.template status.desiredNumberScheduled"],
    "Job": ["spec.template spec.backoffLimit", "spec.template spec.completions"],
    "CronJob": ["spec.schedule spec.jobTemplate"],
}
_NODE_SPEC = {"taints", "unschedulable", "podCIDR", "podCIDRs", "providerID"}
_KEY = re.compile(rb"\b(apiVersion|kind|metadata|spec|status|items)[\"']?\s*:")
_SAMPLE = 1 << 20


def kind_by_shape(data: dict[str, Any]) -> str | None:
    """Return the kind that has these fields, or None unless exactly one kind does."""
    kinds = {
        kind
        for kind, signs in _SIGNS.items()
        if any(all(_at(data, path) is not None for path in sign.split()) for sign in signs)
    }
    # A node written by hand has little but room for pods, which a managed cluster has too.
    has_room = _at(data, "status.allocatable.pods") or _at(data, "status.capacity.pods")
    spec = data.get("spec") or {}
    if has_room and isinstance(spec, dict) and spec.keys() <= _NODE_SPEC:
        kinds.add("Node")
    return kinds.pop() if len(kinds) == 1 else None


def holds_objects(document: Document) -> bool:
    """Return whether a document is for Kubernetes, unlike a chart's values or a CI workflow."""
    outline = document.outline
    items = outline.items if isinstance(outline, Header) else outline
    if isinstance(items, list) and any(map(is_object, items)):
        return True
    return is_object(document.raw)


def is_object(raw: Raw) -> bool:
    """Return whether a JSON value has the top-level keys of a Kubernetes object."""
    try:
        return _are_object_keys(msgspec.json.decode(raw, type=dict[str, Raw]))
    except msgspec.ValidationError:
        return False


def resembles_objects(text: bytes) -> bool:
    """Return whether a text that does not parse mentions the keys of a Kubernetes object."""
    return _are_object_keys({key.decode() for key in _KEY.findall(text, 0, _SAMPLE)})


def _are_object_keys(keys: Collection[str]) -> bool:
    """Require two such keys: Chart.yaml has an `apiVersion`, and values often have a `kind`."""
    naming = sum(key in keys for key in ("apiVersion", "kind", "metadata"))
    return naming + any(key in keys for key in ("spec", "status", "items", "provisioner")) >= 2


def _at(data: Any, path: str) -> Any:
    for key in path.split("."):
        data = data.get(key) if isinstance(data, dict) else None
    return data
