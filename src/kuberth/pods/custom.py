"""Runs a user's plugin as one of ours, and trusts nothing that it returns."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from kuberth.framework.blame import blaming
from kuberth.framework.columns import Column
from kuberth.framework.recent import Recent
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Name, Positive
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.features import Features
from kuberth.pods.registry import Entry
from kuberth.pods.rules import (
    MAX_SCORE,
    BindPlugin,
    Check,
    Feasible,
    FilterPlugin,
    Rating,
    Rejection,
    ReservePlugin,
    ScorePlugin,
)
from kuberth.pods.sdk import Nodes, Pod, PodPlugin, Reject
from kuberth.pods.view import View

T = TypeVar("T")

# Each method, and the extension points at which configuration may then list the plugin.
_POINTS = {
    "filter": ("pre_filter", "filter"),
    "score": ("pre_score", "score"),
    "reserve": ("reserve",),
    "unreserve": ("reserve",),
    "pre_bind": ("pre_bind",),
    "bind": ("bind",),
    "post_bind": ("post_bind",),
}


def entry_for(name: str, plugin: type[PodPlugin]) -> Entry:
    def make(args: dict[str, Any], features: Features, where: str) -> CustomPlugin:
        with blaming(f"{where}: plugin {name}"):
            return CustomPlugin(name, plugin(args), features)

    defined = [each for each in _POINTS if getattr(plugin, each) is not getattr(PodPlugin, each)]
    if not defined:
        raise InputError(f"plugin {name}: defines none of {', '.join(_POINTS)}")
    convert(plugin.kinds, list[Name], f"plugin {name}: kinds")
    convert(plugin.annotations, list[Name], f"plugin {name}: annotations")
    convert(plugin.weight, Positive, f"plugin {name}: weight")
    return Entry(make, frozenset(p for each in defined for p in _POINTS[each]), plugin.weight)


class _Answers(dict["CustomPlugin", Recent[Hashable, Any]]):
    """Kept with the cluster, so that they go when its nodes and objects do."""

    def __init__(self, cluster: Cluster) -> None:
        pass

    def __missing__(self, plugin: "CustomPlugin") -> Recent[Hashable, Any]:
        return self.setdefault(plugin, Recent(256))


class CustomPlugin(FilterPlugin, ScorePlugin, ReservePlugin, BindPlugin):
    GIVES_EVERY_REASON = True
    READS_WHOLE_POD = True

    def __init__(self, name: str, plugin: PodPlugin, features: Features) -> None:
        super().__init__(None, features)
        self.name = name
        self.plugin = plugin

    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> Check:
        return self._check

    def prepare_score(self, pod: PodInfo, cluster: Cluster) -> Rating:
        return self._rate

    def reserve(self, pod: PodInfo, cluster: Cluster, row: int) -> None:
        self._hook("reserve", pod, cluster.nodes.names[row])

    def unreserve(self, pod: PodInfo, node: str) -> None:
        self._hook("unreserve", pod, node)

    def pre_bind(self, pod: PodInfo, node: str) -> None:
        self._hook("pre_bind", pod, node)

    def bind(self, pod: PodInfo, node: str) -> bool:
        return bool(self._hook("bind", pod, node))

    def post_bind(self, pod: PodInfo, node: str) -> None:
        self._hook("post_bind", pod, node)

    def _hook(self, name: str, pod: PodInfo, node: str) -> object:
        with blaming(f"plugin {self.name}: {name} for {pod.pod.key}"):
            return getattr(self.plugin, name)(Pod(pod), node)

    def _check(self, pod: PodInfo, view: View) -> list[Rejection]:
        with blaming(f"plugin {self.name}: filter for {pod.pod.key}"):
            return self._ask(self._rejections, pod, view)

    def _rate(self, pod: PodInfo, view: View, feasible: Feasible) -> Column:
        with blaming(f"plugin {self.name}: score for {pod.pod.key}"):
            raw = self._ask(self._raw_scores, pod, view)[feasible.rows]
            scores = np.floor(_column(self.plugin.normalize(raw), len(raw)).astype(float))
            if not ((scores >= 0) & (scores <= MAX_SCORE)).all():
                found = f"{scores.min():g} to {scores.max():g}"
                raise ValueError(f"scores must be from 0 to {MAX_SCORE}, not from {found}")
        column = np.zeros(len(view.nodes))
        column[feasible.rows] = scores
        return column

    def _rejections(self, pod: Pod, nodes: Nodes) -> list[Rejection]:
        found = self.plugin.filter(pod, nodes)
        rejections = []
        for each in [found] if isinstance(found, Reject) else found or ():
            if not isinstance(each, Reject):
                raise TypeError("it must yield kuberth.Reject(where, reason)")
            where = _column(each.where, len(nodes))
            if where.dtype != bool and len(where):
                raise TypeError(f"Reject.where must hold booleans, not {where.dtype}")
            lasting = not each.preemption_helps
            rejections.append(Rejection(where.astype(bool), str(each.reason), lasting=lasting))
        return rejections

    def _raw_scores(self, pod: Pod, nodes: Nodes) -> Column:
        return _column(self.plugin.score(pod, nodes), len(nodes)).astype(float)

    def _ask(self, question: Callable[[Pod, Nodes], T], info: PodInfo, view: View) -> T:
        pod, nodes = Pod(info), Nodes(view, self.plugin.kinds)
        key, answers = self.plugin.cache_key(pod), view.cluster.derived(_Answers)[self]
        answer: T | None = None if key is None else answers.get((question, key))
        if answer is None:
            answer = question(pod, nodes)
            if key is not None and not nodes._read_pods:
                answers.put((question, key), answer)
        return answer


def _column(values: ArrayLike, size: int) -> Column:
    array = np.asarray(values)
    if array.shape not in ((), (size,)):
        raise ValueError(
            f"expected one value for each of {size} nodes, not the shape {array.shape}"
        )
    return np.broadcast_to(array, size)
