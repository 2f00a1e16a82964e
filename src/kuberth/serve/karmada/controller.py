"""Queues the bindings that changes bear on, and works on many of them at a time.

A standby only keeps its caches. A new leader queues every binding, and each then moves so:

    idle      it, its policy or a cluster that concerns it changes   -> queued
    queued    a worker takes it                                      -> working
    working   it is settled, or can only be mended by a change       -> idle
    working   it was changed meanwhile                               -> queued
    working   it is unschedulable, or a write fails or conflicts     -> waiting
    waiting   its backoff ends, or a change comes as for idle        -> queued
"""

import asyncio
import logging
from collections.abc import Iterable, Mapping

from kuberth.estimators.options import EstimatorOptions
from kuberth.karmada.explain import explain
from kuberth.karmada.result import Reason
from kuberth.karmada.settings import Settings
from kuberth.kube.errors import KubeError, StatusError
from kuberth.kube.workqueue import NotYetError, Retries, WorkQueue
from kuberth.objects.errors import InputError
from kuberth.reports.data import fleet_explanation_entry
from kuberth.serve.karmada.bindings import BindingInformer, resource_at
from kuberth.serve.karmada.cached_binding import CachedBinding, Key
from kuberth.serve.karmada.clusters import ClusterInformer
from kuberth.serve.karmada.estimator import AccurateEstimator
from kuberth.serve.karmada.metrics import KarmadaMetrics, TimedScheduler
from kuberth.serve.karmada.reconciler import BindingReconciler
from kuberth.serve.routes import Access, Route
from kuberth.serve.runtime import Runtime

log = logging.getLogger(__name__)

_WORKERS = 16
_FINISH_SECONDS = 5


class KarmadaController:
    """karmada-scheduler as a runtime `Controller`."""

    def __init__(
        self,
        runtime: Runtime,
        settings: Settings,
        retries: Retries,
        estimators: EstimatorOptions | None,
    ) -> None:
        api, metrics = runtime.api, KarmadaMetrics(runtime.registry)
        self._metrics, self._dry_run = metrics, runtime.dry_run
        self._scheduler = scheduler = TimedScheduler(settings, log.warning, metrics)
        self._estimator = estimator = AccurateEstimator(api, estimators) if estimators else None
        self._bindings = bindings = BindingInformer(api, scheduler.cache, self._binding_changed)
        self._working: dict[Key, asyncio.Task[None]] = {}
        clusters = ClusterInformer(
            api, scheduler, bindings.index, self._working, estimator, self._wake
        )
        self._reconciler = BindingReconciler(
            runtime, scheduler, bindings, clusters.deleted, estimator, metrics
        )
        self._watchers = [*clusters.watchers, *bindings.watchers]
        priority = self._priority if settings.gates.priority else None
        self._queue = WorkQueue[Key]("scheduler-queue", retries, priority)
        runtime.queues.append(self._queue)
        if priority:
            metrics.track_pending(self._pending)
        self._waiting: dict[Key, str] = {}
        """The bindings that will be retried, and why: unschedulable, backoff or conflict."""
        self._is_leading = False
        self.routes = [
            Route(f"/debug/bindings/{parts}", _reading_the_binding, self._explain)
            for parts in ("{namespace}/{name}", "{name}")
        ]

    @property
    def is_ready(self) -> bool:
        return all(watcher.is_synced for watcher in self._watchers)

    async def follow(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                for watcher in self._watchers:
                    tasks.create_task(watcher.run())
                tasks.create_task(self._bindings.policies.run())
                await self._synced()
                log.info("caches are synced", extra={"bindings": len(self._bindings.entries)})
        finally:
            if self._estimator:
                self._estimator.estimators.close()

    async def lead(self) -> None:
        """Schedule until cancelled. No new list is needed: each write names the version it saw."""
        await self._synced()
        if self._estimator:
            await self._estimator.estimators.tried()
        self._is_leading = True
        self._wake(self._bindings.entries, "BindingAdd")
        try:
            await self._queue.run(self._reconcile, _WORKERS)
        finally:
            self._is_leading = False
            if self._working:
                await asyncio.wait(self._working.values(), timeout=_FINISH_SECONDS)

    async def _synced(self) -> None:
        while not self.is_ready:
            await asyncio.sleep(0.01)

    def _binding_changed(
        self, key: Key, old: CachedBinding | None, new: CachedBinding | None
    ) -> None:
        if new is None:
            self._reconciler.forget(key)
            self._waiting.pop(key, None)
        elif old is None:
            self._wake([key], "BindingAdd")
        elif key in self._working:
            return  # It may be the echo of our own write, which only `_work_on` can tell.
        elif old.inputs != new.inputs or self._waiting.get(key) == "conflict":
            self._wake([key], "PolicyChanged" if old.version == new.version else "BindingUpdate")

    def _wake(self, keys: Iterable[Key], event: str = "ClusterChanged") -> None:
        for key in dict.fromkeys(keys) if self._is_leading else ():
            if self._ours(key):
                self._metrics.incoming.labels(event).inc()
                self._queue.add(key)

    def _ours(self, key: Key) -> CachedBinding | None:
        entry = self._bindings.entries.get(key)
        is_ours = entry and not (entry.awaits_policy or self._scheduler.why_ignored(entry.binding))
        return entry if is_ours else None

    async def _reconcile(self, key: Key) -> None:
        self._waiting.pop(key, None)
        if entry := self._ours(key):
            # A stop lets both writes of a decision through.
            self._working[key] = task = asyncio.create_task(self._work_on(entry))
            await asyncio.shield(task)

    async def _work_on(self, entry: CachedBinding) -> None:
        key, wait = entry.key, ""
        try:
            entry, outcome = await self._reconciler.run(entry)
            if outcome and not (outcome.is_final or entry.problem or self._dry_run):
                wait = "unschedulable" if outcome.reason is Reason.UNSCHEDULABLE else "backoff"
        except KubeError as error:
            is_outdated = isinstance(error, StatusError) and error.status in (404, 409)
            wait = "conflict" if is_outdated else "backoff"
            if not is_outdated:
                log.warning("Cannot write", extra={"binding": entry.binding.key, "error": error})
        finally:
            del self._working[key]
        if (latest := self._bindings.entries.get(key)) is None:
            return
        if latest.inputs != entry.inputs or (wait == "conflict" and latest is not entry):
            self._wake([key], "BindingUpdate")
        elif wait and self._is_leading:
            self._waiting[key] = wait
            self._metrics.incoming.labels("ScheduleAttemptFailure").inc()
            raise NotYetError

    def _priority(self, key: Key) -> int:
        entry = self._bindings.entries.get(key)
        return entry.binding.spec.schedule_priority.priority if entry else 0

    def _pending(self, queue: str) -> int:
        waits = [wait.replace("conflict", "backoff") for wait in self._waiting.values()]
        return len(self._queue) if queue == "active" else waits.count(queue)

    async def _explain(self, path: Mapping[str, str]) -> object | None:
        if (entry := self._bindings.entries.get(_key_in(path))) is None:
            return None
        binding, problem = entry.binding, entry.problem
        try:
            if not problem:
                estimates = await self._reconciler.estimates(binding, always=True)
                return fleet_explanation_entry(explain(self._scheduler, binding, estimates))
        except InputError as error:
            problem = str(error)
        named = {"kind": binding.kind, "namespace": binding.namespace, "name": binding.name}
        return named | {"message": problem}


def _key_in(path: Mapping[str, str]) -> Key:
    return path.get("namespace", ""), path["name"]


def _reading_the_binding(path: Mapping[str, str]) -> Access:
    key = _key_in(path)
    return Access("get", "work.karmada.io", resource_at(key).plural, *key)
