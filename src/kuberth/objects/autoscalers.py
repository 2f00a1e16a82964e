"""Views of the autoscalers that set a workload's replicas."""

from typing import ClassVar

from kuberth.objects.meta import Count, Fields, GroupKind, Object

PAUSED = "autoscaling.keda.sh/paused"
PAUSED_REPLICAS = "autoscaling.keda.sh/paused-replicas"


class ScaleTarget(Fields, frozen=True):
    """The workload that an autoscaler scales, which is in its namespace."""

    api_version: str = ""
    kind: str = ""
    name: str = ""


class AutoscalerSpec(Fields, frozen=True):
    """The fields that every version of a HorizontalPodAutoscaler's spec has."""

    scale_target_ref: ScaleTarget = ScaleTarget()
    min_replicas: Count = 1
    max_replicas: Count = 0


class HorizontalPodAutoscaler(Object, frozen=True):
    """A HorizontalPodAutoscaler. Its metrics are not read."""

    GROUP_KIND: ClassVar = GroupKind("autoscaling", "HorizontalPodAutoscaler")

    spec: AutoscalerSpec = AutoscalerSpec()


class ScaledObjectSpec(Fields, frozen=True):
    scale_target_ref: ScaleTarget = ScaleTarget()
    idle_replica_count: Count | None = None
    min_replica_count: Count = 0
    max_replica_count: Count = 100


class ScaledObject(Object, frozen=True):
    """KEDA's ScaledObject. Its triggers, which may hold credentials, are not read."""

    GROUP_KIND: ClassVar = GroupKind("keda.sh", "ScaledObject")

    spec: ScaledObjectSpec = ScaledObjectSpec()
