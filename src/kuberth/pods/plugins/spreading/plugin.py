"""Keeps the pods of a group even across zones, nodes or any other label."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from kuberth.framework.columns import Mask
from kuberth.objects.affinity import SpreadConstraint
from kuberth.objects.meta import Labels, OwnerReference
from kuberth.objects.node import CORDON, HOSTNAME, ZONE, Toleration
from kuberth.objects.selectors import NOTHING, NodeSelector, Selector, selector_of
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.plugin import (
    FilterPlugin,
    FilterRule,
    MaxSkew,
    PluginArgs,
    ScorePlugin,
    ScoreRule,
)
from kuberth.pods.plugins.spreading.rules import Crowding, Peers, SkewLimit, Spread
from kuberth.pods.plugins.spreading.siblings import SIBLING_KINDS, siblings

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


class _Pod(NamedTuple):
    namespace: str
    labels: Labels
    owner: OwnerReference | None
    constraints: tuple[SpreadConstraint, ...]
    node_selector: Labels
    node_affinity: NodeSelector | None
    tolerations: tuple[Toleration, ...]


class PodTopologySpread(FilterPlugin[_Pod], ScorePlugin[_Pod]):
    ARGS = PodTopologySpreadArgs
    KINDS = SIBLING_KINDS
    COUNTS_PODS = True
    SHARES_RULES = False
    args: PodTopologySpreadArgs

    def read(self, pod: PodSignature) -> _Pod | None:
        spec, owner = pod.spec, pod.metadata.controller
        if not (spec.topology_spread_constraints or pod.labels or owner):
            return None
        return _Pod(
            pod.namespace,
            pod.labels,
            owner,
            spec.topology_spread_constraints,
            spec.node_selector,
            spec.affinity.node_affinity.required,
            spec.tolerations,
        )

    def prepare_filter(self, wanted: _Pod, lister: Lister) -> FilterRule:
        if not (wanted.constraints or self.args.default_constraints):
            return ()
        spreads = self._spreads(wanted, lister, "DoNotSchedule")
        return SkewLimit(spreads, wanted.labels, bool(wanted.constraints)) if spreads else ()

    def limits(self, wanted: _Pod, lister: Lister) -> Iterator[MaxSkew]:
        for constraint, peers, topology in self._spreads(wanted, lister, "DoNotSchedule"):
            key, skew = constraint.topology_key, constraint.max_skew
            yield MaxSkew(peers, key, topology, skew, constraint.min_domains)

    def prepare_score(self, wanted: _Pod, lister: Lister) -> ScoreRule:
        spreads = self._spreads(wanted, lister, "ScheduleAnyway")
        if not spreads:
            return 0
        if self._is_lenient(wanted):
            return Crowding(spreads, lister.labels, None)
        scored = _having_keys(lister, [each.constraint for each in spreads])
        return Crowding(spreads, lister.labels, None if scored is lister.nodes.all else scored)

    def _is_lenient(self, pod: _Pod) -> bool:
        """The system defaults also spread over nodes that lack a zone."""
        return not pod.constraints and self.args.defaulting_type == "System"

    def _spreads(self, pod: _Pod, lister: Lister, kind: str) -> list[Spread]:
        own, lenient = pod.constraints, self._is_lenient(pod)
        written = own or (_SYSTEM_DEFAULTS if lenient else self.args.default_constraints)
        constraints = [each for each in written if each.when_unsatisfiable == kind]
        if not constraints:
            return []
        group = None if own else siblings(pod.namespace, pod.labels, pod.owner, lister)
        if group and not group.requirements:
            return []
        labelled = lister.nodes.all if lenient else _having_keys(lister, constraints)
        labels, spreads = lister.labels, []
        peers = group and Peers(pod.namespace, group, settled=True)
        for each in constraints:
            topology = labels.topology(
                each.topology_key, _members(each, pod, labelled, lister), lenient
            )
            counted = peers or Peers(pod.namespace, self._selector(each, pod), settled=True)
            spreads.append(Spread(each, counted, topology))
        return spreads

    def _selector(self, constraint: SpreadConstraint, pod: _Pod) -> Selector:
        selector = selector_of(constraint.label_selector)
        keys = [key for key in constraint.match_label_keys if key in pod.labels]
        if not keys or selector == NOTHING or not self.features.spread_match_label_keys:
            return selector
        return selector & Selector.of({key: pod.labels[key] for key in keys})


def _having_keys(lister: Lister, constraints: Sequence[SpreadConstraint]) -> Mask:
    mask = lister.nodes.all
    for constraint in constraints:
        if not (topology := lister.labels.topology(constraint.topology_key)).labels_all:
            mask = mask & topology.labelled
    return mask


def _members(constraint: SpreadConstraint, pod: _Pod, labelled: Mask, lister: Lister) -> Mask:
    """The nodes whose pods count, by the constraint's policies on affinity and taints."""
    mask = labelled
    if (pod.node_selector or pod.node_affinity) and constraint.node_affinity_policy == "Honor":
        mask = mask & lister.labels.selected_by(pod.node_selector, pod.node_affinity)
    if constraint.node_taints_policy == "Honor":
        for taint in lister.taints.untolerated(pod.tolerations):
            if taint.effect != "PreferNoSchedule":
                mask = mask & ~lister.taints.nodes_with[taint]
        # A node that a plan closes would get the taint of a cordon.
        if not any(each.tolerates(CORDON) for each in pod.tolerations):
            mask = mask & ~lister.closed
    return mask
