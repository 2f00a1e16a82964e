"""The fleet schedulers. One is imported only for a world that has its kinds."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from kuberth.objects.errors import Warn
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.pod import DEFAULT_SCHEDULER
from kuberth.objects.world import World
from kuberth.pods.settings import Settings

if TYPE_CHECKING:
    from kuberth.framework.fleet.custom import CustomRule
    from kuberth.framework.fleet.scheduler import FleetScheduler
    from kuberth.planning.fleets.member import MemberCluster


@dataclass(frozen=True)
class FleetSettings:
    """The options of an offline run, for all fleet schedulers."""

    pods: Settings
    """The pod scheduler's settings, for the nodes of `members`. Fleets read `now` from it too."""
    gates: Mapping[str, bool] = field(default_factory=dict)
    custom: Sequence["CustomRule"] = ()
    members: Mapping[str, World] = field(default_factory=dict)
    """The nodes and pods of member clusters, by name. It may name clusters that are gone."""
    enabled_plugins: Sequence[str] = ("*",)
    empty_workload_propagation: bool = False
    scheduler_name: str = DEFAULT_SCHEDULER
    running: Mapping[str, "MemberCluster"] = field(default_factory=dict)
    """The nodes of `members`, if the caller keeps them, to share or undo what is placed there."""


class FleetModule(Protocol):
    """What the module that a `FleetType` names must define."""

    VIEWS: Mapping[GroupKind, type[Object]]
    """The view of each of its kinds. A snapshot keeps the fields that these decode."""

    def check(self, obj: Object, warn: Warn) -> None:
        """Refuse a manifest of one of its kinds, as the hub would."""

    def templates(self, world: World) -> Iterable[Object]:
        """The objects that are meant for member clusters, and so make no pods on the hub."""

    def react(self, before: World, after: World, manifests: Sequence[Object], warn: Warn) -> None:
        """Do to `after` what the hub's other controllers would, once the manifests have made it."""

    def start_afresh(self, world: World, now: datetime) -> None:
        """Change `world` so that every subject is decided without regard to where it is."""

    def scheduler(self, world: World, settings: FleetSettings, warn: Warn) -> "FleetScheduler": ...


@dataclass(frozen=True)
class FleetType:
    """What is known of a fleet scheduler without importing it: its kinds, gates and module."""

    name: str
    module: str
    cluster_kind: GroupKind
    namespaced: Collection[GroupKind]
    cluster_scoped: Collection[GroupKind]
    """Its kinds without a namespace, other than `cluster_kind`."""
    short_names: Mapping[str, str]
    """For the kinds of its subjects, as kubectl has them."""
    gates: Collection[str]
    annotations: Collection[str] = ()
    """The keys that it reads, which a snapshot must keep."""
    counts_replicas: bool = False
    """Whether it divides replicas, and so reads `FleetSettings.members` and the later fields."""

    @property
    def kinds(self) -> list[GroupKind]:
        return [self.cluster_kind, *self.namespaced, *self.cluster_scoped]

    def load(self) -> FleetModule:
        return cast("FleetModule", import_module(self.module))


_OCM = "cluster.open-cluster-management.io"

FLEETS = (
    FleetType(
        "Karmada",
        "kuberth.planning.fleets.karmada",
        GroupKind("cluster.karmada.io", "Cluster"),
        namespaced=(
            GroupKind("work.karmada.io", "ResourceBinding"),
            GroupKind("policy.karmada.io", "PropagationPolicy"),
        ),
        cluster_scoped=(
            GroupKind("work.karmada.io", "ClusterResourceBinding"),
            GroupKind("policy.karmada.io", "ClusterPropagationPolicy"),
            GroupKind("apps.karmada.io", "WorkloadRebalancer"),
        ),
        short_names={"ResourceBinding": "rb", "ClusterResourceBinding": "crb"},
        gates=(
            "CustomizedClusterResourceModeling",
            "ExtendedSpreadConstraints",
            "Failover",
            "MultiplePodTemplatesScheduling",
            "PriorityBasedScheduling",
            "PropagationPolicyPreemption",
            "RetryWhenRoomFrees",
            "SchedulingOvercommitProtection",
            "StaticWeightsRespectRoom",
            "WorkloadAffinity",
        ),
        annotations=(
            "clusterpropagationpolicy.karmada.io/name",
            "policy.karmada.io/applied-placement",
            "propagationpolicy.karmada.io/name",
            "propagationpolicy.karmada.io/namespace",
        ),
        counts_replicas=True,
    ),
    FleetType(
        "Open Cluster Management",
        "kuberth.planning.fleets.ocm",
        GroupKind(_OCM, "ManagedCluster"),
        namespaced=(
            GroupKind(_OCM, "AddOnPlacementScore"),
            GroupKind(_OCM, "ManagedClusterSetBinding"),
            GroupKind(_OCM, "Placement"),
            GroupKind(_OCM, "PlacementDecision"),
        ),
        cluster_scoped=(GroupKind(_OCM, "ManagedClusterSet"),),
        short_names={"Placement": "placement"},
        gates=("KeepLastGoodDecision", "SortByScore", "SpreadPolicy"),
        annotations=(f"{_OCM}/experimental-scheduling-disable",),
    ),
)

FLEET_OF = {kind: fleet for fleet in FLEETS for kind in fleet.kinds}
FLEET_GATES = frozenset(gate for fleet in FLEETS for gate in fleet.gates)
FLEET_ANNOTATIONS = frozenset(key for fleet in FLEETS for key in fleet.annotations)


def fleets_in(world: World) -> list[FleetType]:
    """Return the fleet types of which the world has any object."""
    return [fleet for fleet in FLEETS if any(map(world.of_kind, fleet.kinds))]


def fleet_schedulers(world: World, settings: FleetSettings, warn: Warn) -> list["FleetScheduler"]:
    """Import and make the scheduler of each of `fleets_in(world)`, in that order."""
    return [fleet.load().scheduler(world, settings, warn) for fleet in fleets_in(world)]
