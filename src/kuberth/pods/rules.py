"""What a plugin is.

A plugin prepares its rule once for all pods with the same traits. The type of what it returns says
how long the answer holds: a plain value holds until the nodes or other objects change, and a
function is asked again for every decision.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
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
    """The nodes that passed every filter. Scores are given for these alone, in row order."""

    def __init__(self, mask: Mask) -> None:
        self.mask = mask
        self.rows: Rows = mask.nonzero()[0]
        self._domains: dict[Topology, tuple[Rows, int]] = {}

    def pick(self, column: Column) -> Column:
        return column if len(self.rows) == len(column) else column[self.rows]

    def domains(self, topology: Topology) -> tuple[Rows, int]:
        """The domain of each, and how many different ones there are."""
        if topology not in self._domains:
            domains = self.pick(topology.domain)
            seen = np.zeros(topology.slots, bool)
            seen[domains] = True
            self._domains[topology] = domains, count(seen)
        return self._domains[topology]

    @cached_property
    def key(self) -> bytes:
        return self.mask.tobytes()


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
        """From 0 to MAX_SCORE: a column for all nodes, or a rating of the feasible ones."""
        raise NotImplementedError


class ResourceFilter(FilterPlugin):
    """Reads only the pod's demand and each node's own resources, so it can redo single rows."""

    def check(self, pod: PodInfo, view: View) -> Iterable[Rejection]:
        raise NotImplementedError

    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> Check:
        return self.check


class ResourceScore(ScorePlugin):
    """Reads only the pod's demand and each node's own resources, so it can redo single rows."""

    def rate(self, pod: PodInfo, view: View) -> Scores:
        """For every row of the view. The caller may write to the result."""
        raise NotImplementedError

    def prepare_score(self, pod: PodInfo, cluster: Cluster) -> Rating:
        def rating(pod: PodInfo, view: View, feasible: Feasible) -> Scores:
            scores = self.rate(pod, view)
            return scores if isinstance(scores, int) else feasible.pick(scores)

        return rating


class ReservePlugin(Plugin):
    def reserve(self, pod: PodInfo, cluster: Cluster, row: int) -> None:
        """Take what the pod needs beside room on its node."""
        raise NotImplementedError

    def unreserve(self, pod: PodInfo, cluster: Cluster, row: int) -> None:
        """The pod will not run there after all."""


class DecisionError(Exception):
    """An extender could not answer, so the pod stays pending."""


def relative(points: Column, fewer_is_better: bool = False) -> Scores | Rating:
    """Score each node by its share of the most points that any feasible node has."""

    def scale(points: Column) -> Scores:
        most = points.max(initial=0)
        shares: Scores = np.floor(points * MAX_SCORE / most) if most else 0
        return MAX_SCORE - shares if fewer_is_better else shares

    if (points == points[:1]).all():
        return int(np.max(scale(points[:1])))
    last: list[Any] = [None, 0]

    def rating(pod: PodInfo, view: View, feasible: Feasible) -> Scores:
        if last[0] is not feasible:
            last[:] = feasible, scale(feasible.pick(points))
        scores: Scores = last[1]
        return scores

    return rating
