"""Karmada's Cluster objects, which stand for its member clusters."""

from typing import ClassVar

from msgspec.structs import force_setattr

from kuberth.objects.meta import Fields, GroupKind, Int32, Object
from kuberth.objects.node import Taint
from kuberth.objects.pod import Condition
from kuberth.objects.quantity import Quantity, ResourceList, check_amounts

_HEALTH_TAINTS = "cluster.karmada.io/not-ready", "cluster.karmada.io/unreachable"


class Range(Fields, frozen=True):
    name: str
    min: Quantity = 0

    def __post_init__(self) -> None:
        check_amounts("min", {self.name: self.min})


class ResourceModel(Fields, frozen=True):
    grade: Int32 = 0
    ranges: tuple[Range, ...] = ()


class ClusterSpec(Fields, frozen=True):
    sync_mode: str = ""
    provider: str = ""
    region: str = ""
    zone: str = ""
    zones: tuple[str, ...] = ()
    taints: tuple[Taint, ...] = ()
    resource_models: tuple[ResourceModel, ...] = ()

    def __post_init__(self) -> None:
        if self.zone and not self.zones:  # The older field, which Karmada's API server moves.
            force_setattr(self, "zones", (self.zone,))


class ApiResource(Fields, frozen=True):
    kind: str = ""
    name: str = ""


class ApiEnablement(Fields, frozen=True):
    group_version: str = ""
    resources: tuple[ApiResource, ...] = ()


class AllocatableModeling(Fields, frozen=True, omit_defaults=False):
    """How many of a cluster's nodes are in one grade of its resource models."""

    grade: Int32 = 0
    count: Int32 = 0


class ResourceSummary(Fields, frozen=True):
    allocatable: ResourceList = {}
    allocated: ResourceList = {}
    allocating: ResourceList = {}
    allocatable_modelings: tuple[AllocatableModeling, ...] = ()

    def __post_init__(self) -> None:
        for field in ("allocatable", "allocated", "allocating"):
            check_amounts(field, getattr(self, field))


class ClusterStatus(Fields, frozen=True):
    api_enablements: tuple[ApiEnablement, ...] = ()
    conditions: tuple[Condition, ...] = ()
    resource_summary: ResourceSummary = ResourceSummary()


class Cluster(Object, frozen=True):
    GROUP_KIND: ClassVar = GroupKind("cluster.karmada.io", "Cluster")
    NAMESPACED: ClassVar = False

    spec: ClusterSpec = ClusterSpec()
    status: ClusterStatus = ClusterStatus()

    @property
    def terminating(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def is_down(self) -> bool:
        """Whether the Ready condition is False. One that is missing or Unknown does not count."""
        return any(c.type == "Ready" and c.status == "False" for c in self.status.conditions)

    @property
    def is_lost(self) -> bool:
        """Whether it is reported as not ready or as unreachable, by a condition or a taint."""
        is_unready = any(c.type == "Ready" and c.status != "True" for c in self.status.conditions)
        return is_unready or any(taint.key in _HEALTH_TAINTS for taint in self.spec.taints)

    @property
    def topology(self) -> dict[str, str]:
        """Those of its provider, region and zone that are set. Of several zones, the first."""
        spec = self.spec
        fields = {"provider": spec.provider, "region": spec.region, "zone": "".join(spec.zones[:1])}
        return {key: value for key, value in fields.items() if value}

    @property
    def filter_inputs(self) -> tuple[object, ...]:
        """All that the built-in filters read. While it is equal, their answers hold."""
        apis = self.status.api_enablements
        return self.metadata.labels, self.terminating, self.is_down, self.spec, apis
