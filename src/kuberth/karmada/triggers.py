"""Whether a binding needs scheduling."""

from collections.abc import Mapping
from enum import Enum
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from kuberth.karmada.binding import APPLIED_PLACEMENT, Binding
from kuberth.karmada.cluster import Cluster
from kuberth.karmada.cluster_table import ClusterTable
from kuberth.karmada.general_estimator import free_in
from kuberth.karmada.placement import Placement, Strategy
from kuberth.karmada.settings import Gates
from kuberth.objects.pod import DEFAULT_SCHEDULER

OWNER_LABELS = (
    "propagationpolicy.karmada.io/permanent-id",
    "clusterpropagationpolicy.karmada.io/permanent-id",
    "binding.karmada.io/managed-by",
    # Before Karmada 1.10.
    "propagationpolicy.karmada.io/name",
    "clusterpropagationpolicy.karmada.io/name",
)


class Trigger(Enum):
    """Why a binding needs scheduling. The value is the clause that an explanation shows."""

    PLACEMENT = "its placement is new or has changed"
    SCALE = "its clusters do not hold the replicas that it asks for"
    REQUEST = "rescheduling was asked for"
    DUPLICATED = "every cluster gets all of it, which is decided anew each time"
    LOST_CLUSTER = "one of its clusters is going or gone"


def why_ignored(binding: Binding, scheduler_name: str) -> str | None:
    """Return why this scheduler must leave the binding alone, or None if it may schedule it."""
    spec, meta = binding.spec, binding.metadata
    if not any(map(meta.labels.get, OWNER_LABELS)):
        return f"it lacks the label {OWNER_LABELS[0]} that a policy would give it"
    if (spec.scheduler_name or DEFAULT_SCHEDULER) != scheduler_name:
        return f"it is for the scheduler {spec.scheduler_name or DEFAULT_SCHEDULER}"
    if spec.suspension.scheduling:
        return "its scheduling is suspended"
    return "it is being deleted" if meta.deletion_timestamp else None


def trigger_of(binding: Binding, clusters: Mapping[str, Cluster], gates: Gates) -> Trigger | None:
    """Return why Karmada would schedule the binding now, or None if it would leave it as it is."""
    spec = binding.spec
    if spec.placement is None or _placement_changed(binding, spec.placement):
        return Trigger.PLACEMENT
    is_duplicated = spec.placement.strategy is Strategy.DUPLICATED
    if spec.placement.replica_scheduling:
        counts = [target.replicas for target in spec.clusters]
        differs = set(counts) - {spec.replicas} if is_duplicated else sum(counts) != spec.replicas
        if differs or (gates.components and spec.components and not counts):
            return Trigger.SCALE
    if binding.wants_fresh_start:
        return Trigger.REQUEST
    if is_duplicated or not spec.is_workload:
        return Trigger.DUPLICATED
    for cluster in (clusters.get(target.name) for target in spec.clusters):
        if (cluster and cluster.terminating) or (
            gates.failover and (not cluster or cluster.is_down)
        ):
            return Trigger.LOST_CLUSTER
    return None


def concerns(binding: Binding, clusters: ClusterTable) -> bool:
    """Whether Karmada looks at the binding again when one of these clusters changes."""
    placement, status = binding.spec.placement or Placement(), binding.status
    affinity = placement.cluster_affinity
    if placement.cluster_affinities:
        if status.scheduler_observed_generation != binding.metadata.generation:
            return True
        affinity = placement.term(placement.terms_from(status.scheduler_observing_affinity_name)[0])
    return affinity is None or bool(clusters.matching(affinity).any())


def may_take_more(before: Cluster | None, after: Cluster) -> bool:
    """Whether a cluster's change could let a refused binding in, for RetryWhenRoomFrees."""
    if before is None or before.filter_inputs != after.filter_inputs:
        return True
    old, new = before.status.resource_summary, after.status.resource_summary
    return old.allocatable_modelings != new.allocatable_modelings or any(
        free_in(new, resource) > free_in(old, resource) for resource in new.allocatable
    )


def _placement_changed(binding: Binding, placement: Placement) -> bool:
    """Whether the placement differs from the applied one. Of its terms, only that in use counts."""
    if not (text := binding.metadata.annotations.get(APPLIED_PLACEMENT)):
        return True
    applied = _parse(text)
    if applied is None or applied == placement:
        return False
    name = binding.status.scheduler_observing_affinity_name
    term = placement.term(name) if name else None
    rest = replace(
        applied,
        cluster_affinities=placement.cluster_affinities,
        workload_affinity=placement.workload_affinity,
    )
    return rest != placement or term is None or term != applied.term(name)


@lru_cache(maxsize=4096)
def _parse(text: str) -> Placement | None:
    try:
        return msgspec.json.decode(text, type=Placement)
    except (msgspec.MsgspecError, RecursionError):
        return None
