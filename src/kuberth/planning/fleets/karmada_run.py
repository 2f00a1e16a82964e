"""Karmada, offline: its controllers derive the bindings, and its scheduler places them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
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
from kuberth.karmada.amounts import amounts_of, footprint, total_of
from kuberth.karmada.binding import CLUSTER_RESOURCE_BINDING, RESOURCE_BINDING, Binding
from kuberth.karmada.cluster import Cluster
from kuberth.karmada.detector import Detector
from kuberth.karmada.estimates import NO_ESTIMATES, Estimates
from kuberth.karmada.explain import decision_of, explain, node_counts, replicas_by_cluster
from kuberth.karmada.matching import PolicyIndex
from kuberth.karmada.policy import CLUSTER_POLICY, POLICY, PropagationPolicy
from kuberth.karmada.rebalancer import WorkloadRebalancer, rebalance
from kuberth.karmada.result import ScheduleResult
from kuberth.karmada.scheduler import KarmadaScheduler
from kuberth.karmada.settings import Settings, gates_of
from kuberth.karmada.writes import spec_patch, status_patch, targets_patch
from kuberth.objects.errors import Warn
from kuberth.objects.node import Node
from kuberth.objects.workloads import Workload
from kuberth.objects.world import World
from kuberth.planning.fleets.karmada_apis import is_definition, with_apis
from kuberth.planning.fleets.karmada_eviction import evicted, is_everywhere
from kuberth.planning.fleets.table import FleetSettings

if TYPE_CHECKING:
    from kuberth.planning.fleets.karmada_members import MemberEstimator

BINDINGS = RESOURCE_BINDING, CLUSTER_RESOURCE_BINDING
_REBALANCER = WorkloadRebalancer.GROUP_KIND


def policies_in(world: World) -> PolicyIndex:
    found = (obj for kind in (POLICY, CLUSTER_POLICY) for obj in world.of_kind(kind))
    return PolicyIndex(view_of(obj, PropagationPolicy) for obj in found)


class Karmada:
    """Karmada's `FleetScheduler`."""

    def __init__(self, world: World, settings: FleetSettings, warn: Warn) -> None:
        self._world, self._settings, self._warn = world, settings, warn
        self._gates = gates_of(settings.gates)
        clusters = world.of_kind(Cluster.GROUP_KIND)
        self._stored = {obj.name: view_of(obj, Cluster) for obj in clusters}
        self._open(self._stored.values())
        stored = (view_of(obj, Binding) for kind in BINDINGS for obj in world.of_kind(kind))
        detector = Detector(world, policies_in(world), stored, self._gates, warn)
        as_stored = dict(detector.bindings)
        detector.run()
        asking = (view_of(obj, WorkloadRebalancer) for obj in world.of_kind(_REBALANCER))
        self._rebalancers = [
            rebalance(each, detector.bindings, settings.pods.now, warn)
            for each in asking
            if each.waiting
        ]
        self._changed = {
            _subject(each)
            for key, each in detector.bindings.items()
            if each is not as_stored.get(key)
        }
        self._templates = detector.templates
        self._bindings = {_subject(binding): binding for binding in detector.bindings.values()}
        self._outcomes: dict[str, ScheduleResult] = {}
        """The decisions that `current` has not yet written into `_bindings`."""
        for binding in self._bindings.values():
            self._cache.set_binding(binding)
        self._requested = {r for b in self._bindings.values() for r in total_of(footprint(b.spec))}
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
        self.scheduler = KarmadaScheduler(own, self._warn)
        self._cache = self.scheduler.cache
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
                estimates = self.estimates(binding)
                outcome = self.scheduler.decide(binding, estimates)
                if outcome.succeeded or subject not in decisions:
                    counts = node_counts(self.scheduler, binding, estimates)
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
        binding = self.current(subject)
        return explain(self.scheduler, binding, self.estimates(binding))

    def clusters(self) -> Sequence[ClusterLoad]:
        room, loads = self._cache.room, []
        for row, name in enumerate(self._cache.table.names):
            cluster = self._cache.clusters[name]
            sizes = amounts_of(cluster.status.resource_summary.allocatable)
            used = {resource: n - int(room.free(resource)[row]) for resource, n in sizes.items()}
            # A policy that ignores room can ask a cluster for a resource that it does not have.
            lacking = sorted(self._requested - sizes.keys()) if sizes else ()
            used |= {resource: n for resource in lacking if (n := -int(room.free(resource)[row]))}
            labels, topology = cluster.metadata.labels, cluster.topology
            loads.append(ClusterLoad(name, labels, topology, sizes, used, cluster.is_lost))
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
                world.add(patched(self.current(subject)))
        for obj in self._rebalancers:
            world.add(obj)
        for row, name in enumerate(self._cache.table.names):
            cluster, summary = self._cache.clusters[name], self._cache.room.summary(row)
            stored = self._stored[name].status
            if summary != stored.resource_summary:
                cleared = {"status": {"resourceSummary": {"allocating": None}}}
                written = {"status": {"resourceSummary": msgspec.to_builtins(summary)}}
                world.add(patched(cluster, cleared, written))
            elif cluster.status.api_enablements != stored.api_enablements:
                world.add(patched(cluster))
        return world

    def lose(self, clusters: Collection[str], subjects: Set[str] | None = None) -> Aftermath:
        twin, decisions = self._lose(clusters, subjects)
        return Aftermath(decisions, [*twin.clusters()])

    def without(self, clusters: Collection[str], world: World) -> World:
        twin, decisions = self._lose(clusters, None)
        world, decided = twin.afterwards(world), {each.subject: each for each in decisions}
        for subject, binding in self._bindings.items():
            spec = evicted(binding, clusters).spec
            ends = decided[subject].clusters if subject in decided else spec.targets
            if (targets := {c: n or 0 for c, n in ends.items()}) != binding.spec.targets:
                latest = world.find(binding.group_kind, binding.name, binding.namespace)
                world.add(patched(latest or binding, targets_patch(targets)))
        for name in clusters:
            world.remove(self._stored[name])
        return world

    def _twin(self, gone: Collection[str]) -> "Karmada":
        """Return a scheduler with no bindings, over the other clusters as they are now."""
        twin = copy(self)
        twin._open(each for each in self._reporting if each.name not in gone)
        twin._bindings, twin._outcomes, twin._changed = {}, {}, set()
        return twin

    def _lose(
        self, clusters: Collection[str], subjects: Set[str] | None
    ) -> tuple["Karmada", list[FleetDecision]]:
        # What must move cannot count on a cluster that is lost already, even for a copy there.
        dead = {each.name for each in self._reporting if each.is_lost}.difference(clusters)
        gone, refused = dead.union(clusters), list[FleetDecision]()
        twin = self._twin(gone)
        is_plain = not (self._settings.custom or self._gates.workload_affinity)
        for subject in (s for s in self._bindings if subjects is None or s in subjects):
            binding = self.current(subject)
            why = self.scheduler.why_ignored(binding)
            if is_plain and not why and is_everywhere(binding, gone):
                continue
            left = evicted(binding, clusters)
            if left is not binding:
                left = evicted(left, dead)
            elif not dead.isdisjoint(binding.spec.targets):
                continue
            if not why and (left is not binding or twin.scheduler.trigger(binding)):
                twin._bindings[subject] = left
            elif why and left is not binding and not binding.metadata.deletion_timestamp:
                named = SubjectName(left.kind, left.namespace, left.name)
                refused.append(
                    ignored_decision(named, replicas_by_cluster(left.spec, left.spec.targets), why)
                )
        for subject in self._bindings if self._gates.workload_affinity else ():
            twin._cache.set_binding(evicted(self.current(subject), clusters))
        return twin, [*refused, *twin._decide(twin._bindings)]

    @cached_property
    def _reporting(self) -> list[Cluster]:
        """The clusters as they would report themselves once all that was sent to them runs."""
        room, clusters = self._cache.room, self._cache.clusters
        return [
            replace(each, status=replace(each.status, resource_summary=room.summary(row)))
            for row, each in enumerate(clusters[name] for name in self._cache.table.names)
        ]

    def current(self, subject: str) -> Binding:
        """Return a binding, after writing any pending decision into it."""
        binding = self._bindings[subject]
        if outcome := self._outcomes.pop(subject, None):
            spec = spec_patch(binding, outcome)
            status = status_patch(binding, outcome, self._settings.pods.now)
            binding = self._bindings[subject] = view_of(patched(binding, spec, status), Binding)
            self._changed.add(subject)
        return binding

    def _turn(self, subject: str) -> tuple[bool, int, datetime]:
        """The sort key: by priority if that gate is on, then by age, and then in input order.

        CustomResourceDefinitions come first, as their custom resources cannot be applied before.
        """
        binding = self._bindings[subject]
        priority = binding.spec.schedule_priority.priority if self._gates.priority else 0
        created = binding.metadata.creation_timestamp or self._settings.pods.now
        return not is_definition(binding), -priority, created

    def _due(self) -> list[str]:
        """Return the bindings that need scheduling, and warn of those that are ignored."""
        waiting = []
        ignored = defaultdict[str, list[str]](list)
        for subject in self._bindings:
            binding = self.current(subject)
            if why := self.scheduler.why_ignored(binding):
                if binding.spec.placement:  # One without only follows another binding.
                    ignored[why].append(subject)
            elif self.scheduler.trigger(binding):
                waiting.append(subject)
        for why, (first, *others) in ignored.items():
            more = f" (and {len(others):,} more)" if others else ""
            self._warn(f"{first}{more} is left as it is: {why}")
        return waiting

    @cached_property
    def members(self) -> "MemberEstimator | None":
        """The counter for the clusters whose nodes are known, if there are any."""
        if not self._settings.members:
            return None
        from kuberth.planning.fleets.karmada_members import MemberEstimator

        return MemberEstimator(self._settings, self._templates, self._warn)

    def estimates(self, binding: Binding) -> Estimates:
        """Return what the members' nodes have room for."""
        if self.members and (inquiry := self.scheduler.inquiry(binding, always=True)):
            return self.members.count(binding, inquiry)
        return NO_ESTIMATES

    def _carry_out(self, binding: Binding, outcome: ScheduleResult) -> bool:
        if self.members:
            self.members.carry_out(binding, outcome.targets)
        if is_definition(binding):
            self._enable_apis(binding, outcome)
        return self._cache.carry_out(binding, outcome)

    def _enable_apis(self, binding: Binding, outcome: ScheduleResult) -> None:
        template = self._templates.get((binding.namespace, binding.name))
        cache, definition = self._cache, template.obj if template else None
        room = cache.room
        for cluster in with_apis(binding, definition, outcome.targets, cache.clusters):
            cache.set_cluster(cluster)
        cache.room = room  # Setting a cluster forgets what was placed so far.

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
