"""The scheduling loop: the one state machine behind `serve pods` and every offline command.

It does no I/O and reads no clock. A driver tells it what has changed and what time it is, calls
`step`, and carries out the actions that it gives. `live` is the driver for a real API server, and
`offline` the one that stands in for a server, with a virtual clock.

A pod is in one of these states:

    active          It waits for its turn in a pool's line.
    backoff         It is worth another attempt, once a pause has passed.
    unschedulable   It was refused, and waits for a change that could help.
    gated           It has scheduling gates, or a resource claim that is not there yet.
    waiting         It holds room on a node, while other controllers prepare its claims.
    assumed         It holds room on a node, while its binding is on its way.

    From            When                                          To
    (new)           it is added                                   active
    active          it fits                                       assumed, or waiting
    active          it must borrow, and other pods are active     active, among the borrowers
    active          it fits after evictions                       unschedulable, and nominated
    active          it fits nowhere                               unschedulable
    active          it has gates                                  gated
    active          the attempt fails                             backoff
    unschedulable   its victims have gone                         active, before all others
    unschedulable   we place a pod that it needs to be near       active
    unschedulable   anything else helps, or five minutes pass     backoff
    gated           the pod or such a claim changes               active
    backoff         the pause ends                                active
    waiting         its claims are ready                          assumed
    waiting         a write fails, time is up, it is preempted    backoff
    assumed         the binding fails                             backoff
    any             it is seen bound, or gone                     (forgotten)

The pods of a short gang move together: the turn of any one of them decides for all.
"""

import math
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from kuberth.objects.errors import InputError
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.resource_claims import ResourceClaim
from kuberth.objects.teams import POOL
from kuberth.pods.cache.cache import ObjectChange
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import share_of
from kuberth.pods.cache.shares import FRACTION
from kuberth.pods.framework.plugin import Wait
from kuberth.pods.framework.result import ALL_FALLBACKS, PodEvent, ScheduleResult
from kuberth.pods.framework.status import DecisionError
from kuberth.pods.gangs.deadlock import place_or_unlock
from kuberth.pods.gangs.together import Placement
from kuberth.pods.loop.actions import (
    Action,
    Bind,
    Caution,
    ClearNomination,
    Deallocate,
    Evict,
    PreBind,
    Refuse,
    Unreserve,
)
from kuberth.pods.loop.borrowers import BorrowerOrder
from kuberth.pods.loop.evictions import PendingEvictions
from kuberth.pods.loop.gangs import GroupPlacer, PendingGangs
from kuberth.pods.loop.hints import event_name, footprint, helped_by, wishes
from kuberth.pods.loop.lines import QueuedPod
from kuberth.pods.loop.order import QueueSort, priority_sort
from kuberth.pods.loop.queue import SchedulingQueue
from kuberth.pods.plugins.devices.claims import claims_of, is_reserved_for
from kuberth.pods.pools.table import unknown_pool
from kuberth.pods.preemption.budgets import draw_on_budgets
from kuberth.pods.scheduler import Scheduler

# After this many attempts, a pod that our own placements keep waking has to back off too.
_PROMPT_RETRIES = 10


class Attempt(NamedTuple):
    """What one step decided, for metrics."""

    pod: PodInfo
    result: ScheduleResult
    pods: int
    """How many pods it stands for: more than one if a batch was placed after it."""


class _Waiting(NamedTuple):
    waits: Sequence[Wait]
    changes: Sequence[ObjectChange]
    deadline: float


class SchedulingLoop:
    """Takes pending pods through the states above. `now` is in seconds on any steady clock."""

    def __init__(
        self,
        scheduler: Scheduler,
        order: QueueSort | None = None,
        placer: GroupPlacer | None = place_or_unlock,
    ) -> None:
        """The default order is kube-scheduler's. Without a `placer`, gangs go pod by pod."""
        self.scheduler = scheduler
        self._cache = scheduler.cache
        settings = scheduler.settings
        order = order or priority_sort(settings.now)
        self.queue = SchedulingQueue(order, settings.backoff, BorrowerOrder(scheduler))
        self.gangs = PendingGangs(scheduler, self.queue, placer or place_or_unlock)
        self.actions: list[Action] = []
        """What the driver is to do, in order. It takes them with `take_actions`."""
        self._places_gangs = placer is not None
        self.forbidden = frozenset[GroupKind]()
        """The kinds that we may not list. The pods that name such a pool or gang wait."""
        self._waiting: dict[QueuedPod, _Waiting] = {}
        self._evictions = PendingEvictions()
        self._objects_changed = False

    def take_actions(self) -> list[Action]:
        actions, self.actions = self.actions, []
        return actions

    def due(self) -> float:
        """When `check_waiting` or `step` next has work, if nothing changes."""
        if self._waiting and self._objects_changed:
            return -math.inf
        return min([self.queue.due(), *(each.deadline for each in self._waiting.values())])

    # What the driver reports

    def add(self, pods: Iterable[PodInfo], now: float) -> None:
        """Queue pods that are ours to place."""
        fresh = []
        for pod in pods:
            gang = pod.signature.gang
            if gang and self._places_gangs and (until := self.gangs.next_try(gang)):
                self.queue.add_backing_off(pod, until, now)
                self.gangs.join(self.queue.pods[pod])
            else:
                fresh.append(pod)
        self.queue.add(fresh)
        for pod in [pod for pod in fresh if pod.signature.gang and self._places_gangs]:
            self.gangs.join(self.queue.pods[pod])

    def pod_arrived(self, pod: PodInfo, now: float) -> None:
        """A pod that the loop did not place has appeared on a node."""
        self.queue.wake(self.queue.awaiting(pod.signature), "assignedPodAdd", now)
        self.gangs.may_be_half_placed |= pod.signature.gang is not None

    def update_pod(self, old: PodInfo, new: PodInfo, now: float) -> None:
        """Put a newer version of a pod, queued or not, in the place of the old one."""
        cache, queued = self._cache, self.queue.pods.get(old)
        was_on, was_nominated = cache.node_of(old), cache.nomination(old)
        if queued and new.pod.spec.node_name:
            self._settle(queued, new.pod.spec.node_name, now)
            queued = None
        node = queued.node if queued else new.pod.spec.node_name
        cache.remove_pod(old)
        cache.add_pod(new, node)
        # Our own nominations are newer than the watch's. A standby has only the leader's.
        is_tried = queued is not None and queued.attempts > 0
        nominated = was_nominated if is_tried else new.pod.status.nominated_node_name
        cache.nominate(new, None if node else cache.nodes.row.get(nominated))
        self._evictions.replace(old, new)

        differs, held = footprint(new) != footprint(old), was_on or was_nominated
        if held and (differs or held != (node or cache.nomination(new))):
            self._room_freed("assignedPodUpdate", now)
        if node and (differs or node != was_on):
            self.pod_arrived(new, now)
        if queued:
            self._replace(queued, new)
            if wishes(new) != wishes(old):
                self.queue.wake([queued], "UnschedulablePodUpdate", now)

    def remove_pod(self, pod: PodInfo, now: float) -> None:
        """A pod is gone, whether it was queued, running or someone else's."""
        cache = self._cache
        if (preemptor := self._evictions.gone(pod)) and not preemptor.node:
            self.queue.hurry(preemptor)
        if cache.node_of(pod) or pod in cache.nominated:
            self._room_freed("assignedPodDelete", now)
        if queued := self.queue.pods.get(pod):
            self._settle(queued, "", now)
        cache.remove_pod(pod)
        self.gangs.may_be_half_placed |= pod.signature.gang is not None

    def apply(self, objects: Iterable[Object], deleted: Iterable[Object], now: float) -> None:
        """Change nodes and other objects, and wake the pods that this could help."""
        for change in self._cache.apply(objects, deleted):
            self.queue.wake(helped_by(change, self.queue), event_name(change), now)
            self._objects_changed = self.gangs.may_be_half_placed = True

    def check_waiting(self, now: float) -> None:
        """Bind the waiting pods whose claims are ready, and fail those that wait in vain."""
        changed, self._objects_changed = self._objects_changed, False
        for queued, waiting in list(self._waiting.items()):
            is_late = now >= waiting.deadline
            try:
                if (changed or is_late) and all(w.is_over(is_late) for w in waiting.waits):
                    self.stop_waiting(queued.pod)
            except DecisionError as error:
                self._fail(queued, str(error), now)

    def stop_waiting(self, pod: PodInfo) -> None:
        """Take it that what a waiting pod waits for has happened."""
        del self._waiting[queued := self.queue.pods[pod]]
        self._bind([queued])

    def failed(self, pod: PodInfo, action: Action, problem: str, now: float) -> None:
        """An action for `pod` has failed. Report a Bind only if the pod is surely not bound."""
        if (queued := self.queue.pods.get(pod)) is None:
            return
        waiting = self._waiting.get(queued)
        match action:
            case Bind():
                self._fail(queued, problem, now)
            case PreBind() if waiting and waiting.changes is action.changes:
                self._fail(queued, problem, now)
            case Evict() if not queued.node:
                self._fail(queued, problem, now)

    def drop(self, pod: PodInfo) -> None:
        """Stop trying a pod that has no node. It keeps any nomination."""
        self._dequeue(self.queue.pods[pod])

    def is_binding(self, pod: PodInfo) -> bool:
        """Whether a Bind for the pod may be on its way."""
        queued = self.queue.pods.get(pod)
        return queued is not None and bool(queued.node) and queued not in self._waiting

    # Deciding

    def step(self, now: float, most: int = 4096) -> Attempt | None:
        """Try the next pod, with its gang, and then as many of the following as simply fit.

        That is at most `most` pods, unless a gang is larger. It returns None if no pod is due.
        """
        if self.gangs.may_be_half_placed:
            self.gangs.hurry_half_placed()
        if (queued := self.queue.pop(now)) is None:
            return None
        pod = queued.pod
        try:
            results = self._decide(queued, now)
        except Exception as error:
            return Attempt(pod, self._fail(queued, self._problem(error), now), 1)
        if len(results) > 1 and results[0][1].row is None:
            # Before any member waits for room, or they would wake each other.
            for member, result in results:
                self._renominate(member, result, now)
        for member, result in results:
            result = self._carry_out(self.queue.pods[member], result, now)
        is_bound = bool(queued.node) and queued not in self._waiting
        followers = self._place_batch(now, most - 1) if is_bound and most > 1 else 0
        return Attempt(results[-1][0], result, 1 + followers)

    def _decide(self, queued: QueuedPod, now: float) -> Placement:
        pod, scheduler = queued.pod, self.scheduler
        its, pools = pod.signature, scheduler.pools
        if pod.pod.source.problem:
            raise DecisionError(f"the pod cannot be read: {pod.pod.source.problem}")
        if FRACTION in its.metadata.annotations and FRACTION not in pod.requests.held:
            share_of(pod.pod)  # An amount that is wrong is the first thing to hear of.
        for kind in self.forbidden:
            if (its.gang and its.gang.kind == kind) or (its.pool and kind == POOL):
                raise DecisionError(f"the scheduler may not list {kind}, which the pod uses")
        if its.gang and (why := scheduler.gangs.unknown_key(its, self._cache.nodes.labels)):
            self.actions.append(Caution(pod, "UnknownTopologyKey", why))
        if its.pool and not pools.knows(its.pool):
            self.actions.append(Caution(pod, "UnknownPool", unknown_pool(its.pool)))
        fallbacks = self.queue.fallbacks() if pools.objects else ALL_FALLBACKS
        is_in_gang = its.gang and self._places_gangs and not its.spec.scheduling_gates
        if its.gang and is_in_gang and scheduler.gangs.is_short(its.gang):
            return self.gangs.decide(queued, its.gang, fallbacks.busy, now)
        return [(pod, scheduler.schedule_one(pod, fallbacks))]

    def _carry_out(self, queued: QueuedPod, result: ScheduleResult, now: float) -> ScheduleResult:
        if result.awaits_lenders:
            self.queue.queue_behind(queued, result)
        elif result.row is None or result.message:
            self._refuse(queued, result, now)
        else:
            try:
                self._assume(queued, result.row, now)
            except InputError as error:
                return self._fail(queued, self._problem(error), now)
        return result

    def _assume(self, queued: QueuedPod, row: int, now: float) -> None:
        pod, cache, queue = queued.pod, self._cache, self.queue
        nominated = cache.nominated.get(pod, row)
        changes = self.scheduler.assume(pod, row)
        queued.node = node = cache.nodes.names[row]
        for other in queue.awaiting(pod.signature):
            # Backing off would let less important pods go first, and take the room beside this one.
            if other.attempts < _PROMPT_RETRIES and other.refusal and other.refusal.awaits:
                queue.activate(other, "assignedPodAdd")
            else:
                queue.resume(other, "assignedPodAdd", now)
        if nominated != row:
            self._room_freed("assignedPodDelete", now)
        if waits := self.scheduler.waits(pod, node, changes):
            deadline = now + min(each.seconds for each in waits)
            self._waiting[queued] = _Waiting(waits, changes, deadline)
            self.actions.append(PreBind(pod, node, changes))
        else:
            self._bind([queued])

    def _place_batch(self, now: float, most: int) -> int:
        """Place the pods that come next, as their own turns would, while they simply fit."""
        batch, rows = list[QueuedPod](), list[int]()

        def plain_pods() -> Iterator[PodInfo]:
            pools, signature = self.scheduler.pools, None
            for queued in islice(self.queue.upcoming(), most):
                if (its := queued.pod.signature) is not signature:
                    if its.gang or not pools.knows(its.pool or "") or self.queue.awaiting(its):
                        return
                    signature = its
                if queued.pod.pod.source.problem:
                    return
                batch.append(queued)
                yield queued.pod

        # A pod for which the engine fails ends the batch, and fails again in its own turn.
        with suppress(Exception):
            for row in self.scheduler.assume_batch(plain_pods()):
                rows.append(row)
        if rows:
            del batch[len(rows) :]
            self.queue.pop_batch(batch, now)
            names = self._cache.nodes.names
            for queued, row in zip(batch, rows, strict=True):
                queued.node = names[row]
            self._bind(batch)
        return len(rows)

    def _bind(self, pods: list[QueuedPod]) -> None:
        signature = None
        has_claims = self.scheduler.settings.live and self._cache.world.all(ResourceClaim)
        for each in pods:
            if each.pod.signature is not signature:
                signature = each.pod.signature
                profile = self.scheduler.profile(signature)
            tries = each.attempts, each.first_tried, each.last_tried
            claims = self._reserved(each.pod) if has_claims else ()
            self.actions.append(Bind(each.pod, each.node, profile, *tries, claims))

    def _reserved(self, info: PodInfo) -> list[ResourceClaim]:
        claims = claims_of(info.pod, self._cache.world)
        return [claim for claim in claims if is_reserved_for(info.pod, claim)]

    def _refuse(self, queued: QueuedPod, result: ScheduleResult, now: float) -> None:
        self._renominate(queued.pod, result, now)
        if result.row is not None:
            self._preempt(queued, result.row, result.victims, now)
        self.queue.refuse(queued, result, now)
        if result.release and result.row is None:
            self.actions.append(Deallocate(queued.pod, result.release))
        self.actions.append(Refuse(queued.pod, result, self._cache.nomination(queued.pod)))

    def _renominate(self, pod: PodInfo, result: ScheduleResult, now: float) -> None:
        before = self._cache.nominated.get(pod)
        if before != result.row and not (result.row is None and result.keeps_nomination):
            self._cache.nominate(pod, result.row)
            if before is not None:
                self._room_freed("assignedPodDelete", now)

    def _preempt(self, queued: QueuedPod, row: int, victims: Sequence[PodInfo], now: float) -> None:
        pod, queue = queued.pod, self.queue
        for lesser in self.scheduler.outrank(pod, row):
            if lesser in queue.pods:
                self.actions.append(ClearNomination(lesser))
                queue.wake([queue.pods[lesser]], "UnschedulablePodUpdate", now)
        running = []
        for victim in victims:
            if (waiting := queue.pods.get(victim)) and waiting in self._waiting:
                # It never ran, and only needs another node.
                self._fail(waiting, f"preempted by {pod.pod.key} while its volumes were bound", now)
            else:
                draw_on_budgets(self._cache, victim)
                running.append(victim)
        self._evictions.add(queued, running)
        self.actions.append(Evict(pod, self._cache.nodes.names[row], running))

    # Failing and forgetting

    def _problem(self, error: Exception) -> str:
        """Word a failure. Offline it stops the run. Live it must hold up no other pod."""
        if not (self.scheduler.settings.live or isinstance(error, DecisionError)):
            raise error
        if isinstance(error, DecisionError | InputError):
            return str(error)
        self.scheduler.warn_once("".join(traceback.format_exception(error)))
        return f"the scheduler failed: {error!r}"

    def _fail(self, queued: QueuedPod, problem: str, now: float) -> ScheduleResult:
        pod = queued.pod
        if queued.node:
            row = self._cache.row_of.get(pod)
            self._unassume(queued, now)
            if self.scheduler.gangs.is_short(pod.signature.gang):
                self._cache.nominate(pod, row)  # The rest of its gang is useless without it.
        result = ScheduleResult(message=problem, keeps_nomination=True, cause="SchedulerError")
        self._refuse(queued, result, now)
        return result

    def _settle(self, queued: QueuedPod, node: str, now: float) -> None:
        """The pod is pending no more: it is on this node, or gone."""
        self._dequeue(queued)
        if queued.node not in ("", node):
            self._unassume(queued, now)
        self._waiting.pop(queued, None)

    def _dequeue(self, queued: QueuedPod) -> None:
        self.queue.remove(queued)
        self._evictions.forget(queued)
        if self._places_gangs:
            self.gangs.leave(queued)

    def _replace(self, queued: QueuedPod, pod: PodInfo) -> None:
        moves = self._places_gangs and pod.signature.gang != queued.pod.signature.gang
        if moves:
            self.gangs.leave(queued)
        self.queue.replace(queued, pod)
        if moves:
            self.gangs.join(queued)

    def _unassume(self, queued: QueuedPod, now: float) -> None:
        waiting, node, queued.node = self._waiting.pop(queued, None), queued.node, ""
        self._cache.vacate(queued.pod)
        find, is_live = self._cache.world.find, self.scheduler.settings.live
        if is_live and (claims := self._reserved(queued.pod)):
            self.actions.append(Unreserve(queued.pod, claims))
        unconfirmed = [
            (old, new)
            for old, new in (waiting.changes if waiting else ())
            if new
            and find(new.group_kind, new.name, new.namespace) is new
            # Live, a write to a claim may still land, so only the watch frees its devices.
            and not (is_live and type(new) is ResourceClaim)
        ]
        made = [new for old, new in unconfirmed if not old]
        self.apply([old for old, _ in unconfirmed if old], made, now)
        try:
            self.scheduler.unreserve(queued.pod, node)
        except InputError as error:
            self.scheduler.warn_once(self._problem(error))
        self._room_freed("assignedPodDelete", now)

    def _room_freed(self, event: str, now: float) -> None:
        self.queue.wake(self.queue.waiting_for(PodEvent.LEFT), event, now)
