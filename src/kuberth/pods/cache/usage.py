"""How full each node is at one moment, kept for reports."""

from collections.abc import Sequence
from dataclasses import dataclass

from kuberth.framework.columns import Column
from kuberth.objects.node import Node
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.device_usage import device_counts
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import GPU


@dataclass(frozen=True)
class Usage:
    """A column for each resource that is in use: CPU in millicores, all else in whole units.

    The devices of a DRA driver count as a resource under the driver's name.
    """

    nodes: Sequence[Node]
    allocatable: dict[str, Column]
    requested: dict[str, Column]
    pods: Sequence[Sequence[PodInfo]]
    """The pods on each node."""

    def only(self, rows: list[int]) -> "Usage":
        """The usage of the nodes in these rows."""
        return Usage(
            [self.nodes[row] for row in rows],
            {resource: column[rows] for resource, column in self.allocatable.items()},
            {resource: column[rows] for resource, column in self.requested.items()},
            [self.pods[row] for row in rows],
        )


def usage_of(cache: Cache) -> Usage:
    """A copy of the present usage, which later changes to the cache leave alone."""
    nodes = cache.nodes
    offered = {resource for node in nodes.objects for resource in node.allocatable}
    others = ({*cache.free, GPU} & offered) - {"cpu", "memory", "pods"}
    in_use = (r for r in others if (cache.left(r) < nodes.allocatable(r)).any())
    sizes = {
        r: nodes.allocatable(r).astype(float) for r in ("cpu", "memory", *sorted(in_use), "pods")
    }
    used = {r: size - cache.left(r) for r, size in sizes.items()}
    for driver, counts in device_counts(cache.world, nodes.row).items():
        if counts.allocated.any():
            name = driver if "." in driver else f"{driver} devices"  # Unlike any resource's name.
            sizes[name], used[name] = counts
    sizes["pods"] = sizes.pop("pods")
    return Usage(nodes.objects, sizes, used, list(map(tuple, cache.pods_on)))
