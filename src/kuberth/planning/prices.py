"""What nodes cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from kuberth.framework.columns import Column
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.node import OLD_REGION, OLD_ZONE, REGION, ZONE, Node

INSTANCE_TYPE = "node.kubernetes.io/instance-type"
SPOT, ON_DEMAND = "spot", "on-demand"
_OLD_INSTANCE_TYPE = "beta.kubernetes.io/instance-type"
_SPOT_LABELS = {
    "karpenter.sh/capacity-type": "spot",
    "eks.amazonaws.com/capacityType": "spot",
    "cloud.google.com/gke-spot": "true",
    "cloud.google.com/gke-preemptible": "true",
    "cloud.google.com/gke-provisioning": "spot",
    "kubernetes.azure.com/scalesetpriority": "spot",
    "kubernetes.azure.com/priority": "spot",
    "node.kubernetes.io/lifecycle": "spot",
    "node-role.kubernetes.io/spot-worker": "true",
}
_GROUP_LABELS = (
    "karpenter.sh/nodepool",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "kops.k8s.io/instancegroup",
)


class PriceKey(NamedTuple):
    """The nodes that a price is for. An empty field stands for any."""

    instance_type: str
    capacity_type: str = ""
    place: str = ""
    """A region or a zone."""
    os: str = ""


@dataclass(frozen=True)
class Prices:
    """A table of prices, all in one unit."""

    amounts: Mapping[PriceKey, float]
    unit: str = ""
    """As far as the file tells it, such as `USD per hour`."""


def instance_type(node: Node) -> str:
    """The node's instance type, or "" if it has no such label."""
    labels = node.metadata.labels
    return labels.get(INSTANCE_TYPE) or labels.get(_OLD_INSTANCE_TYPE, "")


def capacity_type(node: Node) -> str:
    """`spot` if a cloud's or an autoscaler's label says so, and otherwise `on-demand`."""
    labels = node.metadata.labels
    is_spot = any(labels.get(key, "").lower() == value for key, value in _SPOT_LABELS.items())
    return SPOT if is_spot else ON_DEMAND


def node_group(node: Node) -> str:
    """The name of the node's group or pool, or "" if no well-known label gives one."""
    return next(filter(None, map(node.metadata.labels.get, _GROUP_LABELS)), "")


def node_prices(nodes: Sequence[Node], prices: Prices, warn: Warn) -> Column:
    """The most specific price of each node. One without a price is an InputError."""
    found, missing, dearer = list[float](), dict[str, Node](), list[str]()
    for node in nodes:
        if not (kind := instance_type(node)):
            raise node.error(
                "metadata.labels", f"has no {INSTANCE_TYPE}, by which prices are looked up"
            )
        if key := _key_for(node, prices):
            found.append(prices.amounts[key])
            dearer += [node.name] * (key.capacity_type not in ("", capacity_type(node)))
        else:
            missing.setdefault(kind, node)
    if missing:
        first, *others = sorted(missing)
        node, traits = missing[first], ""
        if any(key.instance_type == first for key in prices.amounts):
            place = " or ".join(_places(node)) or "no labelled region"
            traits = f" ({capacity_type(node)}, {_os(node)}, in {place})"
        raise InputError(
            f"prices: there is none for {first}, the instance type of {node.name}{traits}"
            + (f", nor for {', '.join(others)}" if others else "")
        )
    if dearer:
        warn(
            f"prices: {len(dearer)} spot node(s), such as {dearer[0]}, have no spot price, "
            "and count at the on-demand one"
        )
    return np.array(found, float)


def _key_for(node: Node, prices: Prices) -> PriceKey | None:
    capacities, places = [capacity_type(node), "", ON_DEMAND], [*_places(node), ""]
    traits = product([instance_type(node)], capacities, places, [_os(node), ""])
    return next((key for key in map(PriceKey._make, traits) if key in prices.amounts), None)


def _places(node: Node) -> list[str]:
    values = map(node.metadata.labels.get, (ZONE, OLD_ZONE, REGION, OLD_REGION))
    return list(dict.fromkeys(value.lower() for value in values if value))


def _os(node: Node) -> str:
    return node.metadata.labels.get("kubernetes.io/os", "linux")
