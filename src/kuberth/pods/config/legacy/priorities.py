"""From a Policy's priorities to weighted scores."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kuberth.objects.affinity import NodePreference
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.selectors import NodeSelectorTerm
from kuberth.pods.config.legacy.policy import LabelPreference, Priority, PriorityArgument
from kuberth.pods.config.legacy.predicates import has_label
from kuberth.pods.plugins.resources.fit import Curve, Point, ScoringStrategy

_PLUGINS = {
    "BalancedResourceAllocation": "NodeResourcesBalancedAllocation",
    "ImageLocalityPriority": "ImageLocality",
    "InterPodAffinityPriority": "InterPodAffinity",
    "NodeAffinityPriority": "NodeAffinity",
    "SelectorSpreadPriority": "PodTopologySpread",
    "ServiceSpreadingPriority": "PodTopologySpread",
    "TaintTolerationPriority": "TaintToleration",
}
_WITHOUT_EQUIVALENT = ("NodePreferAvoidPodsPriority", "ResourceLimitsPriority", "EqualPriority")
_HEAVIEST_PREFERENCE = 100


def _by_curve(curve: Curve) -> ScoringStrategy:
    return ScoringStrategy("RequestedToCapacityRatio", requested_to_capacity_ratio=curve)


_STRATEGIES = {
    "LeastRequestedPriority": ScoringStrategy("LeastAllocated"),
    "MostRequestedPriority": ScoringStrategy("MostAllocated"),
    "RequestedToCapacityRatioPriority": _by_curve(Curve((Point(0, 10), Point(100, 0)))),
}


class Scores(NamedTuple):
    weights: dict[str, int]
    """By plugin. Every score has grown tenfold, an extender's too, so weights carry over."""
    strategy: ScoringStrategy | None
    labels: tuple[NodePreference, ...]


def scores_of(priorities: Sequence[Priority], where: str, warn: Warn) -> Scores:
    weights = Counter[str]()
    strategies: dict[str, ScoringStrategy] = {}
    labels: list[tuple[int, LabelPreference]] = []
    # The last of a name replaced the others.
    for index, each in {p.name: (n, p) for n, p in enumerate(priorities)}.values():
        field = f"{where}: priorities[{index}]"
        match each.argument:
            case PriorityArgument(label_preference=LabelPreference() as preference):
                labels.append((each.weight, preference))
                weights["NodeAffinity"] += each.weight
            case PriorityArgument(requested_to_capacity_ratio_arguments=Curve() as curve):
                strategies[each.name] = _by_curve(curve)
                weights["NodeResourcesFit"] += each.weight
            case PriorityArgument():
                warn(f"{field}: {each.name} is left out, as serviceAntiAffinity has no equivalent")
            case None if each.name in _STRATEGIES:
                strategies[each.name] = _STRATEGIES[each.name]
                weights["NodeResourcesFit"] += each.weight
            case None if each.name in _PLUGINS:
                weights[_PLUGINS[each.name]] += each.weight
            case None if each.name in _WITHOUT_EQUIVALENT:
                warn(f"{field}: {each.name} is left out, as it has no equivalent")
            case None:
                raise InputError(f"{field}.name: there is no priority {each.name}")
    if len(strategies) > 1:
        raise InputError(
            f"{where}: priorities: keep one of {', '.join(strategies)}, "
            "as NodeResourcesFit scores by a single strategy"
        )
    if labels:
        warn(f"{where}: labelPreference shares one score with pods' own preferred node affinity")
    return Scores(dict(weights), next(iter(strategies.values()), None), _preferences(labels))


def _preferences(labels: list[tuple[int, LabelPreference]]) -> tuple[NodePreference, ...]:
    heaviest = max([_HEAVIEST_PREFERENCE, *(weight for weight, _ in labels)])
    return tuple(
        NodePreference(
            max(weight * _HEAVIEST_PREFERENCE // heaviest, 1),
            NodeSelectorTerm((has_label(each.label, each.presence),)),
        )
        for weight, each in labels
    )
