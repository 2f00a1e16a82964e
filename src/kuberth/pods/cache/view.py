"""What a rule sees of the bound pods: as they are, or with some added to or taken off each node."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import numpy as np

from kuberth.framework.columns import Column, Rows
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.gpus import GpuAssignments
from kuberth.pods.cache.labels import Topology
from kuberth.pods.cache.matchers import PodMatcher
from kuberth.pods.cache.nodes import NodeTable
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import PodRequests

Shift = Column | int
"""How a sum changes on each node. A number applies to all nodes."""
Sum = str | PodMatcher | Callable[[PodInfo], float]
"""What a node sums over its pods: a resource, a matcher's count, or any function of a pod."""


def share(pod: PodInfo, of: Sum) -> float:
    """What a pod adds to its node's sum."""
    if isinstance(of, str):
        return pod.requests.held.get(of, 0)
    return of.count(pod.signature) if isinstance(of, PodMatcher) else of(pod)


class Overlay(Protocol):
    """A change to the pods of every node at once, of which each node sees only its own part.

    One pass of array arithmetic then answers "what if, on this node alone?" for all nodes.
    """

    def shift(self, of: Sum) -> Shift:
        """How each node's sum changes."""

    def change(self, row: int, pods: Sequence[PodInfo]) -> Sequence[PodInfo]:
        """A node's pods after the change."""


class Added:
    """An overlay that adds some pods, each to one node."""

    def __init__(self, pods: dict[PodInfo, int], size: int) -> None:
        self.pods = pods
        self._size = size

    def shift(self, of: Sum) -> Shift:
        shift = np.zeros(self._size, np.int64)
        np.add.at(shift, list(self.pods.values()), [share(pod, of) for pod in self.pods])
        return shift

    def change(self, row: int, pods: Sequence[PodInfo]) -> Sequence[PodInfo]:
        return [*pods, *(pod for pod, where in self.pods.items() if where == row)]


class Copies:
    """An overlay that adds copies of one pod: the same number to all nodes, or a number to each."""

    def __init__(self, pod: PodInfo, copies: Shift) -> None:
        self._pod = pod
        self._copies = copies

    def shift(self, of: Sum) -> Shift:
        return self._copies * int(share(self._pod, of))

    def change(self, row: int, pods: Sequence[PodInfo]) -> Sequence[PodInfo]:
        # Only volumes are counted from this list, and all copies share theirs.
        copies = self._copies if isinstance(self._copies, int) else self._copies[row]
        return [*pods, self._pod] if copies else pods


class View:
    """The cache under some overlays. Its arrays belong to the cache, so never write to one."""

    def __init__(self, cache: Cache, overlays: tuple[Overlay, ...] = ()) -> None:
        self._cache = cache
        self.overlays = overlays
        self.counts = cache.counts
        """The counts of bound pods, without the overlays."""

    def overlaid(self, overlay: Overlay) -> "View":
        return View(self._cache, (*self.overlays, overlay))

    @property
    def nodes(self) -> NodeTable:
        return self._cache.nodes

    def allocatable(self, resource: str) -> Column:
        return self._cache.nodes.resources.allocatable(resource)

    def all_offer(self, resource: str) -> bool:
        """Whether every node has some of this resource."""
        return self._cache.nodes.resources.all_offer(resource)

    def free(self, resource: str) -> Column:
        """What each node's pods have not requested."""
        free = self._cache.free[resource]
        return free - self.shift(resource) if self.overlays else free

    def open(self) -> Column:
        """0 on the nodes that a plan has closed, and 1 on the others."""
        return self._cache.open

    def shift(self, of: Sum) -> Shift:
        """How the overlays together change each node's sum."""
        if len(self.overlays) == 1:
            return self.overlays[0].shift(of)
        return sum(overlay.shift(of) for overlay in self.overlays)

    def count(self, matcher: PodMatcher) -> Column:
        """For each node, the count of its own pods."""
        counts = self.counts[matcher].on_node.column()
        return counts + self.shift(matcher) if self.overlays else counts

    def count_around(self, matcher: PodMatcher, topology: Topology) -> Column:
        """For each node, the count of the pods in its domain."""
        counts = self.counts[matcher].around(topology)
        return counts + self.shift(matcher) * topology.members if self.overlays else counts

    def pods_on(self, row: int) -> Sequence[PodInfo]:
        pods: Sequence[PodInfo] = self._cache.pods_on[row]
        for overlay in self.overlays:
            pods = overlay.change(row, pods)
        return pods

    # These ignore the overlays. They serve plugins that keep tables of their own up to date.

    @property
    def gpus(self) -> GpuAssignments:
        return self._cache.gpus

    @property
    def mix(self) -> Mapping[PodRequests, int]:
        """How many pods, bound or pending, make each request."""
        return self._cache.mix

    @property
    def clock(self) -> int:
        return self._cache.clock

    @property
    def changed_at(self) -> Column:
        """For each node, the `clock` when its pods last changed."""
        return self._cache.changed_at

    def as_it_is(self) -> "View":
        """The same cache without overlays."""
        return View(self._cache) if self.overlays else self


class Excerpt(View):
    """The resources of a few nodes, for the rules that read nothing else."""

    def __init__(self, cache: Cache, rows: Rows) -> None:
        super().__init__(cache)
        self._rows = rows

    def allocatable(self, resource: str) -> Column:
        return super().allocatable(resource)[self._rows]

    def free(self, resource: str) -> Column:
        return super().free(resource)[self._rows]

    def open(self) -> Column:
        return super().open()[self._rows]
