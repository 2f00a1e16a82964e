"""One placement engine for Kubernetes.

The names in `__all__` are the whole public interface. Every module of the package is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kuberth.version import __version__ as __version__

if TYPE_CHECKING:
    from kuberth.admission.operators.marks import UnknownWorkload
    from kuberth.api.capacity import capacity
    from kuberth.api.check import check
    from kuberth.api.compare import compare
    from kuberth.api.fleet_capacity import capacity_fleet
    from kuberth.api.fleet_plans import compare_fleet, drain_fleet, resilience_fleet
    from kuberth.api.moving import compress, drain, resilience
    from kuberth.api.options import InputWarning
    from kuberth.api.pools import pool_status
    from kuberth.api.public import (
        Schedule,
        World,
        explain,
        explain_fleet,
        load,
        load_cluster,
        schedule,
    )
    from kuberth.api.room import make_room
    from kuberth.api.simulate import Simulation, simulate
    from kuberth.api.size import size
    from kuberth.framework.answers import (
        Candidate,
        Decision,
        Explanation,
        Obstacle,
        PoolStatus,
        RejectedGroup,
        RootCause,
        Suggestion,
    )
    from kuberth.framework.fleet.answers import FleetDecision, FleetExplanation
    from kuberth.framework.fleet.sdk import ClusterPlugin, Clusters, Subject
    from kuberth.objects.errors import InputError
    from kuberth.planning.capacity import Capacity
    from kuberth.planning.comparison import ConfigResult
    from kuberth.planning.compression.answers import Compression
    from kuberth.planning.fleets.answers import FleetCapacity, FleetPlan, FleetResilience
    from kuberth.planning.moving.answers import Drain, Resilience, Room
    from kuberth.planning.rollouts.answers import Check
    from kuberth.planning.sizing.answers import Sizing
    from kuberth.pods.sdk.interface import Nodes, Pod, PodPlugin, Reject

__all__ = [
    "Candidate",
    "Capacity",
    "Check",
    "ClusterPlugin",
    "Clusters",
    "Compression",
    "ConfigResult",
    "Decision",
    "Drain",
    "Explanation",
    "FleetCapacity",
    "FleetDecision",
    "FleetExplanation",
    "FleetPlan",
    "FleetResilience",
    "InputError",
    "InputWarning",
    "Nodes",
    "Obstacle",
    "Pod",
    "PodPlugin",
    "PoolStatus",
    "Reject",
    "RejectedGroup",
    "Resilience",
    "Room",
    "RootCause",
    "Schedule",
    "Simulation",
    "Sizing",
    "Subject",
    "Suggestion",
    "UnknownWorkload",
    "World",
    "capacity",
    "capacity_fleet",
    "check",
    "compare",
    "compare_fleet",
    "compress",
    "drain",
    "drain_fleet",
    "explain",
    "explain_fleet",
    "load",
    "load_cluster",
    "make_room",
    "pool_status",
    "resilience",
    "resilience_fleet",
    "schedule",
    "simulate",
    "size",
]

_HOMES = {
    "objects.errors": "InputError",
    "framework.answers": "Candidate Decision Explanation Obstacle PoolStatus "
    "RejectedGroup RootCause Suggestion",
    "pods.sdk.interface": "Nodes Pod PodPlugin Reject",
    "framework.fleet.answers": "FleetDecision FleetExplanation",
    "framework.fleet.sdk": "ClusterPlugin Clusters Subject",
    "api.options": "InputWarning",
    "admission.operators.marks": "UnknownWorkload",
    "api.public": "Schedule World explain explain_fleet load load_cluster schedule",
    "api.capacity": "capacity",
    "planning.capacity": "Capacity",
    "api.check": "check",
    "planning.rollouts.answers": "Check",
    "api.simulate": "Simulation simulate",
    "api.moving": "compress drain resilience",
    "planning.compression.answers": "Compression",
    "planning.moving.answers": "Drain Resilience Room",
    "api.room": "make_room",
    "api.size": "size",
    "planning.sizing.answers": "Sizing",
    "api.compare": "compare",
    "planning.comparison": "ConfigResult",
    "api.pools": "pool_status",
    "api.fleet_capacity": "capacity_fleet",
    "api.fleet_plans": "compare_fleet drain_fleet resilience_fleet",
    "planning.fleets.answers": "FleetCapacity FleetPlan FleetResilience",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a command loads only what it needs."""
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"kuberth.{home}"), name)
    raise AttributeError(f"module 'kuberth' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
