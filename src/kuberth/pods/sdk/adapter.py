"""Runs a user's plugin as one of ours, and trusts nothing that it returns."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from kuberth.framework.blame import blaming
from kuberth.framework.columns import Column
from kuberth.framework.recent import Recent
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError
from kuberth.objects.manifest import manifest
from kuberth.objects.meta import GroupKind, Name, Object, Positive
from kuberth.objects.node import Node
from kuberth.pods.cache.lister import Index, Lister
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.view import View
from kuberth.pods.features import Features
from kuberth.pods.framework.plugin import (
    BindPlugin,
    Check,
    FilterPlugin,
    ReservePlugin,
    ScorePlugin,
)
from kuberth.pods.framework.scores import MAX_SCORE, Feasible, Rating
from kuberth.pods.framework.status import Rejection
from kuberth.pods.plugins.registry import Entry
from kuberth.pods.sdk.interface import Nodes, Pod, PodPlugin, Reject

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
    """Check a user's class, and register it at the points for which it defines a method."""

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


class _Answers(Index):
    """What is kept for one plugin, until the nodes or the objects of its kinds change."""

    def __init__(self, lister: Lister) -> None:
        self._lister = lister
        self._manifests: dict[str, Sequence[Mapping[str, Any]]] = {}
        self.by_key = Recent[Hashable, Any](256)

    def manifests(self, kind: str) -> Sequence[Mapping[str, Any]]:
        if kind not in self._manifests:
            lister, parsed = self._lister, GroupKind.parse(kind)
            if parsed not in self.KINDS:
                raise LookupError(f"{kind} is not among the plugin's kinds")
            objects = lister.node_objects() if kind == "Node" else lister.of_kind(parsed)
            self._manifests[kind] = tuple(map(manifest, objects))
        return self._manifests[kind]


class CustomPlugin(
    FilterPlugin[PodInfo], ScorePlugin[PodInfo], ReservePlugin[PodInfo], BindPlugin[PodInfo]
):
    """A user's PodPlugin behind the interface of the built-in ones."""

    GIVES_EVERY_REASON = True
    COUNTS_PODS = True
    READS_WHOLE_POD = True

    def __init__(self, name: str, plugin: PodPlugin, features: Features) -> None:
        super().__init__(None, features)
        self.name = name
        self.plugin = plugin
        self.KINDS = (Node.GROUP_KIND, *map(GroupKind.parse, plugin.kinds))
        self._answers: type[_Answers] = type(name, (_Answers,), {"KINDS": self.KINDS})

    def prepare_filter(self, wanted: PodInfo, lister: Lister) -> Check:
        return lambda _, view: self._check(wanted, lister, view)

    def prepare_score(self, wanted: PodInfo, lister: Lister) -> Rating:
        return lambda _, view, feasible: self._rate(wanted, lister, view, feasible)

    def reserve(self, wanted: PodInfo, lister: Lister, row: int) -> Iterable[Object]:
        self._hook("reserve", wanted, lister.nodes.names[row])
        return ()

    def unreserve(self, wanted: PodInfo, node: str) -> None:
        self._hook("unreserve", wanted, node)

    def pre_bind(self, pod: PodInfo, node: str) -> None:
        self._hook("pre_bind", pod, node)

    def bind(self, pod: PodInfo, node: str) -> bool:
        return bool(self._hook("bind", pod, node))

    def post_bind(self, pod: PodInfo, node: str) -> None:
        self._hook("post_bind", pod, node)

    def _hook(self, name: str, pod: PodInfo, node: str) -> object:
        with blaming(f"plugin {self.name}: {name} for {pod.pod.key}"):
            return getattr(self.plugin, name)(Pod(pod), node)

    def _check(self, pod: PodInfo, lister: Lister, view: View) -> list[Rejection]:
        with blaming(f"plugin {self.name}: filter for {pod.pod.key}"):
            return self._ask(self._rejections, pod, lister, view)

    def _rate(self, pod: PodInfo, lister: Lister, view: View, feasible: Feasible) -> Column:
        with blaming(f"plugin {self.name}: score for {pod.pod.key}"):
            raw = self._ask(self._raw_scores, pod, lister, view)[feasible.rows]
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
            unresolvable = not each.preemption_helps
            rejections.append(
                Rejection(where.astype(bool), str(each.reason), unresolvable=unresolvable)
            )
        return rejections

    def _raw_scores(self, pod: Pod, nodes: Nodes) -> Column:
        return _column(self.plugin.score(pod, nodes), len(nodes)).astype(float)

    def _ask(
        self, question: Callable[[Pod, Nodes], T], info: PodInfo, lister: Lister, view: View
    ) -> T:
        kept = lister.index(self._answers)
        pod, nodes = Pod(info), Nodes(view, kept.manifests)
        key, answers = self.plugin.cache_key(pod), kept.by_key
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
