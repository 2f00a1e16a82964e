"""Pods that must, or would rather, be near other pods or away from them."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from msgspec import Meta
from msgspec.structs import replace

from kuberth.framework.columns import Mask
from kuberth.objects.affinity import PodAffinity, PodPreference
from kuberth.objects.meta import Labels
from kuberth.objects.pod import PodSpec
from kuberth.objects.policy import Namespace
from kuberth.objects.selectors import NOTHING, Selector
from kuberth.pods.cache.labels import Topology
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.matchers import Lookups, PodMatcher, Selected
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.signature import PodSignature, Term
from kuberth.pods.cache.view import View
from kuberth.pods.framework.plugin import (
    AtMostOne,
    FilterPlugin,
    FilterRule,
    PluginArgs,
    ScorePlugin,
    ScoreRule,
)
from kuberth.pods.framework.scores import MAX_SCORE, Counted, CountRating, Feasible, Number
from kuberth.pods.framework.status import Change, Rejection


class InterPodAffinityArgs(PluginArgs, frozen=True):
    hard_pod_affinity_weight: Annotated[int, Meta(ge=0, le=100)] = 1
    ignore_preferred_terms_of_existing_pods: bool = False


class Carrying(PodMatcher, frozen=True):
    """The pods that have a term."""

    term: Term

    def count(self, pod: PodSignature) -> int:
        return pod.terms.count(self.term)

    def lookups(self) -> Lookups:
        return [[self.term]]


class _Pod(NamedTuple):
    namespace: str
    labels: Labels
    terms: tuple[Term, ...]


class InterPodAffinity(FilterPlugin[_Pod], ScorePlugin[_Pod]):
    """Applies the pod's own terms, and the terms of other pods that select it."""

    ARGS = InterPodAffinityArgs
    KINDS = (Namespace.GROUP_KIND,)
    COUNTS_PODS = True
    SHARES_RULES = False
    args: InterPodAffinityArgs

    def read(self, pod: PodSignature) -> _Pod:
        return _Pod(pod.namespace, pod.labels, pod.terms)

    def prepare_filter(self, wanted: _Pod, lister: Lister) -> FilterRule:
        own = [term for term in wanted.terms if not term.weight]
        others = lister.terms_selecting(wanted.namespace, wanted.labels)
        theirs = [term for term in others if not term.weight and not term.attracts]
        return _Required(wanted, lister, own, theirs) if own or theirs else ()

    def couples_nodes(self, wanted: _Pod) -> bool:
        return any(t.selector.matches(wanted.labels) for t in wanted.terms if not t.weight)

    def limits(self, wanted: _Pod, lister: Lister) -> Iterator[AtMostOne]:
        for term in lister.terms_selecting(wanted.namespace, wanted.labels):
            if term in wanted.terms and not (term.attracts or term.weight):
                yield AtMostOne(term, term.key)

    def prepare_score(self, wanted: _Pod, lister: Lister) -> ScoreRule:
        own = [term for term in wanted.terms if term.weight]
        if not own and self.args.ignore_preferred_terms_of_existing_pods:
            return 0
        pulls: list[tuple[PodMatcher, Term]] = [(_selected(term, lister), term) for term in own]
        pulls += [(Carrying(t), t) for t in lister.terms_selecting(wanted.namespace, wanted.labels)]
        if not pulls:
            return 0
        counted, weights = [], []
        for matcher, term in pulls:
            if weight := self._weight(term):
                domains = lister.labels.topology(term.key)
                counted.append(
                    Counted(matcher, None if domains.is_per_node else domains, weight < 0)
                )
                weights.append((float(weight), 0.0))
        return _Preferred(counted, weights) if counted else 0

    def _weight(self, term: Term) -> int:
        if term.attracts:
            return term.weight or self.args.hard_pod_affinity_weight
        return -term.weight


def _selected(term: Term, lister: Lister) -> Selected:
    wanted = term.namespace_selector
    if wanted == NOTHING:
        return Selected(term.selector, term.namespaces)
    # kube-scheduler also tries the selector on no labels at all, so NotIn matches everywhere.
    if wanted.matches({}):
        return Selected(term.selector, None)
    return Selected(term.selector, term.namespaces | lister.namespaces(wanted))


class _Required:
    """The check of the required terms: the pod's `own`, and `theirs` that keep it away."""

    def __init__(self, pod: _Pod, lister: Lister, own: list[Term], theirs: list[Term]) -> None:
        topology, none = lister.labels.topology, lister.nodes.none
        self._has_own_terms = bool(own)
        self._wanted = [term for term in own if term.attracts]
        self._near = [topology(term.key) for term in self._wanted]
        # One pod must satisfy all the terms.
        self._company = Selected(Selector(), None)
        for term in self._wanted:
            self._company &= _selected(term, lister)
        self._may_be_first = self._company.matches(pod.namespace, pod.labels)

        self._apart: list[tuple[PodMatcher, Topology, Rejection]] = []
        for term in (term for term in own if not term.attracts):
            reason = "node(s) didn't match pod anti-affinity rules"
            rejection = Rejection(none, reason, f"is near {term}", change=_PREFER_APART)
            self._apart.append((_selected(term, lister), topology(term.key), rejection))
        for term in theirs:
            reason = "node(s) didn't satisfy existing pods anti-affinity rules"
            rejection = Rejection(none, reason, f"is near a pod that keeps away {term}")
            self._apart.append((Carrying(term), topology(term.key), rejection))

    def __call__(self, requests: PodRequests, view: View) -> Iterator[Rejection]:
        if view.overlays and not self._has_own_terms and not self._is_repelled(view):
            return  # kube-scheduler skips the plugin then, and so overlooks nominated pods.
        if self._wanted:
            yield Rejection(
                ~self._has_company(view),
                "node(s) didn't match pod affinity rules",
                f"is not near {' and '.join(map(str, self._wanted))}",
                unresolvable=True,
                change=_PREFER_NEAR,
                awaits=self._company,
            )
        for matcher, topology, rejection in self._apart:
            if view.overlays or view.counts[matcher].total:
                yield replace(rejection, where=view.count_around(matcher, topology) > 0)

    def _is_repelled(self, view: View) -> bool:
        return any(view.counts[matcher].by_domain(each) for matcher, each, _ in self._apart)

    def _has_company(self, view: View) -> Mask:
        labelled = near = alone = view.nodes.all
        for topology in self._near:
            labelled = labelled & topology.labelled
            near = near & (view.count_around(self._company, topology) > 0)
            if self._may_be_first:
                anywhere = sum(view.counts[self._company].by_domain(topology).values())
                alone = alone & (anywhere + view.shift(self._company) == 0)
        # The first pod of a group that seeks its own kind has to start somewhere.
        return labelled & (near | alone) if self._may_be_first else near


class _Preferred(CountRating):
    """Each term adds its weight to a node for every matching pod in the node's domain."""

    ALL_EQUAL = 0

    def __init__(self, counted: list[Counted], weights: list[tuple[float, float]]) -> None:
        super().__init__(counted)
        self._weights = weights

    def weights(self, feasible: Feasible) -> Sequence[tuple[float, float]]:
        return self._weights

    @staticmethod
    def normalize(raw: Number, least: float, most: float) -> Number:
        return (raw - least) / (most - least) * MAX_SCORE


def _preferring(field: str, what: str) -> Change:
    def edit(spec: PodSpec) -> PodSpec:
        before: PodAffinity = getattr(spec.affinity, field)
        preferred = (*before.preferred, *(PodPreference(100, term) for term in before.required))
        return replace(spec, affinity=replace(spec.affinity, **{field: PodAffinity((), preferred)}))

    return Change(f"make the {what} preferred instead of required", edit, 0.4)


_PREFER_NEAR = _preferring("pod_affinity", "pod affinity")
_PREFER_APART = _preferring("pod_anti_affinity", "pod anti-affinity")
