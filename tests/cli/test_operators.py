"""Operators' workloads: the pods that they add, and the ones whose answer is unknown."""

from collections import Counter
from copy import deepcopy

import pytest

import kuberth
from tests.builders import deployment, new, node, pod, pod_spec, resource, selector
from tests.controlplane.processes import eventually
from tests.kube.helpers import WIDGETS

NODES = [node("a", "64", "256Gi"), node("b", "64", "256Gi")]


def template(cpu="1", app="x"):
    return {"metadata": {"labels": {"app": app}}, "spec": pod_spec(cpu)}


def custom(api_version, kind, **spec):
    return resource(api_version, kind, "x", "default", spec=spec)


def simple(api_version, kind, **spec):
    spec = {"replicas": 3, "selector": selector(app="x"), "template": template()} | spec
    return custom(api_version, kind, **spec)


def rollout(**spec):
    return simple("argoproj.io/v1alpha1", "Rollout", **spec)


def role(cpu, **fields):
    return {"template": template(cpu), **fields}


RAY = {
    "headGroupSpec": role("1"),
    "workerGroupSpecs": [
        role("2", groupName="few", replicas=1, minReplicas=2, numOfHosts=2),
        role("3", groupName="many", replicas=9, maxReplicas=1),
        role("4", groupName="off", replicas=1, suspend=True),
        role("5", groupName="none"),
    ],
}
JOBS = [
    {"name": "driver", "template": {"spec": role("1")}},
    {"name": "work", "replicas": 2, "template": {"spec": role("2", parallelism=3, completions=2)}},
]
GROUP = {"size": 3, "leaderTemplate": template("1"), "workerTemplate": template("2")}
ROLES = {"Master": role("1"), "Worker": role("2", replicas=2)}
JOB_SET = custom("jobset.x-k8s.io/v1alpha2", "JobSet", replicatedJobs=JOBS)
LWS = custom(
    "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", replicas=2, leaderWorkerTemplate=GROUP
)
RAY_JOB = custom("ray.io/v1", "RayJob", rayClusterSpec=RAY)
TORCH = custom("kubeflow.org/v1", "PyTorchJob", pytorchReplicaSpecs=ROLES)
MPI = {"Launcher": role("1"), "Worker": role("2")}
TASKS = [role("1", name="ps", replicas=2), role("2", replicas=1)]
KINDS = [
    (rollout(), {"1": 3}),
    (JOB_SET, {"1": 1, "2": 4}),
    (LWS, {"1": 2, "2": 4}),
    (custom("ray.io/v1", "RayCluster", **RAY), {"1": 1, "2": 4, "3": 1}),
    (
        custom("ray.io/v1", "RayCluster", headGroupSpec=role("1"), enableInTreeAutoscaling=True),
        {"1+500m": 1},
    ),
    (RAY_JOB, {"1": 1, "2": 4, "3": 1, "500m": 1}),
    (TORCH, {"1": 1, "2": 2}),
    (custom("kubeflow.org/v2beta1", "MPIJob", mpiReplicaSpecs=MPI), {"1": 1}),
    (custom("batch.volcano.sh/v1alpha1", "Job", tasks=TASKS), {"1": 2, "2": 1}),
    (simple("apps.kruise.io/v1alpha1", "CloneSet"), {"1": 3}),
    (simple("apps.kruise.io/v1beta1", "StatefulSet"), {"1": 3}),
    (simple("apps.kruise.io/v1alpha1", "DaemonSet"), {"1": 2}),
]
pytestmark = pytest.mark.filterwarnings("ignore::kuberth.InputWarning")


def sizes(world, waiting=False):
    specs = [each["spec"] for each in world.objects("Pod")]
    return Counter(
        "+".join(c["resources"]["requests"]["cpu"] for c in spec["containers"])
        for spec in specs
        if not (waiting and spec.get("nodeName"))
    )


def edited(manifest, **spec):
    return new(manifest | {"spec": manifest["spec"] | spec})


def owned(child, api_version, kind, name):
    owner = {"apiVersion": api_version, "kind": kind, "name": name, "controller": True}
    return child | {"metadata": child["metadata"] | {"ownerReferences": [owner]}}


@pytest.mark.parametrize(("workload", "expected"), KINDS, ids=[each["kind"] for each, _ in KINDS])
def test_each_kind_gets_its_pods_once(workload, expected, tmp_path):
    for form in (new(workload), workload):
        world = kuberth.load(*NODES, form)
        assert (sizes(world), world.unknown) == (expected, [])
        kuberth.schedule(world).world.save(saved := tmp_path / "saved.json")
        assert sizes(kuberth.load(saved)) == expected
        again = kuberth.load(saved, new(workload))
        assert sizes(again) == expected
        assert sizes(again, waiting=True) == sizes(kuberth.load(saved), waiting=True)


def running_rollout(with_rollout=True, with_replica_set=True):
    labels = {"app": "x", "rollouts-pod-template-hash": "5d"}
    pods = [pod(f"x-5d-{n}", "1", on="a", labels=labels) for n in range(3)]
    replica_set = resource("apps/v1", "ReplicaSet", "x-5d", "default", spec=rollout()["spec"])
    return [
        *NODES,
        *[rollout()] * with_rollout,
        *[owned(replica_set, "argoproj.io/v1alpha1", "Rollout", "x")] * with_replica_set,
        *(owned(each, "apps/v1", "ReplicaSet", "x-5d") for each in pods),
    ]


@pytest.mark.parametrize("with_rollout", [True, False])
@pytest.mark.parametrize("with_replica_set", [True, False])
@pytest.mark.parametrize(
    ("change", "waiting", "total"),
    [({}, 0, {"1": 3}), ({"replicas": 5}, 2, {"1": 5}), ({"replicas": 1}, 0, {"1": 1}),
     ({"template": template("2")}, 3, {"2": 3})],
)  # fmt: skip
def test_a_manifest_inherits_stored_pods(with_rollout, with_replica_set, change, waiting, total):
    cluster = running_rollout(with_rollout, with_replica_set)
    assert sizes(kuberth.load(*cluster)) == {"1": 3}
    for base in (cluster, [kuberth.load(*cluster)]):
        world = kuberth.load(*base, edited(rollout(), **change))
        assert (sizes(world, waiting=True).total(), sizes(world)) == (waiting, total)


@pytest.mark.parametrize("with_replica_set", [True, False])
@pytest.mark.parametrize(
    ("strategy", "outcome"),
    [({"canary": {}}, "ready"), ({"blueGreen": {"activeService": "x"}}, "stalls")],
)
def test_a_rollouts_strategy_decides_the_room_that_it_needs(with_replica_set, strategy, outcome):
    _, _, *stored = running_rollout(with_replica_set=with_replica_set)
    cluster = [node("a", "4"), *stored]
    assert not kuberth.check(*cluster, new(rollout())).workloads
    change = edited(rollout(), strategy=strategy, template=template("999m"))
    [judged] = kuberth.check(*cluster, change).workloads
    assert (judged.kind, judged.outcome, judged.desired) == ("Rollout", outcome, 3)


@pytest.mark.parametrize(("workload", "expected"), KINDS, ids=[each["kind"] for each, _ in KINDS])
def test_check_judges_each_kind_as_one_workload(workload, expected):
    is_volcanos = "volcano" in workload["apiVersion"]  # Another scheduler places its pods.
    [judged] = kuberth.check(*NODES, new(workload)).workloads
    assert (judged.kind, judged.outcome) == (
        workload["kind"],
        "unknown" if is_volcanos else "ready",
    )
    assert judged.desired == sum(expected.values())
    assert not kuberth.check(*NODES, workload).workloads


def test_a_snapshot_remembers_the_new_workloads_that_it_leaves_out(run, tmp_path):
    run("snapshot", saved := tmp_path / "snapshot.json", *NODES, new(rollout()), new(WIDGET), TORCH)
    warnings = run("schedule", "-o=json", "-f", saved).data["warnings"]
    assert [each.count("Rollout default/x") + each.count("Widget") for each in warnings] == [1, 1]


def test_a_rollout_borrows_the_template_that_it_refers_to():
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "x"}
    borrower = new(custom("argoproj.io/v1alpha1", "Rollout", replicas=2, workloadRef=reference))
    assert sizes(kuberth.load(deployment("x", 0, "3"), borrower)) == {"3": 2}
    assert "workloadRef" in kuberth.load(borrower).unknown[0].reason


def test_groups_that_a_manifest_drops_lose_their_pods():
    placed = kuberth.schedule(kuberth.load(*NODES, LWS)).world
    world = kuberth.load(placed, edited(LWS, replicas=1))
    assert (sizes(world), sizes(world, waiting=True)) == ({"1": 1, "2": 2}, {})


def test_a_ray_job_and_its_cluster_do_not_both_add_pods():
    cluster = resource("ray.io/v1", "RayCluster", "x-abcde", "default", spec=RAY)
    head = pod(
        "head", "1", on="a", labels={"ray.io/cluster": "x-abcde", "ray.io/node-type": "head"}
    )
    head = owned(head, "ray.io/v1", "RayCluster", "x-abcde")
    world = kuberth.load(*NODES, RAY_JOB, owned(cluster, "ray.io/v1", "RayJob", "x"), head)
    assert sizes(world) == {"1": 1, "2": 4, "3": 1}
    assert sizes(kuberth.load(*NODES, RAY_JOB, head))["1"] == 1


def test_a_stored_job_set_leaves_its_pods_to_its_jobs():
    def job(name, cpu, size, **fields):
        spec = role(cpu, parallelism=size, completions=size)
        made = resource("batch/v1", "Job", name, "default", spec=spec, **fields)
        return owned(made, JOB_SET["apiVersion"], "JobSet", "x")

    ended = {"conditions": [{"type": "Complete", "status": "True"}]}
    running = owned(pod("x-work-0-0-abcde", "2", on="a"), "batch/v1", "Job", "x-work-0")
    cluster = [*NODES, JOB_SET, job("x-driver-0", "1", 1, status=ended), job("x-work-0", "2", 2)]
    for manifests in ([], [new(JOB_SET)]):
        world = kuberth.load(*cluster, running, *manifests)
        assert (sizes(world), sizes(world, waiting=True)) == ({"2": 4}, {"2": 3})


def test_a_live_read_fetches_what_a_manifest_replaces(plane, run):
    definition = deepcopy(WIDGETS)
    definition["metadata"]["name"] = "rollouts.argoproj.io"
    names = {"kind": "Rollout", "plural": "rollouts"}
    definition["spec"] |= {"group": "argoproj.io", "scope": "Namespaced", "names": names}
    definition["spec"]["versions"][0]["name"] = "v1alpha1"
    plane.api.create(definition)
    eventually(lambda: ("argoproj.io/v1alpha1", "Rollout") in plane.api.kinds(), "the definition")
    plane.api.create(new(NODES[0]))
    plane.api.create(new(rollout(replicas=4)))
    manifest = edited(rollout(), template=template("2"))
    del manifest["spec"]["replicas"], manifest["metadata"]["namespace"]
    result = run("schedule", "-o=json", "--kubeconfig", plane.kubeconfig(), manifest)
    assert len(result.data["decisions"]) == 4  # The stored number.
    cluster = kuberth.load_cluster(kubeconfig=plane.kubeconfig())
    assert sizes(kuberth.load(cluster, manifest)) == {"2": 4}


def test_ended_and_suspended_jobs_add_nothing_unless_they_wait_for_kueue():
    ended = TORCH | {"status": {"conditions": [{"type": "Succeeded", "status": "True"}]}}
    suspended = edited(JOB_SET, suspend=True)
    assert not sizes(kuberth.load(ended, new(TORCH), suspended))
    suspended["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "team"}
    assert sizes(kuberth.load(suspended)).total() == 5


WIDGET = custom("example.com/v1", "Widget", size=3, runner={"podTemplate": template()})


def described(**fields):
    part = {"template": "spec.runner.podTemplate", "replicas": [{"path": "spec.size"}]} | fields
    kind = "kuberth.io/v1alpha1", "WorkloadKind", "Widget.example.com"
    return new(resource(*kind, spec={"workloads": [part]}))


def test_users_describe_further_kinds(run):
    result = run("schedule", "--check", "-o=json", *NODES, new(WIDGET), described())
    assert (result.status, len(result.data["decisions"]), result.err) == (0, 3, "")


@pytest.mark.parametrize(
    ("manifests", "message"),
    [
        ([described(replica=[])], "replica: is not a known field"),
        ([described(template="spec..x")], "template: 'spec..x' is not a path"),
        ([described(), edited(WIDGET, size="3")], "Widget default/x: spec.size: expected a whole"),
        (
            [edited(TORCH, pytorchReplicaSpecs={"Worker": role("much")})],
            "spec.pytorchReplicaSpecs[Worker].template",
        ),
    ],
)
def test_a_fault_is_named(run, manifests, message):
    result = run("schedule", *NODES, *manifests)
    assert result.status == 2
    assert message in result.err


@pytest.mark.parametrize("command", [["schedule"], ["drain", "a"], ["resilience"]])
def test_an_undescribed_workload_makes_the_verdict_unknown(run, command):
    result = run(*command, "--check", *NODES, new(WIDGET))
    assert result.status == 1
    assert "The answer is unknown" in result.out
    data = run(*command, "-o=json", *NODES, new(WIDGET))
    assert (data.status, [each["kind"] for each in data.data["unknown"]]) == (0, ["Widget"])


def test_only_a_new_or_changed_workload_is_unknown(tmp_path):
    spec = {"replicas": 2, "nodeSelector": {"disk": "ssd"}}
    manifest = new(custom("monitoring.coreos.com/v1", "Prometheus", **spec))
    stored = custom("monitoring.coreos.com/v1", "Prometheus", portName="web", **spec)
    harmless = new(custom("kafka.strimzi.io/v1beta2", "KafkaTopic", replicas=3))
    assert not kuberth.load(stored, manifest, harmless).unknown
    dropped = deepcopy(manifest)
    del dropped["spec"]["nodeSelector"]
    for change in (edited(manifest, replicas=3), dropped):
        kuberth.load(stored, change).save(saved := tmp_path / "saved.json")
        assert [each.name for each in kuberth.schedule(kuberth.load(saved)).unknown] == ["x"]


def test_explain_and_capacity_take_an_operators_workload():
    assert kuberth.explain(kuberth.load(*NODES, new(rollout())), "Rollout/default/x").decision.node
    [sets] = kuberth.capacity(kuberth.load(*NODES), new(TORCH), together=True)
    assert sets.count == 128 // 5


def test_what_a_description_does_not_model_is_unknown():
    for shapeless in (edited(rollout(), template=None), edited(TORCH, pytorchReplicaSpecs=None)):
        assert "it has no spec." in kuberth.load(shapeless).unknown[0].reason
    exclusive = new(JOB_SET)
    exclusive["metadata"]["annotations"] = {"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"}
    assert "exclusive-topology" in kuberth.load(exclusive).unknown[0].reason
    steps = {"canary": {"steps": [{"pause": {}}, {"experiment": {"templates": []}}]}}
    scaled = edited(rollout(), strategy=steps, replicas=4)
    assert not kuberth.load(*running_rollout(), scaled).unknown
    canary = owned(pod("x-6e-0", "1", on="a"), "apps/v1", "ReplicaSet", "x-6e")
    assert "last rollout" in kuberth.load(*running_rollout(), canary, scaled).unknown[0].reason
    assert kuberth.load(*running_rollout(), edited(scaled, template=template("2"))).unknown
