"""ResourceBindings and ClusterResourceBindings, which have the same fields."""

from typing import Any

from kuberth.karmada.placement import Placement
from kuberth.objects.meta import Count, Fields, GroupKind, Int32, Labels, Name, Object, Time
from kuberth.objects.pod import Condition
from kuberth.objects.quantity import ResourceList, check_amounts

RESOURCE_BINDING = GroupKind("work.karmada.io", "ResourceBinding")
CLUSTER_RESOURCE_BINDING = GroupKind("work.karmada.io", "ClusterResourceBinding")
APPLIED_PLACEMENT = "policy.karmada.io/applied-placement"

Targets = dict[str, int]
"""Replicas by cluster, in the order of `spec.clusters`. 0 also stands for no count."""


class ObjectReference(Fields, frozen=True):
    """The workload, or other resource template, that a binding places."""

    api_version: str
    kind: Name
    name: Name
    namespace: str = ""
    uid: str = ""


class NodeClaim(Fields, frozen=True):
    """The nodes that a replica can run on. Only estimators read it, so it stays as written."""

    hard_node_affinity: dict[str, Any] | None = None
    node_selector: Labels = {}
    tolerations: tuple[dict[str, Any], ...] = ()


class ReplicaRequirements(Fields, frozen=True):
    node_claim: NodeClaim | None = None
    resource_request: ResourceList = {}
    namespace: str = ""
    priority_class_name: str = ""

    def __post_init__(self) -> None:
        check_amounts("resourceRequest", self.resource_request)


class Component(Fields, frozen=True):
    """One pod template of a workload that has several, with its number of replicas."""

    name: str = ""
    replicas: Count = 0
    replica_requirements: ReplicaRequirements | None = None


class TargetCluster(Fields, frozen=True):
    name: str
    replicas: Count = 0


class EvictionTask(Fields, frozen=True):
    from_cluster: str = ""


class Suspension(Fields, frozen=True):
    scheduling: bool = False


class SchedulePriority(Fields, frozen=True):
    priority: Int32 = 0


class WorkloadAffinityGroups(Fields, frozen=True):
    affinity_group: str = ""
    anti_affinity_group: str = ""


class BindingSpec(Fields, frozen=True):
    resource: ObjectReference
    replicas: Count = 0
    replica_requirements: ReplicaRequirements | None = None
    components: tuple[Component, ...] = ()
    clusters: tuple[TargetCluster, ...] = ()
    placement: Placement | None = None
    graceful_eviction_tasks: tuple[EvictionTask, ...] = ()
    scheduler_name: str = ""
    reschedule_triggered_at: Time | None = None
    suspension: Suspension = Suspension()
    schedule_priority: SchedulePriority = SchedulePriority()
    workload_affinity_groups: WorkloadAffinityGroups = WorkloadAffinityGroups()

    @property
    def targets(self) -> Targets:
        return {each.name: each.replicas for each in self.clusters}

    @property
    def is_workload(self) -> bool:
        """Whether the resource runs pods, unlike a ConfigMap for instance."""
        return bool(self.replicas or self.components) or self.replica_requirements is not None

    @property
    def has_replicas(self) -> bool:
        """Whether each target cluster gets a count. Several components go to a cluster whole."""
        is_counted = self.replicas > 0 or self.replica_requirements is not None
        return is_counted and len(self.components) <= 1


class StatusCondition(Condition, frozen=True):
    last_transition_time: str = ""
    observed_generation: int = 0


class MemberStatus(Fields, frozen=True):
    cluster_name: str = ""
    health: str = ""


class BindingStatus(Fields, frozen=True):
    scheduler_observed_generation: int = 0
    scheduler_observing_affinity_name: str = ""
    last_scheduled_time: Time | None = None
    conditions: tuple[StatusCondition, ...] = ()
    aggregated_status: tuple[MemberStatus, ...] = ()

    @property
    def scheduled(self) -> StatusCondition:
        """The Scheduled condition, or an empty condition if there is none."""
        return next((c for c in self.conditions if c.type == "Scheduled"), StatusCondition())


class Binding(Object, frozen=True, kw_only=True):
    """A ResourceBinding, or a ClusterResourceBinding if it has no namespace."""

    spec: BindingSpec
    status: BindingStatus = BindingStatus()

    @property
    def wants_fresh_start(self) -> bool:
        """Whether `rescheduleTriggeredAt` asks for a decision that ignores the current one."""
        asked, done = self.spec.reschedule_triggered_at, self.status.last_scheduled_time
        return asked is not None and done is not None and asked > done


def binding_name(kind: str, name: str) -> str:
    """Return the name that Karmada gives to the binding of a resource."""
    return f"{name.replace(':', '.')}-{kind}".lower()
