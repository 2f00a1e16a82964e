"""Keeps the pods of a group even across zones, nodes or any other label."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal, ParamSpec, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from kuberth.framework.columns import Column, Mask
from kuberth.objects.affinity import SpreadConstraint
from kuberth.objects.node import CORDON, HOSTNAME, ZONE
from kuberth.objects.pod import PodSpec
from kuberth.objects.selectors import EVERYTHING, NOTHING, Selector, selector_of
from kuberth.pods.catalog import PodInfo
from kuberth.pods.census import Measure, label_leads
from kuberth.pods.cluster import Cluster
from kuberth.pods.nodes import NodeTable, Topology
from kuberth.pods.plugins.siblings import Siblings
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
from kuberth.pods.traits import Mark, Traits
from kuberth.pods.view import View

P = ParamSpec("P")
T = TypeVar("T")

_SKEWED = "node(s) didn't match pod topology spread constraints"
_SYSTEM_DEFAULTS = (
    SpreadConstraint(3, HOSTNAME, "ScheduleAnyway"),
    SpreadConstraint(5, ZONE, "ScheduleAnyway"),
)


class PodTopologySpreadArgs(PluginArgs, frozen=True):
    default_constraints: tuple[SpreadConstraint, ...] = ()
    defaulting_type: Literal["System", "List"] = "System"

    def __post_init__(self) -> None:
        constraints = self.default_constraints
        if constraints and self.defaulting_type != "List":
            raise ValueError("defaultingType: must be List when there are defaultConstraints")
        if any(constraint.label_selector for constraint in constraints):
            raise ValueError("defaultConstraints: take no labelSelector, as each pod has its own")
        if len({(c.topology_key, c.when_unsatisfiable) for c in constraints}) < len(constraints):
            raise ValueError("defaultConstraints: a topologyKey is repeated")


class Peers(Measure, frozen=True):
    """The pods of a namespace that a constraint selects."""

    namespace: str
    selector: Selector
    settled: bool
    """kube-scheduler's count skips terminating pods and an empty selector. Its what-ifs do not."""

    def of(self, traits: Traits) -> int:
        if self.settled and (traits.terminating or self.selector == EVERYTHING):
            return 0
        return traits.namespace == self.namespace and self.selector.matches(traits.labels)

    def leads(self) -> Sequence[Sequence[Mark]]:
        return [*label_leads(self.selector), [("namespace", self.namespace)]]


class Spread(Struct, frozen=True):
    """A constraint, made ready for one kind of pod."""

    constraint: SpreadConstraint
    peers: Peers
    topology: Topology


class PodTopologySpread(FilterPlugin, ScorePlugin):
    ARGS = PodTopologySpreadArgs
    args: PodTopologySpreadArgs

    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> Sequence[Rejection] | Check:
        rule = self._rule(pod, cluster, "DoNotSchedule", partial(_SkewLimit, traits=pod.traits))
        return rule or ()

    def prepare_score(self, pod: PodInfo, cluster: Cluster) -> Scores | Rating:
        make = partial(_Crowding, nodes=cluster.nodes, lenient=self._is_lenient(pod.traits))
        return self._rule(pod, cluster, "ScheduleAnyway", make) or 0

    def _rule(
        self,
        pod: PodInfo,
        cluster: Cluster,
        kind: str,
        make: Callable[[list[Spread]], Callable[P, T]],
    ) -> Callable[P, T] | None:
        spreads = self.spreads(pod.traits, cluster, kind)
        if all(each.constraint.node_taints_policy != "Honor" for each in spreads):
            return make(spreads) if spreads else None
        rule, closed = make(spreads), cluster.closed

        def heeding_cordons(*args: P.args, **kwargs: P.kwargs) -> T:
            """A node that a plan closes gets a taint, and so leaves these domains."""
            nonlocal rule, closed
            if closed is not cluster.closed:
                rule, closed = make(self.spreads(pod.traits, cluster, kind)), cluster.closed
            return rule(*args, **kwargs)

        return heeding_cordons

    def _is_lenient(self, traits: Traits) -> bool:
        """The system defaults also spread over nodes that lack a zone."""
        return not traits.spec.topology_spread_constraints and self.args.defaulting_type == "System"

    def spreads(self, traits: Traits, cluster: Cluster, kind: str) -> list[Spread]:
        own, lenient = traits.spec.topology_spread_constraints, self._is_lenient(traits)
        written = own or (_SYSTEM_DEFAULTS if lenient else self.args.default_constraints)
        constraints = [each for each in written if each.when_unsatisfiable == kind]
        if not constraints:
            return []
        siblings = None if own else cluster.derived(Siblings).selector(traits)
        if siblings == EVERYTHING:
            return []
        nodes = cluster.nodes
        labelled = nodes.all if lenient else _having_keys(nodes, constraints)
        return [
            Spread(
                each,
                Peers(traits.namespace, siblings or self._selector(each, traits), settled=True),
                nodes.topology(
                    each.topology_key, labelled & _eligible(cluster, each, traits), lenient
                ),
            )
            for each in constraints
        ]

    def _selector(self, constraint: SpreadConstraint, traits: Traits) -> Selector:
        selector = selector_of(constraint.label_selector)
        if selector == NOTHING or not self.features.spread_match_label_keys:
            return selector
        keys = [key for key in constraint.match_label_keys if key in traits.labels]
        return selector & Selector.of({key: traits.labels[key] for key in keys})


def _having_keys(nodes: NodeTable, constraints: Sequence[SpreadConstraint]) -> Mask:
    mask = nodes.all
    for constraint in constraints:
        mask = mask & nodes.labels[constraint.topology_key].present
    return mask


def _eligible(cluster: Cluster, constraint: SpreadConstraint, traits: Traits) -> Mask:
    nodes = cluster.nodes
    mask = (
        nodes.selected_by(traits.spec) if constraint.node_affinity_policy == "Honor" else nodes.all
    )
    if constraint.node_taints_policy == "Honor":
        for taint in nodes.untolerated(traits.spec.tolerations):
            if taint.effect != "PreferNoSchedule":
                mask = mask & ~nodes.taints[taint]
        if not any(each.tolerates(CORDON) for each in traits.spec.tolerations):
            mask = mask & ~cluster.closed
    return mask


class _SkewLimit:
    """Rejects the nodes whose domain would get too far ahead of the emptiest one."""

    def __init__(self, spreads: list[Spread], traits: Traits) -> None:
        self._limits = []
        for spread in spreads:
            key, skew = spread.constraint.topology_key, spread.constraint.max_skew
            change = _softening(spread.constraint, traits)
            unlabelled = Rejection(
                ~spread.topology.labelled,
                f"{_SKEWED} (missing required label)",
                f"lacks the label {key}, which the pod spreads by",
                lasting=True,
                change=change,
            )
            detail = f"would put {key} more than maxSkew {skew} ahead of the emptiest"
            skewed = Rejection(unlabelled.where, _SKEWED, detail, False, change, spread.peers)
            lead = skew - spread.peers.selector.matches(traits.labels)
            self._limits.append((spread, lead, unlabelled, skewed))

    def __call__(self, pod: PodInfo, view: View) -> Iterator[Rejection]:
        for spread, lead, unlabelled, skewed in self._limits:
            yield unlabelled
            yield replace(skewed, where=self._ahead(spread, lead, view) & spread.topology.labelled)

    @staticmethod
    def _ahead(spread: Spread, lead: int, view: View) -> Mask:
        topology = spread.topology
        tally = view.cluster.census.tally(spread.peers)
        own, rivals = tally.around(topology), tally.by_domain(topology)[topology.domains]
        too_few = len(rivals) < spread.constraint.min_domains
        fewest: Column | float = 0.0 if too_few else float(rivals[rivals.argmin()])
        if view.suppositions:
            # The emptiest domain may be the one that changes, so each is held against the others.
            if not too_few:
                second = np.partition(rivals, 1)[1] if len(rivals) > 1 else np.inf
                fewest = np.where(topology.members & (own == fewest), second, fewest)
            own = own + view.shift(replace(spread.peers, settled=False)) * topology.members
        ahead: Mask = own > fewest + lead
        return ahead


def _softening(constraint: SpreadConstraint, traits: Traits) -> Change | None:
    if constraint not in traits.spec.topology_spread_constraints:
        return None

    def edit(spec: PodSpec) -> PodSpec:
        soft = replace(constraint, when_unsatisfiable="ScheduleAnyway", min_domains=1)
        kept = (soft if each == constraint else each for each in spec.topology_spread_constraints)
        return replace(spec, topology_spread_constraints=tuple(kept))

    return Change(f"spread by {constraint.topology_key} with ScheduleAnyway", edit, 0.3)


class _Crowding:
    """Scores a node by how few peers share its domains."""

    def __init__(self, spreads: list[Spread], nodes: NodeTable, lenient: bool) -> None:
        labels = [nodes.labels[spread.constraint.topology_key].present for spread in spreads]
        self._spreads = [
            (spread, None if present.all() else present)
            for spread, present in zip(spreads, labels, strict=True)
        ]
        complete = _having_keys(nodes, [spread.constraint for spread in spreads])
        self._scored = None if lenient or complete.all() else complete
        self._last: Feasible | None = None

    def __call__(self, pod: PodInfo, view: View, feasible: Feasible) -> Scores:
        if self._scored is None:
            return self._rate(view, feasible)
        scored = self._last = Feasible.of(feasible.mask & self._scored, self._last)
        return self._rate(view, scored) * self._scored if scored.count else 0

    def _rate(self, view: View, nodes: Feasible) -> Scores:
        crowding, *others = [self._crowding(*each, view, nodes) for each in self._spreads]
        for other in others:
            crowding += other
        np.rint(crowding, out=crowding)
        least, most = nodes.span(crowding)
        if least == most:
            return MAX_SCORE
        np.subtract(most + least, crowding, out=crowding)
        crowding *= float(MAX_SCORE)
        crowding /= most
        return np.floor(crowding, out=crowding)

    @staticmethod
    def _crowding(spread: Spread, labelled: Mask | None, view: View, nodes: Feasible) -> Column:
        tally = view.cluster.census.tally(spread.peers)
        if spread.constraint.topology_key == HOSTNAME:
            peers, domains = tally.on_node, nodes.count
        else:
            peers, domains = tally.around(spread.topology), nodes.domains(spread.topology)
        crowding: Column = peers * math.log(domains + 2)
        crowding += spread.constraint.max_skew - 1.0
        return crowding if labelled is None else crowding * labelled
