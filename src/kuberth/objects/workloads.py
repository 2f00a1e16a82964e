"""Views of the workload kinds, whose controllers create pods from a template."""

from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from kuberth.objects.meta import Count, Fields, GroupKind, Labels, Metadata, Object, Time
from kuberth.objects.pod import Condition, PodSpec
from kuberth.objects.selectors import LabelSelector
from kuberth.objects.storage import PersistentVolumeClaim

TEMPLATE_HASH = "pod-template-hash"

Indexes = Annotated[str, Meta(pattern=r"^(\d{1,10}(-\d{1,10})?(,|$))*$")]
"""Numbers and ranges, such as `1,3-5`."""
PodCount = Count | Annotated[str, Meta(pattern=r"^[0-9]{1,9}%$")]
"""A number of pods, or a percentage of those that a workload wants."""


class PodTemplate(Fields, frozen=True):
    """A PodTemplateSpec."""

    metadata: Metadata = Metadata()
    spec: PodSpec = PodSpec()


class TemplateSpec(Fields, frozen=True):
    """The fields that the specs of most workloads have."""

    selector: LabelSelector | None = None
    template: PodTemplate = PodTemplate()


class DaemonSetRollingUpdate(Fields, frozen=True):
    max_surge: PodCount = 0
    max_unavailable: PodCount = 1


class DaemonSetStrategy(Fields, frozen=True):
    type: Literal["RollingUpdate", "OnDelete"] = "RollingUpdate"
    rolling_update: DaemonSetRollingUpdate = DaemonSetRollingUpdate()


class DaemonSetSpec(TemplateSpec, frozen=True):
    update_strategy: DaemonSetStrategy = DaemonSetStrategy()


class DaemonSet(Object, frozen=True):
    """A DaemonSet."""

    GROUP_KIND: ClassVar = GroupKind("apps", "DaemonSet")

    spec: DaemonSetSpec = DaemonSetSpec()


class ReplicasSpec(TemplateSpec, frozen=True):
    replicas: Count = 1


class ReplicaSet(Object, frozen=True):
    """A ReplicaSet."""

    GROUP_KIND: ClassVar = GroupKind("apps", "ReplicaSet")

    spec: ReplicasSpec = ReplicasSpec()


class RollingUpdate(Fields, frozen=True):
    max_surge: PodCount = "25%"
    max_unavailable: PodCount = "25%"


class DeploymentStrategy(Fields, frozen=True):
    type: Literal["RollingUpdate", "Recreate"] = "RollingUpdate"
    rolling_update: RollingUpdate = RollingUpdate()


class DeploymentSpec(ReplicasSpec, frozen=True):
    paused: bool = False
    strategy: DeploymentStrategy = DeploymentStrategy()


class Deployment(Object, frozen=True):
    """A Deployment."""

    GROUP_KIND: ClassVar = GroupKind("apps", "Deployment")

    spec: DeploymentSpec = DeploymentSpec()


class Ordinals(Fields, frozen=True):
    start: Count = 0


class StatefulSetRollingUpdate(Fields, frozen=True):
    partition: Count = 0
    max_unavailable: PodCount | None = None


class StatefulSetStrategy(Fields, frozen=True):
    type: Literal["RollingUpdate", "OnDelete"] = "RollingUpdate"
    rolling_update: StatefulSetRollingUpdate = StatefulSetRollingUpdate()


class StatefulSetStatus(Fields, frozen=True):
    update_revision: str = ""


class StatefulSetSpec(ReplicasSpec, frozen=True):
    pod_management_policy: Literal["OrderedReady", "Parallel"] = "OrderedReady"
    update_strategy: StatefulSetStrategy = StatefulSetStrategy()
    ordinals: Ordinals = Ordinals()
    volume_claim_templates: tuple[PersistentVolumeClaim, ...] = ()


class StatefulSet(Object, frozen=True):
    """A StatefulSet."""

    GROUP_KIND: ClassVar = GroupKind("apps", "StatefulSet")

    spec: StatefulSetSpec = StatefulSetSpec()
    status: StatefulSetStatus = StatefulSetStatus()


class ReplicationControllerSpec(Fields, frozen=True):
    replicas: Count = 1
    selector: Labels = {}
    template: PodTemplate = PodTemplate()


class ReplicationController(Object, frozen=True):
    """A ReplicationController, whose selector is a plain map of labels."""

    GROUP_KIND: ClassVar = GroupKind("", "ReplicationController")

    spec: ReplicationControllerSpec = ReplicationControllerSpec()


class JobSpec(TemplateSpec, frozen=True):
    """A Job's spec, or that of a CronJob's job template."""

    parallelism: Count = 1
    completions: Count | None = None
    completion_mode: Literal["NonIndexed", "Indexed"] = "NonIndexed"
    suspend: bool = False
    backoff_limit: Count | None = None
    backoff_limit_per_index: Count | None = None
    pod_failure_policy: dict[str, Any] | None = None
    pod_replacement_policy: Literal["", "TerminatingOrFailed", "Failed"] = ""
    managed_by: str = ""


class JobStatus(Fields, frozen=True):
    conditions: tuple[Condition, ...] = ()
    succeeded: Count = 0
    failed: Count = 0
    completed_indexes: Indexes = ""
    failed_indexes: Indexes = ""


class Job(Object, frozen=True):
    """A Job."""

    GROUP_KIND: ClassVar = GroupKind("batch", "Job")

    spec: JobSpec = JobSpec()
    status: JobStatus = JobStatus()

    @property
    def finished(self) -> bool:
        """Whether the Job's outcome is settled, though its last pods may still be stopping."""
        ends = ("Complete", "Failed", "SuccessCriteriaMet", "FailureTarget")
        return any(each.type in ends and each.status == "True" for each in self.status.conditions)

    @property
    def other_manager(self) -> str:
        """The controller that decides on the Job's pods, or "" if it is the built-in one."""
        manager = self.spec.managed_by
        return "" if manager == "kubernetes.io/job-controller" else manager


class JobTemplate(Fields, frozen=True):
    metadata: Metadata = Metadata()
    spec: JobSpec = JobSpec()


class CronJobSpec(Fields, frozen=True):
    suspend: bool = False
    concurrency_policy: Literal["Allow", "Forbid", "Replace"] = "Allow"
    job_template: JobTemplate = JobTemplate()

    @property
    def template(self) -> PodTemplate:
        """The pod template, under the name that it has in other workloads."""
        return self.job_template.spec.template


class CronJobStatus(Fields, frozen=True):
    active: tuple[dict[str, Any], ...] = ()
    last_schedule_time: Time | None = None


class CronJob(Object, frozen=True):
    """A CronJob."""

    GROUP_KIND: ClassVar = GroupKind("batch", "CronJob")

    spec: CronJobSpec = CronJobSpec()
    status: CronJobStatus = CronJobStatus()


Workload = Deployment | StatefulSet | ReplicaSet | ReplicationController | DaemonSet | Job | CronJob
