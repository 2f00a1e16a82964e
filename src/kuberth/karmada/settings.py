"""The options and feature gates of the Karmada scheduler."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kuberth.framework.fleet.custom import CustomRule
from kuberth.objects.pod import DEFAULT_SCHEDULER


@dataclass(frozen=True, slots=True)
class Gates:
    """The feature gates. GATES maps their names on the command line to these fields."""

    resource_models: bool = True
    components: bool = False
    workload_affinity: bool = False
    priority: bool = False
    overcommit_protection: bool = False
    failover: bool = False
    policy_preemption: bool = False
    # Karmada has none of the rest.
    extended_spread: bool = False
    weights_respect_room: bool = False
    retry_on_room: bool = False


GATES = {
    "CustomizedClusterResourceModeling": "resource_models",
    "MultiplePodTemplatesScheduling": "components",
    "WorkloadAffinity": "workload_affinity",
    "PriorityBasedScheduling": "priority",
    "SchedulingOvercommitProtection": "overcommit_protection",
    "Failover": "failover",
    "PropagationPolicyPreemption": "policy_preemption",
    "ExtendedSpreadConstraints": "extended_spread",
    "StaticWeightsRespectRoom": "weights_respect_room",
    "RetryWhenRoomFrees": "retry_on_room",
}


def gates_of(given: Mapping[str, bool]) -> Gates:
    """Read the gates by their names. One that is not in GATES is ignored, so report it first."""
    return Gates(**{field: given[name] for name, field in GATES.items() if name in given})


@dataclass(frozen=True, slots=True)
class Settings:
    """What the scheduler is told once, when it is made."""

    gates: Gates = Gates()
    enabled_plugins: Sequence[str] = ("*",)
    """The items of `--plugins`."""
    custom: Sequence[CustomRule] = ()
    empty_workload_propagation: bool = False
    scheduler_name: str = DEFAULT_SCHEDULER
