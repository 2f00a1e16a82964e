"""ManagedClusters as the hub admits them, and as fleet plans see them."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from kuberth.admission.plain import part, written
from kuberth.framework.fleet.scheduler import ClusterLoad
from kuberth.framework.fleet.views import patched
from kuberth.objects.meta import Object
from kuberth.objects.quantity import milli, scheduler_units
from kuberth.ocm import kinds
from kuberth.ocm.hub import typed
from kuberth.ocm.kinds import SET_LABEL, ManagedCluster

_TOPOLOGY = {
    "region": ("region.open-cluster-management.io", "topology.kubernetes.io/region"),
    "provider": ("platform.open-cluster-management.io", "cloud"),
    "zone": ("topology.kubernetes.io/zone",),
}
_HEALTH_TAINTS = f"{kinds.GROUP}/unavailable", f"{kinds.GROUP}/unreachable"


def load_of(cluster: ManagedCluster) -> ClusterLoad:
    """Return a cluster's labels, size and health. OCM does not know how much of it is used."""
    labels, sizes = cluster.metadata.labels, dict(_sizes(cluster))
    return ClusterLoad(cluster.name, labels, _topology(cluster), sizes, {}, _is_lost(cluster))


def _is_lost(cluster: ManagedCluster) -> bool:
    """Whether the hub has tainted the cluster as unavailable or unreachable, or is about to.

    One with no conditions at all is taken for a manifest of a healthy cluster.
    """
    if any(taint.key in _HEALTH_TAINTS for taint in cluster.spec.taints):
        return True
    conditions = written(cluster, "status").get("conditions")
    if not (conditions and isinstance(conditions, list)):
        return False
    stated = ((each.get("type"), each.get("status")) for each in map(part, conditions))
    return ("ManagedClusterConditionAvailable", "True") not in stated


def admitted(view: Object, now: datetime) -> Object:
    """Give a ManagedCluster the defaults of the hub's webhook. Other objects pass through."""
    if not isinstance(view, ManagedCluster):
        return view
    patches: list[dict[str, Any]] = []
    if view.is_new and not view.metadata.labels.get(SET_LABEL):
        patches.append({"metadata": {"labels": {SET_LABEL: "default"}}})
    if not all(taint.time_added for taint in view.spec.taints):
        stamp = {"timeAdded": now.replace(microsecond=0).isoformat().replace("+00:00", "Z")}
        patches.append(
            {"spec": {"taints": [stamp | t for t in msgspec.to_builtins(view.spec.taints)]}}
        )
    return typed(patched(view, *patches)) if patches else view


def _topology(cluster: ManagedCluster) -> dict[str, str]:
    known = cluster.metadata.labels | cluster.claims
    return {name: known[k] for name, keys in _TOPOLOGY.items() for k in keys[::-1] if k in known}


def _sizes(cluster: ManagedCluster) -> Iterator[tuple[str, int]]:
    for resource, quantity in cluster.status.allocatable.items():
        with suppress(ValueError):  # Go takes a suffix without digits.
            yield resource, scheduler_units(resource, milli(quantity))
