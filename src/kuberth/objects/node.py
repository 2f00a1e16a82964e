"""Views of nodes, their taints, and the tolerations that pods have for those."""

import re
from typing import ClassVar, Literal

from kuberth.objects.meta import Fields, GroupKind, Name, Object
from kuberth.objects.quantity import ResourceList, check_amounts

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"
OLD_REGION = "failure-domain.beta.kubernetes.io/region"
CONTROL_PLANE_ROLES = "node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,18}")


class Taint(Fields, frozen=True):
    """A node's taint. `str` gives kubectl's `key=value:Effect`."""

    key: Name
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
    value: str = ""

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


CORDON = Taint("node.kubernetes.io/unschedulable", "NoSchedule")


class Toleration(Fields, frozen=True):
    """A pod's toleration. An empty key or effect matches every key or effect."""

    key: str = ""
    operator: Literal["", "Equal", "Exists", "Lt", "Gt"] = ""
    value: str = ""
    effect: Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"] = ""
    toleration_seconds: int | None = None

    def __post_init__(self) -> None:
        if not self.key and self.operator != "Exists":
            raise ValueError("operator: must be Exists when there is no key")
        if self.value and self.operator == "Exists":
            raise ValueError("value: must be empty when the operator is Exists")

    @property
    def compares(self) -> bool:
        """Whether the operator is Lt or Gt, which only a feature gate allows."""
        return self.operator in ("Lt", "Gt")

    def tolerates(self, taint: Taint) -> bool:
        """Return whether this matches the taint. Lt and Gt say how the taint's number must be."""
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if not self.compares:
            return self.operator == "Exists" or self.value == taint.value
        bound, number = _int64(self.value), _int64(taint.value)
        if bound is None or number is None:
            return False
        return number < bound if self.operator == "Lt" else number > bound


def _int64(text: str) -> int | None:
    """Read a whole number in its one allowed form, without a plus sign or leading zeros."""
    return int(text) if _WHOLE_NUMBER.fullmatch(text) and -(2**63) <= int(text) < 2**63 else None


class NodeSpec(Fields, frozen=True):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class NodeImage(Fields, frozen=True):
    """A container image that a node has pulled, under all of its names."""

    names: tuple[str, ...] = ()
    size_bytes: int = 0


class NodeCondition(Fields, frozen=True):
    type: str = ""
    status: str = ""


class NodeSystemInfo(Fields, frozen=True):
    kubelet_version: str = ""


class NodeStatus(Fields, frozen=True):
    conditions: tuple[NodeCondition, ...] = ()
    capacity: ResourceList = {}
    allocatable: ResourceList = {}
    images: tuple[NodeImage, ...] = ()
    declared_features: tuple[str, ...] = ()
    node_info: NodeSystemInfo = NodeSystemInfo()

    def __post_init__(self) -> None:
        check_amounts("capacity", self.capacity)
        check_amounts("allocatable", self.allocatable)


class Node(Object, frozen=True):
    """A Node."""

    GROUP_KIND: ClassVar = GroupKind("", "Node")
    NAMESPACED: ClassVar = False

    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()

    @property
    def allocatable(self) -> ResourceList:
        """What pods may use. Like the API server, it falls back on the capacity."""
        return self.status.allocatable or self.status.capacity

    @property
    def is_ready(self) -> bool:
        """Whether the node is Ready. One without that condition, as written by hand, is."""
        return all(each.status == "True" for each in self.status.conditions if each.type == "Ready")
