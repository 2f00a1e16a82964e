"""Our defaults and generated objects, beside those of the real API server and controllers."""

from collections import Counter

import msgspec

from kuberth.objects.decode import from_manifest
from kuberth.objects.errors import InputError
from kuberth.objects.lineage import lineage
from kuberth.objects.pod import Pod
from kuberth.objects.policy import PodDisruptionBudget
from kuberth.objects.quantity import milli
from kuberth.objects.storage import PersistentVolumeClaim
from tests.admission.worlds import (
    KINDS,
    admitted,
    bare_pod,
    claim_template,
    policy,
    scratch_volume,
    tally,
    warnings_of,
    workload,
)
from tests.builders import (
    HOSTNAME,
    ZONE,
    apart,
    budget,
    claim,
    container,
    near,
    new,
    node,
    node_affinity,
    node_term,
    pod_term,
    selector,
    spread,
    storage_class,
    volume,
)
from tests.controlplane.client import ApiError
from tests.controlplane.processes import eventually

HASHES = {
    "pod-template-hash",
    "controller-revision-hash",
    "controller-uid",
    "batch.kubernetes.io/controller-uid",
}
NOT_READY = "node.kubernetes.io/not-ready"
IMPLIED = (("protocol", "TCP"), ("schedulerName", "default-scheduler"))
GPU = "example.com/gpu"


def sized(name="main", requests=None, limits=None, **fields):
    return container(name=name, resources={"requests": requests, "limits": limits}, **fields)


def limit_range(*limits):
    return policy("LimitRange", "limits", spec={"limits": list(limits)})


CLASSES = [
    policy("PriorityClass", "usual", value=7, globalDefault=True),
    policy("PriorityClass", "polite", value=900, preemptionPolicy="Never"),
    policy(
        "RuntimeClass",
        "sandbox",
        handler="runsc",
        overhead={"podFixed": {"cpu": "250m"}},
        scheduling={
            "nodeSelector": {"sandbox": "yes"},
            "tolerations": [{"key": "sandbox", "operator": "Exists"}],
        },
    ),
]
TERM = pod_term(ZONE, "db", matchLabelKeys=["tier", "absent"], mismatchLabelKeys=["team"])
SPECS = [
    {},
    {"containers": [sized(limits={"cpu": "2", "memory": "1Gi", GPU: "1"})]},
    {"containers": [sized(requests={"cpu": "50m"}, limits={"cpu": "1"}), sized("other")]},
    {"initContainers": [sized("first", limits={"memory": "1Gi"}, restartPolicy="Always")]},
    {"resources": {"limits": {"cpu": "3", "memory": "4Gi"}}},
    {"resources": {"requests": {"cpu": "3"}}},
    {
        "resources": {"limits": {"cpu": "3", "memory": "4Gi"}},
        "containers": [sized(requests={"cpu": "100m"}), sized("other", limits={"cpu": "1"})],
        "initContainers": [sized("first", requests={"cpu": "200m"}, restartPolicy="Always")],
    },
    {"hostNetwork": True, "containers": [container(ports=[{"containerPort": 53}])]},
    {"priorityClassName": "polite"},
    {"priorityClassName": "system-node-critical"},
    {"runtimeClassName": "sandbox", "nodeSelector": {"disk": "ssd"}},
    {"tolerations": [{"operator": "Exists"}]},
    {"tolerations": [{"key": NOT_READY, "operator": "Exists", "effect": "NoSchedule"}]},
    {"tolerations": [{"key": NOT_READY, "value": "other"}]},
    {"affinity": near(TERM) | apart(preferred=[(5, TERM)])},
    {"topologySpreadConstraints": [spread(ZONE, "db", matchLabelKeys=["tier"])]},
]
LIMITS = limit_range(
    {
        "type": "Container",
        "default": {"cpu": "500m"},
        "defaultRequest": {"cpu": "100m"},
        "max": {"memory": "1Gi"},
        "min": {"ephemeral-storage": "1Mi"},
    }
)


def placement(spec):
    """What the scheduler reads, in a form that does not depend on who wrote it."""

    def tidy(key, value):
        if key in ("requests", "limits", "overhead"):
            return {name: milli(amount) for name, amount in value.items()}
        if key in ("tolerations", "volumes"):
            return sorted(map(repr, value))
        if isinstance(value, dict):
            tidied = {k: tidy(k, v) for k, v in value.items() if (k, v) not in IMPLIED}
            return {k: v for k, v in tidied.items() if v != {}}
        return [tidy("", each) for each in value] if isinstance(value, list | tuple) else value

    volumes = [(each.name, each.claim_name("pod")) for each in spec.volumes]
    return tidy("", msgspec.to_builtins(spec) | {"volumes": volumes})


def try_out(api, manifest):
    namespace = manifest["metadata"].get("namespace")
    path = api.collection(manifest["apiVersion"], manifest["kind"], namespace)
    return api.request("POST", f"{path}?dryRun=All", manifest)


def accepts(api, manifest):
    try:
        return try_out(api, manifest)
    except ApiError as error:
        if error.status not in (403, 422):
            raise


def dump(api, *manifests):
    kinds = dict.fromkeys((each["apiVersion"], each["kind"]) for each in manifests)
    return [each for kind in kinds for each in api.list(*kind)]


def test_pods_get_the_api_servers_defaults(plane):
    api = plane.api
    for each in CLASSES:
        api.create(each)
    probe = bare_pod(priorityClassName="polite", runtimeClassName="sandbox")
    eventually(lambda: accepts(api, probe), "admission to see the classes")
    for ranges in ([], [LIMITS]):
        for each in ranges:
            api.create(each)
            eventually(
                lambda: try_out(api, probe)["spec"]["containers"][0]["resources"], "the LimitRange"
            )
        for spec in SPECS:
            pod = bare_pod(labels={"tier": "gold", "team": "a"}, **spec)
            (ours,) = admitted(*CLASSES, *ranges, pod).all(Pod)
            real = from_manifest(try_out(api, pod))
            assert placement(ours.spec) == placement(real.spec), (ranges, spec)


def test_we_object_to_what_the_api_server_refuses(plane):
    bounds = limit_range(
        {"type": "Container", "max": {"cpu": "4"}, "min": {"cpu": "10m"}, "default": {"cpu": "1"}},
        {"type": "Pod", "max": {"cpu": "6"}},
    )
    plane.api.create(bounds)
    eventually(
        lambda: not accepts(plane.api, bare_pod(containers=[container("1m")])), "the LimitRange"
    )
    specs = [
        *({"containers": [container(cpu)]} for cpu in ("5m", "10m", "1", "2")),
        *({"containers": [sized(limits={"cpu": cpu})]} for cpu in ("4", "5")),
        {"containers": [sized(name, limits={"cpu": "4"}) for name in "ab"]},
        {"containers": []},
        {"containers": [sized(requests={"memory": "2Gi"}, limits={"memory": "1Gi"})]},
        {"containers": [sized(requests={GPU: "1"})]},
        *({"containers": [sized(limits={name: "1"})]} for name in ("gpu", "CPU", GPU)),
        {"containers": [sized(limits={GPU: "0.5"})]},
        {"resources": {"limits": {GPU: "1"}}},
        {"resources": {"requests": {"cpu": "100m"}}, "containers": [container("1")]},
        {"volumes": [{"name": "scratch", "ephemeral": {}}]},
        {
            "topologySpreadConstraints": [
                spread(ZONE, "a", labelSelector=None, matchLabelKeys=["b"])
            ]
        },
        {"hostNetwork": True, "containers": [sized(ports=[{"containerPort": 1, "hostPort": 2}])]},
    ]
    manifests = [
        *(bare_pod(**spec) for spec in specs),
        *(workload(kind) for kind in KINDS),
        *(workload("Deployment", selector=each) for each in (None, {}, selector(app="other"))),
        workload("Job", completionMode="Indexed"),
    ]
    for each in manifests:
        try:
            objected = bool(warnings_of(bounds, each))
        except InputError:
            objected = True
        assert objected == (not accepts(plane.api, each)), each


ELABORATE = {
    "serviceAccountName": "app",
    "terminationGracePeriodSeconds": 0,
    "securityContext": {"runAsUser": 0},
    "hostPID": False,
    "tolerations": [{"key": "gpu", "operator": "Exists"}],
    "affinity": node_affinity(node_term(HOSTNAME, "NotIn", "unwanted")),
    "containers": [
        container(
            resources={"limits": {"cpu": 0.5, "memory": "1024Mi"}},
            ports=[{"containerPort": 80}],
            readinessProbe={"httpGet": {"port": 80}, "initialDelaySeconds": 0},
            livenessProbe={"grpc": {"port": 81}},
            lifecycle={"preStop": {"httpGet": {"port": 80}}},
            env=[
                {"name": "EMPTY", "value": ""},
                {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
                {"name": "CPU", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
            ],
            volumeMounts=[{"name": "cache", "mountPath": "/cache", "readOnly": False}],
        )
    ],
    "volumes": [
        {"name": "cache", "emptyDir": {"sizeLimit": "1024Mi"}},
        {"name": "implied"},
        {"name": "host", "hostPath": {"path": "/var"}},
        {"name": "secret", "secret": {"secretName": "keys"}},
        {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}},
    ],
}
NODES = [
    node("plain"),
    node("unwanted"),
    node("cordoned", taints=["node.kubernetes.io/unschedulable:NoSchedule"]),
    node("gpu", taints=["gpu=yes:NoSchedule", "slow:PreferNoSchedule"]),
    node("reserved", taints=["reserved:NoSchedule"]),
    node("offline", taints=["node.kubernetes.io/network-unavailable:NoSchedule"]),
]
BRIEF = {"key": NOT_READY, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5}
WORKLOADS = [
    *(workload(kind, name=kind.lower(), pods=ELABORATE) for kind in KINDS[:3]),
    workload("DaemonSet", name="agent", pods=ELABORATE),
    workload("DaemonSet", name="network", pods={"hostNetwork": True, "tolerations": [BRIEF]}),
    workload("Job", 5, "few", ELABORATE, completions=3),
    workload("Job", 2, "indexed", completions=4, completionMode="Indexed"),
    workload("Job", 2, "held", suspend=True),
    workload(
        "StatefulSet",
        name="db",
        pods=ELABORATE | {"volumes": [*ELABORATE["volumes"], scratch_volume()]},
        ordinals={"start": 3},
        podManagementPolicy="Parallel",
        volumeClaimTemplates=[claim_template("data"), claim_template("cache", size="2Gi")],
    ),
]


def census(world):
    def outline(pod):
        labels = {key: "" if key in HASHES else text for key, text in pod.metadata.labels.items()}
        top = lineage(world, pod)[-1]
        return msgspec.json.encode([top, labels, placement(pod.spec)], order="sorted")

    return Counter(map(outline, world.all(Pod)))


def claims_in(world):
    return {
        each.name: (each.metadata.labels, each.class_name, each.size, each.spec.volume_name)
        for each in world.all(PersistentVolumeClaim)
    }


def test_workloads_and_claims_end_as_the_controllers_leave_them(plane):
    default = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    storage = [
        storage_class(meta=default),
        volume("small", "1Gi", storageClassName=""),
        volume("shared", "2Gi", storageClassName="", accessModes=["ReadWriteOnce", "ReadOnlyMany"]),
        volume("large", "5Gi", storageClassName=""),
        volume("huge", "9Gi", storageClassName=""),
        claim("picky", "2Gi", storageClassName=""),
        claim("classless", storageClassName=None),
    ]
    manifests = [{k: v for k, v in new(each).items() if k != "status"} for each in storage]
    manifests += NODES + WORKLOADS
    ours = admitted(*manifests)
    for each in manifests:
        plane.api.create(new(each))
    plane.start_controllers(
        *(kind.lower() for kind in KINDS if kind != "CronJob"),
        "ephemeral-volume",
        "persistentvolume-binder",
        flags=["--pvclaimbinder-sync-period=1s", "--kube-api-qps=500"],
    )

    def settled():
        stored = dump(plane.api, *manifests, bare_pod())
        world = admitted(*stored)
        return stored if tally(world)[1] == 0 and claims_in(world) == claims_in(ours) else None

    stored = eventually(settled, "the controllers", seconds=40, pause=0.2)
    assert census(ours) == census(admitted(*stored))

    # However little of the dump there is, the manifests that made it change nothing.
    for left_out in ((), ("ReplicaSet",), ("Deployment",), KINDS):
        part = [each for each in stored if each["kind"] not in left_out]
        assert tally(admitted(*part, *WORKLOADS)) == (len(ours.all(Pod)), 0), left_out


def test_budgets_allow_what_the_disruption_controller_does(plane):
    api = plane.api
    sizes = [("minAvailable", n) for n in (2, 9, "50%")]
    sizes += [("maxUnavailable", n) for n in (0, 1, 3, "50%")]
    budgets = [
        new(budget(f"b{number}", 0)) | {"spec": {"selector": selector(app="web"), field: size}}
        for number, (field, size) in enumerate(sizes)
    ]
    owner = api.create(workload("ReplicaSet", 5))
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    for number, ready in enumerate(["True"] * 4 + ["False"]):
        pod = bare_pod(f"web-{number}", {"app": "web"}, nodeName="n")
        pod["metadata"]["ownerReferences"] = [reference]
        api.create(pod | {"status": {"conditions": [{"type": "Ready", "status": ready}]}})
    ours = admitted(*dump(api, owner, pod), *budgets).all(PodDisruptionBudget)
    for each in budgets:
        api.create(each | {"status": {}})
    plane.start_controllers("disruption")

    def statuses():
        found = [each["status"] for each in dump(api, *budgets)]
        return all(each["expectedPods"] for each in found) and found

    real = [each["disruptionsAllowed"] for each in eventually(statuses, "the budgets", pause=0.2)]
    assert [each.status.disruptions_allowed for each in ours] == real
