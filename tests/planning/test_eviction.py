"""Replacements, Jobs, budgets and marks, as drain, resilience, compress and size share them."""

from datetime import UTC, datetime

import pytest

import kuberth
from kuberth import compress, drain, resilience
from tests.builders import (
    ZONE,
    budget,
    claim,
    deployment,
    new,
    node,
    pod_spec,
    resource,
    spread,
    storage_class,
    volume,
)
from tests.planning.running import controller, owned, routes

pytestmark = pytest.mark.filterwarnings("ignore::kuberth.InputWarning")

UNREADY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}
DISRUPTED = {"onPodConditions": [{"type": "DisruptionTarget"}]}


def world_of(*objects):
    return kuberth.load(node("a"), node("b"), *objects)


def causes(blockers):
    return {each.pod.removeprefix("default/"): each.cause for each in blockers}


def of_kind(api_version, kind, name):
    owner = {"apiVersion": api_version, "kind": kind, "name": name, "controller": True}
    return {"ownerReferences": [owner]}


def job(nodes, failed=0, notes=None, **spec):
    template = {"spec": pod_spec("100m", restartPolicy="Never")}
    spec |= {"parallelism": len(nodes), "template": template}
    meta = of_kind("batch/v1", "Job", "j")
    pods = [owned(f"j{n}", on, "100m", notes=notes, meta=meta) for n, on in enumerate(nodes)]
    return resource("batch/v1", "Job", "j", "default", spec=spec, status={"failed": failed}), *pods


@pytest.mark.parametrize(("has", "template"), [("1", "3"), ("3", "1")])
def test_a_replacement_asks_for_the_larger_amount(has, template):
    world = world_of(controller("p", 1, template), owned("p", "a", has), owned("x", "b", "2"))
    with pytest.warns(kuberth.InputWarning, match="takes the larger"):
        assert causes(drain(world, "a").blockers) == {"p": "NoRoom"}
    assert "a" not in compress(world).removed
    assert not resilience(world).resilient


def test_a_replacement_has_its_templates_rules():
    changed = controller("p", 1, "1", nodeSelector={"disk": "ssd"})
    world = world_of(node("c", "1", labels={"disk": "ssd"}), changed, owned("p", "a"))
    assert routes(drain(world, "a")) == [("p", "c", 1)]


@pytest.mark.parametrize(
    ("kind", "spec", "refused"),
    [
        ("ResourceQuota", {"hard": {"requests.cpu": "4"}}, 0),
        ("ResourceQuota", {"hard": {"requests.cpu": "3"}}, 1),
        ("ResourceQuota", {"hard": {"pods": "1"}}, 2),
        ("LimitRange", {"limits": [{"type": "Container", "min": {"cpu": "3"}}]}, 2),
    ],
)
def test_a_replacement_has_to_be_admitted(kind, spec, refused):
    pods = [owned(f"w{n}", "a", app="w") for n in range(2)]
    rule = resource("v1", kind, "rule", "default", spec=spec)
    plan = drain(world_of(controller("w", 2, "2"), *pods, rule), "a")
    assert [each.cause for each in plan.blockers] == ["Admission"] * refused


def policy(*rules):
    return {"podFailurePolicy": {"rules": list(rules)}}


def on_exit(action, operator, *values):
    return {"action": action, "onExitCodes": {"operator": operator, "values": list(values)}}


@pytest.mark.parametrize(
    ("spec", "blocked"),
    [
        ({}, 0),
        ({"failed": 5}, 1),
        ({"backoffLimit": 0}, 2),
        ({"backoffLimit": 0} | policy({"action": "Ignore", **DISRUPTED}), 0),
        (policy({"action": "FailJob", **DISRUPTED}), 2),
        (policy(on_exit("FailJob", "NotIn", 42), {"action": "Ignore", **DISRUPTED}), 2),
        (policy(on_exit("FailJob", "In", 42)), 0),
        ({"backoffLimitPerIndex": 0}, 2),
        ({"backoffLimitPerIndex": 1, "failed": 9}, 0),
        (
            {
                "backoffLimitPerIndex": 1,
                "notes": {"batch.kubernetes.io/job-index-failure-count": "1"},
            },
            2,
        ),
    ],
)
def test_an_eviction_that_fails_a_job_blocks(spec, blocked):
    world = world_of(*job("aa", **spec))
    plan = drain(world, "a")
    assert [each.cause for each in plan.blockers] == ["JobFailure"] * blocked
    assert len(plan.restarted) == 2 - blocked
    assert resilience(world).resilient is (not blocked)


def test_a_compression_shares_a_jobs_retries_among_its_nodes():
    assert len(compress(world_of(node("c"), node("d"), *job("abcd", backoffLimit=1))).moves) == 1


def test_a_gang_moves_in_one_wave_or_not_at_all():
    group = resource(
        "scheduling.x-k8s.io/v1alpha1", "PodGroup", "g", "default", spec={"minMember": 2}
    )
    pods = [owned(name, "a", app="w") for name in ("alone", "g0", "g1")]
    for each in pods[1:]:
        each["metadata"]["labels"]["scheduling.x-k8s.io/pod-group"] = "g"
    plan = drain(world_of(group, *pods, budget("w", 2)), "a")
    assert routes(plan) == [("g0", "b", 1), ("g1", "b", 1), ("alone", "b", 2)]
    assert set(causes(drain(world_of(group, *pods, budget("w", 1)), "a").blockers)) == {"g0", "g1"}


def test_a_budget_recovers_only_if_the_unready_pod_comes_back():
    spent = budget("w", 0, currentHealthy=1, desiredHealthy=1)
    pods = owned("sick", "a", "2", app="w", status=UNREADY), owned("well", "a", app="w")
    assert routes(drain(world_of(*pods, spent), "a")) == [("sick", "b", 1), ("well", "b", 2)]
    plan = drain(world_of(*pods, spent, owned("x", "b", "3")), "a")
    assert causes(plan.blockers) == {"sick": "NoRoom", "well": "DisruptionBudget"}


def test_a_budget_follows_a_manifest():
    pods = [owned(f"w{n}", "a", app="w") for n in range(3)]
    two = budget("w", 1, currentHealthy=3, desiredHealthy=2)
    two["spec"] = {"selector": two["spec"]["selector"], "minAvailable": 2}
    objects = controller("w", 3, "1"), *pods, two
    assert drain(world_of(*objects), "a").feasible
    assert not drain(world_of(*objects, new(controller("w", 2, "1"))), "a").feasible


@pytest.mark.parametrize("scales", [True, False, None])
def test_a_budget_needs_its_owners_scale(scales):
    version = {
        "name": "v1",
        "subresources": {"scale": {"specReplicasPath": ".n"}} if scales else {},
    }
    spec = {"group": "example.com", "names": {"kind": "Set"}, "versions": [version]}
    kind = resource(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", "sets.example.com", spec=spec
    )
    member = owned("p", "a", meta=of_kind("example.com/v1", "Set", "p"))
    world = world_of(member, new(budget("p", 1)), *[kind] * (scales is not None))
    assert drain(world, "a").feasible is bool(scales)


@pytest.mark.parametrize("kind", ["ReplicaSet", "DaemonSet"])
@pytest.mark.parametrize(("value", "holds"), [("true", 1), ("4h", 1), ("20m", 0), ("soon", 0)])
def test_do_not_disrupt(kind, value, holds):
    notes, status = {"karpenter.sh/do-not-disrupt": value}, {"startTime": "2026-01-01T10:00:00Z"}
    world = world_of(owned("p", "a", kind=kind, notes=notes, status=status))
    now = datetime(2026, 1, 1, 10, 30, tzinfo=UTC)
    assert len(drain(world, "a", now=now).blockers) == holds
    assert [each.cause for each in compress(world, now=now).kept].count("Annotation") == holds


def test_a_custom_daemon_stays_with_a_warning():
    notes = {"cluster-autoscaler.kubernetes.io/daemonset-pod": "true"}
    with pytest.warns(kuberth.InputWarning, match="kubectl would evict"):
        plan = drain(world_of(owned("p", "a", kind="Agent", notes=notes)), "a")
    assert plan.staying == ("default/p",)


def test_virtual_nodes_take_no_moves_and_give_none():
    virtual = node("v", "99", labels={"eks.amazonaws.com/compute-type": "fargate"})
    world = world_of(virtual, owned("p", "a", "3"), owned("q", "b", "3"), owned("r", "v"))
    assert causes(drain(world, "a").blockers) == {"p": "NoRoom"}
    assert not drain(world, "v").feasible
    assert not compress(world).removed


def test_a_kubelet_refuses_another_os():
    nodes = [node(name, labels={"kubernetes.io/os": name}) for name in ("linux", "windows")]
    world = kuberth.load(*nodes, owned("p", "linux", os={"name": "linux"}), owned("q", "windows"))
    assert "spec.os linux" in drain(world, "linux").blockers[0].reason
    assert "linux" not in compress(world).removed


@pytest.mark.parametrize(("priority", "resilient"), [(-1, True), (0, False)])
def test_replacements_preempt(priority, resilient):
    world = world_of(owned("web", "a", "3", priority=5), owned("low", "b", "3", priority=priority))
    result = resilience(world)
    assert result.resilient is resilient
    assert {x.name: x.preempted for x in result.losses} == {"a": ("default/low",), "b": ()}


def test_a_loss_is_told_by_workload():
    rule = {"topologySpreadConstraints": [spread(ZONE, "web")]}
    web = [owned(f"web-{n}", n, "100m", app="web", **rule) for n in "ab"]
    big = [owned(f"big-{n}", "a", "3", app="big") for n in range(3)]
    world = kuberth.load(node("a", "10", zone="1"), node("b", zone="2"), *web, *big)
    big, web = resilience(world, "zone").losses[0].workloads
    assert (big.name, big.running, big.replicas, big.nodes_needed) == ("big", 1, 3, 2)
    assert "1 node(s) were lost" in big.reason
    assert (web.running, web.replicas, web.nodes_needed) == (1, 2, None)
    assert web.reason == "its zone spread counts the lost zone; set nodeTaintsPolicy: Honor"


@pytest.mark.parametrize(
    ("nodes", "allowed", "resilient"), [("ab", 1, True), ("ab", 0, False), ("a", 1, False)]
)
def test_a_replica_may_wait_for_its_volume(nodes, allowed, resilient):
    objects = [storage_class(), budget("db", allowed)]
    for on in nodes:
        objects += volume(on, on=on), claim(on, bound_to=on)
        objects.append(owned(f"db-{on}", on, app="db", claims=[on]))
    result = resilience(world_of(*objects))
    worst = result.losses[0]
    assert result.resilient is resilient
    assert causes(worst.waiting if resilient else worst.stranded) == {"db-a": "Volume"}


@pytest.mark.parametrize(
    ("replicas", "resilient", "unplaced"), [(4, True, 0), (5, False, 0), (9, False, 1)]
)
def test_new_manifests_are_placed_first(replicas, resilient, unplaced):
    result = resilience(world_of(deployment("web", replicas, "1")))
    assert (result.resilient, len(result.unplaced)) == (resilient, unplaced)
