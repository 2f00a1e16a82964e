"""Views of what DRA drivers and administrators publish: slices of devices, classes and taints.

Fields are named as in `resource.k8s.io/v1`. `device_versions` converts the older versions.
"""

import re
from collections.abc import Iterable
from typing import Any, ClassVar

from msgspec import field
from msgspec.structs import astuple

from kuberth.objects.meta import Fields, GroupKind, Name, Object, Positive, Time
from kuberth.objects.quantity import Quantity, milli
from kuberth.objects.selectors import NodeSelector

GROUP = "resource.k8s.io"

_NUMBER, _WORDS = "(0|[1-9][0-9]*)", r"[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*"
_SEMVER = rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(-{_WORDS})?(\+{_WORDS})?"


def check_quantity(name: str, quantity: Quantity | None) -> None:
    """Raise ValueError, naming the field, unless the value is absent or a quantity."""
    try:
        if quantity is not None:
            milli(quantity)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def check_unique(name: str, names: Iterable[str]) -> None:
    """Raise ValueError if two items of the list called `name` have the same name."""
    seen: set[str] = set()
    for index, each in enumerate(names):
        if each in seen:
            raise ValueError(f"{name}[{index}]: the name {each[:80]!r} is used twice")
        seen.add(each)


class DeviceAttribute(Fields, frozen=True):
    """One attribute of a device. Exactly one field is set. The lists are behind a gate."""

    int_value: int | None = field(default=None, name="int")
    bool_value: bool | None = field(default=None, name="bool")
    string_value: str | None = field(default=None, name="string")
    version_value: str | None = field(default=None, name="version")
    ints: tuple[int, ...] | None = None
    bools: tuple[bool, ...] | None = None
    strings: tuple[str, ...] | None = None
    versions: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if (values := astuple(self)).count(None) != len(values) - 1:
            raise ValueError("needs exactly one of int, bool, string and version")
        if self.version_value is not None and not re.fullmatch(_SEMVER, self.version_value):
            raise ValueError(f"version: {self.version_value[:64]!r} is not such as 1.2.3")


class CapacityRange(Fields, frozen=True):
    """A CapacityRequestPolicyRange: a request is rounded up to `min` plus a multiple of `step`."""

    min: Quantity
    max: Quantity | None = None
    step: Quantity | None = None

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            check_quantity(name, getattr(self, name))


class CapacityRequestPolicy(Fields, frozen=True):
    """How much of a shared device's capacity one request may take."""

    default: Quantity | None = None
    valid_values: tuple[Quantity, ...] = ()
    valid_range: CapacityRange | None = None

    def __post_init__(self) -> None:
        check_quantity("default", self.default)
        for each in self.valid_values:
            check_quantity("validValues", each)


class Counter(Fields, frozen=True):
    value: Quantity

    def __post_init__(self) -> None:
        check_quantity("value", self.value)


class DeviceCapacity(Counter, frozen=True):
    request_policy: CapacityRequestPolicy | None = None


class CounterSet(Fields, frozen=True):
    """Counters that a pool's devices share, as the partitions of one GPU share its memory."""

    name: Name
    counters: dict[str, Counter] = {}


class CounterConsumption(Fields, frozen=True):
    """What a device takes from a counter set while it is allocated."""

    counter_set: Name
    counters: dict[str, Counter] = {}


class DeviceTaint(Fields, frozen=True):
    """A device's taint. Effects other than NoSchedule and NoExecute have no bearing."""

    key: Name
    effect: Name
    value: str = ""
    time_added: Time | None = None

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


class Device(Fields, frozen=True):
    """One device. It selects nodes itself only if its slice has `per_device_node_selection`."""

    name: Name
    attributes: dict[str, DeviceAttribute] = {}
    capacity: dict[str, DeviceCapacity] = {}
    consumes_counters: tuple[CounterConsumption, ...] = ()
    node_name: str = ""
    node_selector: NodeSelector | None = None
    all_nodes: bool = False
    taints: tuple[DeviceTaint, ...] = ()
    binds_to_node: bool = False
    binding_conditions: tuple[str, ...] = ()
    binding_failure_conditions: tuple[str, ...] = ()
    allow_multiple_allocations: bool = False
    node_allocatable_resource_mappings: dict[str, Any] = {}


class ResourcePool(Fields, frozen=True):
    name: Name
    resource_slice_count: Positive
    generation: int = 0


class ResourceSliceSpec(Fields, frozen=True):
    """A ResourceSlice's spec. Exactly one of the four ways to select nodes is set."""

    driver: Name
    pool: ResourcePool
    node_name: str = ""
    node_selector: NodeSelector | None = None
    all_nodes: bool = False
    per_device_node_selection: bool = False
    devices: tuple[Device, ...] = ()
    shared_counters: tuple[CounterSet, ...] = ()

    def __post_init__(self) -> None:
        if _ways_to_nodes(self) + self.per_device_node_selection != 1:
            raise ValueError(
                "needs exactly one of nodeName, nodeSelector, allNodes and perDeviceNodeSelection"
            )
        for index, device in enumerate(self.devices):
            if _ways_to_nodes(device) != self.per_device_node_selection:
                raise ValueError(
                    f"devices[{index}]: needs exactly one of nodeName, nodeSelector and allNodes "
                    "if the slice has perDeviceNodeSelection, and otherwise none"
                )
        check_unique("devices", (each.name for each in self.devices))
        check_unique("sharedCounters", (each.name for each in self.shared_counters))


def _ways_to_nodes(part: Device | ResourceSliceSpec) -> int:
    return bool(part.node_name) + (part.node_selector is not None) + part.all_nodes


class ResourceSlice(Object, frozen=True, kw_only=True):
    """A ResourceSlice: some or all of the devices in one pool of one driver."""

    GROUP_KIND: ClassVar = GroupKind(GROUP, "ResourceSlice")
    NAMESPACED: ClassVar = False

    spec: ResourceSliceSpec


class CelSelector(Fields, frozen=True):
    expression: Name


class DeviceSelector(Fields, frozen=True):
    cel: CelSelector


class OpaqueConfiguration(Fields, frozen=True):
    """Settings for a driver, which the scheduler copies into the allocation without reading."""

    driver: Name
    parameters: Any = None


class DeviceConfiguration(Fields, frozen=True):
    """A class's or a claim's configuration. That of a class names no requests."""

    requests: tuple[str, ...] = ()
    opaque: OpaqueConfiguration | None = None


class DeviceClassSpec(Fields, frozen=True):
    selectors: tuple[DeviceSelector, ...] = ()
    config: tuple[DeviceConfiguration, ...] = ()
    extended_resource_name: str = ""


class DeviceClass(Object, frozen=True):
    """A DeviceClass."""

    GROUP_KIND: ClassVar = GroupKind(GROUP, "DeviceClass")
    NAMESPACED: ClassVar = False

    spec: DeviceClassSpec = DeviceClassSpec()


class DeviceTaintSelector(Fields, frozen=True):
    """The devices that meet every field which is set. The last two exist only in 1.33 and 1.34."""

    driver: str | None = None
    pool: str | None = None
    device: str | None = None
    device_class_name: str | None = None
    selectors: tuple[DeviceSelector, ...] = ()


class DeviceTaintRuleSpec(Fields, frozen=True):
    """A taint and its devices. Without a selector it taints none; an empty one selects all."""

    taint: DeviceTaint
    device_selector: DeviceTaintSelector | None = None


class DeviceTaintRule(Object, frozen=True, kw_only=True):
    """A DeviceTaintRule, with which an administrator taints devices."""

    GROUP_KIND: ClassVar = GroupKind(GROUP, "DeviceTaintRule")
    NAMESPACED: ClassVar = False

    spec: DeviceTaintRuleSpec
