"""Keeps every Placement's decisions and status equal to what the scheduler makes of the hub.

A standby only keeps its caches. A leader queues every placement at the start and every ten minutes,
and each then moves so:

    idle         it, its decisions or something that it read changes   -> queued
    idle         a toleration, a score or a rate limit runs out        -> queued
    queued       a worker takes it                                     -> deciding
    deciding     its CEL uses up a time slice                          -> queued, at its next turn
    deciding     it has a result                                       -> publishing
    publishing   its decisions were right already                      -> idle
    publishing   its decisions were written                            -> queued, after a second
    publishing   a write, a set's selector or a user's plugin fails    -> queued, with backoff
"""

import asyncio
import logging
import math
import time
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from kuberth.kube.errors import StatusError
from kuberth.kube.workqueue import NotYetError, WorkQueue
from kuberth.objects.meta import Object
from kuberth.ocm.kinds import Key, PlacementDecision, placement_of
from kuberth.ocm.live.triggers import Triggers
from kuberth.ocm.placement import Placement, why_ignored
from kuberth.ocm.scheduler import PlacementResult, PlacementScheduler
from kuberth.ocm.settings import Settings
from kuberth.serve.ocm.informer import HubInformer
from kuberth.serve.ocm.metrics import PlacementMetrics
from kuberth.serve.ocm.publisher import Publisher
from kuberth.serve.ocm.throttle import OutOfTimeError, Throttle, TimeSlice
from kuberth.serve.routes import Route
from kuberth.serve.runtime import Runtime

log = logging.getLogger(__name__)

_WORKERS = 32
_RESYNC_SECONDS = 600
# After writing, a placement is looked at again: Steady and NoSelectIfNew depend on its decisions.
_SECOND_LOOK_SECONDS = 1
_JUST_AFTER = 0.01


class PlacementController:
    """OCM's placement controller as a runtime `Controller`."""

    routes: Sequence[Route] = ()

    def __init__(self, runtime: Runtime, settings: Settings) -> None:
        self._informer = HubInformer(runtime.api, settings, self._changed)
        self._hub = hub = self._informer.hub
        self._scheduler = PlacementScheduler(hub, settings)
        self._triggers = Triggers(hub)
        self._publisher = Publisher(runtime, hub)
        self._metrics = PlacementMetrics(runtime.registry)
        self._queue = WorkQueue[Key]("SchedulingController")
        runtime.queues.append(self._queue)
        self._throttle = Throttle()
        self._turns: dict[Key, float] = {}
        self._is_leading = False

    @property
    def is_ready(self) -> bool:
        return self._informer.is_synced

    async def follow(self) -> None:
        await self._informer.run()

    async def lead(self) -> None:
        await self._informer.synced()
        # The watch may not have shown the last writes of the leader before us.
        await self._informer.watchers[PlacementDecision.GROUP_KIND].refresh()
        self._is_leading = True
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._queue.run(self._reconcile, _WORKERS))
                while True:
                    for placement in self._hub.world.all(Placement):
                        self._queue.add((placement.namespace, placement.name))
                    await asyncio.sleep(_RESYNC_SECONDS)
        finally:
            await self._publisher.finish()

    def _changed(self, old: Object | None, new: Object | None) -> None:
        match obj := new or old:
            case PlacementDecision():
                owners = {placement_of(each) for each in (old, new) if each}
                # Those that we have just written get their second look anyway.
                keys: Collection[Key] = owners - self._publisher.unconfirmed.keys()
                for key in keys:
                    self._hub.hold(key, self._hub.decisions(key))
            case Placement():
                keys = () if new and self._publisher.is_echo(obj) else [(obj.namespace, obj.name)]
            case _:
                keys = self._triggers.affected(old, new)
        for key in keys if self._is_leading else ():
            self._queue.add(key)

    async def _reconcile(self, key: Key) -> None:
        if (wait := self._turns.get(key, 0) - time.monotonic()) > 0:
            return self._queue.add(key, wait)
        self._turns.pop(key, None)
        await self._converge(key)
        # Not after a failure, whose retries must slow down.
        if key in self._publisher.unconfirmed:
            self._queue.add(key, _SECOND_LOOK_SECONDS)
        return None

    async def _converge(self, key: Key) -> None:
        published = await self._publisher.decisions(key)
        self._hub.hold(key, published)
        placement, now = self._publisher.placement(key), datetime.now(UTC)
        if placement is None or why_ignored(placement):
            self._triggers.forget(key)
        elif outcome := self._decide(placement, published, now):
            await self._publish(outcome, published, now)

    def _decide(
        self, placement: Placement, published: Collection[PlacementDecision], now: datetime
    ) -> PlacementResult | None:
        key, start = (placement.namespace, placement.name), time.perf_counter()
        stopwatch = TimeSlice(self._metrics.observe)
        try:
            outcome = self._scheduler.decide(placement, now, published, stopwatch)
        except OutOfTimeError:
            self._turns[key] = self._throttle.next_turn(stopwatch)
            self._queue.add(key)
            return None
        self._metrics.scheduling.observe(time.perf_counter() - start)
        self._scheduler.assume(outcome)
        self._triggers.watch(outcome.evaluation)
        if (end := outcome.evaluation.attempt.valid_until) < math.inf:
            self._queue.add(key, min(end - now.timestamp() + _JUST_AFTER, _RESYNC_SECONDS))
        return outcome

    async def _publish(
        self, outcome: PlacementResult, published: Collection[PlacementDecision], now: datetime
    ) -> None:
        key = outcome.evaluation.attempt.key
        try:
            with self._metrics.binding.time():
                await self._publisher.publish(outcome, published, now)
        except StatusError as error:
            if error.status != 409:
                raise
            raise NotYetError from error
        if outcome.fault and not outcome.fault.misconfigured:
            details = {"placement": "/".join(key), "error": str(outcome.fault)}
            log.error("Cannot decide, and will try again", extra=details)
            raise NotYetError
