"""Finds the custom objects that make pods in a way that nothing describes."""

from collections.abc import Callable, Sequence
from typing import Any

from kuberth.admission.apply import last_applied
from kuberth.admission.operators.marks import marked
from kuberth.admission.plain import part, written
from kuberth.objects.errors import Warn
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.pod import Pod

_WELL_KNOWN = {
    "acid.zalan.do": "postgresql",
    "argoproj.io": "Application ApplicationSet Workflow CronWorkflow",
    "ceph.rook.io": "CephCluster",
    "elasticsearch.k8s.elastic.co": "Elasticsearch",
    "flink.apache.org": "FlinkDeployment",
    "helm.toolkit.fluxcd.io": "HelmRelease",
    "kafka.strimzi.io": "Kafka KafkaConnect KafkaNodePool",
    "keda.sh": "ScaledJob",
    "kibana.k8s.elastic.co": "Kibana",
    "kubevirt.io": "VirtualMachine VirtualMachineInstance",
    "monitoring.coreos.com": "Alertmanager Prometheus PrometheusAgent ThanosRuler",
    "opentelemetry.io": "OpenTelemetryCollector",
    "postgresql.cnpg.io": "Cluster",
    "rabbitmq.com": "RabbitmqCluster",
    "ray.io": "RayService",
    "serving.kserve.io": "InferenceService",
    "sparkoperator.k8s.io": "SparkApplication ScheduledSparkApplication",
    "tekton.dev": "PipelineRun TaskRun",
    "trainer.kubeflow.org": "TrainJob",
}
# Their replicas are machines or pods in other clusters, or their templates are only patterns.
_NO_PODS_HERE = (
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "cluster.x-k8s.io",
    "gatekeeper.sh",
    "karmada.io",
    "kueue.x-k8s.io",
    "kyverno.io",
    "machine.openshift.io",
    "open-cluster-management.io",
)
_KAFKA_TOPIC = GroupKind("kafka.strimzi.io", "KafkaTopic")
_WITHOUT_DEFAULTS = {"labels", "limits", "matchLabels", "nodeSelector", "requests"}
_DEEPEST_TEMPLATE = 10
_REASON = "only its operator creates its pods, so none is placed"


def may_make_pods(kind: GroupKind) -> bool:
    """Return whether objects of a kind without a view are worth a look."""
    return "." in kind.group and not kind.group.endswith(_NO_PODS_HERE) and kind != _KAFKA_TOPIC


def makes_pods(obj: Object) -> bool:
    """Return whether the object has replicas or a pod template, or is a known operator's."""
    if not may_make_pods(obj.group_kind):
        return False
    spec = written(obj, "spec")
    if type(spec.get("replicas")) is int and not spec["replicas"]:
        return _has_template({k: v for k, v in spec.items() if k != "template"}, _DEEPEST_TEMPLATE)
    return (
        type(spec.get("replicas")) is int
        or obj.kind in _WELL_KNOWN.get(obj.group_kind.group, "").split()
        or _has_template(spec, _DEEPEST_TEMPLATE)
    )


def judged(
    original: Object | None, obj: Object, why: str, pods: Callable[[], Sequence[Pod]], warn: Warn
) -> Object:
    """Return an object that makes pods as the world should hold it: unknown if new or changed.

    `original` is what it was applied over, `why` says what keeps its pods from being derived, and
    `pods` gives those that it owns in the input.
    """
    if original is not None and _is_unchanged(original, obj):
        return judged(None, original, why, pods, warn)
    if original is None and not obj.is_new:
        # With a status, its operator has been at work, and may own the pods in no visible way.
        if not (written(obj, "status") or pods()):
            warn(f"{obj.describe()}: {_REASON}")
        return obj
    if original is None and (own := pods()):
        if all(pod.is_new for pod in own):
            return obj  # Its pods are written out beside it.
        return marked(obj, f"the input lacks its stored form, so it may have changed ({why})")
    warn(f"{obj.describe()}: {_REASON}")
    return marked(obj, f"{_REASON} ({why})")


def _is_unchanged(original: Object, manifest: Object) -> bool:
    stored, spec = written(original, "spec"), written(manifest, "spec")
    if applied := part(last_applied(original), "spec"):
        return spec == stored or (spec == applied and _within(spec, stored, exact=False))
    return _within(spec, stored, exact=True)


def _within(few: Any, many: Any, exact: bool, key: str = "") -> bool:
    """Return whether `many` has all of `few`. If `exact`, what else it has must be a default.

    The defaults are unknown, so any single value is taken for one, and no list or selector is.
    """
    if isinstance(few, dict) and isinstance(many, dict):
        further = (many[name] for name in many.keys() - few.keys())
        if exact and any(key in _WITHOUT_DEFAULTS or _is_compound(each) for each in further):
            return False
        return all(_within(item, many.get(name), exact, name) for name, item in few.items())
    if isinstance(few, list) and isinstance(many, list) and len(few) == len(many):
        return all(_within(*pair, exact) for pair in zip(few, many, strict=True))
    return bool(few == many or (many is None and not few))


def _is_compound(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def _has_template(value: Any, depth: int) -> bool:
    if not depth or not isinstance(value, dict | list):
        return False
    if isinstance(value, dict) and isinstance(containers := value.get("containers"), list):
        return any(isinstance(each, dict) for each in containers)
    inner = value.values() if isinstance(value, dict) else value
    return any(_has_template(item, depth - 1) for item in inner)
