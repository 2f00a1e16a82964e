"""Runs the scheduling loop on its own thread, so that no plugin or extender holds up the I/O."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from kuberth.api.setup import Setup
from kuberth.kube.watcher import Undecodable, Watcher
from kuberth.objects.kinds import DEVICE_KINDS
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.pod import Pod
from kuberth.objects.resource_claims import ResourceClaim
from kuberth.objects.teams import POOL, TEAM_KINDS
from kuberth.pods.cache.cache import ObjectChange
from kuberth.pods.config.v1 import SchedulerConfig
from kuberth.pods.explain.explain import explain_known
from kuberth.pods.loop.actions import Action, PreBind
from kuberth.pods.loop.live import LiveScheduler
from kuberth.pods.loop.pool_report import PoolReport, pool_report
from kuberth.pods.loop.undecodable import decode_allocation, decode_partial
from kuberth.reports.data import explanation_entry
from kuberth.serve.pods.metrics import Metrics
from kuberth.serve.pods.pools import PoolReporter
from kuberth.serve.pods.release import cluster_release
from kuberth.serve.pods.writer import Writer
from kuberth.serve.routes import Access, Route
from kuberth.serve.runtime import Runtime

T = TypeVar("T")

log = logging.getLogger(__name__)

_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
# Decisions are made on a picture of the cluster that is no older than this, or than one decision.
_TURN_SECONDS = 0.05
_STALE_PAUSE = 0.5


class PodController:
    """Feeds the watches to a LiveScheduler, and while it leads, has its actions written."""

    def __init__(
        self, runtime: Runtime, setup: Setup, config: SchedulerConfig, detects_release: bool
    ) -> None:
        """With `detects_release`, the cluster's own release replaces that of `setup`."""
        self._api = runtime.api
        self._dry_run = runtime.dry_run
        self._setup = setup
        self._detects_release = detects_release
        self._live = LiveScheduler(setup.settings, log.warning, runtime.dry_run)
        self._thread = ThreadPoolExecutor(1, "decide")
        self._metrics = Metrics(runtime.registry)
        self._changes: dict[tuple[GroupKind, str, str], ObjectChange] = {}
        self._failures: list[tuple[Action, str]] = []
        self._written: list[PreBind] = []
        self._stirred = asyncio.Event()
        self._watchers = {kind: self._watcher(kind) for kind in self._live.kinds}
        self._pods = self._watchers[Pod.GROUP_KIND] = Watcher(
            runtime.api, Pod.GROUP_KIND, self._changed, field_selector=_UNFINISHED
        )
        self._writer = Writer(
            runtime,
            self._watchers,
            setup.settings.extenders,
            self._metrics,
            self._failed,
            self._wrote,
            self._stirred.set,
        )
        self._pools = PoolReporter(runtime, self._watchers[POOL], self._pool_report)
        self._may_watch = asyncio.Event()
        if not config.delay_cache_until_active:
            self._may_watch.set()
        self._is_leading = False
        self.routes = [Route("/debug/pods/{namespace}/{name}", _reading_the_pod, self._explain)]

    @property
    def is_ready(self) -> bool:
        return not self._may_watch.is_set() or not self._unsynced()

    async def follow(self) -> None:
        await self._may_watch.wait()
        await self._settle_release()
        async with asyncio.TaskGroup() as tasks:
            for watcher in self._watchers.values():
                tasks.create_task(watcher.run())
            while self._unsynced():
                await asyncio.sleep(0.02)
            log.info("caches are synced", extra={"pods": len(self._pods.objects)})
            tasks.create_task(self._pools.run(lambda: self._is_leading))
            while True:
                await self._take_turn()

    async def lead(self) -> None:
        self._may_watch.set()
        # The watch may not have shown the last bindings and allocations of the leader before us.
        await self._pods.refresh()
        if claims := self._watchers.get(ResourceClaim.GROUP_KIND):
            await claims.refresh()
        self._is_leading = True
        self._stirred.set()
        try:
            await self._writer.run()
        finally:
            self._is_leading = False
            await self._writer.finish()

    async def _settle_release(self) -> None:
        """Choose the rules to follow. Nothing has been watched or decided yet."""
        setup, origin = self._setup, "a flag"
        if self._detects_release:
            release, origin = await cluster_release(self._api)
            setup = setup.at(release, log.warning)
        if setup is not self._setup:
            self._live = LiveScheduler(setup.settings, log.warning, self._dry_run)
            for kind in self._live.kinds:
                self._watchers.setdefault(kind, self._watcher(kind))
        features = setup.settings.features
        self._writer.nominates_before_binding = features.nominates_before_binding
        log.info(f"deciding as Kubernetes {features.release}, by {origin}")

    def _watcher(self, kind: GroupKind) -> Watcher:
        # A role without these rights must not stop the pods that use no device, pool or gang.
        is_optional = kind in DEVICE_KINDS or kind in TEAM_KINDS
        return Watcher(self._api, kind, self._changed, may_be_forbidden=is_optional)

    def _unsynced(self) -> list[GroupKind]:
        return [kind for kind, watcher in self._watchers.items() if not watcher.is_synced]

    def _changed(self, old: Object | None, new: Object | None) -> None:
        obj = ObjectChange(old, new).either
        if obj.group_kind == Pod.GROUP_KIND:
            new = decode_partial(new, new.problem) if isinstance(new, Undecodable) else new
            obj = Pod("v1", "Pod", obj.metadata) if isinstance(obj, Undecodable) else obj
        elif isinstance(new, Undecodable) and obj.group_kind == ResourceClaim.GROUP_KIND:
            new = decode_allocation(new)
        elif isinstance(new, Undecodable):
            new = None  # No pod goes to a node, or counts on a volume, that we cannot read.
        self._changes[obj.group_kind, obj.namespace, obj.name] = ObjectChange(obj, new)
        self._stirred.set()

    def _failed(self, action: Action, problem: str) -> None:
        self._failures.append((action, problem))
        self._stirred.set()

    def _wrote(self, action: PreBind) -> None:
        self._written.append(action)
        self._stirred.set()

    async def _take_turn(self) -> None:
        self._stirred.clear()
        changes, self._changes = list(self._changes.values()), {}
        failures, self._failures = self._failures, []
        written, self._written = self._written, []
        forbidden = (kind for kind, watcher in self._watchers.items() if watcher.is_forbidden)
        self._live.loop.forbidden = frozenset(forbidden)
        is_stale = bool(self._unsynced())
        room = self._writer.room if self._is_leading and not is_stale else 0
        actions, due = await self._on_thread(lambda: self._turn(changes, failures, written, room))
        for action in actions if self._is_leading else ():
            self._writer.start(action)
        # Without room there is no use in waking for a pod that is due: the writer will stir us.
        can_decide = self._is_leading and self._writer.room
        pause = max(0.0, due - time.monotonic()) if can_decide else math.inf
        pause = _STALE_PAUSE if is_stale else pause
        with suppress(TimeoutError):
            async with asyncio.timeout(None if pause == math.inf else pause):
                await self._stirred.wait()

    def _turn(
        self,
        changes: list[ObjectChange],
        failures: list[tuple[Action, str]],
        written: list[PreBind],
        room: int,
    ) -> tuple[list[Action], float]:
        live = self._live
        live.observe(changes, time.monotonic())
        for action, problem in failures:
            live.failed(action, problem, time.monotonic())
        for each in written:
            live.written(each, time.monotonic())
        start = now = time.monotonic()
        while room > 0 and now <= start + _TURN_SECONDS and (attempt := live.step(now, room)):
            began, now, room = now, time.monotonic(), room - attempt.pods
            self._metrics.decided(attempt, now - began)
        self._metrics.take_stock(live.loop)
        return live.loop.take_actions(), live.loop.due()

    async def _pool_report(self, last: PoolReport | None) -> PoolReport:
        return await self._on_thread(lambda: pool_report(self._live.loop, last))

    async def _explain(self, path: Mapping[str, str]) -> object | None:
        def explain() -> object | None:
            loop = self._live.loop
            if (pod := self._live.pods.get((path["namespace"], path["name"]))) is None:
                return None
            fellows = loop.gangs.members(pod.signature.gang)
            entry = explanation_entry(explain_known(loop.scheduler, pod, fellows))
            if queued := loop.queue.pods.get(pod):
                entry["queue"] = {"stage": queued.stage, "attempts": queued.attempts}
            return entry

        return await self._on_thread(explain)

    async def _on_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(work))


def _reading_the_pod(path: Mapping[str, str]) -> Access:
    return Access("get", "", "pods", path["namespace"], path["name"])
