"""Views of pods and their parts."""

from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, field

from kuberth.objects.affinity import Affinity, SpreadConstraint
from kuberth.objects.disks import DiskSources
from kuberth.objects.meta import Fields, GroupKind, Int32, Labels, Name, Object, Time
from kuberth.objects.node import Toleration
from kuberth.objects.quantity import ResourceList, check_amounts

DEFAULT_SCHEDULER = "default-scheduler"

IDLE_SPEC_KEYS = (
    "activeDeadlineSeconds automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks "
    "ephemeralContainers hostAliases hostIPC hostPID hostname hostnameOverride imagePullSecrets os "
    "readinessGates restartPolicy securityContext serviceAccount serviceAccountName "
    "setHostnameAsFQDN shareProcessNamespace subdomain terminationGracePeriodSeconds"
)
"""The keys of a pod's spec that are known not to bear on where kube-scheduler puts the pod."""

PortNumber = Annotated[int, Meta(ge=0, le=65535)]
PreemptionPolicy = Literal["PreemptLowerPriority", "Never"]


class Resources(Fields, frozen=True):
    """ResourceRequirements: valid, non-negative quantities by resource name, as written."""

    requests: ResourceList = {}
    limits: ResourceList = {}

    def __post_init__(self) -> None:
        check_amounts("requests", self.requests)
        if self.limits:
            check_amounts("limits", self.limits)


class Port(Fields, frozen=True):
    """A ContainerPort."""

    container_port: PortNumber = 0
    host_port: PortNumber = 0
    host_ip: str = field(default="", name="hostIP")
    protocol: Literal["", "TCP", "UDP", "SCTP"] = ""


class RestartRule(Fields, frozen=True):
    """One of a container's `restartPolicyRules`."""

    action: str = ""


class Container(Fields, frozen=True):
    """A container or an init container."""

    name: str = ""
    image: str = ""
    resources: Resources = Resources()
    ports: tuple[Port, ...] = ()
    restart_policy: str = ""
    restart_policy_rules: tuple[RestartRule, ...] = ()

    @property
    def is_sidecar(self) -> bool:
        """Whether this, if it is an init container, keeps running beside the others."""
        return self.restart_policy == "Always"


class ClaimSource(Fields, frozen=True):
    """A volume's `persistentVolumeClaim`."""

    claim_name: Name


class EphemeralSource(Fields, frozen=True):
    """A volume's `ephemeral`, whose claim template stays plain data."""

    volume_claim_template: dict[str, Any] = {}


class EmptyDirSource(Fields, frozen=True):
    medium: str = ""


class HostPathSource(Fields, frozen=True):
    path: str = ""


class ImageSource(Fields, frozen=True):
    reference: str = ""


class Volume(DiskSources, frozen=True):
    """One of a pod's volumes. Sources that do not bear on placement are not read."""

    name: str = ""
    empty_dir: EmptyDirSource | None = None
    host_path: HostPathSource | None = None
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: EphemeralSource | None = None
    image: ImageSource | None = None

    def claim_name(self, pod_name: str) -> str | None:
        """Return the name of the claim that the volume uses in this pod, or None."""
        if self.persistent_volume_claim:
            return self.persistent_volume_claim.claim_name
        return f"{pod_name}-{self.name}" if self.ephemeral else None


class NameOnly(Fields, frozen=True):
    """A scheduling gate, of which only the name is read."""

    name: str = ""


class PodResourceClaim(Fields, frozen=True):
    """One of `spec.resourceClaims`. It names either a claim or a template."""

    name: str = ""
    resource_claim_name: str = ""
    resource_claim_template_name: str = ""


class PodSpec(Fields, frozen=True, eq=False):
    """A pod's spec. It compares and hashes by identity, so that caches can key on it cheaply.

    New or pending pods that were written alike share one instance. Bound pods of one workload share
    its parts instead; see `pod_decoder`.
    """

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
    scheduling_gates: tuple[NameOnly, ...] = ()
    resource_claims: tuple[PodResourceClaim, ...] = ()
    host_users: bool | None = None
    scheduling_group: dict[str, str | None] | None = None
    """Plain data, like `workload_ref`, so that a key which is not modelled can be told."""
    workload_ref: dict[str, str | None] | None = None
    unknown_keys: tuple[str, ...] = field(default=(), name="<unknown>")
    """The keys that a pod's spec has beside `SPEC_KEYS`. Any of them might bear on placement."""

    def __post_init__(self) -> None:
        if self.overhead:
            check_amounts("overhead", self.overhead)


SPEC_KEYS = frozenset((*PodSpec.__struct_encode_fields__, *IDLE_SPEC_KEYS.split())) - {"<unknown>"}
"""The keys of a pod's spec that are either modelled or idle."""


class Condition(Fields, frozen=True):
    """One of the `status.conditions` of a pod or a Job."""

    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""


class ContainerStatus(Fields, frozen=True):
    """The resources that a container really has, which differ from its spec in a resize."""

    name: str = ""
    resources: Resources | None = None
    allocated_resources: ResourceList = {}

    def __post_init__(self) -> None:
        check_amounts("allocatedResources", self.allocated_resources)


class PodResourceClaimStatus(Fields, frozen=True):
    """The claim that was made from a template. Without a name, the pod needs none."""

    name: str = ""
    resource_claim_name: str = ""


class ExtendedResourceRequest(Fields, frozen=True):
    """The request of a claim that serves one extended resource of one container."""

    container_name: str
    resource_name: str
    request_name: str


class ExtendedResourceClaimStatus(Fields, frozen=True):
    """The claim that the scheduler made for the extended resources that DRA serves."""

    resource_claim_name: str
    request_mappings: tuple[ExtendedResourceRequest, ...] = ()


class PodStatus(Fields, frozen=True):
    """A pod's status."""

    phase: str = ""
    start_time: Time | None = None
    nominated_node_name: str = ""
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    resources: Resources | None = None
    """With `allocated_resources`, what the pod as a whole really has."""
    allocated_resources: ResourceList = {}
    resource_claim_statuses: tuple[PodResourceClaimStatus, ...] = ()
    extended_resource_claim_status: ExtendedResourceClaimStatus | None = None

    def __post_init__(self) -> None:
        if self.allocated_resources:
            check_amounts("allocatedResources", self.allocated_resources)

    def condition(self, kind: str) -> Condition:
        """Return the condition of this type, or one with empty fields if there is none."""
        return next((each for each in self.conditions if each.type == kind), Condition())


class Pod(Object, frozen=True):
    """A Pod."""

    GROUP_KIND: ClassVar = GroupKind("", "Pod")

    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()

    @property
    def finished(self) -> bool:
        """Whether the pod has succeeded or failed, and so uses no resources."""
        return self.status.phase in ("Succeeded", "Failed")

    @property
    def is_bound(self) -> bool:
        """Whether the pod is on a node. A generated pod that names one has yet to be let in."""
        return bool(self.spec.node_name) and not self.source.generated

    @property
    def is_healthy(self) -> bool:
        """Whether disruption budgets count the pod as healthy.

        A pod without conditions, as written by hand, is healthy if it names a node.
        """
        if self.terminating or self.finished:
            return False
        if not self.status.conditions:
            return bool(self.spec.node_name)
        return self.status.condition("Ready").status == "True"

    @property
    def resource_claim_names(self) -> list[str]:
        """The ResourceClaims that the pod uses, without those that have yet to be made."""
        made = {each.name: each.resource_claim_name for each in self.status.resource_claim_statuses}
        names = [c.resource_claim_name or made.get(c.name, "") for c in self.spec.resource_claims]
        if extended := self.status.extended_resource_claim_status:
            names.append(extended.resource_claim_name)
        return [name for name in dict.fromkeys(names) if name]

    @property
    def terminating(self) -> bool:
        """Whether the pod's deletion has begun."""
        return self.metadata.deletion_timestamp is not None
