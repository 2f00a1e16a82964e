"""Random clusters to carry plans out on, under the real controllers and scheduler."""

import threading
from contextlib import contextmanager, suppress

from tests.controlplane.client import ApiError

_ZONE = "topology.kubernetes.io/zone"
_READY = [{"type": "Ready", "status": "True"}]


def manifest(api_version, kind, name, namespace="default", **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def node(name, zone="z0", **spec):
    status = {"allocatable": {"cpu": "8", "memory": "16Gi", "pods": "110"}, "conditions": _READY}
    made = manifest("v1", "Node", name, None, spec=spec, status=status)
    made["metadata"]["labels"] = {"kubernetes.io/hostname": name, _ZONE: zone}
    return made


def workload(kind, name, size, cpu="500m", **spec):
    pod = {"containers": [{"name": "c", "image": "app", "resources": {"requests": {"cpu": cpu}}}]}
    spec["template"] = {"metadata": {"labels": {"app": name}}, "spec": pod}
    if kind == "Job":
        pod["restartPolicy"] = "Never"
        return manifest("batch/v1", kind, name, spec=spec | {"parallelism": size})
    spec |= {"replicas": size, "selector": {"matchLabels": {"app": name}}}
    return manifest("apps/v1", kind, name, spec=spec)


def budget(name, **spec):
    spec["selector"] = {"matchLabels": {"app": name}}
    return manifest("policy/v1", "PodDisruptionBudget", name, spec=spec)


def cluster(dice):
    """Return the objects of a cluster with room to spare, and how many pods they make."""
    web, api, db, batch = dice.randint(5, 8), dice.randint(2, 4), dice.randint(2, 3), 2
    objects = [node(f"n{number}", f"z{number % 2}") for number in range(6)]
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    for number in range(db):
        objects += _zonal_volume(f"data-db-{number}", dice.choice(["z0", "z1"]), claim)
    claims = [{"metadata": {"name": "data"}, "spec": claim}]
    objects += [
        workload("Deployment", "web", web),
        budget("web", maxUnavailable=dice.choice([1, 1, 2])),
        workload("Deployment", "api", api, dice.choice(["250m", "1"])),
        workload("StatefulSet", "db", db, volumeClaimTemplates=claims),
        budget("db", minAvailable=db - 1),
        workload("Job", "batch", batch, backoffLimit=6),
        workload("Job", "training", 1, backoffLimit=0),  # An eviction would fail it.
    ]
    return objects, web + api + db + batch + 1


def _zonal_volume(name, zone, claim):
    terms = [{"matchExpressions": [{"key": _ZONE, "operator": "In", "values": [zone]}]}]
    spec = {
        "accessModes": claim["accessModes"],
        "capacity": {"storage": "1Gi"},
        "csi": {"driver": "disk.example.com", "volumeHandle": name},
        "claimRef": {"namespace": "default", "name": name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": terms}},
    }
    bound = {"status": {"phase": "Bound"}}
    made = manifest("v1", "PersistentVolumeClaim", name, spec=claim | {"volumeName": name}, **bound)
    made["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return [manifest("v1", "PersistentVolume", name, None, spec=spec, **bound), made]


def ready_pods(api):
    pods = api.list("v1", "Pod")
    running = [pod for pod in pods if pod["status"]["phase"] == "Running"]
    return [pod for pod in running if "deletionTimestamp" not in pod["metadata"]]


def cordoned(api):
    return {n["metadata"]["name"] for n in api.list("v1", "Node") if n["spec"].get("unschedulable")}


@contextmanager
def running(plane, objects, pods, scheduler=None):
    """Create the objects, and run the control plane and stand-ins for kubelets during the block."""
    api, done = plane.api, threading.Event()
    for obj in objects:
        api.create(obj)
    names = "deployment", "replicaset", "statefulset", "job", "disruption"
    controllers = plane.start_controllers(*names, flags=["--kube-api-qps=500"])
    plane.start_scheduler(config=scheduler)
    kubelets = threading.Thread(target=_be_kubelets, args=(plane.client(), done))

    def is_settled():
        budgets = api.list("policy/v1", "PodDisruptionBudget")
        counts = [(b["status"]["currentHealthy"], b["status"]["expectedPods"]) for b in budgets]
        return len(ready_pods(api)) == pods and all(now == full > 0 for now, full in counts)

    kubelets.start()
    try:
        controllers.until(is_settled, "all pods ran", seconds=180, pause=0.2)
        yield
    finally:
        done.set()
        kubelets.join()


def _be_kubelets(api, done):
    while not done.wait(0.3):
        for pod in api.list("v1", "Pod"):
            phase, same = pod["status"]["phase"], {"metadata": {"uid": pod["metadata"]["uid"]}}
            with suppress(ApiError):
                if "deletionTimestamp" in pod["metadata"]:
                    api.patch(pod, same | {"status": {"phase": "Failed"}}, "status")
                    options = {"gracePeriodSeconds": 0, "preconditions": same["metadata"]}
                    api.request("DELETE", api.path(pod), options)
                elif pod["spec"].get("nodeName") and phase == "Pending":
                    status = {"phase": "Running", "conditions": _READY}
                    api.patch(pod, same | {"status": status}, "status")
