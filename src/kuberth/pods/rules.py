"""What a plugin is.

A plugin prepares its rule once for all pods with the same traits. The type of what it returns says
how long the answer holds: a plain value holds until the nodes or other objects change, and a
function is asked again for every decision.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import numpy as np
from msgspec import Struct

from kuberth.framework.columns import Column, Mask, Rows, count
from kuberth.objects.meta import Fields
from kuberth.objects.pod import PodSpec
from kuberth.pods.catalog import PodInfo
from kuberth.pods.census import Measure
from kuberth.pods.cluster import Cluster
from kuberth.pods.features import Features
from kuberth.pods.nodes import Topology
from kuberth.pods.view import View

MAX_SCORE = 100


class Change(Struct, frozen=True):
    """An edit to a pod that would lift one rejection."""

    summary: str
    edit: Callable[[PodSpec], PodSpec]
    size: float = 0.5
    """From 0 to 1: how much of what the author asked for it gives up."""


class Rejection(Struct, frozen=True, gc=False):
    """One reason why some nodes cannot take a pod."""

    where: Mask
    reason: str
    """In kube-scheduler's words."""
    detail: str = ""
    """Names the taint, label, port or claim."""
    lasting: bool = False
    """Whether it is kept out of preemption, because no eviction can lift it."""
    change: Change | None = None
    awaits: Measure | None = None
    """Placing a pod that counts in this measure may lift it."""

    def beyond_preemption(self, view: View) -> Mask | bool:
        return self.lasting

    def describe(self, view: View, rows: Rows) -> str:
        return self.detail or self.reason

    def nearness(self, view: View) -> Column | float:
        """From 0 to 1: how close each node comes to passing."""
        return 1.0

    def remedy(self, view: View, row: int) -> Change | None:
        return self.change


class Refusal(Rejection, frozen=True):
    """The pod is turned away before any node is looked at."""


class Hold(Refusal, frozen=True):
    """The pod does not enter scheduling at all."""


class Exclusion(Rejection, frozen=True):
    """The pod names its nodes, and no filter looks at the others."""


class Feasible:
    """The nodes that passed every filter. Scores are scaled by these alone."""

    def __init__(self, mask: Mask) -> None:
        self.mask = mask
        self.count = count(mask)
        self._key = mask.tobytes()
        self._domains: dict[Topology, int] = {}

    @staticmethod
    def of(mask: Mask, last: "Feasible | None") -> "Feasible":
        """Few placements change the set, and the last one knows its rows and domains already."""
        return last if last and last._key == mask.tobytes() else Feasible(mask)

    @cached_property
    def rows(self) -> Rows:
        return self.mask.nonzero()[0]

    def span(self, column: Column) -> tuple[float, float]:
        """The least and the most that these nodes have."""
        least, most = column.argmin(), column.argmax()
        # Picking out the rows costs more than all else here, and the extremes are often feasible.
        if not (self.mask[least] and self.mask[most]):
            column = column[self.rows]
            least, most = column.argmin(), column.argmax()
        return float(column[least]), float(column[most])

    def domains(self, topology: Topology) -> int:
        """How many these nodes are in."""
        if topology not in self._domains:
            self._domains[topology] = count(np.bincount(topology.domain[self.rows]) > 0)
        return self._domains[topology]


Scores = Column | int
Check = Callable[[PodInfo, View], Iterable[Rejection]]
Rating = Callable[[PodInfo, View, Feasible], Scores]


class Args(Fields, frozen=True, forbid_unknown_fields=True):
    """A part of the configuration, in which an unknown field is an error."""


class PluginArgs(Args, frozen=True):
    api_version: str = ""
    kind: str = ""


class Plugin:
    """The class has the name that configuration uses."""

    ARGS: ClassVar[type[PluginArgs]] = PluginArgs
    READS_WHOLE_POD: ClassVar[bool] = False
    """Whether two pods with the same traits and demand may get different answers."""

    def __init__(self, args: Any, features: Features) -> None:
        self.args = args
        self.features = features
        self.name = type(self).__name__


class FilterPlugin(Plugin):
    GIVES_EVERY_REASON: ClassVar[bool] = False
    """Otherwise kube-scheduler's message has only the first reason that a node fails for."""

    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> Sequence[Rejection] | Check:
        """Read only the traits of `pod`, as the result serves every pod that shares them."""
        raise NotImplementedError


class ScorePlugin(Plugin):
    def prepare_score(self, pod: PodInfo, cluster: Cluster) -> Scores | Rating:
        """From 0 to MAX_SCORE on the feasible nodes, and any finite number on the others."""
        raise NotImplementedError


class ResourceFilter(FilterPlugin):
    """Reads only the pod's demand and each node's own resources.

    So it can redo single rows, and be compiled if it keeps to what `framework.tracing` records.
    """

    def check(self, pod: PodInfo, view: View) -> Iterable[Rejection]:
        raise NotImplementedError

    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> Check:
        return self.check


class ResourceScore(ScorePlugin):
    """As a ResourceFilter, for scores."""

    def rate(self, pod: PodInfo, view: View) -> Scores:
        raise NotImplementedError

    def prepare_score(self, pod: PodInfo, cluster: Cluster) -> Rating:
        return lambda pod, view, _: self.rate(pod, view)


class ReservePlugin(Plugin):
    def reserve(self, pod: PodInfo, cluster: Cluster, row: int) -> None:
        """Take what the pod needs beside room on its node."""
        raise NotImplementedError

    def unreserve(self, pod: PodInfo, node: str) -> None:
        """The pod will not run there after all."""


class DevicePlugin(Plugin):
    def device(self, pod: PodInfo, cluster: Cluster, row: int) -> int:
        """Which GPU of the node a pod with a fraction is about to get."""
        raise NotImplementedError


class BindPlugin(Plugin):
    """Only a live scheduler calls these, from several threads at once."""

    def pre_bind(self, pod: PodInfo, node: str) -> None:
        raise NotImplementedError

    def bind(self, pod: PodInfo, node: str) -> bool:
        """Whether it has bound the pod."""
        raise NotImplementedError

    def post_bind(self, pod: PodInfo, node: str) -> None:
        raise NotImplementedError


class DecisionError(Exception):
    """Something that the decision relies on has failed, so the pod stays pending."""


def relative(points: Column, fewer_is_better: bool = False) -> Scores | Rating:
    """Score each node by its share of the most points that any feasible node has."""

    @lru_cache(maxsize=2)
    def scaled(most: float) -> Scores:
        shares: Scores = np.floor(points * MAX_SCORE / most) if most else 0
        return MAX_SCORE - shares if fewer_is_better else shares

    if (points == points[:1]).all():
        return int(np.max(scaled(points.max(initial=0))))
    return lambda pod, view, feasible: scaled(feasible.span(points)[1])
