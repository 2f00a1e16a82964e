import pytest

import kuberth
from kuberth.api.moving import drain, resilience
from tests.builders import (
    HOSTNAME,
    ZONE,
    budget,
    claim,
    near,
    new,
    node,
    pod,
    pod_spec,
    pod_term,
    resource,
    spread,
    storage_class,
    volume,
)
from tests.planning.running import owned, routes

UNREADY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}


def drained(*objects, **options):
    return drain(kuberth.load(node("a"), node("b"), *objects), "a", **options)


def causes(result):
    return {each.pod.removeprefix("default/"): each.cause for each in result.blockers}


def test_pods_that_belong_to_the_node_stay():
    result = drained(
        owned("web", "a"),
        owned("agent", "a", kind="DaemonSet"),
        pod("static", on="a", meta={"annotations": {"kubernetes.io/config.mirror": "x"}}),
        owned("leaving", "a", meta={"deletionTimestamp": "2026-01-01T00:00:00Z"}),
        owned("done", "a", status={"phase": "Succeeded"}),
    )
    assert (result.feasible, routes(result)) == (True, [("web", "b", 1)])
    assert result.staying == ("default/agent", "default/static", "default/leaving")


def test_an_owner_that_is_no_controller_makes_no_replacement():
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "run", "uid": "run"}
    stored = pod("p", on="a", meta={"ownerReferences": [owner]})
    assert causes(drained(stored)) == {"p": "NoController"}
    assert drained(stored, force=True).deleted == ("default/p",)
    assert routes(drained(new(stored))) == [("p", "b", 1)]


def test_the_more_important_pod_gets_the_room_and_preempts_nobody():
    result = drained(owned("low", "a", "2"), owned("high", "a", "2", priority=9), owned("x", "b"))
    assert routes(result) == [("high", "b", 1)]
    [blocker] = result.blockers
    assert (blocker.pod, blocker.cause) == ("default/low", "NoRoom")
    assert "1 Insufficient cpu, 1 node(s) were unschedulable" in blocker.reason


@pytest.mark.parametrize(
    ("objects", "cause", "override"),
    [
        ([pod("p", on="a")], "NoController", "force"),
        ([owned("p", "a", volumes=[{"emptyDir": {}}])], "LocalStorage", "delete_emptydir_data"),
        ([owned("p", "a"), budget("p", 0)], "DisruptionBudget", "disable_eviction"),
        (
            [owned("p", "a", notes={"karpenter.sh/do-not-disrupt": "true"})],
            "Annotation",
            "evict_annotated",
        ),
    ],
)
def test_each_blocker_has_an_override(objects, cause, override):
    assert causes(drained(*objects)) == {"p": cause}
    assert drained(*objects, **{override: True}).feasible


def test_a_bare_pod_is_deleted_and_not_moved():
    result = drained(pod("p", on="a"), force=True)
    assert (result.moves, result.deleted) == ((), ("default/p",))


def test_daemons_block_on_request_and_a_selector_leaves_pods_alone():
    objects = owned("agent", "a", kind="DaemonSet"), owned("web", "a")
    assert causes(drained(*objects, ignore_daemonsets=False)) == {"agent": "Pinned"}
    assert not drained(*objects, pod_selector="app notin (web, db)").moves


def test_a_template_that_names_the_node_blocks():
    template = {"metadata": {"labels": {"app": "p"}}, "spec": pod_spec("1", on="a")}
    spec = {"replicas": 1, "selector": {"matchLabels": {"app": "p"}}, "template": template}
    workload = resource("apps/v1", "ReplicaSet", "p", "default", meta={"uid": "p"}, spec=spec)
    assert causes(drained(owned("p", "a"), workload)) == {"p": "Pinned"}


def test_a_budget_sets_the_width_of_waves():
    pods = [owned(f"w{n}", "a", app="w") for n in range(3)]
    assert [move.wave for move in drained(*pods, budget("w", 2)).moves] == [1, 1, 2]
    assert [move.wave for move in drained(*pods, new(budget("w", 1))).moves] == [1, 2, 3]


def test_a_stranded_pod_keeps_its_budget_spent():
    pods = owned("big", "a", "3", app="w"), owned("small", "a", app="w"), owned("x", "b", "2")
    assert causes(drained(*pods, budget("w", 1))) == {"big": "NoRoom", "small": "DisruptionBudget"}


def test_budgets_as_the_eviction_api_has_them():
    everything = resource(
        "policy/v1", "PodDisruptionBudget", "all", "default", spec={"selector": {}}
    )
    assert not drained(owned("p", "a"), everything).feasible
    [twice] = drained(owned("p", "a"), budget("p", 5), everything).blockers
    assert "budgets p and all" in twice.reason
    assert drained(owned("p", "a", status={"phase": "Pending"}), budget("p", 0)).feasible

    sick, strict = owned("p", "a", status=UNREADY), budget("p", 0, desiredHealthy=1)
    assert not drained(sick, strict).feasible
    assert drained(sick, budget("p", 0, desiredHealthy=1, currentHealthy=1)).feasible
    strict["spec"]["unhealthyPodEvictionPolicy"] = "AlwaysAllow"
    assert drained(sick, strict).feasible


@pytest.mark.parametrize(("policy", "feasible"), [("Ignore", False), ("Honor", True)])
def test_a_draining_node_is_an_empty_domain_unless_taints_are_honoured(policy, feasible):
    rule = {"topologySpreadConstraints": [spread(ZONE, "w", nodeTaintsPolicy=policy)]}
    pods = [owned(f"w-{name}", name, app="w", **rule) for name in "ab"]
    world = kuberth.load(node("a", zone="1"), node("b", zone="2"), *pods)
    assert drain(world, "a").feasible is feasible
    assert resilience(world, "zone").resilient is feasible


def test_a_pod_follows_the_one_that_it_needs():
    follower = owned("cache", "a", "2", affinity=near(pod_term(HOSTNAME, "db")))
    assert routes(drained(follower, owned("db", "a"))) == [("db", "b", 1), ("cache", "b", 1)]


def test_a_local_volume_holds_its_pod_unless_it_is_ephemeral():
    local = volume("v", on="a", claimRef={"namespace": "default", "name": "p-scratch"})
    held = owned("p", "a", claims=["p-scratch"])
    assert not drained(held, claim("p-scratch", bound_to="v"), local, storage_class()).feasible

    scratch = owned("p", "a", volumes=[{"name": "scratch", "ephemeral": {}}])
    owner = {"kind": "Pod", "name": "p", "uid": scratch["metadata"]["uid"], "controller": True}
    its = claim("p-scratch", bound_to="v", meta={"ownerReferences": [owner]})
    assert drained(scratch, its, local, storage_class()).feasible


def test_no_pod_returns_though_it_tolerates_the_cordon():
    with pytest.warns(kuberth.InputWarning, match="tolerate a cordon"):
        result = drained(owned("p", "a", tolerations=[{"operator": "Exists"}]), owned("x", "b"))
    assert routes(result) == [("p", "b", 1)]


def test_pending_pods_are_named_and_stop_nothing():
    with pytest.warns(kuberth.InputWarning, match="1 pending pod.*default/huge"):
        assert drained(owned("p", "a"), pod("huge", "99")).feasible


@pytest.mark.parametrize(
    ("names", "selector", "message"),
    [
        (["node-x"], None, "no node named node-x; did you mean node-1"),
        ([], None, "name the nodes"),
        (["node-1"], "a=b", "not both"),
        ([], "a=b", "no node has the labels a=b"),
        ([], "", "cannot read ''"),
        ([], "a in b", "cannot read 'a in b'"),
    ],
)
def test_bad_choices_of_nodes(names, selector, message):
    with pytest.raises(kuberth.InputError, match=message):
        drain(kuberth.load(node("node-1")), *names, selector=selector)


@pytest.mark.parametrize(
    ("selector", "nodes"),
    [("x==1", "a"), ("x != 1", "bc"), ("x", "ab"), ("!x", "c"), ("x in (1, 2),x!=1", "b")],
)
def test_selectors(selector, nodes):
    world = kuberth.load(node("a", labels={"x": "1"}), node("b", labels={"x": "2"}), node("c"))
    assert drain(world, selector=selector).nodes == tuple(nodes)


def test_losses_are_ranked_and_heed_no_budget():
    nodes = node("a", "8", zone="1"), node("b", zone="1"), node("c", zone="2")
    big = [owned(f"w{n}", "a", "3", app="w") for n in range(2)]
    world = kuberth.load(*nodes, *big, budget("w", 0), pod("bare", "2", on="c"))
    by_node = [(x.name, x.displaced, len(x.stranded)) for x in resilience(world).losses]
    assert by_node == [("a", 2, 1), ("c", 1, 0), ("b", 0, 0)]
    worst, other = resilience(world, "zone").losses
    assert (worst.nodes, len(worst.stranded)) == (("a", "b"), 2)
    assert other.uncontrolled == ("default/bare",)
    with pytest.raises(kuberth.InputError, match="no node has the label rack"):
        resilience(world, "rack")


def test_a_scheduled_pod_counts_in_its_budget():
    waiting = [owned(f"w{n}", None, app="w", status={"phase": "Pending"}) for n in range(2)]
    for needed, feasible in (1, True), (2, False):
        world = kuberth.load(node("a"), *waiting, budget("w", 0, desiredHealthy=needed))
        after = kuberth.load(kuberth.schedule(world).world, node("b"))
        assert drain(after, "a").feasible is feasible


def test_a_new_node_that_is_not_ready_takes_no_pod():
    unready = new(node("b"))
    unready["status"]["conditions"] = [{"type": "Ready", "status": "False"}]
    assert not drain(kuberth.load(node("a"), unready, owned("p", "a")), "a").feasible
