"""Karmada's Placement: the part of a policy or a binding that says where a workload may go.

Every field is decoded, in Karmada's order, because the placement is written back as JSON.
"""

from enum import Enum
from typing import Annotated

from msgspec import Meta
from msgspec.structs import force_setattr

from kuberth.framework.fleet.columns import UncheckedRequirement, UncheckedSelector
from kuberth.objects.meta import Count, Fields
from kuberth.objects.node import Toleration


class FieldSelector(Fields, frozen=True):
    match_expressions: tuple[UncheckedRequirement, ...] = ()


class ClusterAffinity(Fields, frozen=True):
    label_selector: UncheckedSelector | None = None
    field_selector: FieldSelector | None = None
    cluster_names: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class OverflowAffinity(ClusterAffinity, frozen=True):
    """Further clusters, which get only the replicas that the earlier ones have no room for."""

    affinity_name: str = ""


class ClusterAffinityTerm(OverflowAffinity, frozen=True):
    """One of `clusterAffinities`, which are tried in order until one works."""

    overflow_affinities: tuple[OverflowAffinity, ...] = ()


class ClusterToleration(Toleration, frozen=True):
    def __post_init__(self) -> None:
        """Karmada accepts what an API server would refuse in a pod."""


class ClusterSpreadConstraint(Fields, frozen=True):
    spread_by_field: str = ""
    spread_by_label: str = ""
    max_groups: Count = 0
    min_groups: Count = 0


class StaticWeight(Fields, frozen=True):
    target_cluster: ClusterAffinity
    weight: Annotated[int, Meta(ge=0, le=2**63 - 1)]


class WeightPreference(Fields, frozen=True):
    static_weight_list: tuple[StaticWeight, ...] = ()
    dynamic_weight: str = ""


class Strategy(Enum):
    """How replicas are divided, as the fields of `replicaScheduling` together decide it."""

    DUPLICATED = "Duplicated"
    AGGREGATED = "Aggregated"
    STATIC = "static weights"
    DYNAMIC = "dynamic weights"
    UNSUPPORTED = "unsupported"


class ReplicaScheduling(Fields, frozen=True):
    replica_scheduling_type: str = ""
    replica_division_preference: str = ""
    weight_preference: WeightPreference | None = None

    def __post_init__(self) -> None:
        if not self.replica_scheduling_type:  # The API's default, which must also be written.
            force_setattr(self, "replica_scheduling_type", "Divided")

    @property
    def strategy(self) -> Strategy:
        kind, weights = self.replica_scheduling_type, self.weight_preference
        if kind != "Divided":
            return Strategy.DUPLICATED if kind == "Duplicated" else Strategy.UNSUPPORTED
        if (preference := self.replica_division_preference) != "Weighted":
            return Strategy.AGGREGATED if preference == "Aggregated" else Strategy.UNSUPPORTED
        return Strategy.DYNAMIC if weights and weights.dynamic_weight else Strategy.STATIC


class GroupBy(Fields, frozen=True):
    group_by_label_key: str


class WorkloadAffinity(Fields, frozen=True):
    affinity: GroupBy | None = None
    anti_affinity: GroupBy | None = None


class Placement(Fields, frozen=True):
    cluster_affinity: ClusterAffinity | None = None
    cluster_affinities: tuple[ClusterAffinityTerm, ...] = ()
    cluster_tolerations: tuple[ClusterToleration, ...] = ()
    spread_constraints: tuple[ClusterSpreadConstraint, ...] = ()
    replica_scheduling: ReplicaScheduling | None = None
    workload_affinity: WorkloadAffinity | None = None

    @property
    def strategy(self) -> Strategy:
        written = self.replica_scheduling
        return written.strategy if written else Strategy.DUPLICATED

    @property
    def weights(self) -> WeightPreference | None:
        return self.replica_scheduling.weight_preference if self.replica_scheduling else None

    def term(self, name: str) -> ClusterAffinityTerm | None:
        return next((each for each in self.cluster_affinities if each.affinity_name == name), None)

    def terms_from(self, name: str) -> list[str]:
        """Return the names of the terms to try, in order, starting at the one in use.

        Karmada never goes back to an earlier term. Without terms, the list holds only `name`.
        """
        names = [each.affinity_name for each in self.cluster_affinities]
        return names[names.index(name) if name and name in names else 0 :] or [name]
