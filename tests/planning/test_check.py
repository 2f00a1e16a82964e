"""Rollouts by example. `tests/differential` holds them to the real controllers."""

import copy
import random

import pytest

import kuberth
from tests import builders as b
from tests.differential.rollouts import case

pytestmark = pytest.mark.filterwarnings("ignore::kuberth.InputWarning")

IN_PLACE = "set maxSurge: 0 and maxUnavailable: 1"


def workload(kind, replicas, cpu="1", name="web", pod=None, **fields):
    """A manifest. `fields` go into its spec, and `pod` into that of its pods."""
    made = b.deployment(name, replicas, cpu, **(pod or {})) | {"kind": kind}
    if kind in ("DaemonSet", "Job"):
        del made["spec"]["replicas"]
    if kind == "Job":
        made["apiVersion"], made["spec"]["parallelism"] = "batch/v1", replicas
        del made["spec"]["selector"]
    made["spec"] |= fields
    return made


def rolling(surge, unavailable):
    return {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


def edited(manifest, cpu=None, **fields):
    """The manifest with another image, and so another template."""
    manifest = copy.deepcopy(manifest)
    [container] = manifest["spec"]["template"]["spec"]["containers"]
    container["image"] += "2"
    if cpu:
        container["resources"]["requests"]["cpu"] = cpu
    manifest["spec"] |= fields
    return manifest


def running(*objects):
    """A dump of the cluster in which these have been scheduled."""
    world = kuberth.schedule(kuberth.load(*objects)).world
    kinds = "Node PriorityClass ResourceQuota Deployment ReplicaSet StatefulSet DaemonSet Job Pod"
    dump = [obj for kind in kinds.split() for obj in world.objects(kind)]
    for number, obj in enumerate(dump):
        obj["metadata"]["uid"] = f"uid-{number}"
    return dump


def nodes(count, cpu="4"):
    return [b.node(f"n{number}", cpu) for number in range(count)]


def quota(**hard):
    return b.resource("v1", "ResourceQuota", "team", "default", spec={"hard": hard})


def only(*sources, **options):
    [judged] = kuberth.check(*sources, **options).workloads
    return judged


def ending(*sources, **options):
    judged = only(*sources, **options)
    return judged.outcome, judged.updated


@pytest.mark.parametrize(
    ("replicas", "strategy", "expected"),
    [
        (3, {}, ("stalls", 0)),  # 25% of 3 rounds down to none unavailable.
        (4, {}, ("ready", 4)),
        (3, rolling(0, 1), ("ready", 3)),
        (3, rolling(0, "10%"), ("ready", 3)),  # If both round to 0, one may be unavailable.
        (3, rolling("1%", "33%"), ("stalls", 0)),
        (3, {"type": "Recreate"}, ("ready", 3)),
    ],
)
def test_a_deployment_on_a_full_cluster(replicas, strategy, expected):
    web = workload("Deployment", replicas, strategy=strategy)
    assert ending(*running(*nodes(replicas, "1"), web), edited(web)) == expected


def test_more_replicas_are_first_made_from_the_old_template():
    web = workload("Deployment", 2, strategy=rolling(1, 0))
    assert ending(*running(*nodes(1), web), edited(web, replicas=4)) == ("stalls", 0)


def test_scaling_in_mid_rollout_is_shared_between_the_replica_sets():
    web = workload("Deployment", 4, strategy=rolling(2, 0), paused=True)
    old = running(*nodes(1, "20"), workload("Deployment", 4))
    new = running(*nodes(1, "20"), edited(web, replicas=2, paused=False))
    dump = [*old, *(obj for obj in new if obj["kind"] in ("ReplicaSet", "Pod"))]
    dump = [obj for obj in dump if obj["kind"] != "Deployment"]
    stored = edited(web) | {"metadata": web["metadata"] | {"uid": "web"}}
    # 4 old and 2 new pods become 8 and 4.
    assert ending(*dump, stored, edited(web, replicas=10)) == ("stalls", 4)


def test_a_paused_deployment_stalls():
    web = workload("Deployment", 2)
    judged = only(*running(*nodes(1), web), edited(web, paused=True))
    assert (judged.reason, judged.fixes) == ("it is paused", ("set paused: false",))


def test_a_quota_that_refuses_the_surge_and_the_fixes():
    web = workload("Deployment", 2, "2")
    dump = running(*nodes(2), quota(**{"requests.cpu": "5"}), web)
    judged = only(*dump, edited(web))
    assert judged.reason == "the quota team allows 5 of requests.cpu, and the next step needs 6"
    assert judged.fixes[:2] == (IN_PLACE, "raise requests.cpu to 6 in the quota team")


def test_a_quota_is_raised_to_all_that_the_rollout_needs():
    judged = only(*nodes(2), quota(pods="2", **{"requests.cpu": "3"}), workload("Deployment", 5))
    assert "raise pods to 5 and requests.cpu to 5 in the quota team" in judged.fixes


def test_a_quota_on_replica_sets_stops_the_rollout():
    web = workload("Deployment", 1)
    judged = only(*running(*nodes(1), quota(**{"count/replicasets.apps": "1"}), web), edited(web))
    assert judged.fixes == ("raise count/replicasets.apps to 2 in the quota team",)


def test_a_fix_that_only_moves_the_stall_is_not_offered():
    web = workload("Deployment", 4, "1", strategy=rolling(1, 0))
    judged = only(*running(*nodes(1), web), edited(web, cpu="3"))
    assert judged.outcome == "stalls"
    assert not [fix for fix in judged.fixes if "maxSurge" in fix or "Recreate" in fix]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ("stalls", 2)),
        ({"updateStrategy": {"rollingUpdate": {"partition": 2}}}, ("ready", 2)),
        ({"updateStrategy": {"type": "OnDelete"}}, ("ready", 0)),
        ({"replicas": 2}, ("ready", 2)),
    ],
)
def test_a_stateful_set_whose_pods_grow(fields, expected):
    db = workload("StatefulSet", 4)
    assert ending(*running(*nodes(1, "6"), db), edited(db, "2", **fields)) == expected


def test_lowering_the_partition_goes_on_with_the_rollout():
    db = workload("StatefulSet", 2)
    held = edited(db, "3", updateStrategy={"rollingUpdate": {"partition": 2}})
    dump = running(*nodes(1), db)
    stored = held | {"metadata": held["metadata"] | {"uid": "db"}}
    stored["status"] = {"updateRevision": "web-next"}
    dump = [stored if obj["kind"] == "StatefulSet" else obj for obj in dump]
    resumed = edited(db, "3", updateStrategy={"rollingUpdate": {"partition": 0}})
    assert ending(*dump, resumed) == ("stalls", 1)


@pytest.mark.parametrize(("is_on", "updated"), [(False, 0), (True, 1)])
def test_max_unavailable_of_a_stateful_set_needs_its_gate(is_on, updated):
    db = workload("StatefulSet", 4, podManagementPolicy="Parallel")
    change = edited(db, "2", updateStrategy={"rollingUpdate": {"maxUnavailable": 2}})
    gates = {"MaxUnavailableStatefulSet": is_on}
    assert ending(*running(*nodes(1), db), change, feature_gates=gates) == ("stalls", updated)


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [({}, ("ready", 3)), (rolling(1, 0), ("stalls", 0)), ({"type": "OnDelete"}, ("ready", 0))],
)
def test_a_daemon_set_without_room_for_two_pods_on_a_node(strategy, expected):
    agent = workload("DaemonSet", 0, "3", updateStrategy=strategy)
    assert ending(*running(*nodes(3), agent), edited(agent)) == expected


@pytest.mark.parametrize(("unavailable", "updated"), [(1, 0), (2, 2)])
def test_one_small_node_uses_up_a_daemon_sets_unavailable_pods(unavailable, updated):
    agent = workload("DaemonSet", 0, updateStrategy=rolling(0, unavailable))
    dump = running(b.node("a", "1"), *nodes(2), agent)
    assert ending(*dump, edited(agent, "2")) == ("stalls", updated)


def test_a_job_needs_its_parallelism_but_no_more_than_its_completions():
    assert ending(*nodes(1), workload("Job", 6)) == ("stalls", 4)
    indexed = workload("Job", 6, completions=3, completionMode="Indexed")
    assert ending(*nodes(1), indexed) == ("ready", 3)


def test_cron_jobs_do_not_compete_with_each_other():
    spec = {"schedule": "@daily", "jobTemplate": {"spec": workload("Job", 1, "3")["spec"]}}
    crons = [b.new(b.resource("batch/v1", "CronJob", name, spec=spec)) for name in "ab"]
    assert [each.outcome for each in kuberth.check(*nodes(1), *crons).workloads] == ["ready"] * 2


@pytest.mark.parametrize(
    ("modes", "attaches", "outcome"),
    [
        ("ReadWriteOnce", True, "stalls"),
        ("ReadWriteOnce", False, "ready"),
        ("ReadWriteMany", True, "ready"),
    ],
)
def test_a_surge_pod_waits_for_a_volume_on_another_node(modes, attaches, outcome):
    storage = [
        b.volume("disk", accessModes=[modes], claimRef={"namespace": "default", "name": "data"}),
        b.claim("data", bound_to="disk", accessModes=[modes]),
        b.resource(
            "storage.k8s.io/v1", "CSIDriver", "csi.example.com", spec={"attachRequired": attaches}
        ),
    ]
    web = workload("Deployment", 1, "3", pod={"claims": ["data"]})
    judged = only(*running(*nodes(2), *storage, web), *storage, edited(web))
    assert judged.outcome == outcome
    assert (IN_PLACE in judged.fixes) == ("ReadWriteOnce" in judged.reason) == (outcome != "ready")


def test_a_stateful_set_gets_a_claim_for_each_pod():
    template = {"metadata": {"name": "data"}, "spec": b.claim("data")["spec"]}
    db = workload("StatefulSet", 3, volumeClaimTemplates=[template])
    storage = b.storage_class(provisioner="kubernetes.io/no-provisioner")
    assert ending(*nodes(2), storage, b.volume("a"), b.volume("b"), db) == ("stalls", 2)


def test_workloads_roll_together():
    web, api = (workload("Deployment", 3, name=name) for name in ("web", "api"))
    assert sum(each.updated for each in kuberth.check(*nodes(1), web, api).workloads) == 4


def test_only_what_changes_is_judged():
    web, stuck = workload("Deployment", 1), workload("Deployment", 1, "99", name="stuck")
    answer = kuberth.check(*running(*nodes(1), web, stuck), stuck, edited(web))
    assert answer.ok
    assert [each.name for each in answer.workloads] == ["web"]


def test_a_loaded_world_still_shows_its_change():
    web = workload("Deployment", 1, "3")
    assert ending(kuberth.load(*running(*nodes(1), web), edited(web))) == ("stalls", 0)


def test_a_workloads_pending_pods_join_its_rollout():
    web = workload("Deployment", 2, "3")
    dump = running(*nodes(1), web)
    assert ending(*dump, edited(web, "500m")) == ("ready", 2)
    assert ending(*dump, edited(web, "1")) == ("stalls", 1)
    assert ending(*dump, b.node("more", "6"), edited(web)) == ("ready", 2)


def test_a_new_bare_pod_is_judged():
    assert ending(*nodes(1), b.new(b.pod("big", "5"))) == ("stalls", 0)


def test_evictions_fail_unless_allowed_and_say_where_the_victim_goes():
    high = b.resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=10)
    dump = running(*nodes(1), high, workload("Deployment", 1, "2", name="batch"))
    change = [
        b.node("small", "2"),
        workload("Deployment", 1, "3", pod={"priorityClassName": "high"}),
    ]
    answer = kuberth.check(*dump, *change)
    [eviction] = answer.evictions
    assert (answer.ok, eviction.preemptor, eviction.moves_to) == (False, "default/web", "small")
    assert kuberth.check(*dump, *change, allow_evictions=True).ok


def test_preempting_its_own_old_pods_is_no_eviction():
    high = b.resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=10)
    dump = running(*nodes(1), high, workload("Deployment", 1, "3"))
    assert kuberth.check(
        *dump, workload("Deployment", 1, "3", pod={"priorityClassName": "high"})
    ).ok


@pytest.mark.parametrize(
    "change",
    [
        workload("Deployment", 1, pod={"schedulingGates": [{"name": "wait"}]}),
        workload("Deployment", 1, pod={"schedulerName": "other"}),
        workload("Job", 1, managedBy="example.com/other"),
    ],
)
def test_what_is_not_modelled_is_unknown(change):
    assert only(*nodes(1), change).outcome == "unknown"
    assert not kuberth.check(*nodes(1), change).ok
    assert kuberth.check(*nodes(1), change, allow_unknown=True).ok


def test_a_job_with_another_manager_is_unknown_to_every_question():
    world = kuberth.load(*nodes(1), workload("Job", 1, managedBy="example.com/other"))
    assert [each.reason for each in world.unknown] == ["its pods are up to example.com/other"]


def test_a_job_in_a_queue_is_ready_only_if_kueue_admits_it():
    job = workload("Job", 1, suspend=True)
    job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "team"}
    judged = only(*nodes(1), job)
    assert (judged.outcome, judged.reason.partition(",")[0]) == ("ready", "if Kueue admits it")


def test_an_unready_pod_blocks_an_ordered_set_but_not_a_deployment():
    for kind, outcome in ("StatefulSet", "unknown"), ("Deployment", "ready"):
        dump = running(*nodes(1), web := workload(kind, 2))
        dump[-1]["status"] = {"conditions": [{"type": "Ready", "status": "False"}]}
        assert only(*dump, edited(web)).outcome == outcome


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"strategy": rolling(0, "0%")}, "maxUnavailable: cannot be 0"),
        ({"strategy": rolling("some", 1)}, "maxSurge"),
        ({"selector": {"matchExpressions": [{"key": "app", "operator": "Exists"}]}}, "changed"),
        ({"replicas": 2_000_000}, "limit"),
    ],
)
def test_what_the_api_server_would_refuse_is_an_error(fields, problem):
    web = workload("Deployment", 1)
    with pytest.raises(kuberth.InputError, match=problem):
        kuberth.check(*running(*nodes(1), web), edited(web, **fields))


@pytest.mark.parametrize("seed", range(60))
def test_a_strategy_or_a_size_that_is_offered_works_when_written_into_the_manifest(seed):
    _, setting, before, after = case(seed)
    dump = running(*setting, *filter(None, [before]))
    random.Random(seed).shuffle(dump)
    judged = only(*dump, after)
    assert judged.updated <= judged.desired
    assert bool(judged.reason) or judged.updated == judged.desired
    for fix in judged.fixes:
        field = "updateStrategy" if judged.kind == "DaemonSet" else "strategy"
        fields = {field: rolling(0, 1)} if fix == IN_PLACE else {}
        if fix.startswith("lower replicas"):
            fields = {"replicas": int(fix.split()[-1])}
        if fields:
            assert kuberth.check(*dump, after | {"spec": after["spec"] | fields}).ok


def with_template(manifest, restarted=None, **container):
    manifest = copy.deepcopy(manifest)
    template = manifest["spec"]["template"]
    template["spec"]["containers"][0] |= container
    if restarted:
        template["metadata"]["annotations"] = {"kubectl.kubernetes.io/restartedAt": restarted}
    return manifest


@pytest.mark.parametrize(
    ("before", "after", "restarts"),
    [
        ({}, {"restarted": "noon"}, True),
        ({"restarted": "noon"}, {"restarted": "night"}, True),
        ({"restarted": "noon"}, {"restarted": "noon"}, False),
        ({"restarted": "noon"}, {}, False),  # kubectl stamped it, and an apply keeps it.
        ({"imagePullPolicy": "IfNotPresent"}, {"imagePullPolicy": "Always"}, True),
        ({"imagePullPolicy": "Always"}, {}, False),
        ({}, {"imagePullPolicy": "IfNotPresent"}, False),  # That is the default for a tag.
        ({}, {"imagePullPolicy": "Never"}, True),
    ],
)
def test_a_restart_is_a_rollout(before, after, restarts):
    web = with_template(workload("Deployment", 3), image="web:1")
    dump = running(*nodes(3, "1"), with_template(web, **before))
    outcomes = [
        each.outcome for each in kuberth.check(*dump, with_template(web, **after)).workloads
    ]
    assert outcomes == ["stalls"] * restarts


def test_another_file_system_is_a_rollout():
    def mounting(fs):
        volume = {"name": "v", "csi": {"driver": "d", "fsType": fs}}
        return workload("Deployment", 3, pod={"volumes": [volume]})

    assert ending(*running(*nodes(3, "1"), mounting("ext4")), mounting("xfs")) == ("stalls", 0)


@pytest.mark.parametrize(("cpu", "expected"), [("1", ("ready", 1)), ("2", ("stalls", 0))])
def test_a_new_pod_that_names_its_node_is_judged_by_the_kubelet(cpu, expected):
    dump = running(*nodes(1, "4"), workload("Deployment", 3))
    debug = b.new(b.pod("debug", cpu))
    debug["spec"]["nodeName"] = "n0"
    assert ending(*dump, debug) == expected


@pytest.mark.parametrize(
    ("resource", "hard", "manifest", "fits"),
    [
        ("services", 2, ("v1", "Service", {}), True),
        ("services", 1, ("v1", "Service", {}), False),
        ("services.loadbalancers", 1, ("v1", "Service", {}), True),
        ("services.loadbalancers", 1, ("v1", "Service", {"type": "LoadBalancer"}), False),
        (
            "services.nodeports",
            2,
            ("v1", "Service", {"type": "NodePort", "ports": [{}] * 2}),
            False,
        ),
        ("secrets", 1, ("v1", "Secret", {}), False),
        ("count/ingresses.networking.k8s.io", 1, ("networking.k8s.io/v1", "Ingress", {}), False),
    ],
)
def test_a_quota_on_the_number_of_other_kinds(resource, hard, manifest, fits):
    full = quota(**{resource: hard}) | {"status": {"used": {resource: 1}}}
    version, kind, spec = manifest
    stored = b.resource(version, kind, "web", "default", spec=spec)
    new = b.new(stored)
    answer = kuberth.check(*running(*nodes(1), full), new)
    assert answer.ok == fits
    assert all(f"allows {hard} of {resource}" in each.reason for each in answer.workloads)
    assert kuberth.check(*running(*nodes(1), full), stored, new).ok


def test_a_cluster_resource_quota_makes_its_namespaces_unknown():
    def shared(namespace):
        status = {"namespaces": [{"namespace": namespace}]}
        return b.resource("quota.openshift.io/v1", "ClusterResourceQuota", "team", status=status)

    web = workload("Deployment", 1)
    assert ending(*nodes(1), shared("default"), web) == ("unknown", 1)
    assert ending(*nodes(1), shared("other"), web) == ("ready", 1)
