"""Takes in what the watches show, and decides for one pending pod after another."""

import math
import traceback
from collections.abc import Iterable, Sequence
from dataclasses import replace as replace_field
from datetime import UTC, datetime

from msgspec.structs import replace

from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import Object, fingerprint
from kuberth.objects.pod import Condition, Pod
from kuberth.objects.teams import POD_GROUP, POD_GROUP_LABEL
from kuberth.objects.world import World
from kuberth.pods.budgets import Budgets
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Update
from kuberth.pods.live import hints
from kuberth.pods.live.actions import Action, Bind, Caution, ClaimVolumes, Evict, Nominate, Refuse
from kuberth.pods.live.backlog import Backlog, Ticket
from kuberth.pods.live.gangs import PendingGangs
from kuberth.pods.live.mirror import Change, Mirror, PodKey, key_of
from kuberth.pods.live.volumes import VolumeWait, has_unbound_claims
from kuberth.pods.outcome import FULL_REACH, Outcome, Reach
from kuberth.pods.plugins.volume_binding import VolumeBinding
from kuberth.pods.rules import DecisionError
from kuberth.pods.scheduler import Scheduler, Settings
from kuberth.pods.settling import unknown_pool

# A pod that has not started yet is younger than every one that has.
_NOT_YET = datetime(9999, 1, 1, tzinfo=UTC)
PREEMPTED = Condition("DisruptionTarget", "True", "PreemptionByScheduler")


class Dispatcher:
    """`now` is in seconds on any steady clock. Collect the actions with `take`."""

    def __init__(self, settings: Settings, backoff: tuple[float, float], warn: Warn) -> None:
        self.scheduler = Scheduler(World(), replace_field(settings, now=_NOT_YET, live=True), warn)
        self.mirror = Mirror(self.scheduler)
        self.backlog = Backlog[PodKey](*backoff, lambda name: self._cluster.pools.named(name))
        self.gangs = PendingGangs(self.scheduler, self.mirror, self.backlog)
        self.hints = hints.Hints(settings.profiles)
        self._cluster = self.scheduler.cluster
        self._names = {profile.name for profile in settings.profiles}
        self._actions: list[Action] = []
        self._waits: dict[PodKey, VolumeWait] = {}
        self._victims: dict[PodKey, Sequence[Pod]] = {}
        """By preemptor. They count as leaving from the decision on, or it would preempt twice."""
        self._doomed: dict[PodKey, Pod] = {}
        """Those victims, as the watch last showed them."""
        self._volumes_changed = False

    def take(self) -> list[Action]:
        actions, self._actions = self._actions, []
        return actions

    def due(self) -> float:
        """When `observe` or `decide` next has work, if nothing changes."""
        if self._volumes_changed:
            return -math.inf
        return min([self.backlog.due(), *(wait.deadline for wait in self._waits.values())])

    def observe(self, changes: Iterable[Change], now: float) -> None:
        """At most one change for each object."""
        pods, others = list[Change](), list[Change]()
        for change in changes:
            (pods if isinstance(change.either, Pod) else others).append(change)
        self._set_objects(others, now)
        for change in pods:
            pod = change.new
            self._set_pod(key_of(change.either), pod if isinstance(pod, Pod) else None, now)
        if self.mirror.unbound:
            members = [each.either for each in pods if _is_in_gang(each.either)]
            self.gangs.pods_changed(members, now)
            if members or others:
                self.gangs.hurry_half_placed(now)
        changed, self._volumes_changed = self._volumes_changed, False
        for key, wait in list(self._waits.items()):
            if key in self._waits and (changed or now >= wait.deadline):
                self._check_volumes(key, now)

    def decide(self, now: float) -> tuple[PodInfo, Outcome] | None:
        """Try the next pod, if any is due."""
        ticket = self.backlog.pop(now)
        if ticket is None:
            return None
        pod = self.mirror.pods[ticket.key]
        reach = Reach(busy=self.backlog.busy()) if self._cluster.pools else FULL_REACH
        try:
            if pod.pod.source.problem:
                raise DecisionError(f"the pod cannot be read: {pod.pod.source.problem}")
            if not self._cluster.pools.knows(ticket.pool):
                self._actions.append(Caution(pod, "UnknownPool", unknown_pool(ticket.pool)))
            gang = pod.traits.gang
            if gang and self._cluster.gangs.is_short(gang) and not pod.traits.spec.scheduling_gates:
                outcomes = self.gangs.decide(pod, gang, reach.busy, now)
                done = {each: self._carry_out(each, outcomes[each], now) for each in outcomes}
                return pod, done.get(pod) or next(iter(done.values()))
            outcome = self.scheduler.decide(pod, reach)
        except Exception as error:  # Whatever fails for one pod must not stop all the others.
            return pod, self._fail(pod, self._problem(error), now)
        return pod, self._carry_out(pod, outcome, now)

    def _problem(self, error: Exception) -> str:
        if isinstance(error, DecisionError | InputError):
            return str(error)
        self.scheduler.warn_once("".join(traceback.format_exception(error)))
        return f"the scheduler failed: {error!r}"

    def _carry_out(self, pod: PodInfo, outcome: Outcome, now: float) -> Outcome:
        if outcome.awaits_lender:
            ticket = self.backlog.tickets[key_of(pod.pod)]
            self.backlog.queue_behind(ticket, outcome.awaits_lender, now)
        elif outcome.row is None or outcome.victims or outcome.awaits_room:
            self._refuse(pod, outcome, now)
        else:
            try:
                self._place(pod, outcome.row, now)
            except InputError as error:
                return self._fail(pod, str(error), now)
        return outcome

    def failed(self, action: Action, problem: str, now: float) -> None:
        """Report a failed Bind only once it is certain that the pod was not bound."""
        key = key_of(action.pod.pod)
        pod = self.mirror.pods.get(key)
        if pod is None or key not in self.backlog.tickets or not _is_same(pod.pod, action.pod.pod):
            return
        match action:
            case Evict() if self._victims.get(key) is action.victims:
                self._spare_victims(key, now)
                if key not in self.mirror.assumed:
                    self._fail(pod, problem, now)
            case ClaimVolumes() if key in self._waits and self._waits[key].marks is action.marks:
                self._fail(pod, problem, now)
            case Bind():
                self._fail(pod, problem, now)

    def _set_objects(self, changes: Iterable[Change], now: float) -> None:
        for change in self.mirror.set_objects(changes):
            self._volumes_changed = bool(self._waits)
            verb = "Update" if change.old and change.new else "Add" if change.new else "Delete"
            self.backlog.wake(self.hints.for_object(change), change.either.kind + verb, now)
            if change.either.group_kind == POD_GROUP:
                self.gangs.group_changed(change.either, change.either.kind + verb, now)

    def _set_pod(self, key: PodKey, pod: Pod | None, now: float) -> None:
        mirror = self.mirror
        if (doomed := self._doomed.pop(key, None)) and pod and _is_same(doomed, pod):
            self._doomed[key], pod = pod, _as_preempted(pod)
        if pod and (pod.finished or (pod.terminating and not self._may_be_bound(pod))):
            pod = None
        before = mirror.pods.get(key)
        if before and not (pod and _is_same(before.pod, pod)):
            self._drop(key, now)
            before = None
        if pod is None:
            return
        if before:
            self._update(key, before, pod, now)
            return
        info = mirror.add(pod, nominated=pod.status.nominated_node_name)
        if pod.spec.node_name:
            self.backlog.wake(hints.for_arrival(info), "assignedPodAdd", now)
        elif (profile := info.traits.scheduler_name) in self._names:
            created = (pod.metadata.creation_timestamp or _NOT_YET).timestamp()
            ticket = Ticket(key, profile, info.traits.priority, created, info.traits.pool or "")
            if info.traits.gang:
                ticket.backoff_ends = self.gangs.next_try(info.traits.gang)
            self.backlog.add(ticket, now)

    def _may_be_bound(self, pod: Pod) -> bool:
        key = key_of(pod)
        return bool(pod.spec.node_name) or (key in self.mirror.assumed and key not in self._waits)

    def _update(self, key: PodKey, before: PodInfo, pod: Pod, now: float) -> None:
        mirror, is_ours = self.mirror, key in self.backlog.tickets
        was_on, was_nominated = mirror.node_of(key), mirror.nomination(before)
        if is_ours and pod.spec.node_name:
            self._settle(key, pod.spec.node_name, now)
        assumed = mirror.assumed.get(key, "")
        mirror.remove(key)
        # Our own nominations are newer than the watch's. A standby has only the leader's.
        is_tried = key in self.backlog.tickets and self.backlog.tickets[key].attempts
        info = mirror.add(
            pod, assumed, was_nominated if is_tried else pod.status.nominated_node_name
        )
        node, differs = mirror.node_of(key), _footprint(info) != _footprint(before)
        held = was_on or was_nominated
        if held and (differs or held != (node or mirror.nomination(info))):
            self.backlog.wake(hints.for_departure, "assignedPodUpdate", now)
        if node and (differs or node != was_on):
            self.backlog.wake(hints.for_arrival(info), "assignedPodAdd", now)
        if key in self.backlog.tickets and _wishes(pod) != _wishes(before.pod):
            self.backlog.tickets[key].pool = info.traits.pool or ""
            self.backlog.wake_one(key, now)

    def _drop(self, key: PodKey, now: float) -> None:
        pod = self.mirror.pods[key]
        if self.mirror.node_of(key) or self.mirror.nomination(pod):
            self.backlog.wake(hints.for_departure, "assignedPodDelete", now)
        self._settle(key, "", now)
        self.mirror.remove(key)

    def _settle(self, key: PodKey, node: str, now: float) -> None:
        """The pod is pending no more: it is on this node, or gone."""
        self.backlog.remove(key)
        self._spare_victims(key, now)
        if self.mirror.assumed.get(key, node) != node:
            self._forget(key, now)
        self._waits.pop(key, None)

    def _place(self, pod: PodInfo, row: int, now: float) -> None:
        key, node = key_of(pod.pod), self._cluster.nodes.names[row]
        nominated = self.mirror.nomination(pod)
        with self._cluster.recording() as marks:
            try:
                self.mirror.assume(pod, row)
            except InputError:
                self._unreserve(pod, node, marks, now)
                raise
        self.backlog.wake(hints.for_arrival(pod), "assignedPodAdd", now)
        if nominated not in ("", node):
            self.backlog.wake(hints.for_departure, "assignedPodDelete", now)
        reservers = self.scheduler.profile(pod.traits).reservers
        volumes = next((each for each in reservers if isinstance(each, VolumeBinding)), None)
        if volumes and has_unbound_claims(pod, self._cluster):
            self._waits[key] = VolumeWait(marks, now + volumes.args.bind_timeout_seconds)
            self._actions.append(ClaimVolumes(pod, node, marks))
        else:
            self._bind(key)

    def _check_volumes(self, key: PodKey, now: float) -> None:
        pod = self.mirror.pods[key]
        try:
            if self._waits[key].is_over(pod, self.mirror.assumed[key], self._cluster, now):
                del self._waits[key]
                self._bind(key)
        except DecisionError as error:
            self._fail(pod, str(error), now)

    def _bind(self, key: PodKey) -> None:
        pod, ticket = self.mirror.pods[key], self.backlog.tickets[key]
        node, profile = self.mirror.assumed[key], self.scheduler.profile(pod.traits)
        self._actions.append(
            Bind(pod, node, profile, ticket.attempts, ticket.first_tried, ticket.last_tried)
        )

    def _refuse(self, pod: PodInfo, outcome: Outcome, now: float) -> None:
        key, before = key_of(pod.pod), self.mirror.nomination(pod)
        if outcome.row is not None:
            self._preempt(pod, outcome.row, outcome.victims, now)
        elif not outcome.keeps_nomination:
            self._cluster.nominate(pod, None)
        nominated = self.mirror.nomination(pod)
        if before not in ("", nominated):
            self.backlog.wake(hints.for_departure, "assignedPodDelete", now)
        self.backlog.refuse(self.backlog.tickets[key], outcome, now)
        if outcome.cause != "SchedulingGated":  # The API server has said that already.
            self._actions += [Refuse(pod, outcome.cause, outcome.message), Nominate(pod, nominated)]

    def _fail(self, pod: PodInfo, problem: str, now: float) -> Outcome:
        key = key_of(pod.pod)
        if key in self.mirror.assumed:
            row = self._cluster.row_of.get(pod)
            self._forget(key, now)
            if self._cluster.gangs.is_short(pod.traits.gang):
                self._cluster.nominate(pod, row)  # The rest of its gang is useless without it.
        outcome = Outcome(message=problem, keeps_nomination=True, cause="SchedulerError")
        if pod.pod.terminating:
            self._drop(key, now)
        else:
            self._refuse(pod, outcome, now)
        return outcome

    def _forget(self, key: PodKey, now: float) -> None:
        wait = self._waits.pop(key, None)
        pod, node = self.mirror.pods[key], self.mirror.assumed[key]
        self.mirror.vacate(key)
        self._unreserve(pod, node, wait.marks if wait else (), now)
        self.backlog.wake(hints.for_departure, "assignedPodDelete", now)

    def _unreserve(self, pod: PodInfo, node: str, marks: Sequence[Update], now: float) -> None:
        find = self._cluster.world.find
        unconfirmed = [
            Change(after, before)
            for before, after in marks
            if find(after.group_kind, after.name, after.namespace) is after
        ]
        self._set_objects(unconfirmed, now)
        try:
            self.scheduler.withdraw(pod, node)
        except InputError as error:
            self.scheduler.warn_once(str(error))

    def _preempt(self, pod: PodInfo, row: int, victims: Sequence[PodInfo], now: float) -> None:
        key = key_of(pod.pod)
        self._spare_victims(key, now)
        self._cluster.nominate(pod, row)
        for lesser in self.scheduler.outrank(pod, row):
            if key_of(lesser.pod) in self.backlog.tickets:
                self._actions.append(Nominate(lesser, ""))
                self.backlog.wake_one(key_of(lesser.pod), now)
        running = []
        for victim in victims:
            if key_of(victim.pod) in self._waits:  # It never ran, and only needs another node.
                self._fail(victim, f"preempted by {pod.pod.key} while its volumes were bound", now)
            elif not victim.pod.terminating:
                self._cluster.derived(Budgets).draw(victim)
                running.append(victim.pod)
        self._victims[key] = running
        for each in running:
            self._doomed[key_of(each)] = each
            self._set_pod(key_of(each), each, now)
        self._actions.append(Evict(pod, self._cluster.nodes.names[row], running))

    def _spare_victims(self, key: PodKey, now: float) -> None:
        for victim in self._victims.pop(key, ()):
            if watched := self._doomed.pop(key_of(victim), None):
                self._set_pod(key_of(watched), watched, now)


def _is_in_gang(pod: Object) -> bool:
    return POD_GROUP_LABEL in pod.metadata.labels


def _is_same(first: Pod, second: Pod) -> bool:
    return first.metadata.uid == second.metadata.uid


def _as_preempted(pod: Pod) -> Pod:
    conditions = (PREEMPTED, *pod.status.conditions)
    return replace(
        pod,
        metadata=replace(pod.metadata, deletion_timestamp=_NOT_YET),
        status=replace(pod.status, conditions=conditions),
    )


def _footprint(pod: PodInfo) -> object:
    """All that can change about a bound pod and bear on another."""
    return pod.demand.held, pod.traits.labels, pod.traits.terminating, pod.traits.pool


def _wishes(pod: Pod) -> bytes:
    """All that can change about a pending pod and bear on its own decision."""
    return fingerprint(
        (pod.spec, pod.metadata.labels, pod.metadata.annotations, pod.source.problem)
    )
