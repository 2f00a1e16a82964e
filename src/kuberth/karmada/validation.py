"""What Karmada would refuse in a new policy, and the misspelt fields that it would drop."""

from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from msgspec import inspect

from kuberth.admission.plain import written
from kuberth.karmada.placement import (
    ClusterAffinity,
    ClusterAffinityTerm,
    ClusterSpreadConstraint,
    Placement,
    Strategy,
)
from kuberth.karmada.policy import PolicySpec, PropagationPolicy
from kuberth.objects.errors import Warn

_Faults = Iterator[tuple[str, str]]
"""Paths and problems."""

_SHAPE = inspect.type_info(PolicySpec)
_UNREAD = frozenset(
    {
        "association",
        "conflictResolution",
        "failover",
        "preserveResourcesOnDeletion",
        "propagateDeps",
        "suspension",
    }
)


def check_policy(policy: PropagationPolicy, warn: Warn) -> None:
    """Warn of unknown fields, and raise InputError for the first fault that Karmada refuses."""
    spec = {key: value for key, value in written(policy, "spec").items() if key not in _UNREAD}
    for path, advice in _unknown_fields(spec, _SHAPE, "spec"):
        warn(f"{policy.describe()}: {path}: unknown field, ignored{advice}")
    for path, problem in _selector_faults(policy):
        raise policy.error(f"spec.resourceSelectors{path}", problem)
    for path, problem in _placement_faults(policy.placement):
        raise policy.error(f"spec.placement.{path}", problem)


def _unknown_fields(value: Any, shape: inspect.Type, path: str) -> _Faults:
    match shape, value:
        case inspect.UnionType(types=options), _:
            for option in options:
                yield from _unknown_fields(value, option, path)
        case inspect.CollectionType(item_type=inner), list():
            for index, item in enumerate(value):
                yield from _unknown_fields(item, inner, f"{path}[{index}]")
        case inspect.StructType(fields=fields), dict():
            shapes = {field.encode_name: field.type for field in fields}
            for key, item in value.items():
                if key in shapes:
                    yield from _unknown_fields(item, shapes[key], f"{path}.{key}")
                else:
                    close = get_close_matches(key[:100], shapes, 1)
                    yield f"{path}.{key}", f"; did you mean {close[0]}?" if close else ""


def _selector_faults(policy: PropagationPolicy) -> _Faults:
    if not policy.spec.resource_selectors:
        yield "", "needs at least one"
    for index, each in enumerate(policy.spec.resource_selectors):
        if policy.namespace and each.namespace not in ("", policy.namespace):
            yield f"[{index}].namespace", f"must be the policy's own, {policy.namespace}"
        if policy.spec.preemption == "Always" and not each.name:
            yield f"[{index}].name", "is required when preemption is Always"


def _placement_faults(placement: Placement) -> _Faults:
    terms = placement.cluster_affinities
    if placement.cluster_affinity:
        if terms:
            yield "clusterAffinities", "cannot be given together with clusterAffinity"
        yield from _affinity_faults(placement.cluster_affinity, "clusterAffinity")
    for index, term in enumerate(terms):
        path = f"clusterAffinities[{index}]"
        if not term.affinity_name or placement.term(term.affinity_name) is not term:
            yield f"{path}.affinityName", "is required, and must be unique"
        yield from _affinity_faults(term, path)
        if term.overflow_affinities:
            yield from _overflow_faults(term, placement.strategy, f"{path}.overflowAffinities")
    for index, toleration in enumerate(placement.cluster_tolerations):
        if toleration.operator in ("Lt", "Gt"):
            yield f"clusterTolerations[{index}].operator", "must be Equal or Exists"
    yield from _spread_faults(placement.spread_constraints)
    yield from _division_faults(placement)
    groups = placement.workload_affinity
    if groups and groups.affinity and groups.affinity == groups.anti_affinity:
        yield "workloadAffinity", "affinity and antiAffinity must group by different labels"


def _affinity_faults(affinity: ClusterAffinity, path: str) -> _Faults:
    fields = affinity.field_selector.match_expressions if affinity.field_selector else ()
    for index, each in enumerate(fields):
        where = f"{path}.fieldSelector.matchExpressions[{index}]"
        if each.key not in ("provider", "region", "zone"):
            yield f"{where}.key", "must be provider, region or zone"
        if each.operator not in ("In", "NotIn"):
            yield f"{where}.operator", "must be In or NotIn"


def _overflow_faults(term: ClusterAffinityTerm, strategy: Strategy, path: str) -> _Faults:
    if strategy not in (Strategy.DYNAMIC, Strategy.AGGREGATED):
        yield path, "needs a dynamicWeight or Aggregated"
    if not (term.label_selector or term.field_selector or term.cluster_names or term.exclude):
        yield path, "needs a term that selects some clusters itself"
    names = Counter(each.affinity_name for each in (term, *term.overflow_affinities))
    for index, each in enumerate(term.overflow_affinities):
        if not each.affinity_name or names[each.affinity_name] > 1:
            yield f"{path}[{index}].affinityName", "is required, and must be unique"
        yield from _affinity_faults(each, f"{path}[{index}]")


def _spread_faults(spreads: tuple[ClusterSpreadConstraint, ...]) -> _Faults:
    fields = Counter(each.spread_by_field for each in spreads if each.spread_by_field)
    for index, each in enumerate(spreads):
        path = f"spreadConstraints[{index}]"
        if each.spread_by_field not in ("", "cluster", "region", "zone", "provider"):
            yield f"{path}.spreadByField", "must be cluster, region, zone or provider"
        if each.spread_by_field and each.spread_by_label:
            yield f"{path}.spreadByLabel", "cannot be given together with spreadByField"
        if 0 < each.max_groups < each.min_groups:
            yield f"{path}.maxGroups", "is below minGroups"
        if fields[each.spread_by_field] > 1:
            yield f"{path}.spreadByField", f"{each.spread_by_field} may be given only once"
    if fields and "cluster" not in fields:
        yield "spreadConstraints", "with any spreadByField, one must be for cluster"


def _division_faults(placement: Placement) -> _Faults:
    if (scheduling := placement.replica_scheduling) is None:
        return
    if scheduling.replica_scheduling_type not in ("Duplicated", "Divided"):
        yield "replicaScheduling.replicaSchedulingType", "must be Duplicated or Divided"
    if scheduling.replica_division_preference not in ("", "Aggregated", "Weighted"):
        yield "replicaScheduling.replicaDivisionPreference", "must be Aggregated or Weighted"
    if weights := placement.weights:
        path = "replicaScheduling.weightPreference"
        if weights.dynamic_weight not in ("", "AvailableReplicas"):
            yield f"{path}.dynamicWeight", "must be AvailableReplicas"
        for index, rule in enumerate(weights.static_weight_list):
            if not rule.weight:
                yield f"{path}.staticWeightList[{index}].weight", "must be at least 1"
