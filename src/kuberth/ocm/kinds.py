"""The kinds that a Placement is decided from."""

from typing import Literal

from kuberth.cel.go_quantity import parse_quantity
from kuberth.framework.fleet.columns import UncheckedSelector
from kuberth.objects.meta import Fields, GroupKind, Int32, Object, Time
from kuberth.objects.quantity import ResourceList

GROUP = "cluster.open-cluster-management.io"
SET_LABEL = f"{GROUP}/clusterset"
PLACEMENT_LABEL = f"{GROUP}/placement"
GROUP_NAME_LABEL = f"{GROUP}/decision-group-name"
GROUP_INDEX_LABEL = f"{GROUP}/decision-group-index"

Key = tuple[str, str]
"""A Placement's namespace and name."""


class ClusterTaint(Fields, frozen=True):
    key: str
    effect: Literal["NoSelect", "PreferNoSelect", "NoSelectIfNew"]
    value: str = ""
    time_added: Time | None = None


class ClusterClaim(Fields, frozen=True):
    name: str = ""
    value: str = ""


class ManagedClusterSpec(Fields, frozen=True):
    taints: tuple[ClusterTaint, ...] = ()


class ManagedClusterStatus(Fields, frozen=True):
    allocatable: ResourceList = {}
    capacity: ResourceList = {}
    cluster_claims: tuple[ClusterClaim, ...] = ()

    def __post_init__(self) -> None:
        for field, amounts in (("allocatable", self.allocatable), ("capacity", self.capacity)):
            for resource, quantity in amounts.items():
                try:
                    parse_quantity(str(quantity))
                except ValueError as error:
                    raise ValueError(f"{field}[{resource}]: {error}") from None


class ManagedCluster(Object, frozen=True):
    GROUP_KIND = GroupKind(GROUP, "ManagedCluster")
    NAMESPACED = False

    spec: ManagedClusterSpec = ManagedClusterSpec()
    status: ManagedClusterStatus = ManagedClusterStatus()

    @property
    def claims(self) -> dict[str, str]:
        return {claim.name: claim.value for claim in self.status.cluster_claims}


class SetSelector(Fields, frozen=True):
    selector_type: Literal["", "ExclusiveClusterSetLabel", "LabelSelector"] = ""
    label_selector: UncheckedSelector | None = None


class SetSpec(Fields, frozen=True):
    cluster_selector: SetSelector = SetSelector()


class ManagedClusterSet(Object, frozen=True):
    GROUP_KIND = GroupKind(GROUP, "ManagedClusterSet")
    NAMESPACED = False

    spec: SetSpec = SetSpec()


class ManagedClusterSetBinding(Object, frozen=True):
    """Lets a namespace use the set that has the binding's name, whatever its spec says."""

    GROUP_KIND = GroupKind(GROUP, "ManagedClusterSetBinding")


class Score(Fields, frozen=True):
    name: str
    value: Int32


class ScoreStatus(Fields, frozen=True):
    scores: tuple[Score, ...] = ()
    valid_until: Time | None = None


class AddOnPlacementScore(Object, frozen=True):
    """An add-on's scores for the cluster that its namespace is named after."""

    GROUP_KIND = GroupKind(GROUP, "AddOnPlacementScore")

    status: ScoreStatus = ScoreStatus()


class ClusterDecision(Fields, frozen=True):
    cluster_name: str
    reason: str = ""
    score: int = 0


class DecisionStatus(Fields, frozen=True):
    decisions: tuple[ClusterDecision, ...] = ()


class PlacementDecision(Object, frozen=True):
    GROUP_KIND = GroupKind(GROUP, "PlacementDecision")

    status: DecisionStatus = DecisionStatus()

    @property
    def clusters(self) -> list[str]:
        return [choice.cluster_name for choice in self.status.decisions]


def placement_of(decision: Object) -> Key:
    """Return the Placement that a PlacementDecision belongs to, going by its label."""
    return decision.namespace, decision.metadata.labels.get(PLACEMENT_LABEL, "")
