"""OCM's Placement, with the defaults of its CRD.

Decoding accepts most invalid values, since the controller reports those in a condition.
"""

from typing import Any

from kuberth.framework.fleet.columns import UncheckedRequirement, UncheckedSelector
from kuberth.objects.meta import Fields, GroupKind, Int32, Object, Time
from kuberth.ocm.kinds import GROUP

_DISABLED = f"{GROUP}/experimental-scheduling-disable"


class ClaimSelector(Fields, frozen=True):
    match_expressions: tuple[UncheckedRequirement, ...] = ()


class CelSelector(Fields, frozen=True):
    cel_expressions: tuple[str, ...] = ()


class GroupSelector(Fields, frozen=True):
    label_selector: UncheckedSelector = UncheckedSelector()
    claim_selector: ClaimSelector = ClaimSelector()


class ClusterSelector(GroupSelector, frozen=True):
    cel_selector: CelSelector = CelSelector()


class ClusterPredicate(Fields, frozen=True):
    required_cluster_selector: ClusterSelector = ClusterSelector()


class PlacementToleration(Fields, frozen=True):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""
    toleration_seconds: int | None = None


class AddOnScore(Fields, frozen=True):
    resource_name: str = ""
    score_name: str = ""


class ScoreCoordinate(Fields, frozen=True):
    type: str = "BuiltIn"
    built_in: str = ""
    add_on: AddOnScore | None = None


class PrioritizerConfig(Fields, frozen=True):
    score_coordinate: ScoreCoordinate | None = None
    weight: Int32 = 1


class PrioritizerPolicy(Fields, frozen=True):
    mode: str = ""
    configurations: tuple[PrioritizerConfig, ...] = ()


class SpreadConstraintsTerm(Fields, frozen=True):
    topology_key: str = ""
    topology_key_type: str = ""
    max_skew: Int32 = 1
    when_unsatisfiable: str = "ScheduleAnyway"


class SpreadPolicy(Fields, frozen=True):
    spread_constraints: tuple[SpreadConstraintsTerm, ...] = ()


class NamedGroup(Fields, frozen=True):
    group_name: str = ""
    group_cluster_selector: GroupSelector = GroupSelector()


class GroupStrategy(Fields, frozen=True):
    decision_groups: tuple[NamedGroup, ...] = ()
    clusters_per_decision_group: Int32 | str = 0


class DecisionStrategy(Fields, frozen=True):
    group_strategy: GroupStrategy = GroupStrategy()


class PlacementSpec(Fields, frozen=True):
    cluster_sets: tuple[str, ...] = ()
    number_of_clusters: Int32 | None = None
    predicates: tuple[ClusterPredicate, ...] = ()
    prioritizer_policy: PrioritizerPolicy = PrioritizerPolicy()
    spread_policy: SpreadPolicy = SpreadPolicy()
    tolerations: tuple[PlacementToleration, ...] = ()
    decision_strategy: DecisionStrategy = DecisionStrategy()
    sort_by: str = ""
    score_rate_limit: str = ""


class PlacementStatus(Fields, frozen=True):
    number_of_selected_clusters: int = 0
    decision_groups: list[dict[str, Any]] = []
    conditions: list[dict[str, Any]] = []
    last_score_update_time: Time | None = None


class Placement(Object, frozen=True):
    GROUP_KIND = GroupKind(GROUP, "Placement")

    spec: PlacementSpec = PlacementSpec()
    status: PlacementStatus = PlacementStatus()


def why_ignored(placement: Object) -> str:
    """Return why the controller leaves a Placement alone, or "" if it decides it."""
    if placement.metadata.deletion_timestamp:
        return "it is being deleted"
    is_disabled = placement.metadata.annotations.get(_DISABLED) == "true"
    return f"it has the annotation {_DISABLED}" if is_disabled else ""
