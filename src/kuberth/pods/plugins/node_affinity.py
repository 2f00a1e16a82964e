"""The node selector and node affinity, with whatever the profile adds to them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from kuberth.objects import affinity
from kuberth.objects.meta import Labels
from kuberth.objects.pod import PodSpec
from kuberth.objects.selectors import NodeSelector
from kuberth.pods.cache.labels import NodeLabels
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.plugin import FilterPlugin, PluginArgs, ScorePlugin, ScoreRule
from kuberth.pods.framework.scores import relative
from kuberth.pods.framework.status import Change, Exclusion, Refusal, Rejection

_MISMATCH = "node(s) didn't match Pod's node affinity/selector"
_NO_AFFINITY = affinity.NodeAffinity()


class NodeAffinityArgs(PluginArgs, frozen=True):
    added_affinity: affinity.NodeAffinity = affinity.NodeAffinity()


class _Wanted(NamedTuple):
    node_selector: Labels
    affinity: affinity.NodeAffinity
    is_daemon: bool


class NodeAffinity(FilterPlugin[_Wanted], ScorePlugin[_Wanted]):
    ARGS = NodeAffinityArgs
    args: NodeAffinityArgs

    def read(self, pod: PodSignature) -> _Wanted | None:
        selector, own = pod.spec.node_selector, pod.spec.affinity.node_affinity
        if not selector and own == self.args.added_affinity == _NO_AFFINITY:
            return None
        owner = pod.metadata.controller
        return _Wanted(selector, own, owner is not None and owner.kind == "DaemonSet")

    def prepare_filter(self, wanted: _Wanted, lister: Lister) -> list[Rejection]:
        labels, rejections = lister.labels, []
        if enforced := self.args.added_affinity.required:
            reason = "node(s) didn't match scheduler-enforced node affinity"
            detail = f"lacks what the scheduler profile requires: {enforced}"
            rejections.append(Rejection(~labels.matching(enforced), reason, detail, True))
        for key, value in wanted.node_selector.items():
            rejections.append(_lacking_label(labels, key, value))
        if required := wanted.affinity.required:
            # A DaemonSet's pod is of use only on the node that it was made for.
            change = None if wanted.is_daemon else _DROP_AFFINITY
            rejections.extend(_against_affinity(lister, required, change))
        return rejections

    def prepare_score(self, wanted: _Wanted, lister: Lister) -> ScoreRule:
        preferred = wanted.affinity.preferred + self.args.added_affinity.preferred
        if not preferred:
            return 0
        points = np.zeros(len(lister.nodes))
        for each in preferred:
            points += each.weight * lister.labels.matching_term(each.preference)
        return relative(points)


def _lacking_label(labels: NodeLabels, key: str, value: str) -> Rejection:
    def drop(spec: PodSpec) -> PodSpec:
        return replace(
            spec, node_selector={k: v for k, v in spec.node_selector.items() if k != key}
        )

    return Rejection(
        ~labels[key].among([value]),
        _MISMATCH,
        f"lacks the label {key}={value}",
        unresolvable=True,
        change=Change(f"drop {key}={value} from the node selector", drop),
    )


def _against_affinity(
    lister: Lister, required: NodeSelector, change: Change | None
) -> Iterator[Rejection]:
    detail, names = f"does not match the node affinity {required}", _named(required)
    if names is not None and not names:
        yield Refusal(lister.nodes.all, "pod affinity terms conflict", detail, True, change)
    elif names:
        reason = "node(s) didn't satisfy plugin(s)"
        yield Exclusion(~lister.nodes.named(names), reason, detail, True, change)
    yield Rejection(~lister.labels.matching(required), _MISMATCH, detail, True, change)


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
