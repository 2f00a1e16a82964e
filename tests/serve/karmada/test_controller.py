import json
import math
import random
import signal

import pytest

from tests.builders import new, node, resource
from tests.controlplane.processes import free_ports
from tests.estimators.test_client import service
from tests.serve.karmada.hub import (
    APIS,
    DIVIDED,
    DUPLICATED,
    POLICY,
    WORK,
    condition_of,
    grant,
    is_settled,
    only,
    summary,
    targets_of,
)
from tests.serve.running import call, logged, unverified

NEVER_RETRY = "--rate-limiter-base-delay=1h", "--rate-limiter-max-delay=1h"
BLUE = {"clusterAffinity": {"labelSelector": {"matchLabels": {"team": "blue"}}}}


def estimator_service(hub, cluster, port):
    """Make it before its cluster, so that no name is ever looked up."""
    written = resource("v1", "Service", f"est-{cluster}", "karmada-system")
    spec = json.loads(service(port))["spec"]
    hub.api.create(new(written) | {"spec": spec | {"ports": spec["ports"][1:]}})


def test_each_change_to_a_binding_is_acted_on(hub):
    hub.cluster("a", 30), hub.cluster("b", 10)
    web = hub.binding("web", 4)
    others = [
        hub.binding("unclaimed", 1, labels={}),
        hub.binding("foreign", 1, schedulerName="other"),
        hub.binding("suspended", 1, suspension={"scheduling": True}),
    ]
    hub.start()
    stored = hub.lands(web, a=3, b=1)
    applied = stored["metadata"]["annotations"]["policy.karmada.io/applied-placement"]
    assert json.loads(applied) == DIVIDED
    assert condition_of(stored)["reason"] == "Success"
    for event in hub.events("web", "ScheduleBindingSucceed"):
        assert event["message"] == "Binding has been scheduled successfully. Result: {a:3, b:1}"
        assert event["source"] == {"component": "default-scheduler"}

    hub.lands(hub.change(web, replicas=8), a=6, b=2)
    hub.lands(hub.change(web, replicas=4), a=3, b=1)
    hub.lands(hub.change(web, placement=only("b")), b=4)
    hub.lands(hub.change(web, placement={"clusterAffinity": None}), b=4)
    hub.report(web, lastScheduledTime="2025-01-01T00:00:00Z")
    hub.lands(hub.change(web, rescheduleTriggeredAt="2025-01-02T00:00:00Z"), a=3, b=1)

    hub.change(web, replicas=99)
    assert "not enough" in hub.refused(web, "Unschedulable")
    assert hub.targets(web) == {"a": 3, "b": 1}
    hub.lands(hub.change(web, replicas=4), a=3, b=1)
    hub.change(web, placement=only("nowhere"))
    assert hub.refused(web, "NoClusterFit").startswith("0/2 clusters are available")
    assert hub.targets(web) == {}
    hub.events("web", "ScheduleBindingFailed")

    hub.lands(hub.binding("wide", 2, DUPLICATED, namespace=None), a=2, b=2)
    hub.events("wide", "ScheduleBindingSucceed")
    assert [hub.api.get(each) for each in others] == others
    hub.lands(hub.change(others[2], suspension=None), a=1)
    metrics = hub.metrics()
    for series in (
        # The number of attempts depends on how retries and watches interleave.
        'schedule_attempts_total{result="scheduled",schedule_type="ScaleSchedule"}',
        'e2e_scheduling_duration_seconds_count{result="error",schedule_type="ScaleSchedule"}',
        'queue_incoming_bindings_total{event="BindingAdd"} 2.0',
        'scheduling_algorithm_duration_seconds_count{schedule_step="AssignReplicas"}',
        'framework_extension_point_duration_seconds_count{extension_point="Filter"',
        'plugin_execution_duration_seconds_count{extension_point="Score",plugin="ClusterLocality"',
    ):
        assert f"karmada_scheduler_{series}" in metrics


def test_clusters_that_come_change_and_go(hub):
    blue = {"team": "blue"}
    a = hub.cluster("a", labels=blue, meta={"finalizers": ["example.com/keep"]})
    b, c = hub.cluster("b"), hub.cluster("c")
    terms = [{"affinityName": name, "clusterNames": [name]} for name in "ab"]
    copied, shared = hub.binding("copied", 2, DUPLICATED | BLUE), hub.binding("shared", 6)
    ordered = hub.binding("ordered", 2, DIVIDED | {"clusterAffinities": terms})
    hub.start("--feature-gates=AllAlpha=true,AllBeta=true,SchedulingOvercommitProtection=false")
    hub.lands(copied, a=2), hub.lands(shared, a=2, b=2, c=2), hub.lands(ordered, a=2)

    hub.api.patch(b, {"metadata": {"labels": blue}})
    hub.lands(copied, a=2, b=2)
    late = hub.api.create(new(resource(a["apiVersion"], "Cluster", "late", None, blue, spec={})))
    hub.report(b, conditions=[{"type": "Ready", "status": "False"}])
    hub.idle()
    hub.report(late, apiEnablements=APIS)
    hub.lands(copied, a=2, b=2, late=2)
    assert hub.targets(shared) == {"a": 2, "b": 2, "c": 2}  # AllBeta does not imply Failover.

    hub.api.delete(a)
    hub.lands(copied, b=2, late=2), hub.lands(shared, b=3, c=3)
    assert hub.lands(ordered, b=2)["status"]["schedulerObservingAffinityName"] == "b"
    hub.api.delete(c)
    hub.lands(shared, b=6)


def test_an_older_control_plane_with_failover(hub):
    def policy(kind, namespace, placement):
        spec = {"placement": placement}
        return hub.api.create(new(resource(POLICY, kind, "p", namespace, spec=spec)))

    a, _, _ = hub.cluster("a"), hub.cluster("b"), hub.cluster("c")
    own = policy("PropagationPolicy", "default", DIVIDED | only("a", "b"))
    named = {"name": "p", "namespace": "default"}
    labels = {f"propagationpolicy.karmada.io/{key}": value for key, value in named.items()}
    web = hub.binding("web", 4, None, labels=labels)
    wide = hub.binding("wide", 1, None, None, {"clusterpropagationpolicy.karmada.io/name": "p"})
    (port,) = free_ports(1)
    older = "--bind-address=127.0.0.1", f"--secure-port={port}"
    hub.start("--feature-gates=Failover=true", *older)
    assert "placement" not in hub.lands(web, a=2, b=2)["spec"]
    assert "there is no ClusterPropagationPolicy p" in hub.refused(wide, "SchedulerError")
    policy("ClusterPropagationPolicy", None, only("a", "c"))
    hub.lands(wide, a=1, c=1)

    hub.change(own, placement=only("a", "c"))
    hub.lands(web, a=3, c=1)
    hub.report(a, conditions=[{"type": "Ready", "status": "False"}])
    hub.lands(web, c=4), hub.lands(wide, c=1)
    hub.report(a, conditions=[{"type": "Ready", "status": "True"}])
    hub.lands(wide, a=1, c=1)

    assert call(port, "/healthz").text == "ok"
    assert 'event="PolicyChanged"' in call(port, "/metrics").text
    with pytest.raises(ConnectionRefusedError):
        hub.metrics()


def test_a_hub_that_is_cut_off_from_its_members_empties_no_binding(hub):
    a, web = hub.cluster("a"), hub.binding("web", 4, DIVIDED | only("a"))
    hub.start("--feature-gates=Failover=true")
    logged(hub.process, "Failover moves replicas")
    hub.lands(web, a=4)
    hub.report(a, conditions=[{"type": "Ready", "status": "False"}])
    assert "keeps its clusters" in hub.refused(web, "Unschedulable")
    assert hub.targets(web) == {"a": 4}
    hub.report(a, conditions=[{"type": "Ready", "status": "True"}])
    hub.lands(web, a=4)

    hub.change(web, placement=only("nowhere"))
    logged(hub.process, "removed every cluster")
    assert hub.targets(web) == {}


@pytest.mark.parametrize("gate", [False, True])
def test_freed_room_wakes_refused_bindings_only_with_the_gate(hub, gate):
    a, web = hub.cluster("a", 1), hub.binding("web", 4, DIVIDED | only("a"))
    hub.start(f"--feature-gates=RetryWhenRoomFrees={gate}", *NEVER_RETRY)
    hub.refused(web, "Unschedulable")
    hub.report(a, **summary(4))
    if gate:
        hub.lands(web, a=4)
    else:
        hub.idle()
        assert hub.targets(web) == {}


def test_a_refused_binding_is_retried_and_a_bad_one_stops_nothing_else(hub, tmp_path):
    plugin = tmp_path / "picky.py"
    plugin.write_text(
        "from kuberth.framework.fleet.sdk import ClusterPlugin\n"
        "class Picky(ClusterPlugin):\n"
        "    def score(self, subject, clusters):\n"
        "        return 1 // (subject.name != 'cursed')\n"
    )
    a = hub.cluster("a", 2)
    bad = hub.binding("bad", 1, replicaRequirements={"resourceRequest": {"cpu": "lots"}})
    cursed, big = hub.binding("cursed", 1), hub.binding("big", 4)
    hub.start(f"--plugin={plugin}:Picky", "--rate-limiter-max-delay=100ms")
    assert "spec.replicaRequirements.resourceRequest[cpu]" in hub.refused(bad, "SchedulerError")
    assert "plugin Picky" in hub.refused(cursed, "SchedulerError")
    hub.events("bad", "ScheduleBindingFailed")
    hub.refused(big, "Unschedulable")
    hub.report(a, **summary(4))
    hub.lands(big, a=4)
    hub.lands(hub.change(bad, replicaRequirements={"resourceRequest": {"cpu": "1"}}), a=1)

    hub.report(a, **summary("plenty"))
    logged(hub.process, "Cannot read a cluster")
    hub.lands(hub.change(bad, replicas=2), a=2)


def test_no_write_overwrites_a_newer_binding_and_failed_ones_are_made_good(hub):
    hub.cluster("a")
    proxy = hub.behind_proxy()
    hub.start()

    held = proxy.hold("PATCH", "/raced$")
    raced = hub.binding("raced", 2)
    hub.until(lambda: held.count, "the write was on its way")
    hub.change(raced, replicas=5)
    held.release()
    assert hub.lands(raced, a=5)["metadata"]["generation"] == 3

    held, theirs = proxy.hold("PATCH", "/raced/status$"), {"type": "FullyApplied", "status": "True"}
    hub.change(raced, replicas=6)
    hub.until(lambda: held.count, "the status was on its way")
    hub.report(raced, conditions=[theirs])
    held.release()
    conditions = hub.lands(raced, a=6)["status"]["conditions"]
    assert [each["type"] for each in conditions] == ["FullyApplied", "Scheduled"]
    assert [each.status for each in proxy.requests].count(409) >= 2

    proxy.lose_reply("PATCH", "/unsure$")
    assert hub.lands(hub.binding("unsure", 3), a=3)["metadata"]["generation"] == 2
    proxy.fail("PATCH", "/flaky(/status)?$", 409, times=2)
    proxy.fail("PATCH", "/flaky(/status)?$", 500, times=3)
    hub.lands(hub.binding("flaky", 3), a=3)

    denial = proxy.fail("PATCH", "/denied$", 403, times=math.inf)
    denied = hub.binding("denied", 1)
    assert hub.refused(denied, "SchedulerError") == "injected by the fault proxy"
    denial.release()
    hub.lands(denied, a=1)


def test_a_cluster_that_changes_during_a_write_is_not_missed(hub):
    a, spare, last = hub.cluster("a", 1), hub.cluster("spare", 50), hub.cluster("last", 4)
    overflow = [{"affinityName": name, "clusterNames": [name]} for name in ("spare", "last")]
    term = {"affinityName": "main", "clusterNames": ["a"], "overflowAffinities": overflow}
    proxy, web = hub.behind_proxy(), hub.binding("web", 3, DIVIDED | {"clusterAffinities": [term]})
    hub.start("--feature-gates=RetryWhenRoomFrees=true", *NEVER_RETRY)
    hub.lands(web, a=1, spare=2)

    held = proxy.hold("PATCH", "/web$")
    hub.api.delete(spare)
    hub.until(lambda: held.count, "the move to the last cluster was on its way")
    hub.cluster("spare", 50), hub.api.delete(last)
    hub.idle()
    held.release()
    hub.lands(web, a=1, spare=2)

    held, big = proxy.hold("PATCH", "/big/status$"), hub.binding("big", 4, DIVIDED | only("a"))
    hub.until(lambda: held.count, "the refusal was on its way")
    hub.report(a, **summary(4))
    hub.idle()
    held.release()
    hub.lands(big, a=4)


def test_members_of_groups_see_each_other_before_their_writes_land(hub):
    def member(name, side, placement=DIVIDED):
        return hub.binding(name, 1, placement, workloadAffinityGroups={f"{side}Group": "app=db"})

    hub.cluster("a", 30), hub.cluster("b", 20), hub.cluster("c", 10)
    held = hub.behind_proxy().hold("PATCH", "/db-.$")
    apart = [member(f"db-{number}", "antiAffinity") for number in range(3)]
    hub.start("--feature-gates=WorkloadAffinity=true")
    hub.until(lambda: held.count == 3, "all were decided")
    held.release()
    hub.until(lambda: all(map(hub.targets, apart)), "all were placed")
    assert sorted(name for each in apart for name in hub.targets(each)) == ["a", "b", "c"]

    extra, freed = member("extra", "antiAffinity"), hub.targets(apart[0])
    assert "3 cluster already has workload" in hub.refused(extra, "NoClusterFit")
    hub.api.delete(apart[0])
    hub.lands(hub.change(extra, replicas=2), **dict.fromkeys(freed, 2))

    hub.lands(member("first", "affinity", DIVIDED | only("c")), c=1)
    hub.lands(member("second", "affinity"), c=1)


def test_a_binding_that_goes_while_estimators_answer_leaves_its_group(hub):
    apart = {"workloadAffinityGroups": {"antiAffinityGroup": "app=db"}}
    (port,), proxy = free_ports(1), hub.behind_proxy()
    estimator_service(hub, "a", port)
    hub.start(
        *("--feature-gates=WorkloadAffinity=true", "--enable-scheduler-estimator"),
        *("--scheduler-estimator-service-prefix=est", "--scheduler-estimator-timeout=30s"),
    )
    held = proxy.hold("GET", "/services/est-a$")
    hub.cluster("a", 2)
    hub.until(lambda: held.count, "the estimator was looked up")
    gone = hub.binding("gone", 9, clusters=[{"name": "a", "replicas": 1}], **apart)
    hub.lands(hub.binding("before", 1, DUPLICATED), a=1)
    hub.api.delete(gone)
    hub.lands(hub.binding("after", 1, DUPLICATED), a=1)
    held.release()
    hub.lands(hub.binding("next", 1, **apart), a=1)


def test_clusters_are_not_taken_for_deleted_when_their_server_goes_missing(hub):
    hub.cluster("a")
    proxy, web = hub.behind_proxy(), hub.binding("web", 2, DUPLICATED)
    hub.start()
    hub.lands(web, a=2)
    missing = proxy.fail("GET", "/apis/cluster.karmada.io", 404, times=math.inf)
    proxy.expire_watches()
    hub.until(lambda: missing.count > 1, "it had asked twice")
    hub.lands(hub.change(web, replicas=3), a=3)


def test_a_federated_quota_that_refuses_the_write_is_named(hub, monkeypatch):
    status = {"kind": "Status", "code": 403, "reason": "QuotaExceeded", "message": "over quota"}
    monkeypatch.setattr("tests.controlplane.proxy._status", lambda code: status)
    hub.cluster("a")
    hub.behind_proxy().fail("PATCH", "/web$", 403, times=math.inf)
    hub.start()
    assert hub.refused(hub.binding("web", 1), "QuotaExceeded") == "over quota"


def test_a_killed_leader_loses_no_replica_and_a_settled_fleet_gets_no_writes(hub):
    dice = random.Random(1)
    clusters = [hub.cluster(name, 1000) for name in "abcd"]
    for number in range(40):
        hub.binding(f"web-{number}", dice.randint(1, 9), dice.choice([DIVIDED, DUPLICATED]))
    electing = [
        *("--leader-elect", "--leader-elect-lease-duration=3s"),
        *("--leader-elect-renew-deadline=2s", "--leader-elect-retry-period=200ms"),
    ]
    proxy = hub.behind_proxy()
    halfway = proxy.fail("PATCH", "[0-4]/status$", 503, times=math.inf)
    leader = hub.start(*electing)
    hub.until(lambda: halfway.count >= 10, "some bindings had only their first write")
    hub.start(*electing)
    leader.stop()
    halfway.release()
    hub.api.delete(clusters[0])

    def settled():
        found = hub.api.list(WORK, "ResourceBinding")
        return all(is_settled(each) and "a" not in targets_of(each) for each in found) and found

    bindings = hub.until(settled, "all had settled")
    for each in bindings:
        replicas, targets = each["spec"]["replicas"], targets_of(each)
        if each["spec"]["placement"] == DUPLICATED:
            assert targets == dict.fromkeys("bcd", replicas)
        else:
            assert sum(targets.values()) == replicas

    hub.process.terminate()
    assert hub.process.wait(20) == 0
    proxy.requests.clear()
    hub.start()
    hub.api.patch(clusters[1], {"metadata": {"labels": {"any": "change"}}})
    hub.until(lambda: 'event="ClusterChanged"} 40' in hub.metrics(), "all were queued again")
    hub.until(lambda: 'workqueue_depth{name="scheduler-queue"} 0' in hub.metrics(), "it was idle")
    assert {each.method for each in proxy.requests} == {"GET"}


def test_with_their_gates_urgent_bindings_go_first_and_use_up_room(hub):
    hub.cluster("a", 3)
    low = [hub.binding(f"low-{number}", 1) for number in range(20)]
    urgent = hub.binding("urgent", 3, schedulePriority={"priority": 9})
    gates = "PriorityBasedScheduling=true,SchedulingOvercommitProtection=true"
    hub.start(f"--feature-gates={gates}", *NEVER_RETRY)
    hub.lands(urgent, a=3)
    waiting = 'scheduler_pending_bindings{queue="unschedulable"} 20'
    hub.until(lambda: waiting in hub.metrics(), "the others were refused")
    assert not any(map(hub.targets, low))


def test_estimators_narrow_the_room_and_a_dead_or_frozen_one_costs_only_its_own_answer(hub):
    plane, ports = hub.plane, dict(zip("abp", free_ports(3), strict=True))
    grant(plane, "alice", "estimator")
    hub.api.create(new(node("only", "2")))
    served, own = plane.authority.issue("estimator"), plane.authority.issue("scheduler")
    estimators = {}
    for name, port in ports.items():
        estimator_service(hub, name, port)
        hub.cluster(name, 10, syncMode="Pull" if name == "p" else "Push")
        estimators[name] = hub.spawn(
            *("estimator", f"--cluster-name={name}", f"--kubeconfig={plane.kubeconfig('alice')}"),
            *("--server-address=127.0.0.1", f"--server-port={port}", "--secure-port=0"),
            *(f"--grpc-auth-cert-file={served.certificate}", f"--grpc-auth-key-file={served.key}"),
            f"--grpc-client-ca-file={plane.authority.certificate}",
        )
    for each in estimators.values():
        logged(each, "Estimating")
    hub.start(
        *("--enable-scheduler-estimator", "--disable-scheduler-estimator-in-pull-mode"),
        *("--scheduler-estimator-service-prefix=est", "--scheduler-estimator-timeout=2s"),
        f"--scheduler-estimator-ca-file={plane.authority.certificate}",
        f"--scheduler-estimator-cert-file={own.certificate}",
        f"--scheduler-estimator-key-file={own.key}",
    )
    hub.lands(hub.binding("all", 14), a=2, b=2, p=10)
    picky = {"nodeClaim": {"nodeSelector": {"disk": "ssd"}}}
    hub.lands(hub.binding("picky", 9, replicaRequirements=picky), p=9)
    estimators["b"].send_signal(signal.SIGSTOP)
    hub.lands(hub.binding("frozen", 22), a=2, b=10, p=10)
    estimators["b"].stop()
    hub.lands(hub.binding("dead", 22), a=2, b=10, p=10)


def test_a_dry_run_writes_nothing_and_explains_to_those_who_may_read_the_binding(hub):
    hub.cluster("a"), hub.cluster("b")
    bindings = [hub.binding("web", 2, DIVIDED | only("a")), hub.binding("wide", 1, namespace=None)]
    port, profiles = free_ports(2)
    hub.start(
        *("--dry-run", f"--debug-bind-address=127.0.0.1:{port}"),
        *("--enable-pprof", f"--profiling-bind-address=127.0.0.1:{profiles}"),
        user="admin",
    )
    logged(hub.process, "binding=default/web reason=Success clusters=a:2 moves=true")

    def get(path, user="bob"):
        return call(port, f"/debug/bindings/{path}", unverified(), hub.plane.tokens.get(user))

    assert [get("default/web", user).status for user in ("nobody", "bob")] == [401, 403]
    assert get("default/absent", "admin").status == 404
    assert json.loads(get("wide", "admin").text)["kind"] == "ClusterResourceBinding"
    entry = json.loads(get("default/web", "admin").text)
    assert entry["decision"]["clusters"] == {"a": 2}
    assert [each["feasible"] for each in entry["candidates"].values()] == [True, False]
    assert call(profiles, "/debug/pprof/threads").status == 200
    assert list(map(hub.api.get, bindings)) == bindings
    assert hub.api.list("v1", "Event", "default") == []
