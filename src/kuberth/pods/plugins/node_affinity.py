"""The node selector and node affinity, with whatever the profile adds to them."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from kuberth.objects import affinity
from kuberth.objects.pod import PodSpec
from kuberth.objects.selectors import NodeSelector
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.nodes import NodeTable
from kuberth.pods.rules import (
    Change,
    Exclusion,
    FilterPlugin,
    PluginArgs,
    Rating,
    Refusal,
    Rejection,
    ScorePlugin,
    Scores,
    relative,
)

_MISMATCH = "node(s) didn't match Pod's node affinity/selector"


class NodeAffinityArgs(PluginArgs, frozen=True):
    added_affinity: affinity.NodeAffinity = affinity.NodeAffinity()


class NodeAffinity(FilterPlugin, ScorePlugin):
    ARGS = NodeAffinityArgs
    args: NodeAffinityArgs

    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> list[Rejection]:
        nodes, spec = cluster.nodes, pod.traits.spec
        rejections = []
        if enforced := self.args.added_affinity.required:
            reason = "node(s) didn't match scheduler-enforced node affinity"
            detail = f"lacks what the scheduler profile requires: {enforced}"
            rejections.append(Rejection(~nodes.matching(enforced), reason, detail, lasting=True))
        for key, value in spec.node_selector.items():
            rejections.append(_lacking_label(nodes, key, value))
        if required := spec.affinity.node_affinity.required:
            rejections.extend(_against_affinity(nodes, required, pod))
        return rejections

    def prepare_score(self, pod: PodInfo, cluster: Cluster) -> Scores | Rating:
        preferred = pod.traits.spec.affinity.node_affinity.preferred
        preferred += self.args.added_affinity.preferred
        if not preferred:
            return 0
        points = np.zeros(len(cluster.nodes))
        for each in preferred:
            points += each.weight * cluster.nodes.matching_term(each.preference)
        return relative(points)


def _lacking_label(nodes: NodeTable, key: str, value: str) -> Rejection:
    def drop(spec: PodSpec) -> PodSpec:
        return replace(
            spec, node_selector={k: v for k, v in spec.node_selector.items() if k != key}
        )

    return Rejection(
        ~nodes.labels[key].among([value]),
        _MISMATCH,
        f"lacks the label {key}={value}",
        lasting=True,
        change=Change(f"drop {key}={value} from the node selector", drop),
    )


def _against_affinity(
    nodes: NodeTable, required: NodeSelector, pod: PodInfo
) -> Iterator[Rejection]:
    owner = pod.traits.controller
    # A DaemonSet's pod is of use only on the node that it was made for.
    change = None if owner and owner.kind == "DaemonSet" else _DROP_AFFINITY
    detail = f"does not match the node affinity {required}"
    names = _named(required)
    if names is not None and not names:
        yield Refusal(nodes.all, "pod affinity terms conflict", detail, True, change)
    elif names:
        reason = "node(s) didn't satisfy plugin(s)"
        yield Exclusion(~nodes.named(names), reason, detail, True, change)
    yield Rejection(~nodes.matching(required), _MISMATCH, detail, True, change)


def _named(selector: NodeSelector) -> set[str] | None:
    """The only nodes that can match, if every term names its own."""
    names = set[str]()
    for term in selector.node_selector_terms:
        lists = [set(field.values) for field in term.match_fields if field.operator == "In"]
        if not lists:
            return None
        names |= set.intersection(*lists)
    return names


def _without_affinity(spec: PodSpec) -> PodSpec:
    node_affinity = replace(spec.affinity.node_affinity, required=None)
    return replace(spec, affinity=replace(spec.affinity, node_affinity=node_affinity))


_DROP_AFFINITY = Change("drop the required node affinity", _without_affinity, 0.6)
