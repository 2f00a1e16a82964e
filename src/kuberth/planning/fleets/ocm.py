"""Open Cluster Management, offline: every Placement is decided, as when its controller starts."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from contextlib import ExitStack
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from msgspec.structs import replace

from kuberth.framework.columns import Mask
from kuberth.framework.fleet.answers import FleetDecision, FleetExplanation
from kuberth.framework.fleet.scheduler import (
    Aftermath,
    ClusterLoad,
    Placements,
    SubjectName,
    ignored_decision,
)
from kuberth.framework.fleet.views import patched, view_of
from kuberth.objects.decode import from_manifest
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import Object
from kuberth.objects.world import World
from kuberth.ocm import hub, kinds
from kuberth.ocm.cautions import cautions
from kuberth.ocm.explain import decision_of, explain
from kuberth.ocm.groups import DecisionGroup, clusters_of
from kuberth.ocm.hub import Hub, typed
from kuberth.ocm.kinds import Key, ManagedCluster, PlacementDecision
from kuberth.ocm.live.writes import new_decision, pages_of, status_changes
from kuberth.ocm.placement import Placement, why_ignored
from kuberth.ocm.scheduler import DesiredStatus, PlacementResult, PlacementScheduler
from kuberth.ocm.settings import Settings
from kuberth.ocm.validation import check_manifest
from kuberth.planning.fleets.ocm_clusters import admitted, load_of
from kuberth.planning.fleets.ocm_spares import Spares
from kuberth.planning.fleets.table import FleetSettings


class _WholeSpec(kinds.ManagedClusterSpec, frozen=True):
    hub_accepts_client: Any = None
    lease_duration_seconds: Any = None
    managed_cluster_client_configs: Any = None


class _WholeStatus(kinds.ManagedClusterStatus, frozen=True):
    conditions: Any = None
    managed_namespaces: Any = None
    version: Any = None


class _WholeCluster(ManagedCluster, frozen=True):
    """A ManagedCluster with all its fields. CEL may read any, so a snapshot must keep them."""

    spec: _WholeSpec = _WholeSpec()
    status: _WholeStatus = _WholeStatus()


VIEWS = hub.VIEWS | {ManagedCluster.GROUP_KIND: _WholeCluster}


def check(obj: Object, warn: Warn) -> None:
    """Raise InputError for a manifest that a hub would refuse."""
    check_manifest(typed(obj), warn)


def templates(world: World) -> Iterable[Object]:
    """Return nothing: a Placement only selects clusters, and sends no object to them."""
    return ()


def react(before: World, after: World, manifests: Sequence[Object], warn: Warn) -> None:
    """Do nothing: the placement controller itself acts on taints."""


def start_afresh(world: World, now: datetime) -> None:
    """Delete the PlacementDecisions that the controller would make again, so that none holds on."""
    for decision in list(world.of_kind(PlacementDecision.GROUP_KIND)):
        namespace, name = kinds.placement_of(decision)
        owner = world.find(Placement.GROUP_KIND, name, namespace)
        if owner and not why_ignored(view_of(owner, Placement)):
            world.remove(decision)


class _Result(NamedTuple):
    """The part of a PlacementResult that is kept, since its columns would fill the memory."""

    groups: list[DecisionGroup] | None
    """None if the decisions stay as they are."""
    scores: dict[str, int]
    status: DesiredStatus

    @classmethod
    def of(cls, outcome: PlacementResult) -> "_Result":
        return cls(None if outcome.is_kept else outcome.groups, outcome.scores, outcome.status)


class OpenClusterManagement:
    """OCM's `FleetScheduler`."""

    def __init__(self, world: World, settings: FleetSettings, warn: Warn) -> None:
        self._settings, self._now, self._warn = settings, settings.pods.now, warn
        read = [*VIEWS, *(kind for rule in settings.custom for kind in rule.kinds)]
        objects = (obj for kind in dict.fromkeys(read) for obj in world.of_kind(kind))
        self._hub = Hub(admitted(typed(obj), self._now) for obj in objects)
        own = Settings(settings.gates, tuple(settings.custom), rations_cel=True)
        self._scheduler = PlacementScheduler(self._hub, own)
        self._keys = {
            f"Placement/{each.key}": (each.namespace, each.name)
            for each in self._hub.world.all(Placement)
        }
        self._results: dict[Key, _Result] = {}
        """The decisions that `_current` has not yet written into the hub."""
        self._changes: dict[tuple[str, str, str], tuple[Object, bool]] = {}
        """The objects that were written or deleted, and whether each still exists."""
        self._warned: set[str] = set()
        self._spares: dict[str, Spares | None] = {}

    def subjects(self) -> Mapping[SubjectName, str]:
        return {SubjectName("Placement", *key): subject for subject, key in self._keys.items()}

    def schedule(self, progress: Callable[[int], None] | None = None) -> list[FleetDecision]:
        decisions = []
        self._spares.clear()
        for placement in self._in_order(self._keys):
            if why := why_ignored(placement):
                self._warn(f"{placement.describe()} is left as it is: {why}")
                continue
            outcome = self._decide(placement)
            key = outcome.evaluation.attempt.key
            if outcome.fault:
                self._warn(f"{placement.describe()}: {str(outcome.fault).lstrip(':')}")
            decisions.append(decision_of(outcome, self._held(key)))
            self._scheduler.assume(outcome)
            self._results[key] = _Result.of(outcome)
            if progress:
                progress(len(decisions))
        return decisions

    def explain(self, subject: str) -> FleetExplanation:
        key = self._keys[subject]
        return explain(self._decide(self._current(key)), self._held(key))

    def clusters(self) -> Sequence[ClusterLoad]:
        return self._loads

    @cached_property
    def _loads(self) -> list[ClusterLoad]:
        return list(map(load_of, self._hub.clusters))

    def placements(self) -> Placements:
        return {subject: self._held(key) for subject, key in self._keys.items()}

    def afterwards(self, world: World) -> World:
        world = world.copy()
        for key in list(self._results):
            self._current(key)
        for cluster in self._hub.world.all(ManagedCluster):
            world.add(Object(cluster.api_version, cluster.kind, cluster.metadata, cluster.source))
        for obj, exists in self._changes.values():
            if exists:
                world.add(obj)
            elif world.find(obj.group_kind, obj.name, obj.namespace):
                world.remove(obj)
        return world

    def lose(self, clusters: Collection[str], subjects: Set[str] | None = None) -> Aftermath:
        if subjects and not self._scheduler.settings.plugins:
            subjects = self._at_risk(clusters, subjects)
        found = self._lose(clusters, subjects) if subjects is None or subjects else []
        left = [each for each in self._loads if each.name not in clusters]
        return Aftermath([decision for decision, _ in found], left)

    def _at_risk(self, clusters: Collection[str], subjects: Set[str]) -> Set[str]:
        """Return the subjects that the loss leaves too few clusters.

        If scores can decide that for one, all are returned, as each choice changes later scores.
        """
        hub, short = self._hub, set()
        rows = [hub.columns.rows[name] for name in clusters]
        ids = hub.ids[rows]
        for subject in subjects:
            if subject not in self._spares:
                placement = self._current(self._keys[subject])
                if why_ignored(placement) or (outcome := self._evaluate(placement)).is_kept:
                    short.add(subject)  # Its decisions cannot follow any loss.
                    continue
                self._spares[subject] = Spares.of(outcome, self._healthy)
            if (spares := self._spares[subject]) is None:
                return subjects
            if not spares.cover(rows) and hub.decision_counts.holds(self._keys[subject], ids).any():
                short.add(subject)
        return short

    @cached_property
    def _healthy(self) -> Mask:
        return self._hub.columns.where(not each.is_lost for each in self._loads)

    def without(self, clusters: Collection[str], world: World) -> World:
        twin = OpenClusterManagement(world, self._settings, self._warn)
        twin._results = {(d.namespace, d.name): r for d, r in self._lose(clusters, None) if r}
        world = twin.afterwards(world)
        for obj in [
            obj for obj in world.of_kind(ManagedCluster.GROUP_KIND) if obj.name in clusters
        ]:
            world.remove(obj)
        return world

    def _lose(
        self, clusters: Collection[str], subjects: Set[str] | None
    ) -> list[tuple[FleetDecision, _Result | None]]:
        hub, counts = self._hub, self._hub.decision_counts
        # What must move cannot count on a cluster that is lost already, even if it is tolerated.
        dead = {each.name for each in self._loads if each.is_lost}.difference(clusters)
        gone, found = dead.union(clusters), list[tuple[FleetDecision, _Result | None]]()
        placements = self._in_order(s for s in self._keys if subjects is None or s in subjects)
        may_skip = subjects is not None and not self._scheduler.settings.plugins
        with ExitStack() as undo:
            for cluster in filter(None, (hub.world.get(ManagedCluster, n) for n in gone)):
                hub.remove(cluster)
                undo.callback(hub.put, cluster)
            for placement in placements:
                held = self._held(key := (placement.namespace, placement.name))
                is_displaced = any(name in held for name in clusters)
                if not (is_displaced or dead.isdisjoint(held)):
                    continue
                undo.callback(counts.hold, key, counts.ids(held))
                left = {name: n for name, n in held.items() if name not in gone}
                if why := why_ignored(placement):
                    if is_displaced and not placement.metadata.deletion_timestamp:
                        named = SubjectName("Placement", *key)
                        found.append((ignored_decision(named, left, why), None))
                elif left and may_skip and _takes_all(placement):
                    counts.hold(key, counts.ids(left))
                else:
                    self._scheduler.assume(outcome := self._evaluate(placement))
                    decision = decision_of(outcome, held)
                    decision = replace(decision, clusters=left) if outcome.is_kept else decision
                    found.append((decision, _Result.of(outcome)))
        return found

    def _in_order(self, subjects: Iterable[str]) -> list[Placement]:
        """Return the placements in the order to decide them: by age, and then as given."""
        placements = [self._current(self._keys[each]) for each in subjects]
        return sorted(placements, key=lambda each: each.metadata.creation_timestamp or self._now)

    def _evaluate(self, placement: Placement) -> PlacementResult:
        outcome = self._scheduler.decide(placement, self._now)
        if outcome.fault and isinstance(cause := outcome.fault.__cause__, InputError):
            raise cause  # From a user's plugin.
        return outcome

    def _decide(self, placement: Placement) -> PlacementResult:
        outcome = self._evaluate(placement)
        for caution in cautions(outcome.evaluation, self._scheduler.settings):
            if caution not in self._warned:
                self._warned.add(caution)
                self._warn(f"{placement.describe()}: {caution}")
        return outcome

    def _held(self, key: Key) -> dict[str, int | None]:
        if (result := self._results.get(key)) and result.groups is not None:
            return dict.fromkeys(clusters_of(result.groups))
        return dict.fromkeys(name for each in self._hub.decisions(key) for name in each.clusters)

    def _current(self, key: Key) -> Placement:
        """Return a placement, after writing any pending decision into the hub."""
        placement = self._hub.world.get(Placement, key[1], key[0])
        assert placement
        if not (result := self._results.pop(key, None)):
            return placement
        if result.groups is not None:
            pages = pages_of(placement.name, result.groups, result.scores)
            for surplus in [each for each in self._hub.decisions(key) if each.name not in pages]:
                self._note(surplus, exists=False)
            for name, page in pages.items():
                old = self._hub.world.get(PlacementDecision, name, placement.namespace)
                patch = {"metadata": {"labels": page.labels}, "status": page.status()}
                new = new_decision(placement, name, page) | {"status": patch["status"]}
                self._note(patched(old, patch) if old else from_manifest(new))
        changes = status_changes(placement, result.status, self._now)
        self._note(patched(placement, {"status": changes}))
        return self._current(key)

    def _note(self, obj: Object, exists: bool = True) -> None:
        self._changes[obj.kind, obj.namespace, obj.name] = obj, exists
        if exists:
            self._hub.put(typed(obj))
        else:
            self._hub.remove(obj)


def _takes_all(placement: Placement) -> bool:
    """Whether the placement has every feasible cluster, so that a loss cannot give it another."""
    spec, conditions = placement.spec, placement.status.conditions
    return (
        spec.number_of_clusters is None
        and not spec.spread_policy.spread_constraints
        and any(each.get("reason") == "AllDecisionsScheduled" for each in conditions)
    )


scheduler = OpenClusterManagement
