"""How many more replicas of one binding Karmada would place where they have room."""

from bisect import bisect_left
from typing import get_args

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from kuberth.framework.fleet.scheduler import SubjectName
from kuberth.framework.fleet.views import view_of
from kuberth.karmada.amounts import request_of
from kuberth.karmada.binding import (
    Binding,
    BindingSpec,
    ObjectReference,
    ReplicaRequirements,
    binding_name,
)
from kuberth.karmada.cluster import Cluster
from kuberth.karmada.explain import decision_of, explain
from kuberth.karmada.general_estimator import UNLIMITED, GeneralEstimator
from kuberth.karmada.placement import Placement, ReplicaScheduling, WeightPreference
from kuberth.karmada.templates import ReplicatedWorkload, requirements_of
from kuberth.karmada.triggers import OWNER_LABELS
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import Metadata, Source
from kuberth.planning.fleets.answers import FleetCapacity, FleetRoom
from kuberth.planning.fleets.baseline import Baseline
from kuberth.planning.fleets.karmada_eviction import evicted
from kuberth.planning.fleets.karmada_run import Karmada

_BY_ROOM = Placement(
    replica_scheduling=ReplicaScheduling(
        "Divided", "Weighted", WeightPreference(dynamic_weight="AvailableReplicas")
    )
)


def capacity(
    now: Baseline, of: ReplicatedWorkload | str, limit: int | None, warn: Warn
) -> FleetCapacity:
    """Count the further replicas of a subject, or of a workload that need not be in the world.

    A cluster that is lost already has no room, and its replicas must find some elsewhere.
    """
    world = now.world.copy()
    dead = {each.name for each in now.clusters[Cluster.GROUP_KIND.kind] if each.is_lost}
    for obj in [obj for obj in world.of_kind(Cluster.GROUP_KIND) if obj.name in dead]:
        warn(f"{obj.describe()}: is not ready, so it is counted as if it were gone")
        world.remove(obj)
    if not isinstance(of, str):
        world.add(of)
    run = Karmada(world, now.settings, warn)
    binding = run.current(of) if isinstance(of, str) else _binding_for(of, run, now, warn)
    spec, kinds = binding.spec, [view.GROUP_KIND.kind for view in get_args(ReplicatedWorkload)]
    if spec.components or not (spec.has_replicas or spec.resource.kind in kinds):
        raise InputError(f"{binding.kind}/{binding.key}: has no one number of replicas to raise")
    found = _count(run, evicted(binding, dead), limit)
    unready = {
        name: FleetRoom(room=None, start=spec.targets.get(name, 0), end=0, limited_by="not ready")
        for name in sorted(dead)
    }
    return replace(found, clusters=found.clusters | unready)


def _binding_for(obj: ReplicatedWorkload, run: Karmada, now: Baseline, warn: Warn) -> Binding:
    """Return a workload's binding, with only as many replicas as the baseline has of it."""
    if subject := run.subjects().get(SubjectName(obj.kind, obj.namespace, obj.name)):
        binding = run.current(subject)
        old = now.world.find(binding.group_kind, binding.name, binding.namespace)
        replicas = view_of(old, Binding).spec.replicas if old else 0
        return _grown(binding, replicas - binding.spec.replicas)
    warn(f"{obj.describe()}: lacks a policy, so it is divided over all clusters by their room")
    resource = ObjectReference(obj.api_version, obj.kind, obj.name, obj.namespace)
    name = now.settings.scheduler_name
    spec = BindingSpec(resource, 0, requirements_of(obj), placement=_BY_ROOM, scheduler_name=name)
    metadata = Metadata(
        name=binding_name(obj.kind, obj.name),
        namespace=obj.namespace,
        labels={OWNER_LABELS[0]: "none"},
    )
    made = Binding("work.karmada.io/v1alpha2", "ResourceBinding", metadata, spec=spec)
    return replace(made, source=Source(obj.source.where, Raw(msgspec.json.encode(made))))


def _grown(binding: Binding, more: int) -> Binding:
    replicas = min(binding.spec.replicas + more, UNLIMITED)
    return replace(binding, spec=replace(binding.spec, replicas=replicas))


def _count(run: Karmada, binding: Binding, limit: int | None) -> FleetCapacity:
    """Find the largest increase that the scheduler accepts and that overloads no cluster."""
    scheduler, estimates = run.scheduler, run.estimates(_grown(binding, 1))
    held, rows = binding.spec.targets, scheduler.cache.table.rows
    room = scheduler.room(_grown(binding, 1), estimates)

    def refusal(more: int) -> str:
        if why := scheduler.why_ignored(binding):
            return f"it is not scheduled, as {why}"
        outcome = scheduler.decide(_grown(binding, more), estimates)
        if not outcome.succeeded:
            return decision_of(binding, outcome, {}).why
        over = [c for c, n in outcome.targets.items() if n - held.get(c, 0) > room[rows[c]]]
        return f"more replicas than fit would be sent to {', '.join(sorted(over))}" * bool(over)

    most = min(int(room.sum()), UNLIMITED - binding.spec.replicas, limit or UNLIMITED)
    count = bisect_left(range(1, most + 1), True, key=lambda more: bool(refusal(more)))
    judged = explain(scheduler, _grown(binding, count or 1), estimates)
    after = judged.decision.clusters if count else held
    limits = _limits(scheduler.cache.room, binding.spec.replica_requirements)
    clusters = {}
    for name, candidate in judged.candidates.items():
        if not candidate.feasible:
            why = "; ".join(each.detail for each in candidate.obstacles)
        elif run.members and name in estimates.room:
            why = run.members.limit(binding, name)
        else:
            why = limits[rows[name]]
        clusters[name] = FleetRoom(
            room=int(room[rows[name]]) if candidate.feasible else None,
            start=held.get(name, 0),
            end=after.get(name) or 0,
            limited_by=why,
        )
    is_limited = count == limit
    return FleetCapacity(
        subject=judged.decision.subject,
        count=count,
        stop="LimitReached" if is_limited else "Unschedulable",
        message=f"the count stops at the limit of {limit}" if is_limited else refusal(count + 1),
        clusters=clusters,
    )


def _limits(estimator: GeneralEstimator, requirements: ReplicaRequirements | None) -> list[str]:
    """Name, for each cluster, the resources that leave room for the fewest replicas."""
    slots, request = estimator.replicas(None), requirements.resource_request if requirements else {}
    alone = {
        name: estimator.replicas(ReplicaRequirements(resource_request={name: request[name]}))
        for name in request_of(requirements)
    }
    names = []
    for row, pods in enumerate(slots):
        least = min((each[row] for each in alone.values()), default=pods)
        scarce = [name for name, each in alone.items() if each[row] == least]
        names.append(", ".join(scarce) if least < pods else "pods")
    return names
