"""PropagationPolicies and ClusterPropagationPolicies, which have the same fields."""

from typing import Literal

from msgspec.structs import replace

from kuberth.framework.fleet.columns import UncheckedSelector
from kuberth.karmada.placement import Placement
from kuberth.objects.meta import Fields, GroupKind, Int32, Labels, Name, Object

POLICY = GroupKind("policy.karmada.io", "PropagationPolicy")
CLUSTER_POLICY = GroupKind("policy.karmada.io", "ClusterPropagationPolicy")


class ResourceSelector(Fields, frozen=True):
    api_version: Name
    kind: Name
    namespace: str = ""
    name: str = ""
    label_selector: UncheckedSelector | None = None

    @property
    def precision(self) -> int:
        """How narrowly it selects: 2 by name, 1 by labels, and 0 for a whole kind."""
        return 2 if self.name else int(self.label_selector is not None)

    def accepts(self, labels: Labels) -> bool:
        """Whether the labels match. With a name any do, and with an invalid selector none do."""
        if self.name or self.label_selector is None:
            return True
        try:
            return all(r.accepts(labels.get(r.key)) for r in self.label_selector.requirements())
        except ValueError:
            return False


class PrioritySource(Fields, frozen=True):
    priority_class_source: str = ""
    priority_class_name: str = ""


class PolicySpec(Fields, frozen=True):
    resource_selectors: tuple[ResourceSelector, ...] = ()
    placement: Placement = Placement()
    priority: Int32 = 0
    preemption: Literal["", "Always", "Never"] = ""
    dependent_overrides: tuple[str, ...] = ()
    scheduler_name: str = ""
    activation_preference: Literal["", "Lazy"] = ""
    schedule_priority: PrioritySource | None = None


class PropagationPolicy(Object, frozen=True):
    """A PropagationPolicy, or a ClusterPropagationPolicy if it has no namespace."""

    spec: PolicySpec = PolicySpec()

    @property
    def placement(self) -> Placement:
        """`spec.placement`, with the defaults that Karmada's webhook fills in."""
        placement, scheduling = self.spec.placement, self.spec.placement.replica_scheduling
        spreads = tuple(
            replace(
                each,
                spread_by_field=each.spread_by_field or ("" if each.spread_by_label else "cluster"),
                min_groups=each.min_groups or 1,
            )
            for each in placement.spread_constraints
        )
        if scheduling and scheduling.replica_scheduling_type == "Divided":
            preference = scheduling.replica_division_preference or "Weighted"
            scheduling = replace(scheduling, replica_division_preference=preference)
        return replace(placement, spread_constraints=spreads, replica_scheduling=scheduling)
