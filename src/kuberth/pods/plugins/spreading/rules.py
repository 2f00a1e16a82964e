"""The filter and the score that follow from a pod's spread constraints."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from kuberth.framework.columns import Mask
from kuberth.objects.affinity import SpreadConstraint
from kuberth.objects.meta import Labels
from kuberth.objects.node import HOSTNAME
from kuberth.objects.pod import PodSpec
from kuberth.objects.selectors import Selector
from kuberth.pods.cache.labels import NodeLabels, Topology
from kuberth.pods.cache.matchers import Lookups, PodMatcher, label_lookups
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.cache.view import View
from kuberth.pods.framework.scores import MAX_SCORE, Counted, CountRating, Feasible, Number
from kuberth.pods.framework.status import Change, Rejection

_SKEWED = "node(s) didn't match pod topology spread constraints"


class Peers(PodMatcher, frozen=True):
    """The pods of a namespace that a constraint selects."""

    namespace: str
    selector: Selector
    settled: bool
    """Whether to skip terminating pods and an empty selector, as kube-scheduler's count does.
    Its what-ifs for preemption and nominated pods do not."""

    def count(self, pod: PodSignature) -> int:
        if self.settled and (pod.terminating or not self.selector.requirements):
            return 0
        return pod.namespace == self.namespace and self.selector.matches(pod.labels)

    def lookups(self) -> Lookups:
        return [*label_lookups(self.selector), [self.namespace]]


class Spread(NamedTuple):
    """A constraint, with the pods that it counts and the domains that it counts them in."""

    constraint: SpreadConstraint
    peers: Peers
    topology: Topology


class SkewLimit:
    """Rejects the nodes whose domain would get too far ahead of the emptiest one."""

    def __init__(self, spreads: list[Spread], labels: Labels, are_its_own: bool) -> None:
        self._limits = []
        for spread in spreads:
            key, skew = spread.constraint.topology_key, spread.constraint.max_skew
            change = _softening(spread.constraint) if are_its_own else None
            unlabelled = Rejection(
                ~spread.topology.labelled,
                f"{_SKEWED} (missing required label)",
                f"lacks the label {key}, which the pod spreads by",
                unresolvable=True,
                change=change,
            )
            detail = f"would put {key} more than maxSkew {skew} ahead of the emptiest"
            skewed = Rejection(unlabelled.where, _SKEWED, detail, False, change, spread.peers)
            lead = skew - spread.peers.selector.matches(labels)
            self._limits.append((spread, lead, unlabelled, skewed))

    def __call__(self, requests: PodRequests, view: View) -> Iterator[Rejection]:
        for spread, lead, unlabelled, skewed in self._limits:
            topology = spread.topology
            counts = view.counts[spread.peers].by_domain(topology)
            # With too few domains, a missing one counts as the emptiest.
            too_few = len(topology.domains) < spread.constraint.min_domains
            is_level = too_few or len(counts) < len(topology.domains)
            fewest = 0 if is_level else min(counts.values())
            if not topology.labels_all:
                yield unlabelled
            if view.overlays:
                where = _ahead_under_overlays(spread, lead, fewest, too_few, view)
            elif ahead := [domain for domain, pods in counts.items() if pods > fewest + lead]:
                where = topology.nodes_of(ahead)
            else:
                continue
            yield replace(skewed, where=where)


def _ahead_under_overlays(
    spread: Spread, lead: int, fewest: int, too_few: bool, view: View
) -> Mask:
    """The emptiest domain may be the one that changes, so each is held against the others."""
    topology, found = spread.topology, view.counts[spread.peers]
    own, emptiest = found.around(topology), np.full(len(topology.domain), float(fewest))
    if not too_few:
        rivals = found.by_domain(topology).column()[topology.domains]
        second = np.partition(rivals, 1)[1] if len(rivals) > 1 else np.inf
        emptiest[topology.members & (own == fewest)] = second
    own = own + view.shift(replace(spread.peers, settled=False)) * topology.members
    ahead: Mask = (own > emptiest + lead) & topology.labelled
    return ahead


def _softening(constraint: SpreadConstraint) -> Change:
    def edit(spec: PodSpec) -> PodSpec:
        soft = replace(constraint, when_unsatisfiable="ScheduleAnyway", min_domains=1)
        kept = (soft if each == constraint else each for each in spec.topology_spread_constraints)
        return replace(spec, topology_spread_constraints=tuple(kept))

    return Change(f"spread by {constraint.topology_key} with ScheduleAnyway", edit, 0.3)


class Crowding(CountRating):
    """Scores a node by how few peers share its domains."""

    ALL_EQUAL = MAX_SCORE

    def __init__(self, spreads: list[Spread], labels: NodeLabels, scored: Mask | None) -> None:
        counted, self._offsets = [], []
        for constraint, peers, topology in spreads:
            written = labels.topology(constraint.topology_key)
            if written.slots > 1:  # Otherwise no node has the label, and it adds nothing.
                # kube-scheduler takes each node for a domain of its own, whatever its hostname.
                domains = None if constraint.topology_key == HOSTNAME else topology
                where = None if written.labels_all else written.labelled
                counted.append(Counted(peers, domains, True, where))
                self._offsets.append(constraint.max_skew - 1.0)
        super().__init__(counted, scored)

    def weights(self, feasible: Feasible) -> Sequence[tuple[float, float]]:
        return [
            (
                math.log((len(feasible.by_domain(topology)) if topology else feasible.count) + 2),
                offset,
            )
            for (_, topology, _, _), offset in zip(self.counted, self._offsets, strict=True)
        ]

    @staticmethod
    def normalize(raw: Number, least: float, most: float) -> Number:
        return (most + least - raw) * MAX_SCORE / most
