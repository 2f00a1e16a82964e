"""One look at one binding: whether it needs scheduling, the decision, and the two writes."""

import asyncio
import logging
import time
from collections.abc import Collection
from contextlib import nullcontext
from datetime import UTC, datetime

from kuberth.karmada.binding import Binding
from kuberth.karmada.estimates import NO_ESTIMATES, Estimates
from kuberth.karmada.result import Reason, ScheduleResult
from kuberth.karmada.scheduler import KarmadaScheduler
from kuberth.karmada.triggers import Trigger
from kuberth.karmada.writes import spec_patch, status_patch
from kuberth.kube.errors import KubeError, StatusError
from kuberth.objects.errors import InputError
from kuberth.serve.karmada.bindings import BindingInformer
from kuberth.serve.karmada.cached_binding import CachedBinding, Key
from kuberth.serve.karmada.estimator import AccurateEstimator
from kuberth.serve.karmada.events import announce, listed
from kuberth.serve.karmada.metrics import KarmadaMetrics
from kuberth.serve.runtime import Runtime

log = logging.getLogger(__name__)


class BindingReconciler:
    """Brings one binding up to date at a time: it decides, writes the spec, and then the status.

    The two writes are not atomic. If the second fails, the next `run` sends it first. If a leader
    died between them, the decision is made again, and reported if it comes out the same.
    """

    def __init__(
        self,
        runtime: Runtime,
        scheduler: KarmadaScheduler,
        bindings: BindingInformer,
        deleted_clusters: Collection[str],
        estimator: AccurateEstimator | None,
        metrics: KarmadaMetrics,
    ) -> None:
        self._runtime, self._scheduler, self._bindings = runtime, scheduler, bindings
        self._deleted, self._estimator, self._metrics = deleted_clusters, estimator, metrics
        # An estimator can count only the decisions that were made before it was asked.
        takes_turns = estimator and scheduler.settings.gates.overcommit_protection
        self._turn = asyncio.Lock() if takes_turns else nullcontext()
        self._unreported: dict[Key, tuple[CachedBinding, ScheduleResult]] = {}
        """Decisions that are in the spec, but not yet in the status."""

    def forget(self, key: Key) -> None:
        """Drop the status write that is still owed to a binding that has been deleted."""
        self._unreported.pop(key, None)

    async def estimates(self, binding: Binding, always: bool = False) -> Estimates:
        """Ask the estimators about a binding, if there are any and the scheduler has a question."""
        if self._estimator and (inquiry := self._scheduler.inquiry(binding, always)):
            return await self._estimator.ask(inquiry)
        return NO_ESTIMATES

    async def run(self, entry: CachedBinding) -> tuple[CachedBinding, ScheduleResult | None]:
        """Return the binding as it was left, and the decision if one was due. Raises KubeError."""
        if (owed := self._unreported.pop(entry.key, None)) and owed[0].inputs == entry.inputs:
            entry = await self._report(entry, owed[1])
        if trigger := self._trigger(entry.binding):
            return await self._schedule(entry, trigger)
        return await self._report(entry, await self._confirmed(entry)), None

    def _trigger(self, binding: Binding) -> Trigger | None:
        is_orphaned = any(target.name in self._deleted for target in binding.spec.clusters)
        return self._scheduler.trigger(binding) or (Trigger.LOST_CLUSTER if is_orphaned else None)

    async def _schedule(
        self, entry: CachedBinding, trigger: Trigger
    ) -> tuple[CachedBinding, ScheduleResult]:
        start, has_failed, binding = time.monotonic(), True, entry.binding
        try:
            async with self._turn:
                outcome = await self._decide(entry)
                # It may have changed or gone while estimators answered. Then no write can succeed.
                if (latest := self._bindings.entries.get(entry.key)) and (
                    latest.version == entry.version
                ):
                    self._scheduler.cache.assume(binding, outcome, datetime.now(UTC))
            written, outcome = await self._write_spec(entry, outcome)
            condition = binding.status.scheduled
            said = condition.reason, condition.message
            is_moved = written.version != entry.version or binding.wants_fresh_start
            if is_moved or said != (outcome.reason, outcome.message) or self._runtime.dry_run:
                self._tell(binding, outcome)
            written = await self._report(written, outcome)
            has_failed = not outcome.is_final
            return written, outcome
        finally:
            self._metrics.attempted(trigger, has_failed, time.monotonic() - start)

    async def _decide(self, entry: CachedBinding) -> ScheduleResult:
        binding, problem = entry.binding, entry.problem
        if not problem:
            self._scheduler.cache.expire(datetime.now(UTC))
            try:
                return self._scheduler.decide(binding, await self.estimates(binding))
            except InputError as error:
                problem = str(error)
            except Exception as error:  # Its owner is told, and the other bindings go on.
                log.exception("Cannot decide", extra={"binding": binding.key})
                problem = f"the scheduler failed: {error!r}"
        return _failure(binding, Reason.ERROR, problem)

    async def _confirmed(self, entry: CachedBinding) -> ScheduleResult | None:
        """Return the result that a leader which died between its writes would have reported."""
        binding, status = entry.binding, entry.binding.status
        is_behind = status.scheduler_observed_generation != binding.metadata.generation
        has_terms = binding.spec.placement and binding.spec.placement.cluster_affinities
        is_unreported = status.scheduled.status != "True"
        if not (is_unreported or (is_behind and has_terms)):
            return None
        outcome = await self._decide(entry)
        is_news = is_unreported or outcome.affinity_name != status.scheduler_observing_affinity_name
        is_same = outcome.succeeded and outcome.targets == binding.spec.targets
        return outcome if is_news and is_same else None

    async def _write_spec(
        self, entry: CachedBinding, outcome: ScheduleResult
    ) -> tuple[CachedBinding, ScheduleResult]:
        binding, cache = entry.binding, self._scheduler.cache
        if self._runtime.dry_run or not (patch := spec_patch(binding, outcome)):
            return entry, outcome
        try:
            return await self._bindings.patch(entry, patch), outcome
        except KubeError as error:
            cache.remove_binding(binding)
            if latest := self._bindings.entries.get(entry.key):
                cache.set_binding(latest.binding)
            if not isinstance(error, StatusError) or error.status in (404, 409):
                raise
            is_over = (error.status, error.reason) == (403, Reason.QUOTA_EXCEEDED)
            reason = Reason.QUOTA_EXCEEDED if is_over else Reason.ERROR
            return entry, _failure(binding, reason, error.message)

    async def _report(self, entry: CachedBinding, outcome: ScheduleResult | None) -> CachedBinding:
        binding = entry.binding
        patch = status_patch(binding, outcome, datetime.now(UTC))
        # The oldest control planes drop all but the conditions, so the rest would never settle.
        is_dropped = entry.policy and not binding.status.scheduler_observed_generation
        if (
            self._runtime.dry_run
            or not patch
            or (is_dropped and "conditions" not in patch["status"])
        ):
            return entry
        try:
            return await self._bindings.patch(entry, patch, "status")
        except KubeError:
            if outcome and outcome.is_final and entry.key in self._bindings.entries:
                self._unreported[entry.key] = entry, outcome
            raise

    def _tell(self, binding: Binding, outcome: ScheduleResult) -> None:
        runtime, about = self._runtime, {"binding": binding.key, "reason": outcome.reason.value}
        announce(runtime.recorder, self._scheduler.settings.scheduler_name, binding, outcome)
        level = logging.INFO if runtime.dry_run else logging.DEBUG
        moves = outcome.targets != binding.spec.targets
        if outcome.succeeded:
            verb = "would schedule" if runtime.dry_run else "scheduled"
            log.log(level, verb, extra=about | {"clusters": listed(outcome), "moves": moves})
        elif moves:
            verb = "would remove every cluster" if runtime.dry_run else "removed every cluster"
            lost = {"from": ",".join(binding.spec.targets), "error": outcome.message}
            log.warning(verb, extra=about | lost | {"moves": True})
        else:
            level = logging.WARNING if outcome.reason is Reason.ERROR else level
            log.log(level, "cannot schedule", extra=about | {"error": outcome.message})


def _failure(binding: Binding, reason: Reason, message: str) -> ScheduleResult:
    term = binding.status.scheduler_observing_affinity_name
    return ScheduleResult(reason, message[:4096], binding.spec.targets, term)
