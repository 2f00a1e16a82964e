"""Random changes to one workload, and how far the real controllers and scheduler take them."""

import random
import time
from contextlib import suppress
from typing import NamedTuple

from tests.controlplane.client import ApiError

CONTROLLERS = "deployment", "replicaset", "statefulset", "daemonset", "job", "resourcequota"
_HOST, _ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
_RUNNING = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}
_QUIET_SECONDS = 2.5  # The scheduler backs off for one second.


class Case(NamedTuple):
    """One namespace with nodes of its own. Without `before`, the change is an install."""

    namespace: str
    setting: list
    before: dict | None
    after: dict


def case(seed):
    dice, name = random.Random(seed), f"r{seed}"
    kind = dice.choice(["Deployment"] * 5 + ["StatefulSet"] * 3 + ["DaemonSet"] * 2 + ["Job"])
    limit = dice.choice(["room", "room", "quota", "quota", "port", "anti-affinity", "spread"])
    nodes, cpu = dice.randint(2, 4), dice.choice([1, 1, 2])
    most = nodes if limit in ("port", "anti-affinity") else nodes * (4 // cpu)
    replicas = nodes if kind == "DaemonSet" else dice.randint(max(most - 3, 1), most)
    setting = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}]
    setting += [_node(name, number) for number in range(nodes)]
    if limit == "quota":
        hard = {"requests.cpu": str(replicas * cpu + dice.randint(0, 2))}
        setting.append(_object("v1", "ResourceQuota", name, {"hard": hard}))
    fields = _strategy(kind, dice)
    before = _workload(kind, name, limit, replicas, cpu, "1", fields)
    edit = dice.choice(["image", "image", "bigger", "more", "image-and-more", "fewer", "install"])
    replicas += dice.randint(1, 3) * ("more" in edit or edit == "install")
    replicas = max(replicas - 2 * (edit == "fewer"), 1)
    if kind == "StatefulSet" and dice.random() < 0.3:
        held = {"rollingUpdate": {"partition": dice.randint(1, 3)}}, {"type": "OnDelete"}
        fields = fields | {"updateStrategy": dice.choice(held)}
    image = "1" if edit == "more" and kind != "DaemonSet" else "2"
    after = _workload(kind, name, limit, replicas, cpu + (edit == "bigger"), image, fields)
    return Case(name, setting, None if edit == "install" or kind == "Job" else before, after)


def _object(api_version, kind, namespace, spec):
    metadata = {"name": "app", "namespace": namespace}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def _node(group, number):
    name, room = f"{group}-n{number}", {"cpu": "4", "memory": "16Gi", "pods": "110"}
    labels = {"group": group, _HOST: name, _ZONE: f"z{number % 2}"}
    status = {"allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
    metadata = {"name": name, "labels": labels}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status}


def _strategy(kind, dice):
    if kind == "StatefulSet":
        return {"podManagementPolicy": dice.choice(["OrderedReady", "Parallel"])}
    if kind == "DaemonSet":
        surge, unavailable = dice.choice([(0, 1), (0, "50%"), (1, 0), ("50%", 0)])
        return {"updateStrategy": _rolling(surge, unavailable)}
    if kind == "Job":
        return {}
    bounds = [(1, 0), (0, 1), ("50%", 0), (0, "10%"), (2, 1), ("100%", "30%"), ("25%", "25%")]
    return {"strategy": dice.choice([{"type": "Recreate"}, *(_rolling(*b) for b in bounds)])}


def _rolling(surge, unavailable):
    return {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


def _workload(kind, namespace, limit, replicas, cpu, image, fields):
    labels = {"app": "app"}
    selector = {"matchLabels": labels}
    container = {"name": "c", "image": f"app:{image}", "resources": {"requests": {"cpu": str(cpu)}}}
    pod = {"containers": [container], "nodeSelector": {"group": namespace}}
    if limit == "port":
        container["ports"] = [{"containerPort": 80, "hostPort": 80}]
    elif limit == "anti-affinity":
        apart = [{"labelSelector": selector, "topologyKey": _HOST}]
        required = {"requiredDuringSchedulingIgnoredDuringExecution": apart}
        pod["affinity"] = {"podAntiAffinity": required}
    elif limit == "spread" and kind != "DaemonSet":
        even = {"maxSkew": 1, "topologyKey": _HOST, "whenUnsatisfiable": "DoNotSchedule"}
        pod["topologySpreadConstraints"] = [even | {"labelSelector": selector}]
    spec = {"template": {"metadata": {"labels": labels}, "spec": pod}, **fields}
    if kind == "Job":
        pod["restartPolicy"] = "Never"
        return _object("batch/v1", kind, namespace, spec | {"parallelism": replicas})
    size = {} if kind == "DaemonSet" else {"replicas": replicas}
    return _object("apps/v1", kind, namespace, spec | size | {"selector": selector})


def roll_out(plane, cases):
    """Yield for each case the objects before the change, and its real outcome and `updated`."""
    api = plane.api
    for each in cases:
        for obj in each.setting:
            api.create(obj)
    fast = "--kube-api-qps=500", "--kube-api-burst=500"
    controllers = plane.start_controllers(*CONTROLLERS, flags=fast)
    plane.start_scheduler(config={"podMaxBackoffSeconds": 1, "clientConnection": {"qps": 500}})
    quotas = lambda: api.list("v1", "ResourceQuota")  # noqa: E731
    controllers.until(
        lambda: all(q["status"] for q in quotas()), "the quotas were counted", seconds=120
    )
    _wait_for_control_plane(api, controllers)
    for each in cases:
        if each.before:
            api.create(each.before)
    _be_kubelets(api)
    dumps = [_dump(api, each.namespace) for each in cases]
    for each in cases:
        if each.before:
            api.request("PUT", api.path(each.after), each.after)
        else:
            api.create(each.after)
    _be_kubelets(api)
    for each, dump in zip(cases, dumps, strict=True):
        yield dump, _real_progress(api, each)


def _wait_for_control_plane(api, controllers):
    """Until a pod of a probe has been made and tried, silence does not mean that all is done."""
    probe = api.create(_workload("Deployment", "default", "room", 1, 1, "1", {}))

    def is_tried():
        return any(p["status"].get("conditions") for p in api.list("v1", "Pod", "default"))

    controllers.until(is_tried, f"a pod of {probe['kind']} app was tried", seconds=120)


def _be_kubelets(api):
    """Start bound pods and end deleted ones, until nothing has changed for a while."""
    last, since, nudges = None, time.monotonic(), 0
    while (quiet := time.monotonic() - since) < _QUIET_SECONDS:
        pods = api.list("v1", "Pod")
        time.sleep(0.15)  # As in a cluster, the scheduler is quicker than a kubelet.
        for pod in pods:
            with suppress(ApiError):
                if "deletionTimestamp" in pod["metadata"]:
                    api.delete(pod)
                elif pod["spec"].get("nodeName") and pod["status"]["phase"] != "Running":
                    api.patch(pod, _RUNNING, "status")
        state = {(p["metadata"]["uid"], p["status"]["phase"]) for p in pods}
        if state != last:
            last, since = state, time.monotonic()
        elif 0.5 < quiet < 1.2:
            _nudge(api, nudges := nudges + 1)


def _nudge(api, serial):
    """A controller that a quota refuses backs off for ever longer, unless its object changes."""
    for kind in ("ReplicaSet", "StatefulSet", "DaemonSet"):
        for obj in api.list("apps/v1", kind):
            api.patch(obj, {"metadata": {"annotations": {"nudge": str(serial)}}})


def _dump(api, namespace):
    kinds = [("v1", "Pod"), ("v1", "ResourceQuota")]
    kinds += [("apps/v1", k) for k in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")]
    nodes = [n for n in api.list("v1", "Node") if n["metadata"]["labels"]["group"] == namespace]
    return nodes + [obj for kind in kinds for obj in api.list(*kind, namespace)]


def _real_progress(api, case):
    """Return whether the rollout has ended, and how many pods of the new template run."""
    spec, pods = case.after["spec"], api.list("v1", "Pod", case.namespace)
    image = spec["template"]["spec"]["containers"][0]["image"]
    running = [pod for pod in pods if pod["status"]["phase"] == "Running"]
    updated = sum(pod["spec"]["containers"][0]["image"] == image for pod in running)
    nodes = sum(obj["kind"] == "Node" for obj in case.setting)
    desired = spec.get("replicas", spec.get("parallelism", nodes))
    strategy = spec.get("updateStrategy", {})
    kept = strategy.get("rollingUpdate", {}).get("partition", 0)
    kept = desired if strategy.get("type") == "OnDelete" else kept
    is_ready = len(pods) == len(running) == desired and updated >= desired - kept
    return "ready" if is_ready else "stalls", updated
