"""Views of ResourceClaims and their templates: the devices asked for, and those allocated.

Fields are named as in `resource.k8s.io/v1`, and have the API server's defaults.
"""

from typing import ClassVar, Literal

from msgspec import field
from msgspec.structs import force_setattr

from kuberth.objects.devices import (
    GROUP,
    DeviceConfiguration,
    DeviceSelector,
    DeviceTaint,
    OpaqueConfiguration,
    check_unique,
)
from kuberth.objects.meta import Count, Fields, GroupKind, Metadata, Name, Object, Time
from kuberth.objects.pod import Condition
from kuberth.objects.quantity import ResourceList, check_amounts
from kuberth.objects.selectors import NodeSelector

FINALIZER = "resource.kubernetes.io/delete-protection"
POD_CLAIM_NAME = "resource.kubernetes.io/pod-claim-name"
"""The annotation that names the entry of `spec.resourceClaims` for which a claim was made."""
EXTENDED_RESOURCE_CLAIM = "resource.kubernetes.io/extended-resource-claim"
"""The annotation of a claim that the scheduler made for a pod's extended resources."""
MAX_RESERVED_FOR = 256


class DeviceToleration(Fields, frozen=True):
    """A request's toleration. An empty key or effect matches every key or effect."""

    key: str = ""
    operator: Literal["", "Equal", "Exists"] = "Equal"
    value: str = ""
    effect: str = ""
    toleration_seconds: int | None = None

    def __post_init__(self) -> None:
        if not self.operator:
            force_setattr(self, "operator", "Equal")

    def tolerates(self, taint: DeviceTaint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        return self.operator == "Exists" or self.value == taint.value


class CapacityRequirements(Fields, frozen=True):
    requests: ResourceList = {}

    def __post_init__(self) -> None:
        check_amounts("requests", self.requests)


class DeviceDemand(Fields, frozen=True):
    """What an exact request and a subrequest have in common. `count` is 0 only with `All`."""

    device_class_name: Name
    selectors: tuple[DeviceSelector, ...] = ()
    allocation_mode: Literal["", "ExactCount", "All"] = "ExactCount"
    count: Count = 0
    tolerations: tuple[DeviceToleration, ...] = ()
    capacity: CapacityRequirements | None = None

    def __post_init__(self) -> None:
        if self.allocation_mode != "All":
            force_setattr(self, "allocation_mode", "ExactCount")
            force_setattr(self, "count", self.count or 1)
        elif self.count:
            raise ValueError("count: must be left out when allocationMode is All")


class ExactDeviceRequest(DeviceDemand, frozen=True):
    admin_access: bool = False


class DeviceSubRequest(DeviceDemand, frozen=True, kw_only=True):
    name: Name


class DeviceRequest(Fields, frozen=True):
    """One request of a claim: either exact, or alternatives in order of preference."""

    name: Name
    exactly: ExactDeviceRequest | None = None
    first_available: tuple[DeviceSubRequest, ...] = ()

    def __post_init__(self) -> None:
        if (self.exactly is None) != bool(self.first_available):
            raise ValueError("needs either `exactly` or `firstAvailable`")
        check_unique("firstAvailable", (each.name for each in self.first_available))


class DeviceConstraint(Fields, frozen=True):
    """An attribute in which the devices of these requests, or of all, must agree or differ."""

    requests: tuple[str, ...] = ()
    match_attribute: str | None = None
    distinct_attribute: str | None = None


class DeviceClaim(Fields, frozen=True):
    requests: tuple[DeviceRequest, ...] = ()
    constraints: tuple[DeviceConstraint, ...] = ()
    config: tuple[DeviceConfiguration, ...] = ()

    def __post_init__(self) -> None:
        check_unique("requests", (each.name for each in self.requests))


class ResourceClaimSpec(Fields, frozen=True):
    devices: DeviceClaim = DeviceClaim()


class AllocatedDevice(Fields, frozen=True):
    """A DeviceRequestAllocationResult. `request` is `request/subrequest` for an alternative."""

    request: str
    driver: str
    pool: str
    device: str
    admin_access: bool = False
    tolerations: tuple[DeviceToleration, ...] = ()
    binding_conditions: tuple[str, ...] = ()
    binding_failure_conditions: tuple[str, ...] = ()
    share_id: str | None = field(default=None, name="shareID")
    consumed_capacity: ResourceList = {}

    def __post_init__(self) -> None:
        check_amounts("consumedCapacity", self.consumed_capacity)


class AllocationConfiguration(Fields, frozen=True):
    """A DeviceAllocationConfiguration. `source` is FromClass or FromClaim."""

    source: str
    requests: tuple[str, ...] = ()
    opaque: OpaqueConfiguration | None = None


class DeviceAllocationResult(Fields, frozen=True):
    results: tuple[AllocatedDevice, ...] = ()
    config: tuple[AllocationConfiguration, ...] = ()


class AllocationResult(Fields, frozen=True):
    """A claim's devices. Without a `node_selector` every node can use them."""

    devices: DeviceAllocationResult = DeviceAllocationResult()
    node_selector: NodeSelector | None = None
    allocation_timestamp: Time | None = None


class Consumer(Fields, frozen=True):
    """One entry of `status.reservedFor`. A pod that no API server has stored has no uid."""

    resource: str
    name: str
    uid: str = ""
    api_group: str = ""


class AllocatedDeviceStatus(Fields, frozen=True):
    """What a driver reports of an allocated device, such as its binding conditions."""

    driver: str
    pool: str
    device: str
    share_id: str | None = field(default=None, name="shareID")
    conditions: tuple[Condition, ...] = ()


class ResourceClaimStatus(Fields, frozen=True):
    allocation: AllocationResult | None = None
    reserved_for: tuple[Consumer, ...] = ()
    devices: tuple[AllocatedDeviceStatus, ...] = ()


class ResourceClaim(Object, frozen=True):
    """A ResourceClaim."""

    GROUP_KIND: ClassVar = GroupKind(GROUP, "ResourceClaim")

    spec: ResourceClaimSpec = ResourceClaimSpec()
    status: ResourceClaimStatus = ResourceClaimStatus()


class ResourceClaimTemplateSpec(Fields, frozen=True):
    metadata: Metadata = Metadata()
    spec: ResourceClaimSpec = ResourceClaimSpec()


class ResourceClaimTemplate(Object, frozen=True):
    """A ResourceClaimTemplate, from which each pod that names it gets a claim of its own."""

    GROUP_KIND: ClassVar = GroupKind(GROUP, "ResourceClaimTemplate")

    spec: ResourceClaimTemplateSpec = ResourceClaimTemplateSpec()
