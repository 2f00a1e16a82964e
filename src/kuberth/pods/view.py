"""The cluster as a rule sees it: as it is, or with pods supposed onto or off each node."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from kuberth.framework.columns import Column, Rows
from kuberth.pods.catalog import PodInfo
from kuberth.pods.census import Measure
from kuberth.pods.cluster import Cluster
from kuberth.pods.nodes import Topology

Shift = Column | int
Sum = str | Measure | Callable[[PodInfo], int]
"""What nodes sum over their pods: a resource, a measure, or any function of a pod."""


def share(pod: PodInfo, of: Sum) -> int:
    """What a pod adds to its node's sum."""
    if isinstance(of, str):
        return pod.demand.held.get(of, 0)
    return of.of(pod.traits) if isinstance(of, Measure) else of(pod)


class Supposition(Protocol):
    """A change to every node at once, of which each node sees only its own part.

    That answers "what if, on this node alone?" for all nodes in one pass of array arithmetic.
    """

    def shift(self, of: Sum) -> Shift:
        """How each node's sum changes."""

    def change(self, row: int, pods: Sequence[PodInfo]) -> Sequence[PodInfo]:
        """A node's pods after the change."""


class Added:
    """Some pods, each on one node."""

    def __init__(self, pods: dict[PodInfo, int], size: int) -> None:
        self._pods = pods
        self._size = size

    def shift(self, of: Sum) -> Shift:
        shift = np.zeros(self._size, np.int64)
        np.add.at(shift, list(self._pods.values()), [share(pod, of) for pod in self._pods])
        return shift

    def change(self, row: int, pods: Sequence[PodInfo]) -> Sequence[PodInfo]:
        return [*pods, *(pod for pod, where in self._pods.items() if where == row)]


class Copies:
    """The same number of one pod on every node."""

    def __init__(self, pod: PodInfo, count: int) -> None:
        self._pod = pod
        self._count = count

    def shift(self, of: Sum) -> Shift:
        return self._count * share(self._pod, of)

    def change(self, row: int, pods: Sequence[PodInfo]) -> Sequence[PodInfo]:
        return [*pods, *[self._pod] * self._count]


class View:
    """Its arrays belong to the cluster: read them, and never write to them."""

    def __init__(self, cluster: Cluster, suppositions: tuple[Supposition, ...] = ()) -> None:
        self.cluster = cluster
        self.nodes = cluster.nodes
        self.suppositions = suppositions

    def supposing(self, supposition: Supposition) -> "View":
        return View(self.cluster, (*self.suppositions, supposition))

    def allocatable(self, resource: str) -> Column:
        return self.nodes.allocatable(resource)

    def free(self, resource: str) -> Column:
        free = self.cluster.free[resource]
        return free - self.shift(resource) if self.suppositions else free

    def shift(self, of: Sum) -> Shift:
        return sum(supposition.shift(of) for supposition in self.suppositions)

    def count(self, measure: Measure) -> Column:
        """For each node, the sum over its pods."""
        counts = self.cluster.census.tally(measure).on_node
        return counts + self.shift(measure) if self.suppositions else counts

    def count_around(self, measure: Measure, topology: Topology) -> Column:
        """For each node, the sum over the pods in its domain."""
        counts = self.cluster.census.tally(measure).around(topology)
        return counts + self.shift(measure) * topology.members if self.suppositions else counts

    def pods_on(self, row: int) -> Sequence[PodInfo]:
        pods: Sequence[PodInfo] = self.cluster.pods_on[row]
        for supposition in self.suppositions:
            pods = supposition.change(row, pods)
        return pods


class Excerpt(View):
    """The resources of a few nodes, for the rules that read nothing else."""

    def __init__(self, cluster: Cluster, rows: Rows) -> None:
        super().__init__(cluster)
        self._rows = rows

    def allocatable(self, resource: str) -> Column:
        return self.nodes.allocatable(resource)[self._rows]

    def free(self, resource: str) -> Column:
        return self.cluster.free[resource][self._rows]
