"""WorkloadRebalancers, which ask for bindings to be decided afresh."""

from collections.abc import MutableMapping
from datetime import UTC, datetime, timedelta
from typing import ClassVar

import msgspec

from kuberth.framework.fleet.views import Patch, patched, view_of
from kuberth.karmada.binding import Binding, binding_name
from kuberth.objects.errors import Warn
from kuberth.objects.meta import Fields, GroupKind, Name, Object


class WorkloadReference(Fields, frozen=True):
    api_version: Name
    kind: Name
    name: Name
    namespace: str = ""

    def __str__(self) -> str:
        return "/".join(filter(None, (self.kind, self.namespace, self.name)))


class RebalancerSpec(Fields, frozen=True):
    workloads: tuple[WorkloadReference, ...] = ()


class ObservedWorkload(Fields, frozen=True):
    workload: WorkloadReference
    result: str = ""
    reason: str = ""


class RebalancerStatus(Fields, frozen=True):
    observed_workloads: tuple[ObservedWorkload, ...] = ()


class WorkloadRebalancer(Object, frozen=True):
    GROUP_KIND: ClassVar = GroupKind("apps.karmada.io", "WorkloadRebalancer")
    NAMESPACED: ClassVar = False

    spec: RebalancerSpec = RebalancerSpec()
    status: RebalancerStatus = RebalancerStatus()

    @property
    def waiting(self) -> list[WorkloadReference]:
        """The workloads without a result. One that has succeeded or failed is never tried again."""
        done = {each.workload for each in self.status.observed_workloads if each.result}
        return [each for each in dict.fromkeys(self.spec.workloads) if each not in done]


def rebalance(
    rebalancer: WorkloadRebalancer,
    bindings: MutableMapping[tuple[str, str], Binding],
    now: datetime,
    warn: Warn,
) -> Object:
    """Do to `bindings` what Karmada's controller would, and return the rebalancer afterwards.

    A request dates from the rebalancer's creation, so it has no effect on a binding that was
    scheduled since. A rebalancer without that time is newer than all else.
    """
    created = rebalancer.metadata.creation_timestamp
    observed = [each for each in rebalancer.status.observed_workloads if each.result]
    for workload in rebalancer.waiting:
        key = workload.namespace, binding_name(workload.kind, workload.name)
        if (binding := bindings.get(key)) is None:
            warn(f"{rebalancer.describe()}: {workload} has no binding, so it is not rebalanced")
            observed.append(ObservedWorkload(workload, "Failed", "ReferencedBindingNotFound"))
            continue
        observed.append(ObservedWorkload(workload, "Successful"))
        last = binding.status.last_scheduled_time
        if last and (created is None or created > last):
            bindings[key] = view_of(patched(binding, fresh_start_patch(binding, now)), Binding)
        elif binding.spec.clusters:
            why = "was scheduled after it was created" if last else "has no lastScheduledTime"
            warn(f"{rebalancer.describe()}: does not move {workload}, whose binding {why}")
    return patched(rebalancer, {"status": {"observedWorkloads": msgspec.to_builtins(observed)}})


def fresh_start_patch(binding: Binding, now: datetime) -> Patch:
    """Return the patch after which the binding is decided afresh, once, by a run at `now`."""
    now, last = now.replace(microsecond=0), binding.status.last_scheduled_time
    patch: Patch = {"spec": {"rescheduleTriggeredAt": _stamp(now)}}
    # The clock stands still offline, but the request has to be later than the last decision.
    if last is None or last >= now:
        patch["status"] = {"lastScheduledTime": _stamp(now - timedelta(seconds=1))}
    return patch


def _stamp(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
