"""Workload manifests, and worlds before and after an API server has stored them."""

from copy import deepcopy

from kuberth.admission.admit import admit
from kuberth.objects.decode import from_manifest
from kuberth.objects.manifest import manifest
from kuberth.objects.pod import Pod
from tests.builders import claim, deployment, new, pod_spec, resource

KINDS = (
    "Deployment",
    "ReplicaSet",
    "ReplicationController",
    "StatefulSet",
    "DaemonSet",
    "Job",
    "CronJob",
)


def workload(kind, size=2, name="web", pods=None, **spec):
    """A new one. `pods` is its template's spec, and a DaemonSet has no size."""
    spec = deployment(name, size, **pods or {})["spec"] | spec
    if kind == "DaemonSet":
        del spec["replicas"]
    elif kind == "ReplicationController":
        spec["selector"] = {"app": name}
    elif kind in ("Job", "CronJob"):
        spec["parallelism"] = spec.pop("replicas")
        spec["template"]["spec"]["restartPolicy"] = "Never"
        del spec["selector"]
    if kind == "CronJob":
        spec = {"schedule": "0 3 * * *", "jobTemplate": {"spec": spec}}
    group = {"ReplicationController": "", "Job": "batch/", "CronJob": "batch/"}.get(kind, "apps/")
    return new(resource(f"{group}v1", kind, name, "default", spec=spec))


def claim_template(name, **spec):
    return {"metadata": {"name": name}, "spec": claim(name, **spec)["spec"]}


def scratch_volume(**spec):
    template = {"spec": claim("", **spec)["spec"]}
    return {"name": "scratch", "ephemeral": {"volumeClaimTemplate": template}}


def policy(kind, name, **fields):
    """One of the kinds that give pods their defaults."""
    group = {"PriorityClass": "scheduling.k8s.io/", "RuntimeClass": "node.k8s.io/"}.get(kind, "")
    return new(resource(f"{group}v1", kind, name, None if group else "default", **fields))


def bare_pod(name="solo", labels=None, **spec):
    return new(resource("v1", "Pod", name, "default", labels, spec=pod_spec() | spec))


def admitted(*manifests, warnings=None):
    """A warning fails the test, unless there is a list to hold it."""
    found = [] if warnings is None else warnings
    world = admit((from_manifest(each, "app.yaml") for each in manifests), found.append)
    assert warnings is not None or not found
    return world


def warnings_of(*manifests):
    warnings = []
    admitted(*manifests, warnings=warnings)
    return warnings


def saved(world):
    return [manifest(obj) for obj in world]


def running(*manifests):
    """A dump of the cluster once all their pods run."""
    dump = deepcopy(saved(admitted(*manifests)))
    nodes = [each["metadata"]["name"] for each in dump if each["kind"] == "Node"] or ["n"]
    for number, each in enumerate(dump):
        each["metadata"]["uid"] = f"uid-{number}"
    for number, pod in enumerate(of_kind(dump, "Pod")):
        pod["spec"]["nodeName"] = nodes[number % len(nodes)]
        pod["status"] = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    return dump


def of_kind(dump, *kinds):
    return [each for each in dump if each["kind"] in kinds]


def names(world, view=Pod):
    return [each.name for each in world.all(view)]


def tally(world):
    """How many pods were loaded and stay, and how many were added."""
    added = sum(pod.source.generated for pod in world.all(Pod))
    return len(world.all(Pod)) - added, added
