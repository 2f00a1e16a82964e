"""What to write back after a decision, as merge patches. An empty one needs no request."""

from datetime import UTC, datetime

import msgspec

from kuberth.framework.fleet.views import Patch
from kuberth.karmada.binding import (
    APPLIED_PLACEMENT,
    Binding,
    StatusCondition,
    TargetCluster,
    Targets,
)
from kuberth.karmada.result import ScheduleResult


def spec_patch(binding: Binding, outcome: ScheduleResult) -> Patch:
    """Return the patch of the binding's clusters and its applied-placement annotation."""
    patch: Patch = {}
    if outcome.is_final:
        applied = msgspec.json.encode(binding.spec.placement).decode()
        if not _same_json(applied, binding.metadata.annotations.get(APPLIED_PLACEMENT, "")):
            patch["metadata"] = {"annotations": {APPLIED_PLACEMENT: applied}}
        if outcome.targets != binding.spec.targets:
            patch |= targets_patch(outcome.targets)
    return patch


def targets_patch(targets: Targets) -> Patch:
    """Return the patch that sets `spec.clusters`, or removes it if there are no targets."""
    return {
        "spec": {
            "clusters": msgspec.to_builtins([TargetCluster(*t) for t in targets.items()]) or None
        }
    }


def status_patch(
    binding: Binding, outcome: ScheduleResult | None, now: datetime, generation: int | None = None
) -> Patch:
    """Return the patch of the binding's status. `outcome` is None if it needed no scheduling.

    `generation` is the binding's after the spec patch. Passing it spares a second write.
    """
    status, changes = binding.status, Patch()
    generation = binding.metadata.generation if generation is None else generation
    if (not outcome or outcome.succeeded) and status.scheduler_observed_generation != generation:
        changes["schedulerObservedGeneration"] = generation
    if outcome:
        time = now.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        if (conditions := _conditions(binding, outcome, time)) != status.conditions:
            changes["conditions"] = [_written(each) for each in conditions]
        if outcome.affinity_name != status.scheduler_observing_affinity_name:
            changes["schedulerObservingAffinityName"] = outcome.affinity_name or None
        is_news = changes or binding.wants_fresh_start or outcome.targets != binding.spec.targets
        if outcome.succeeded and (is_news or status.last_scheduled_time is None):
            changes["lastScheduledTime"] = time
    return {"status": changes} if changes else {}


def _conditions(
    binding: Binding, outcome: ScheduleResult, time: str
) -> tuple[StatusCondition, ...]:
    conditions, old = binding.status.conditions, binding.status.scheduled
    truth = str(outcome.succeeded)
    since = old.last_transition_time if old.status == truth else time
    new = StatusCondition("Scheduled", truth, outcome.reason.value, outcome.message, since)
    return tuple(new if c is old else c for c in conditions) if old.type else (*conditions, new)


def _written(condition: StatusCondition) -> Patch:
    return {"message": "", **msgspec.to_builtins(condition)}  # The API requires one.


def _same_json(first: str, second: str) -> bool:
    try:
        return first == second or bool(msgspec.json.decode(first) == msgspec.json.decode(second))
    except (msgspec.MsgspecError, RecursionError):
        return False
