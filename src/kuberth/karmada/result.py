"""What comes of scheduling a binding."""

from enum import StrEnum
from typing import NamedTuple

from kuberth.karmada.binding import Targets

SUCCESS_MESSAGE = "Binding has been scheduled successfully."


class Reason(StrEnum):
    """The reasons of a binding's Scheduled condition."""

    SUCCESS = "Success"
    NO_CLUSTER_FIT = "NoClusterFit"
    UNSCHEDULABLE = "Unschedulable"
    ERROR = "SchedulerError"
    QUOTA_EXCEEDED = "QuotaExceeded"
    """Only a write can fail like this."""


class ScheduleFailure(NamedTuple):
    """Why one attempt failed."""

    reason: Reason
    message: str


class ScheduleResult(NamedTuple):
    """The decision for one binding, with the reason and message for its Scheduled condition."""

    reason: Reason
    message: str
    targets: Targets
    """What the binding should have now: after a failure, nothing or what it had."""
    affinity_name: str
    """The affinity term that the binding's status should name."""
    refused_terms: tuple[tuple[str, ScheduleFailure], ...] = ()
    """The terms of `clusterAffinities` that were tried in vain."""

    @property
    def succeeded(self) -> bool:
        return self.reason is Reason.SUCCESS

    @property
    def is_final(self) -> bool:
        """Whether `targets` goes into the spec. If not, the binding is to be tried again."""
        return self.reason in (Reason.SUCCESS, Reason.NO_CLUSTER_FIT)
