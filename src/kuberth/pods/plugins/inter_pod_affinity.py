"""Pods that must, or would rather, be near other pods or away from them."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from kuberth.framework.columns import Column, Mask
from kuberth.objects.affinity import PodAffinity, PodPreference
from kuberth.objects.pod import Pod, PodSpec
from kuberth.objects.policy import Namespace
from kuberth.objects.selectors import NOTHING, Selector
from kuberth.pods.catalog import PodInfo
from kuberth.pods.census import Measure, Selected
from kuberth.pods.cluster import Cluster
from kuberth.pods.nodes import Topology
from kuberth.pods.rules import (
    MAX_SCORE,
    Change,
    Check,
    Feasible,
    FilterPlugin,
    PluginArgs,
    Rating,
    Rejection,
    ScorePlugin,
    Scores,
)
from kuberth.pods.terms import namespace_labels
from kuberth.pods.traits import Mark, Term, Traits
from kuberth.pods.view import View


class InterPodAffinityArgs(PluginArgs, frozen=True):
    hard_pod_affinity_weight: Annotated[int, Meta(ge=0, le=100)] = 1
    ignore_preferred_terms_of_existing_pods: bool = False


class Carrying(Measure, frozen=True):
    """The pods that have a term."""

    term: Term

    def of(self, traits: Traits) -> int:
        return traits.terms.count(self.term)

    def leads(self) -> Sequence[Sequence[Mark]]:
        return [[("term", self.term)]]


class InterPodAffinity(FilterPlugin, ScorePlugin):
    ARGS = InterPodAffinityArgs
    args: InterPodAffinityArgs

    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> Sequence[Rejection] | Check:
        own = [term for term in pod.traits.terms if not term.weight]
        theirs = [t for t in cluster.terms.aimed_at(pod.traits) if not t.weight and not t.attracts]
        return _Required(pod.traits, cluster, own, theirs) if own or theirs else ()

    def prepare_score(self, pod: PodInfo, cluster: Cluster) -> Scores | Rating:
        own = [term for term in pod.traits.terms if term.weight]
        if not own and self.args.ignore_preferred_terms_of_existing_pods:
            return 0
        pulls: list[tuple[Measure, Term]] = [(_selected(term, cluster), term) for term in own]
        pulls += [(Carrying(term), term) for term in cluster.terms.aimed_at(pod.traits)]
        weighted = [
            (measure, cluster.nodes.topology(term.key), weight)
            for measure, term in pulls
            if (weight := self._weight(term))
        ]
        return _Preferred(weighted) if weighted else 0

    def _weight(self, term: Term) -> int:
        if term.attracts:
            return term.weight or self.args.hard_pod_affinity_weight
        return -term.weight


def _namespaces(cluster: Cluster) -> set[str]:
    world = cluster.world
    return {each.name for each in world.all(Namespace)} | {pod.namespace for pod in world.all(Pod)}


def _selected(term: Term, cluster: Cluster) -> Selected:
    wanted = term.namespace_selector
    if wanted == NOTHING:
        return Selected(term.selector, term.namespaces)
    # kube-scheduler also tries the selector on no labels at all, so NotIn matches everywhere.
    if wanted.matches({}):
        return Selected(term.selector, None)
    names = cluster.derived(_namespaces)
    matched = (name for name in names if wanted.matches(namespace_labels(cluster.world, name)))
    return Selected(term.selector, term.namespaces.union(matched))


class _Required:
    def __init__(
        self, traits: Traits, cluster: Cluster, own: list[Term], theirs: list[Term]
    ) -> None:
        nodes = cluster.nodes
        self._has_own_terms = bool(own)
        self._wanted = [term for term in own if term.attracts]
        self._near = [nodes.topology(term.key) for term in self._wanted]
        # One pod must satisfy all the terms.
        self._company = Selected(Selector(), None)
        for term in self._wanted:
            self._company &= _selected(term, cluster)
        self._may_be_first = self._company.of(traits)

        self._apart: list[tuple[Measure, Topology, Rejection]] = []
        for term in (term for term in own if not term.attracts):
            reason = "node(s) didn't match pod anti-affinity rules"
            rejection = Rejection(nodes.none, reason, f"is near {term}", change=_PREFER_APART)
            self._apart.append((_selected(term, cluster), nodes.topology(term.key), rejection))
        for term in theirs:
            reason = "node(s) didn't satisfy existing pods anti-affinity rules"
            rejection = Rejection(nodes.none, reason, f"is near a pod that keeps away {term}")
            self._apart.append((Carrying(term), nodes.topology(term.key), rejection))

    def __call__(self, pod: PodInfo, view: View) -> Iterator[Rejection]:
        if view.suppositions and not self._has_own_terms and not self._is_repelled(view.cluster):
            return  # kube-scheduler skips the plugin then, and so overlooks nominated pods.
        if self._wanted:
            yield Rejection(
                ~self._has_company(view),
                "node(s) didn't match pod affinity rules",
                f"is not near {' and '.join(map(str, self._wanted))}",
                lasting=True,
                change=_PREFER_NEAR,
                awaits=self._company,
            )
        for measure, topology, rejection in self._apart:
            yield replace(rejection, where=view.count_around(measure, topology) > 0)

    def _is_repelled(self, cluster: Cluster) -> bool:
        return any(cluster.census.tally(m).by_domain(t).any() for m, t, _ in self._apart)

    def _has_company(self, view: View) -> Mask:
        tally = view.cluster.census.tally(self._company)
        labelled = near = alone = view.nodes.all
        for topology in self._near:
            labelled = labelled & topology.labelled
            near = near & (view.count_around(self._company, topology) > 0)
            if self._may_be_first:
                anywhere = tally.by_domain(topology).sum() + view.shift(self._company)
                alone = alone & (anywhere == 0)
        # The first pod of a group that seeks its own kind has to start somewhere.
        return labelled & (near | alone) if self._may_be_first else near


class _Preferred:
    def __init__(self, pulls: list[tuple[Measure, Topology, int]]) -> None:
        self._pulls = pulls

    def __call__(self, pod: PodInfo, view: View, feasible: Feasible) -> Scores:
        tallies = ((view.cluster.census.tally(m), t, weight) for m, t, weight in self._pulls)
        pulls = [weight * tally.around(t) for tally, t, weight in tallies if tally.total]
        if not pulls:
            return 0
        points: Column = sum(pulls[1:], pulls[0])
        least, most = feasible.span(points)
        if least == most:
            return 0
        points -= least
        points /= most - least
        points *= MAX_SCORE
        np.floor(points, out=points)
        return points


def _preferring(field: str, what: str) -> Change:
    def edit(spec: PodSpec) -> PodSpec:
        before: PodAffinity = getattr(spec.affinity, field)
        preferred = (*before.preferred, *(PodPreference(100, term) for term in before.required))
        return replace(spec, affinity=replace(spec.affinity, **{field: PodAffinity((), preferred)}))

    return Change(f"make the {what} preferred instead of required", edit, 0.4)


_PREFER_NEAR = _preferring("pod_affinity", "pod affinity")
_PREFER_APART = _preferring("pod_anti_affinity", "pod anti-affinity")
