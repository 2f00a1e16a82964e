"""Pods."""

from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, field

from kuberth.objects.affinity import Affinity, SpreadConstraint
from kuberth.objects.disks import DiskSources
from kuberth.objects.meta import Fields, GroupKind, Int32, Labels, Name, Object, Time
from kuberth.objects.node import Toleration
from kuberth.objects.quantity import ResourceList, check_amounts

DEFAULT_SCHEDULER = "default-scheduler"

PortNumber = Annotated[int, Meta(ge=0, le=65535)]
PreemptionPolicy = Literal["PreemptLowerPriority", "Never"]


class Resources(Fields, frozen=True):
    requests: ResourceList = {}
    limits: ResourceList = {}

    def __post_init__(self) -> None:
        check_amounts("requests", self.requests)
        if self.limits:
            check_amounts("limits", self.limits)


class Port(Fields, frozen=True):
    container_port: PortNumber = 0
    host_port: PortNumber = 0
    host_ip: str = field(default="", name="hostIP")
    protocol: Literal["", "TCP", "UDP", "SCTP"] = ""


class Container(Fields, frozen=True):
    name: str = ""
    image: str = ""
    resources: Resources = Resources()
    ports: tuple[Port, ...] = ()
    restart_policy: str = ""

    @property
    def is_sidecar(self) -> bool:
        """For an init container: whether it keeps running beside the others."""
        return self.restart_policy == "Always"


class ClaimSource(Fields, frozen=True):
    claim_name: Name


class EphemeralSource(Fields, frozen=True):
    volume_claim_template: dict[str, Any] = {}


class EmptyDirSource(Fields, frozen=True):
    medium: str = ""


class HostPathSource(Fields, frozen=True):
    path: str = ""


class Volume(DiskSources, frozen=True):
    name: str = ""
    empty_dir: EmptyDirSource | None = None
    host_path: HostPathSource | None = None
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: EphemeralSource | None = None

    def claim_name(self, pod_name: str) -> str | None:
        if self.persistent_volume_claim:
            return self.persistent_volume_claim.claim_name
        return f"{pod_name}-{self.name}" if self.ephemeral else None


class Named(Fields, frozen=True):
    name: str = ""


class PodSpec(Fields, frozen=True, eq=False):
    """Pods that were written alike share one instance, and caches key on its identity."""

    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Resources | None = None
    overhead: ResourceList = {}
    node_name: str = ""
    node_selector: Labels = {}
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[SpreadConstraint, ...] = ()
    volumes: tuple[Volume, ...] = ()
    host_network: bool = False
    priority: Int32 | None = None
    priority_class_name: str = ""
    preemption_policy: PreemptionPolicy | None = None
    runtime_class_name: str = ""
    scheduler_name: str = ""
    scheduling_gates: tuple[Named, ...] = ()
    resource_claims: tuple[Named, ...] = ()

    def __post_init__(self) -> None:
        if self.overhead:
            check_amounts("overhead", self.overhead)


class Condition(Fields, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""


class ContainerStatus(Fields, frozen=True):
    name: str = ""
    resources: Resources | None = None
    allocated_resources: ResourceList = {}

    def __post_init__(self) -> None:
        check_amounts("allocatedResources", self.allocated_resources)


class PodStatus(Fields, frozen=True):
    phase: str = ""
    start_time: Time | None = None
    nominated_node_name: str = ""
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()

    def condition(self, kind: str) -> Condition:
        """An empty condition stands for a missing one."""
        return next((each for each in self.conditions if each.type == kind), Condition())


class Pod(Object, frozen=True):
    GROUP_KIND: ClassVar = GroupKind("", "Pod")

    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()

    @property
    def finished(self) -> bool:
        """A finished pod holds no room."""
        return self.status.phase in ("Succeeded", "Failed")

    @property
    def is_bound(self) -> bool:
        """A pod from a template that names a node has yet to be let in there."""
        return bool(self.spec.node_name) and not self.source.generated

    @property
    def is_healthy(self) -> bool:
        """As disruption budgets count it. A bound pod that was written by hand is taken to run."""
        if self.terminating or self.finished:
            return False
        if not self.status.conditions:
            return bool(self.spec.node_name)
        return self.status.condition("Ready").status == "True"

    @property
    def terminating(self) -> bool:
        return self.metadata.deletion_timestamp is not None
