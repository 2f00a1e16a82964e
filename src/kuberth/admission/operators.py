"""Warns of custom workloads, whose pods only their operator can create."""

from typing import Any

from kuberth.admission.plain import part, written
from kuberth.objects.errors import Warn
from kuberth.objects.kinds import VIEWS
from kuberth.objects.lineage import ancestors, identity
from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod
from kuberth.objects.world import World

_WELL_KNOWN = {
    "acid.zalan.do": "postgresql",
    "argoproj.io": "Rollout Workflow CronWorkflow",
    "batch.volcano.sh": "Job",
    "ceph.rook.io": "CephCluster",
    "elasticsearch.k8s.elastic.co": "Elasticsearch",
    "flink.apache.org": "FlinkDeployment",
    "helm.toolkit.fluxcd.io": "HelmRelease",
    "jobset.x-k8s.io": "JobSet",
    "kafka.strimzi.io": "Kafka KafkaConnect KafkaNodePool",
    "keda.sh": "ScaledJob",
    "kibana.k8s.elastic.co": "Kibana",
    "kubevirt.io": "VirtualMachine VirtualMachineInstance",
    "monitoring.coreos.com": "Alertmanager Prometheus PrometheusAgent ThanosRuler",
    "postgresql.cnpg.io": "Cluster",
    "rabbitmq.com": "RabbitmqCluster",
    "ray.io": "RayCluster RayJob RayService",
    "serving.kserve.io": "InferenceService",
    "sparkoperator.k8s.io": "SparkApplication ScheduledSparkApplication",
    "tekton.dev": "PipelineRun TaskRun",
}
# Their replicas are machines, or pods in other clusters.
_NO_PODS_HERE = (
    "apiextensions.k8s.io",
    "cluster.x-k8s.io",
    "karmada.io",
    "machine.openshift.io",
    "open-cluster-management.io",
)
_DEEPEST_TEMPLATE = 3


def warn_of_operators(world: World, warn: Warn) -> None:
    """Warn of each custom resource that seems to need pods, but has none in the world."""
    custom = [
        obj
        for kind in world.kinds()
        if kind.group and kind not in VIEWS and not kind.group.endswith(_NO_PODS_HERE)
        for obj in world.of_kind(kind)
        if _awaits_pods(obj)
    ]
    if not custom:
        return
    one_per_owner = {(p.namespace, p.metadata.owner_references): p for p in world.all(Pod)}
    with_pods = {owner for pod in one_per_owner.values() for owner in ancestors(world, pod)}
    # We do not know which custom kinds have a namespace.
    with_pods |= {(kind, name, "") for kind, name, _ in with_pods}
    for obj in custom:
        if identity(obj) not in with_pods:
            warn(f"{obj.describe()}: only its operator creates its pods, so none is placed")


def _awaits_pods(obj: Object) -> bool:
    manifest = written(obj)
    if part(manifest, "status") and not obj.is_new:
        return False  # Its operator has been at work, and may own the pods in no visible way.
    spec = part(manifest, "spec")
    if type(spec.get("replicas")) is int:
        return bool(spec["replicas"])
    group, kind = obj.group_kind
    return kind in _WELL_KNOWN.get(group, "").split() or _has_template(spec, _DEEPEST_TEMPLATE)


def _has_template(value: Any, depth: int) -> bool:
    if isinstance(part(value, "template", "spec").get("containers"), list):
        return True
    if not depth or not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return any(_has_template(item, depth - 1) for item in items)
