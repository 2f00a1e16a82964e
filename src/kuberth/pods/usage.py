"""How full each node is at one moment, kept for reports."""

from collections.abc import Sequence
from dataclasses import dataclass

from kuberth.framework.columns import Column
from kuberth.objects.node import Node
from kuberth.pods.cluster import Cluster
from kuberth.pods.demand import GPU


@dataclass(frozen=True)
class Usage:
    """By resource, in scheduler units: cpu, memory, any other that is in use, and pods."""

    nodes: Sequence[Node]
    allocatable: dict[str, Column]
    requested: dict[str, Column]

    def only(self, rows: list[int]) -> "Usage":
        return Usage(
            [self.nodes[row] for row in rows],
            {resource: column[rows] for resource, column in self.allocatable.items()},
            {resource: column[rows] for resource, column in self.requested.items()},
        )


def usage_of(cluster: Cluster) -> Usage:
    nodes = cluster.nodes
    offered = {resource for node in nodes.objects for resource in node.allocatable}
    others = ({*cluster.free, GPU} & offered) - {"cpu", "memory", "pods"}
    in_use = (r for r in others if (cluster.left(r) < nodes.allocatable(r)).any())
    sizes = {
        r: nodes.allocatable(r).astype(float) for r in ("cpu", "memory", *sorted(in_use), "pods")
    }
    return Usage(nodes.objects, sizes, {r: size - cluster.left(r) for r, size in sizes.items()})
