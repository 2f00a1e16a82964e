import random

import pytest

from kuberth.objects.errors import InputError
from kuberth.objects.lineage import lineage
from kuberth.objects.pod import Pod
from kuberth.objects.storage import PersistentVolumeClaim
from kuberth.objects.workloads import ReplicaSet
from tests.admission.worlds import (
    KINDS,
    admitted,
    bare_pod,
    claim_template,
    names,
    of_kind,
    running,
    saved,
    scratch_volume,
    tally,
    warnings_of,
    workload,
)
from tests.builders import claim, node, pod, storage_class

NODES = [node("a"), node("b")]
LEAVING = {"deletionTimestamp": "2025-01-01T00:00:00Z"}
every_kind = pytest.mark.parametrize("kind", KINDS)


@every_kind
def test_a_new_workload_gets_its_pods(kind):
    world = admitted(*NODES, workload(kind))
    assert tally(world) == (0, 2)
    assert {lineage(world, each)[-1] for each in world.all(Pod)} == {(kind, "web")}


@every_kind
def test_a_workload_adds_only_the_pods_that_it_lacks(kind):
    dump = running(*NODES, workload(kind))
    assert tally(admitted(*dump)) == (2, 0)
    dump.remove(of_kind(dump, "Pod")[0])
    assert tally(admitted(*dump)) == (1, 1)


@pytest.mark.parametrize("kind", ["Deployment", "CronJob"])
def test_pods_find_their_top_owner_without_the_object_between(kind):
    world = admitted(*of_kind(running(workload(kind)), kind, "Pod"))
    assert tally(world) == (2, 0)
    assert {lineage(world, each)[-1] for each in world.all(Pod)} == {(kind, "web")}


def test_a_replica_set_is_the_top_owner_when_its_deployment_is_absent():
    assert tally(admitted(*of_kind(running(workload("Deployment")), "ReplicaSet"))) == (0, 2)


def test_owners_that_own_each_other_end_the_lineage():
    owner = {"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "p"}]}
    world = admitted(pod("p", meta=owner))
    assert lineage(world, *world.all(Pod)) == [("Pod", "p"), ("Pod", "p")]


def test_finished_and_terminating_pods_are_replaced():
    dump = running(workload("Deployment", 3))
    evicted, leaving, _ = of_kind(dump, "Pod")
    evicted["status"]["phase"] = "Failed"
    leaving["metadata"] |= LEAVING
    assert tally(admitted(*dump)) == (3, 2)


def test_a_workload_that_is_being_deleted_adds_nothing():
    (stored,) = of_kind(running(workload("Deployment")), "Deployment")
    stored["metadata"] |= LEAVING
    assert tally(admitted(stored)) == (0, 0)


def test_a_replica_set_adopts_matching_pods_and_a_deployment_does_not():
    stray = pod("stray", labels={"app": "web"})
    assert tally(admitted(stray, workload("ReplicaSet"))) == (1, 1)
    assert tally(admitted(stray, workload("Deployment"))) == (1, 2)


@pytest.mark.parametrize(("kind", "added"), [("Deployment", 2), ("StatefulSet", 1)])
def test_a_generated_pod_never_takes_a_loaded_pods_name(kind, added):
    taken = names(admitted(workload(kind)))[0]
    world = admitted(workload(kind), pod(taken, on="a"))
    assert tally(world) == (1, added)
    assert world.get(Pod, taken, "default").spec.node_name == "a"


def test_generated_pods_stand_where_their_workload_stood():
    world = admitted(pod("first"), workload("StatefulSet"), pod("last"))
    assert names(world) == ["first", "web-0", "web-1", "last"]


def test_a_deployment_gets_a_replica_set_that_selects_its_pods():
    world = admitted(workload("Deployment", 3))
    (replica_set,) = world.all(ReplicaSet)
    assert replica_set.spec.replicas == 3
    assert all(p.metadata.labels == replica_set.spec.selector.match_labels for p in world.all(Pod))


def test_a_new_paused_deployment_is_said_to_get_no_pods():
    assert warnings_of(workload("Deployment", paused=True)) == [
        "app.yaml: Deployment default/web: is paused, so it gets no pods"
    ]


def test_a_stateful_set_keeps_the_claims_that_exist():
    stateful = workload("StatefulSet", volumeClaimTemplates=[claim_template("data")])
    world = admitted(storage_class(), claim("data-web-0", bound_to="old"), stateful)
    claims = {each.name: each.spec.volume_name for each in world.all(PersistentVolumeClaim)}
    assert claims == {"data-web-0": "old", "data-web-1": ""}
    assert [p.spec.volumes[0].claim_name(p.name) for p in world.all(Pod)] == list(claims)


def test_a_stateful_pod_that_holds_its_name_is_said_not_to_be_replaced():
    dump = running(workload("StatefulSet"))
    failed, leaving = of_kind(dump, "Pod")
    failed["status"]["phase"] = "Failed"
    leaving["metadata"] |= LEAVING
    assert warnings_of(*dump) == [
        "app.yaml: Pod default/web-0: has finished, and its replacement is not placed",
        "app.yaml: Pod default/web-1: is terminating, and its replacement is not placed",
    ]


def test_a_daemon_set_serves_a_further_node():
    world = admitted(*running(*NODES, workload("DaemonSet")), node("c"))
    (added,) = (each for each in world.all(Pod) if each.source.generated)
    assert str(added.spec.affinity.node_affinity.required) == "metadata.name=c"


@pytest.mark.parametrize(
    ("spec", "status", "added"),
    [
        ({"completions": 10}, {"succeeded": 8}, 2),
        ({}, {"succeeded": 1}, 0),
        ({}, {"conditions": [{"type": "Failed", "status": "True"}]}, 0),
        ({"backoffLimit": 2}, {"failed": 2}, 3),
        ({"backoffLimit": 2}, {"failed": 3}, 0),
        ({"suspend": True}, {}, 0),
    ],
)
def test_a_job_runs_what_is_left_of_its_work(spec, status, added):
    assert tally(admitted(workload("Job", 3, **spec) | {"status": status})) == (0, added)


def test_an_indexed_job_takes_the_lowest_open_indexes():
    job = workload("Job", 3, completions=9, completionMode="Indexed")
    world = admitted(job | {"status": {"succeeded": 4, "completedIndexes": "0,2-4"}})
    assert [name.split("-")[1] for name in names(world)] == ["1", "5", "6"]


def test_a_job_of_another_controller_is_left_to_it():
    (warning,) = warnings_of(workload("Job", managedBy="example.com/queue"))
    assert warning.endswith("its pods are up to example.com/queue, so none is added")


def test_a_cron_job_between_runs_lacks_nothing_until_its_template_changes():
    (idle,) = of_kind(running(workload("CronJob")), "CronJob")
    idle["status"] = {"lastScheduleTime": "2025-01-01T03:00:00Z"}
    assert tally(admitted(idle)) == tally(admitted(idle, workload("CronJob"))) == (0, 0)
    assert tally(admitted(idle, workload("CronJob", pods={"cpu": "2"}))) == (0, 2)


@pytest.mark.parametrize(
    ("manifests", "message"),
    [
        ([workload("Deployment", 2**31 - 1)], "Deployment default/web: spec.replicas: its 2,147"),
        ([workload("StatefulSet", 2**31 - 1)], "StatefulSet default/web: spec.replicas"),
        ([workload("Job", 10**9, completions=10**9, completionMode="Indexed")], "spec.parallelism"),
        ([workload("CronJob", 10**9)], "spec.jobTemplate.spec.parallelism"),
        ([workload("ReplicaSet", 600_000, name) for name in "ab"], "default/b.*1,200,000 pods"),
        (
            [workload("StatefulSet", 600_000, volumeClaimTemplates=[*map(claim_template, "ab")])],
            "1,200,000 claims",
        ),
    ],
)
def test_too_many_pods_are_refused(manifests, message):
    with pytest.raises(InputError, match=f"{message}.*the limit is 1,000,000"):
        admitted(*manifests)


@pytest.mark.parametrize("seed", range(25))
def test_a_saved_world_is_admitted_unchanged(seed):
    dice = random.Random(seed)

    def some_workloads():
        for kind in dice.sample(KINDS, 4):
            pods = {"cpu": dice.choice("12"), "volumes": dice.choice([[], [scratch_volume()]])}
            own = {"volumeClaimTemplates": [claim_template("data")]} if "State" in kind else {}
            yield workload(kind, dice.randrange(4), kind.lower(), pods, **own)

    dump = running(*NODES, storage_class(), bare_pod(), *some_workloads())
    partial = [each for each in dump if each["kind"] == "StorageClass" or dice.random() < 0.8]
    first = saved(admitted(*partial, *some_workloads()))
    again = admitted(*first)
    assert tally(again)[1] == 0
    assert sorted(saved(again), key=_title) == sorted(first, key=_title)


def _title(manifest):
    return manifest["kind"], manifest["metadata"]["name"]


@pytest.mark.parametrize(("policy", "added"), [("Allow", 2), ("Forbid", 0)])
def test_editing_a_cron_job_leaves_its_running_job_alone(policy, added):
    edited = workload("CronJob", pods={"cpu": "2"})
    edited["spec"]["concurrencyPolicy"] = policy
    assert tally(admitted(*running(workload("CronJob")), edited, warnings=[])) == (2, added)


def test_a_job_that_is_submitted_to_kueue_is_judged_as_if_admitted():
    job, said = workload("Job", suspend=True), []
    job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "team"}
    assert tally(admitted(job, warnings=said)) == (0, 2)
    assert "waits for Kueue" in said[0]
    job["metadata"]["uid"] = "in-the-backlog"
    assert tally(admitted(job)) == (0, 0)
