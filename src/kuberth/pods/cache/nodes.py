"""The nodes as columns: all about them that no placement changes.

The table has one part for each aspect of a node. When a node changes, only the parts that differ
are replaced, and with them only the rules that have read those parts.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from kuberth.framework.columns import Column, Mask, frozen
from kuberth.framework.recent import Recent
from kuberth.objects.node import Node, Taint, Toleration
from kuberth.objects.quantity import milli, scheduler_units
from kuberth.pods.cache.labels import NodeLabels
from kuberth.pods.cache.requests import LARGEST, PADDED
from kuberth.pods.cache.rows import NodeRows

# Below this, float64 holds a hundred times an amount exactly, and so divides as integers do.
_EXACT_AS_FLOAT = 2**46
_UNPADDED = {padded: resource for resource, padded in PADDED.items()}


class NodeResources:
    """What each node offers: CPU in millicores, and all else in whole units."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._offers = [node.allocatable for node in nodes]
        self._offered = frozenset(PADDED.values()).union(*self._offers)
        self._nothing = frozen(np.zeros(len(nodes)))
        self._columns: dict[str, Column] = {}
        self._everywhere: set[str] = set()

    def allocatable(self, resource: str) -> Column:
        if resource not in self._offered:
            return self._nothing
        if resource not in self._columns:
            name = _UNPADDED.get(resource, resource)
            written = [offer.get(name, 0) for offer in self._offers]
            amounts = {q: min(scheduler_units(name, milli(q)), LARGEST) for q in set(written)}
            exact = np.float64 if max(amounts.values(), default=0) < _EXACT_AS_FLOAT else np.int64
            self._columns[resource] = frozen(np.array([amounts[q] for q in written], exact))
            if all(amounts.values()):
                self._everywhere.add(resource)
        return self._columns[resource]

    def all_offer(self, resource: str) -> bool:
        """Whether every node has some of this resource."""
        if resource not in self._columns:
            self.allocatable(resource)
        return resource in self._everywhere


class NodeTaints:
    """Which nodes have each taint, and which are cordoned."""

    def __init__(self, rows: NodeRows, nodes: Sequence[Node]) -> None:
        tainted = defaultdict(list)
        for row, node in enumerate(nodes):
            for taint in node.spec.taints:
                tainted[taint].append(row)
        self.nodes_with = {taint: frozen(rows.mask(found)) for taint, found in tainted.items()}
        self.cordoned: Mask = frozen(np.array([node.spec.unschedulable for node in nodes], bool))

    def untolerated(self, tolerations: Sequence[Toleration]) -> list[Taint]:
        return [t for t in self.nodes_with if not any(each.tolerates(t) for each in tolerations)]


class NodeImages:
    """The container images that the nodes have pulled."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes = nodes
        self.columns = Recent[object, tuple[Column, Column]](64)
        """For ImageLocality to keep what it has worked out from these images."""

    @cached_property
    def by_name(self) -> dict[str, tuple[int, list[int]]]:
        """For each image: the size that the first node reports, and the rows that have it."""
        images: dict[str, tuple[int, list[int]]] = {}
        for row, node in enumerate(self._nodes):
            for image in node.status.images:
                for name in image.names:
                    if name not in images:
                        images[name] = image.size_bytes, [row]
                    elif (rows := images[name][1])[-1] != row:
                        rows.append(row)
        return images


class DeclaredFeatures:
    """The features that the nodes' kubelets say they have."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes = nodes
        self._masks: dict[str, Mask] = {}

    def nodes_with(self, feature: str) -> Mask:
        if feature not in self._masks:
            has = [feature in node.status.declared_features for node in self._nodes]
            self._masks[feature] = frozen(np.array(has, bool))
        return self._masks[feature]


class NodeTable(NodeRows):
    """All nodes, in the order given. It never changes: `updated` makes another."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        super().__init__([node.metadata.name for node in nodes])
        self._rows = copy(self)  # For the parts to hold, so that none keeps an old table alive.
        self.objects = nodes
        self.resources = NodeResources(nodes)
        self.labels = NodeLabels(self._rows, [node.metadata.labels for node in nodes])
        self.taints = NodeTaints(self, nodes)
        self.images = NodeImages(nodes)
        self.declared = DeclaredFeatures(nodes)

    def allocatable(self, resource: str) -> Column:
        return self.resources.allocatable(resource)

    def updated(self, changed: Sequence[Node]) -> "NodeTable":
        """A table with new versions of some of these nodes, sharing every part that is equal."""
        table, nodes = copy(self), list(self.objects)
        for node in changed:
            nodes[self.row[node.name]] = node
        table.objects = nodes

        def differs(part: Callable[[Node], object]) -> bool:
            return any(part(node) != part(self.objects[self.row[node.name]]) for node in changed)

        if differs(lambda node: node.allocatable):
            table.resources = NodeResources(nodes)
        if differs(lambda node: node.metadata.labels):
            table.labels = NodeLabels(self._rows, [node.metadata.labels for node in nodes])
        if differs(lambda node: node.spec):
            table.taints = NodeTaints(self, nodes)
        if differs(lambda node: node.status.images):
            table.images = NodeImages(nodes)
        if differs(lambda node: node.status.declared_features):
            table.declared = DeclaredFeatures(nodes)
        return table
