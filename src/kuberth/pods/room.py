"""What the resource rules say of a demand on every node, kept up to date row by row."""

from collections import Counter
from typing import Any

import numpy as np
from msgspec.structs import astuple, replace

from kuberth.framework.columns import Column, Mask
from kuberth.framework.kernel import Kernel
from kuberth.framework.recent import Recent
from kuberth.framework.tracing import Trace, UntraceableError
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.demand import Demand
from kuberth.pods.profile import Profile
from kuberth.pods.rules import ResourceFilter, ResourceScore, Scores
from kuberth.pods.view import Excerpt, View

OUT = -np.inf
"""The score of a node that cannot take the pod. It survives any sum."""

COMPILE_AFTER = 500
"""NumPy passes. Loading the compiler takes as long as a thousand, so short runs do without."""

_ROOMS = 64
_NEVER = -1
# With more than this share of the nodes changed, picking rows costs more than it saves.
_WORTH_PICKING = 0.2

Shape = tuple[tuple[str, ...], ...]
"""Which amounts a demand has. Demands of one shape take the same branches through the rules."""


class _Room:
    __slots__ = ("address", "amounts", "clock", "scores", "shape")

    def __init__(self, size: int) -> None:
        self.scores: Column = np.empty(size)
        self.address = self.scores.ctypes.data
        self.clock = _NEVER
        self.shape: Shape = ()
        self.amounts: tuple[int, ...] = ()

    def assign(self, demand: Demand) -> "_Room":
        requests, rated, held = demand.requests, demand.rated, demand.held
        self.clock = _NEVER
        self.shape = tuple(requests), tuple(rated), tuple(held)
        self.amounts = *requests.values(), *rated.values(), *held.values()
        return self


class _TracedView(View):
    def __init__(self, cluster: Cluster, trace: Trace) -> None:
        super().__init__(cluster)
        self._trace = trace

    def allocatable(self, resource: str) -> Any:
        return self._trace.column(self.nodes.allocatable(resource))

    def free(self, resource: str) -> Any:
        return self._trace.column(self.cluster.free[resource])


class Rooms:
    """The part of a profile that reads only a pod's demand and each node's own resources."""

    def __init__(self, profile: Profile, cluster: Cluster) -> None:
        self._filters = [each for each in profile.filters if isinstance(each, ResourceFilter)]
        self._scorers = [(p, w) for p, w in profile.scorers if isinstance(p, ResourceScore)]
        self._cluster = cluster
        self._scratch = _Room(len(cluster.nodes))
        """For the demands that only one pod has. It stays in the processor's cache."""
        self._spare: list[_Room] = []
        self._rooms = Recent[Demand, _Room](_ROOMS, self._spare.append)
        self._kernels: dict[Shape, Kernel | None] = {}
        self._passes = Counter[Shape]()

    def scores(self, pod: PodInfo) -> Column:
        """The weighted sum for each node, or OUT. Read it before asking for another."""
        cluster, room = self._cluster, self._rooms.get(pod.demand)
        if room is None and cluster.mix.get(pod.demand) == 1:
            room = self._scratch.assign(pod.demand)
        elif room is None:
            room = self._spare.pop() if self._spare else _Room(len(cluster.nodes))
            self._rooms.put(pod.demand, room.assign(pod.demand))
        if kernel := self._kernels.get(room.shape):
            kernel.run(room.address, room.clock, *room.amounts)
        else:
            self._redo(pod, room)
        room.clock = cluster.clock
        return room.scores

    def judge(self, pod: PodInfo, view: View) -> Column | float:
        total: Scores = 0
        for scorer, weight in self._scorers:
            total = total + weight * scorer.rate(pod, view)
        full: Mask | None = None
        for plugin in self._filters:
            for rejection in plugin.check(pod, view):
                full = rejection.where if full is None else full | rejection.where
        return total if full is None else np.where(full, OUT, total)

    def _redo(self, pod: PodInfo, room: _Room) -> None:
        cluster = self._cluster
        rows = cluster.changed_since(room.clock)
        if len(rows) > _WORTH_PICKING * len(cluster.nodes):
            room.scores[:] = self.judge(pod, View(cluster))
        elif len(rows):
            room.scores[rows] = self.judge(pod, Excerpt(cluster, rows))
        self._passes[room.shape] += 1
        if self._passes[room.shape] == COMPILE_AFTER:
            self._kernels[room.shape] = self._compile(pod)

    def _compile(self, pod: PodInfo) -> Kernel | None:
        trace = Trace()
        amounts: Any = [{name: trace.parameter() for name in part} for part in astuple(pod.demand)]
        try:
            total = self.judge(
                replace(pod, demand=Demand(*amounts)), _TracedView(self._cluster, trace)
            )
            return Kernel(trace, total, self._cluster.changed_at)
        except UntraceableError:
            return None
