"""The gangs that operators make of their workloads' pods."""

import pytest

import kuberth
from tests.builders import new, node, pod, pod_spec, resource

pytestmark = pytest.mark.filterwarnings("ignore::kuberth.InputWarning")
NODES = [node("a", "4", labels={"rack": "1"}), node("b", "4", labels={"rack": "2"})]
RACK = {"kueue.x-k8s.io/podset-required-topology": "rack"}
GROUP = "scheduling.k8s.io/group-name"


def role(replicas, notes=None, scheduler="default-scheduler", **fields):
    spec = pod_spec("2", schedulerName=scheduler)
    template = {"metadata": {"annotations": notes or {}}, "spec": spec}
    return {"replicas": replicas, "template": template, **fields}


def volcano(*tasks, **spec):
    tasks = [each | {"name": f"t{n}"} for n, each in enumerate(tasks)]
    spec["tasks"] = tasks
    return resource("batch.volcano.sh/v1alpha1", "Job", "x", "default", spec=spec)


def torch(worker, **policy):
    spec = {"pytorchReplicaSpecs": {"Worker": worker}, "runPolicy": policy}
    return resource("kubeflow.org/v1", "PyTorchJob", "x", "default", spec=spec)


def ray(workers, labels=None):
    spec = {"headGroupSpec": role(1), "workerGroupSpecs": [workers | {"groupName": "g"}]}
    return resource("ray.io/v1", "RayCluster", "x", "default", labels, spec=spec)


def nodes_of(*objects):
    decisions = kuberth.schedule(kuberth.load(*NODES, *objects)).decisions
    return [each.node for each in decisions if each.node]


@pytest.mark.parametrize("given", [new, dict], ids=["manifest", "stored"])
@pytest.mark.parametrize(
    ("workload", "placed"),
    [
        (volcano(role(1), role(3)), 4),
        (volcano(role(1), role(4)), 0),
        (volcano(role(1), role(4), minAvailable=3), 4),
        (volcano(role(1), role(9, minAvailable=3)), 4),
        (volcano(role(1), role(9, minAvailable=4)), 0),
        (volcano(role(3, RACK)), 0),
        (torch(role(5)), 4),
        (torch(role(5), schedulingPolicy={"queue": "q"}), 0),
        (torch(role(5), schedulingPolicy={"minAvailable": 4}), 4),
        (torch(role(5, scheduler="volcano")), 0),
        (torch(role(3, RACK)), 0),
        (ray(role(4)), 4),
        (ray(role(4), {"ray.io/gang-scheduling-enabled": "true"}), 0),
        (ray(role(3), {"ray.io/scheduler-name": "volcano"}), 4),
        (ray(role(3, RACK)), 1),
    ],
)
def test_no_fewer_pods_than_the_operators_minimum_are_placed(workload, placed, given):
    assert len(nodes_of(given(workload))) == placed


def test_a_saved_world_keeps_the_gang_and_a_manifest_can_lower_its_minimum():
    saved = kuberth.schedule(kuberth.load(*NODES, new(volcano(role(5))))).world
    assert not nodes_of(saved)
    assert len(nodes_of(saved, new(volcano(role(5), minAvailable=2)))) == 4


def test_missing_pods_join_the_stored_pod_group():
    owner = {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "name": "x"}
    meta = {"ownerReferences": [owner | {"controller": True}]}
    head = "scheduling.volcano.sh/v1beta1", "PodGroup", "x-1f2e", "default"
    group = resource(*head, None, meta, spec={"minMember": 5})
    labels = {"volcano.sh/job-name": "x", "volcano.sh/task-spec": "t0"}
    meta |= {"annotations": {GROUP: "x-1f2e"}}
    running = pod("x-t0-0", "2", labels=labels, meta=meta, on="a")
    for more in ([], [running]):
        world = kuberth.load(*NODES, volcano(role(5)), group, *more)
        names = [each["metadata"]["annotations"][GROUP] for each in world.objects("Pod")]
        assert names == ["x-1f2e"] * 5
        assert not nodes_of(world)


def test_capacity_counts_an_operators_whole_gangs():
    [found] = kuberth.capacity(kuberth.load(*NODES), volcano(role(1), role(2)))
    assert (found.count, found.gangs) == (3, 1)


@pytest.mark.parametrize(
    ("subject", "workload"), [("vcjob/x", volcano(role(1))), ("pytorchjobs/x", torch(role(1)))]
)
def test_explain_takes_kubectls_names(subject, workload):
    assert kuberth.explain(kuberth.load(*NODES, new(workload)), subject).decision.node


def test_a_stored_jobs_pod_group_is_not_guessed_if_it_would_ask_for_more():
    assert not nodes_of(volcano(role(1), networkTopology={"mode": "hard"}))
