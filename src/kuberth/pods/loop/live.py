"""Drives the scheduling loop from what an API server's watches show."""

from collections.abc import Iterable
from dataclasses import replace as replace_field
from datetime import UTC, datetime

from msgspec.structs import replace

from kuberth.objects.errors import Warn
from kuberth.objects.gangs import GROUP_KINDS
from kuberth.objects.meta import GroupKind, Object, Source, fingerprint
from kuberth.objects.node import Node
from kuberth.objects.pod import Condition, Pod
from kuberth.objects.policy import PodDisruptionBudget
from kuberth.objects.resource_claims import ResourceClaim
from kuberth.objects.teams import POOL, TEAM_KINDS, written_spec
from kuberth.objects.world import World
from kuberth.pods.cache.cache import ObjectChange
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.loop.actions import Action, Evict, PreBind
from kuberth.pods.loop.assumed_claims import AssumedClaims
from kuberth.pods.loop.loop import Attempt, SchedulingLoop
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.settings import Settings

PodKey = tuple[str, str]

PREEMPTED = Condition("DisruptionTarget", "True", "PreemptionByScheduler")

# A pod that has not started yet is younger than every one that has.
_NOT_YET = datetime(9999, 1, 1, tzinfo=UTC)
# After this many versions of pods have gone, or as many as remain, we let go of what they left.
_TIDY_AFTER = 2000


def key_of(pod: Object) -> PodKey:
    return pod.metadata.namespace, pod.metadata.name


class LiveScheduler:
    """Keeps a loop's cache equal to the watches, with our unconfirmed decisions laid on top.

    The loop holds the room of the pods that are being bound. This class adds the victims, which
    count as terminating from the decision on. Otherwise their preemptor would preempt twice.
    It also keeps the claims that are being written as they were decided.
    """

    def __init__(self, settings: Settings, warn: Warn, dry_run: bool = False) -> None:
        """In a `dry_run`, devices stay taken until their pod is seen bound or gone."""
        self.scheduler = Scheduler(World(), replace_field(settings, now=_NOT_YET, live=True), warn)
        self.loop = SchedulingLoop(self.scheduler)
        self.pods: dict[PodKey, PodInfo] = {}
        self._evictions: dict[PodKey, Evict] = {}
        """By preemptor."""
        self._victims: dict[PodKey, Pod] = {}
        """The victims of those evictions, as the watch last showed them."""
        self._claims = AssumedClaims()
        self._dry_run = dry_run
        self._departures = 0

    @property
    def kinds(self) -> list[GroupKind]:
        """The kinds to watch, beside pods."""
        always = Node.GROUP_KIND, POOL, *GROUP_KINDS, PodDisruptionBudget.GROUP_KIND
        declared = sorted(self.scheduler.settings.kinds - {Pod.GROUP_KIND})
        return list(dict.fromkeys([*always, *declared]))

    def observe(self, changes: Iterable[ObjectChange], now: float) -> None:
        """Take in at most one change for each object. Only `new` matters, unless it is None."""
        pods, others = list[ObjectChange](), list[ObjectChange]()
        for change in changes:
            (pods if isinstance(change.either, Pod) else others).append(change)
        self._set_objects(others, now)
        pending = (
            self._set_pod(key_of(each.either), each.new if isinstance(each.new, Pod) else None, now)
            for each in pods
        )
        self.loop.add([pod for pod in pending if pod], now)
        self.loop.check_waiting(now)
        if self._departures > max(_TIDY_AFTER, len(self.pods)):
            self._departures = 0
            self.scheduler.forget_all_but(self.pods.values())

    def step(self, now: float, most: int = 1) -> Attempt | None:
        """As `SchedulingLoop.step`."""
        before = len(self.loop.actions)
        attempt = self.loop.step(now, most)
        for action in self.loop.actions[before:]:
            if isinstance(action, PreBind):
                self._claims.begin(action)
                if self._dry_run and all(
                    type(each.new) is ResourceClaim for each in action.changes
                ):
                    self.loop.stop_waiting(action.pod)
            if isinstance(action, Evict):
                self._begin_eviction(action, now)
        return attempt

    def written(self, action: PreBind, now: float) -> None:
        """Report that the watch shows what became of a PreBind's writes, after any `failed`."""
        self.loop.apply(*self._claims.end(action), now)
        self.loop.check_waiting(now)

    def failed(self, action: Action, problem: str, now: float) -> None:
        """Report that an action has failed. For a Bind, the pod must surely not be bound."""
        key = key_of(action.pod.pod)
        if key not in self.pods or not _is_same(self.pods[key].pod, action.pod.pod):
            return
        if isinstance(action, Evict):
            if self._evictions.get(key) is not action:
                return
            self._end_eviction(key, now)
        if self.pods[key].pod.terminating and not self.pods[key].pod.spec.node_name:
            self._remove_pod(key, now)
        else:
            self.loop.failed(self.pods[key], action, problem, now)

    def _set_objects(self, changes: list[ObjectChange], now: float) -> None:
        cache, changed, deleted = self.scheduler.cache, [], []
        for change in (each for each in changes if not self._claims.holds_back(each)):
            obj, new = change.either, change.new
            old = cache.world.find(obj.group_kind, obj.name, obj.namespace)
            if new is None:
                deleted.append(obj)
            elif _substance(old) == _substance(new):
                cache.refresh(new)
            else:
                changed.append(new)
        if changed or deleted:
            self.loop.apply(changed, deleted, now)

    def _set_pod(self, key: PodKey, pod: Pod | None, now: float) -> PodInfo | None:
        """Return the pod if it is new, and ours to place."""
        before, cache = self.pods.get(key), self.scheduler.cache
        if (victim := self._victims.pop(key, None)) and pod and _is_same(victim, pod):
            self._victims[key], pod = pod, _as_preempted(pod)
        if pod and pod.terminating and not pod.spec.node_name:
            pod = pod if before and self.loop.is_binding(before) else None
        if pod and pod.finished:
            pod = None
        if before and not (pod and _is_same(before.pod, pod)):
            self._remove_pod(key, now)
            before = None
        if pod is None:
            return None
        info = self.pods[key] = cache.pod_info(pod)
        if before:
            self._departures += 1
            self.loop.update_pod(before, info, now)
            if pod.spec.node_name:
                self._end_eviction(key, now)
                self._end_rehearsal(pod, now)
            return None
        cache.add_pod(info, pod.spec.node_name)
        if pod.spec.node_name:
            self.loop.pod_arrived(info, now)
            return None
        cache.nominate(info, cache.nodes.row.get(pod.status.nominated_node_name))
        return info if info.signature.scheduler_name in self.scheduler.settings.schedulers else None

    def _remove_pod(self, key: PodKey, now: float) -> None:
        self._departures += 1
        self.loop.remove_pod(gone := self.pods.pop(key), now)
        self._end_eviction(key, now)
        self._end_rehearsal(gone.pod, now)

    def _end_rehearsal(self, pod: Pod, now: float) -> None:
        for action in self._claims.of_pod(pod) if self._dry_run else ():
            self.loop.apply(*self._claims.end(action), now)

    def _begin_eviction(self, action: Evict, now: float) -> None:
        self._end_eviction(key := key_of(action.pod.pod), now)
        self._evictions[key] = action
        for victim in (each.pod for each in action.victims if not each.pod.terminating):
            self._victims[key_of(victim)] = victim
            self._set_pod(key_of(victim), victim, now)

    def _end_eviction(self, preemptor: PodKey, now: float) -> None:
        """Show its victims as the watch does again."""
        action = self._evictions.pop(preemptor, None)
        for victim in (each.pod for each in (action.victims if action else ())):
            if not victim.terminating and (watched := self._victims.pop(key_of(victim), None)):
                self._set_pod(key_of(watched), watched, now)


def _is_same(first: Pod, second: Pod) -> bool:
    return first.metadata.uid == second.metadata.uid


def _as_preempted(pod: Pod) -> Pod:
    return replace(
        pod,
        metadata=replace(pod.metadata, deletion_timestamp=_NOT_YET),
        status=replace(pod.status, conditions=(PREEMPTED, *pod.status.conditions)),
    )


def _substance(obj: Object | None) -> object:
    """What a rule can read of an object. Most updates only move heartbeats and counters."""
    if obj and obj.group_kind in TEAM_KINDS:
        return obj.metadata.uid, written_spec(obj)
    if obj is None or type(obj) is Object:
        return obj and obj.metadata
    meta = replace(obj.metadata, resource_version="")
    return fingerprint(replace(obj, metadata=meta, source=Source()))
