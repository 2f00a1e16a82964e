"""A placement's two conditions, in upstream's words."""

from typing import NamedTuple

from kuberth.framework.columns import count
from kuberth.ocm.attempt import PlacementError
from kuberth.ocm.plugins import cluster_sets
from kuberth.ocm.verdict import Verdict

_LONGEST_MESSAGE = 4096


class Condition(NamedTuple):
    type: str
    holds: bool
    reason: str
    message: str

    def fields(self) -> dict[str, str]:
        message = self.message[:_LONGEST_MESSAGE]
        return {"status": str(self.holds), "reason": self.reason, "message": message}


def misconfigured(fault: PlacementError | None) -> Condition:
    kind = "PlacementMisconfigured"
    if fault and fault.misconfigured:
        return Condition(kind, True, "Misconfigured", str(fault))
    return Condition(kind, False, "Succeedconfigured", "Placement configurations check pass")


def satisfied(verdict: Verdict, kept_after: PlacementError | None) -> Condition:
    reason, message = _satisfaction(verdict, kept_after)
    return Condition("PlacementSatisfied", reason == "AllDecisionsScheduled", reason, message)


def _satisfaction(verdict: Verdict, kept_after: PlacementError | None) -> tuple[str, str]:
    spec, fault = verdict.attempt.placement.spec, verdict.fault
    available = verdict.filters.get(cluster_sets.NAME)
    if kept_after:
        return "NotAllDecisionsScheduled", f"The earlier decisions are kept: {kept_after}"
    if not verdict.bound:
        message = "No valid ManagedClusterSetBindings found in placement namespace"
        return "NoManagedClusterSetBindings", message
    if not verdict.sets:
        named = ",".join(spec.cluster_sets)
        return (
            "NoIntersection",
            f"None of ManagedClusterSets [{named}] is bound to placement namespace",
        )
    if available and not count(available.passing):
        message = f"All ManagedClusterSets [{','.join(verdict.sets)}] have no member ManagedCluster"
        return "AllManagedClusterSetsEmpty", message
    if fault and not fault.misconfigured:
        return "NotAllDecisionsScheduled", str(fault)
    if not len(verdict.selected):
        return "NoManagedClusterMatched", "No ManagedCluster matches any of the cluster predicate"
    if (missing := (spec.number_of_clusters or 0) - len(verdict.selected)) > 0:
        return "NotAllDecisionsScheduled", f"{missing} cluster decisions unscheduled"
    return "AllDecisionsScheduled", "All cluster decisions scheduled"
