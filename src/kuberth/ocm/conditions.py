"""A placement's two conditions, in upstream's words."""

from typing import NamedTuple

from kuberth.framework.columns import count
from kuberth.ocm.attempt import PlacementError
from kuberth.ocm.evaluation import Evaluation
from kuberth.ocm.plugins import cluster_sets

_LONGEST_MESSAGE = 4096


class PlacementCondition(NamedTuple):
    type: str
    holds: bool
    reason: str
    message: str

    def fields(self) -> dict[str, str]:
        """Return the status, reason and message as they are written to the API."""
        message = self.message[:_LONGEST_MESSAGE]
        return {"status": str(self.holds), "reason": self.reason, "message": message}


def misconfigured(fault: PlacementError | None) -> PlacementCondition:
    """Return the PlacementMisconfigured condition, which holds if the fault is the placement's."""
    kind = "PlacementMisconfigured"
    if fault and fault.misconfigured:
        return PlacementCondition(kind, True, "Misconfigured", str(fault))
    return PlacementCondition(
        kind, False, "Succeedconfigured", "Placement configurations check pass"
    )


def satisfied(evaluation: Evaluation, kept_after: PlacementError | None) -> PlacementCondition:
    """Return the PlacementSatisfied condition.

    `kept_after` is the fault because of which the earlier decisions are kept, if they are.
    """
    reason, message = _satisfaction(evaluation, kept_after)
    return PlacementCondition(
        "PlacementSatisfied", reason == "AllDecisionsScheduled", reason, message
    )


def _satisfaction(evaluation: Evaluation, kept_after: PlacementError | None) -> tuple[str, str]:
    spec, fault = evaluation.attempt.placement.spec, evaluation.fault
    available = evaluation.filters.get(cluster_sets.NAME)
    if kept_after:
        return "NotAllDecisionsScheduled", f"The earlier decisions are kept: {kept_after}"
    if not evaluation.bound:
        message = "No valid ManagedClusterSetBindings found in placement namespace"
        return "NoManagedClusterSetBindings", message
    if not evaluation.sets:
        named = ",".join(spec.cluster_sets)
        return (
            "NoIntersection",
            f"None of ManagedClusterSets [{named}] is bound to placement namespace",
        )
    if available and not count(available.passing):
        message = (
            f"All ManagedClusterSets [{','.join(evaluation.sets)}] have no member ManagedCluster"
        )
        return "AllManagedClusterSetsEmpty", message
    if fault and not fault.misconfigured:
        return "NotAllDecisionsScheduled", str(fault)
    if not len(evaluation.selected):
        return "NoManagedClusterMatched", "No ManagedCluster matches any of the cluster predicate"
    if (missing := (spec.number_of_clusters or 0) - len(evaluation.selected)) > 0:
        return "NotAllDecisionsScheduled", f"{missing} cluster decisions unscheduled"
    return "AllDecisionsScheduled", "All cluster decisions scheduled"
