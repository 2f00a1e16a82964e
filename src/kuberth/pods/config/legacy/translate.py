"""Lays a Policy over a configuration."""

from collections.abc import Iterable

from msgspec import to_builtins
from msgspec.structs import replace

from kuberth.objects.affinity import NodeAffinity
from kuberth.objects.decode import convert
from kuberth.objects.errors import Warn
from kuberth.objects.selectors import NodeSelector, NodeSelectorTerm
from kuberth.pods.config.legacy.policy import Policy
from kuberth.pods.config.legacy.predicates import Filters, filters_of
from kuberth.pods.config.legacy.priorities import Scores, scores_of
from kuberth.pods.config.v1 import PluginRef, PluginSet, ProfileConfig, SchedulerConfig


def with_policy(config: SchedulerConfig, policy: Policy, where: str, warn: Warn) -> SchedulerConfig:
    """The Policy sets the extenders, and the filters and scores of every profile."""
    filters = filters_of(policy.predicates, where, warn)
    scores = scores_of(policy.priorities, where, warn)
    if policy.always_check_all_predicates:
        warn(f"{where}: alwaysCheckAllPredicates has no effect; `kuberth explain` checks them all")
    profiles = [_profile(each, filters, scores) for each in config.profiles or [ProfileConfig()]]
    if weight := policy.hard_pod_affinity_symmetric_weight:
        profiles = [p.with_args("InterPodAffinity", hardPodAffinityWeight=weight) for p in profiles]
    # Read again, so that it is checked and holds plain data as if it had been written this way.
    parts = to_builtins({"profiles": profiles, "extenders": policy.extenders})
    return convert(to_builtins(config) | parts, SchedulerConfig, where)


def _profile(profile: ProfileConfig, filters: Filters, scores: Scores) -> ProfileConfig:
    only_scoring = _disabling(name for name in filters.off if name in scores.weights)
    weighted = tuple(PluginRef(*each) for each in scores.weights.items())
    points = {
        "multi_point": _disabling(name for name in filters.off if name not in scores.weights),
        "pre_filter": only_scoring,
        "filter": only_scoring,
        "score": PluginSet(weighted, (PluginRef("*"),)),
    }
    changes = {point: plugins for point, plugins in points.items() if plugins.disabled}
    profile = replace(profile, plugins=replace(profile.plugins, **changes))
    if scores.strategy:
        profile = profile.with_args("NodeResourcesFit", scoringStrategy=scores.strategy)
    if filters.labels or scores.labels:
        term = NodeSelectorTerm(tuple(filters.labels))
        added = NodeAffinity(NodeSelector((term,)) if filters.labels else None, scores.labels)
        profile = profile.with_args("NodeAffinity", addedAffinity=added)
    return profile


def _disabling(names: Iterable[str]) -> PluginSet:
    return PluginSet(disabled=tuple(map(PluginRef, names)))
