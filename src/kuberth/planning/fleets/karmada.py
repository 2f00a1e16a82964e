"""Karmada, offline: its controllers derive the bindings, and its scheduler places them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from copy import copy
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from kuberth.framework.fleet.answers import FleetDecision, FleetExplanation
from kuberth.framework.fleet.scheduler import (
    Aftermath,
    ClusterLoad,
    Placements,
    SubjectName,
    ignored_decision,
)
from kuberth.framework.fleet.views import patched, view_of
from kuberth.karmada.amounts import amounts_of
from kuberth.karmada.binding import CLUSTER_RESOURCE_BINDING, RESOURCE_BINDING, Binding
from kuberth.karmada.cluster import Cluster
from kuberth.karmada.detector import Detector
from kuberth.karmada.estimates import NO_ESTIMATES, Estimates
from kuberth.karmada.explain import decision_of, explain, node_counts, replicas_by_cluster
from kuberth.karmada.matching import PolicyIndex
from kuberth.karmada.policy import CLUSTER_POLICY, POLICY, PropagationPolicy
from kuberth.karmada.result import ScheduleResult
from kuberth.karmada.scheduler import KarmadaScheduler
from kuberth.karmada.settings import Settings, gates_of
from kuberth.karmada.templates import ResourceTemplate, templates_in
from kuberth.karmada.writes import spec_patch, status_patch
from kuberth.objects.errors import Warn
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.node import Node, Taint
from kuberth.objects.workloads import Workload
from kuberth.objects.world import World
from kuberth.planning.fleets.karmada_eviction import evicted, is_everywhere, taint_eviction
from kuberth.planning.fleets.table import FleetSettings

if TYPE_CHECKING:
    from kuberth.planning.fleets.karmada_members import MemberEstimator

_BINDINGS = RESOURCE_BINDING, CLUSTER_RESOURCE_BINDING
VIEWS: dict[GroupKind, type[Object]] = {
    Cluster.GROUP_KIND: Cluster,
    **dict.fromkeys(_BINDINGS, Binding),
    **dict.fromkeys((POLICY, CLUSTER_POLICY), PropagationPolicy),
}


def check(obj: Object, warn: Warn) -> None:
    """Raise InputError for a policy that Karmada would refuse."""
    if VIEWS[obj.group_kind] is PropagationPolicy:
        from kuberth.karmada.validation import check_policy

        check_policy(view_of(obj, PropagationPolicy), warn)


def templates(world: World) -> Iterator[Object]:
    """Yield the objects that have a binding, or that a policy selects.

    A control plane without nodes runs none of its stored workloads either, so those count too.
    """
    policies, is_hub = _policies(world), not world.all(Node)
    for each in templates_in(world):
        if each.obj and (_is_bound(world, each) or policies.matching(each)):
            yield each.obj
    if is_hub:
        yield from (obj for obj in world if isinstance(obj, Workload) and not obj.is_new)


def react(before: World, after: World) -> None:
    """Evict the bindings in `after` from the clusters that have gained a NoExecute taint."""
    taints = _evicting_taints(after)
    for name, earlier in _evicting_taints(before).items():
        taints[name] = taints.get(name, set()) - earlier
    if any(taints.values()):
        for obj in [obj for kind in _BINDINGS for obj in after.of_kind(kind)]:
            if patch := taint_eviction(view_of(obj, Binding), taints):
                after.add(patched(obj, patch))


def _evicting_taints(world: World) -> dict[str, set[Taint]]:
    clusters = (view_of(obj, Cluster) for obj in world.of_kind(Cluster.GROUP_KIND))
    return {
        c.name: {each for each in c.spec.taints if each.effect == "NoExecute"} for c in clusters
    }


def _is_bound(world: World, template: ResourceTemplate) -> bool:
    namespace, name = template.binding_key
    return any(world.find(kind, name, namespace) for kind in _BINDINGS)


def _policies(world: World) -> PolicyIndex:
    found = (obj for kind in (POLICY, CLUSTER_POLICY) for obj in world.of_kind(kind))
    return PolicyIndex(view_of(obj, PropagationPolicy) for obj in found)


class Karmada:
    """Karmada's `FleetScheduler`."""

    def __init__(self, world: World, settings: FleetSettings, warn: Warn) -> None:
        self._world, self._settings, self._warn = world, settings, warn
        self._gates = gates_of(settings.gates)
        self._open(view_of(obj, Cluster) for obj in world.of_kind(Cluster.GROUP_KIND))
        stored = (view_of(obj, Binding) for kind in _BINDINGS for obj in world.of_kind(kind))
        detector = Detector(world, _policies(world), stored, self._gates, warn)
        self._changed = {_subject(binding) for binding in detector.run()}
        self._templates = detector.templates
        self._bindings = {_subject(binding): binding for binding in detector.bindings.values()}
        self._outcomes: dict[str, ScheduleResult] = {}
        """The decisions that `_current` has not yet written into `_bindings`."""
        for binding in self._bindings.values():
            self._cache.set_binding(binding)
        self._warn_of_gaps(detector)

    def _open(self, clusters: Iterable[Cluster]) -> None:
        settings = self._settings
        own = Settings(
            self._gates,
            settings.enabled_plugins,
            settings.custom,
            settings.empty_workload_propagation,
            settings.scheduler_name,
        )
        self._scheduler = KarmadaScheduler(own, self._warn)
        self._cache = self._scheduler.cache
        for cluster in clusters:
            self._cache.set_cluster(cluster)
        for kind in {kind for rule in settings.custom for kind in rule.kinds}:
            for obj in self._world.of_kind(kind):
                self._cache.set_object(obj)

    def subjects(self) -> Mapping[SubjectName, str]:
        named = {}
        for subject, each in self._bindings.items():
            resource = each.spec.resource
            named[SubjectName(resource.kind, resource.namespace, resource.name)] = subject
            named[SubjectName(each.kind, each.namespace, each.name)] = subject
        return named

    def schedule(self, progress: Callable[[int], None] | None = None) -> list[FleetDecision]:
        vars(self).pop("_reporting", None)
        return self._decide(self._due(), progress)

    def _decide(
        self, subjects: Iterable[str], progress: Callable[[int], None] | None = None
    ) -> list[FleetDecision]:
        """Decide the subjects in turn. With RetryWhenRoomFrees, freed room retries the refused."""
        decisions: dict[str, FleetDecision] = {}
        waiting = sorted(subjects, key=self._turn)
        while waiting:
            refused, freed = list[str](), False
            for subject in waiting:
                binding = self._bindings[subject]
                estimates = self._estimates(binding)
                outcome = self._scheduler.decide(binding, estimates)
                if outcome.succeeded or subject not in decisions:
                    counts = node_counts(self._scheduler, binding, estimates)
                    decisions.pop(subject, None)
                    decisions[subject] = decision_of(binding, outcome, counts)
                    self._outcomes[subject] = outcome
                    freed |= self._carry_out(binding, outcome) and bool(refused)
                if not outcome.is_final:
                    refused.append(subject)
                if progress:
                    progress(len(decisions))
            waiting = refused if freed and self._gates.retry_on_room else []
        return list(decisions.values())

    def explain(self, subject: str) -> FleetExplanation:
        binding = self._current(subject)
        return explain(self._scheduler, binding, self._estimates(binding))

    def clusters(self) -> Sequence[ClusterLoad]:
        room, loads = self._cache.room, []
        for row, name in enumerate(self._cache.table.names):
            cluster = self._cache.clusters[name]
            sizes = amounts_of(cluster.status.resource_summary.allocatable)
            used = {resource: n - int(room.free(resource)[row]) for resource, n in sizes.items()}
            loads.append(ClusterLoad(name, cluster.metadata.labels, cluster.topology, sizes, used))
        return loads

    def placements(self) -> Placements:
        return {
            subject: replicas_by_cluster(
                binding.spec, (self._outcomes.get(subject) or binding.spec).targets
            )
            for subject, binding in self._bindings.items()
        }

    def afterwards(self, world: World) -> World:
        world = world.copy()
        for subject in self._bindings:
            if subject in self._changed or subject in self._outcomes:
                world.add(patched(self._current(subject)))
        for row, name in enumerate(self._cache.table.names):
            cluster, summary = self._cache.clusters[name], self._cache.room.summary(row)
            if summary != cluster.status.resource_summary:
                cleared = {"status": {"resourceSummary": {"allocating": None}}}
                written = {"status": {"resourceSummary": msgspec.to_builtins(summary)}}
                world.add(patched(cluster, cleared, written))
        return world

    def lose(self, clusters: Collection[str], subjects: Set[str]) -> Aftermath:
        # What must move cannot count on a cluster that is lost already, even for a copy there.
        dead = {each.name for each in self._reporting if each.is_lost}.difference(clusters)
        gone, twin = dead.union(clusters), copy(self)
        twin._open(each for each in self._reporting if each.name not in gone)
        twin._bindings, twin._outcomes, refused = {}, {}, list[FleetDecision]()
        is_plain = not (self._settings.custom or self._gates.workload_affinity)
        for subject in filter(subjects.__contains__, self._bindings):
            binding = self._current(subject)
            why = self._scheduler.why_ignored(binding)
            if is_plain and not why and is_everywhere(binding, gone):
                continue
            left = evicted(binding, clusters)
            if left is not binding:
                left = evicted(left, dead)
            elif not dead.isdisjoint(binding.spec.targets):
                continue
            if not why and (left is not binding or twin._scheduler.trigger(binding)):
                twin._bindings[subject] = left
            elif why and left is not binding and not binding.metadata.deletion_timestamp:
                named = SubjectName(left.kind, left.namespace, left.name)
                refused.append(
                    ignored_decision(named, replicas_by_cluster(left.spec, left.spec.targets), why)
                )
        for subject in self._bindings if self._gates.workload_affinity else ():
            twin._cache.set_binding(evicted(self._current(subject), clusters))
        return Aftermath([*refused, *twin._decide(twin._bindings)], [*twin.clusters()])

    @cached_property
    def _reporting(self) -> list[Cluster]:
        """The clusters as they would report themselves once all that was sent to them runs."""
        room, clusters = self._cache.room, self._cache.clusters
        return [
            replace(each, status=replace(each.status, resource_summary=room.summary(row)))
            for row, each in enumerate(clusters[name] for name in self._cache.table.names)
        ]

    def _current(self, subject: str) -> Binding:
        """Return a binding, after writing any pending decision into it."""
        binding = self._bindings[subject]
        if outcome := self._outcomes.pop(subject, None):
            spec = spec_patch(binding, outcome)
            status = status_patch(binding, outcome, self._settings.pods.now)
            binding = self._bindings[subject] = view_of(patched(binding, spec, status), Binding)
            self._changed.add(subject)
        return binding

    def _turn(self, subject: str) -> tuple[int, datetime]:
        """The sort key: by priority if that gate is on, then by age, and then in input order."""
        binding = self._bindings[subject]
        priority = binding.spec.schedule_priority.priority if self._gates.priority else 0
        return -priority, binding.metadata.creation_timestamp or self._settings.pods.now

    def _due(self) -> list[str]:
        """Return the bindings that need scheduling, and warn of those that are ignored."""
        waiting = []
        ignored = defaultdict[str, list[str]](list)
        for subject in self._bindings:
            binding = self._current(subject)
            if why := self._scheduler.why_ignored(binding):
                if binding.spec.placement:  # One without only follows another binding.
                    ignored[why].append(subject)
            elif self._scheduler.trigger(binding):
                waiting.append(subject)
        for why, (first, *others) in ignored.items():
            more = f" (and {len(others):,} more)" if others else ""
            self._warn(f"{first}{more} is left as it is: {why}")
        return waiting

    @cached_property
    def _members(self) -> "MemberEstimator | None":
        if not self._settings.members:
            return None
        from kuberth.planning.fleets.karmada_members import MemberEstimator

        return MemberEstimator(self._settings, self._templates, self._warn)

    def _estimates(self, binding: Binding) -> Estimates:
        if self._members and (inquiry := self._scheduler.inquiry(binding, always=True)):
            return self._members.count(binding, inquiry)
        return NO_ESTIMATES

    def _carry_out(self, binding: Binding, outcome: ScheduleResult) -> bool:
        if self._members:
            self._members.carry_out(binding, outcome.targets)
        return self._cache.carry_out(binding, outcome)

    def _warn_of_gaps(self, detector: Detector) -> None:
        if self._bindings and not self._cache.clusters:
            self._warn(
                "the input has no Karmada clusters: add the output of "
                "`kubectl get clusters -o json` with -f"
            )
        if not self._world.all(Node):
            for key, each in detector.templates.items():
                if (
                    isinstance(each.obj, Workload)
                    and each.obj.is_new
                    and key not in detector.bindings
                ):
                    self._warn(f"{each.obj.describe()}: no propagation policy selects it")


def _subject(binding: Binding) -> str:
    return f"{binding.kind}/{binding.key}"


scheduler = Karmada
