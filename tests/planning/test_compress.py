from collections import Counter
from itertools import groupby, product

import pytest

import kuberth
from kuberth.api.moving import compress
from tests.builders import HOSTNAME, ZONE, apart, budget, node, pod, pod_term, spread
from tests.planning.running import owned, random_cluster

TYPE = "node.kubernetes.io/instance-type"
NOT_READY = {"conditions": [{"type": "Ready", "status": "Unknown"}], "allocatable": {"cpu": "1"}}
MIRROR = {"annotations": {"kubernetes.io/config.mirror": "x"}}
ANCHOR = node("anchor", labels={"node-role.kubernetes.io/master": ""})


def causes(plan):
    return {each.node: each.cause for each in plan.kept}


@pytest.mark.parametrize(
    ("objects", "options", "cause"),
    [
        ([node("a", labels={"node-role.kubernetes.io/control-plane": ""})], {}, "ControlPlane"),
        ([node("a", labels={"kc.k-cloud-labs.io/scale-down-disabled": "true"})], {}, "Scale"),
        ([node("a") | {"status": NOT_READY}], {}, "NotReady"),
        ([node("a") | {"status": NOT_READY}], {"keep_not_ready_nodes": False}, ""),
        ([node("a", taints=["x:NoSchedule"])], {}, ""),
        ([node("a", taints=["x:NoSchedule"])], {"keep_tainted_nodes": True}, "Tainted"),
        ([pod("p", on="a")], {}, "NoController"),
        ([pod("p", on="a", meta=MIRROR)], {}, ""),
        ([pod("p", on="a", meta=MIRROR)], {"keep_static_pod_nodes": True}, "StaticPod"),
        ([owned("p", "a", kind="CloneSet")], {"keep_cloneset_nodes": True}, "CloneSet"),
        ([owned("p", "a", volumes=[{"hostPath": {}}])], {"keep_volume_pod_nodes": True}, "Local"),
        (
            [owned("p", "a", kind="DaemonSet", volumes=[{"hostPath": {}}])],
            {"keep_volume_pod_nodes": True},
            "",
        ),
        ([owned("p", "a"), budget("p", 0)], {}, "DisruptionBudget"),
        ([owned("p", "a", notes={"karpenter.sh/do-not-disrupt": "true"})], {}, "Annotation"),
        ([owned("p", "a", nodeSelector={HOSTNAME: "a"})], {}, "NoRoom"),
    ],
)
def test_why_a_node_stays(objects, options, cause):
    plan = compress(kuberth.load(ANCHOR, node("a"), *objects), **options)
    assert plan.removed == (() if cause else ("a",))
    assert causes(plan).get("a", "").startswith(cause)


def test_bare_pods_move_on_request():
    with pytest.warns(kuberth.InputWarning, match="you have to make them again"):
        plan = compress(kuberth.load(ANCHOR, node("a"), pod("p", on="a")), move_bare_pods=True)
    assert plan.removed == ("a",)


def test_prices_keep_two_cheap_nodes_over_one_dear_one():
    small = [node(name, labels={TYPE: "small"}) for name in "ab"]
    pods = [owned(f"p{n}", name, "2") for n, name in enumerate("abc")]
    world = kuberth.load(*small, node("c", "8", labels={TYPE: "big"}), *pods)
    assert compress(world).removed == ("a", "b")
    plan = compress(world, prices={"small": 1, "big": 5})
    assert plan.removed == ("c",)
    assert (plan.cost.before, plan.cost.saving, plan.cost.lower_bound) == (7, 5, 2)


def test_a_spread_pod_changes_zone_for_a_cheaper_node():
    nodes = [node(name, zone=name, labels={TYPE: name}) for name in ("dear", "cheap")]
    web = owned("web", "dear", topologySpreadConstraints=[spread(ZONE, "web")])
    plan = compress(kuberth.load(*nodes, web), prices={"dear": 9, "cheap": 1})
    assert (plan.removed, plan.cost.after, causes(plan)) == (("dear",), 1, {"cheap": "NoRoom"})


def test_of_nodes_that_cost_nothing_the_fewest_stay():
    nodes = [node(n, cpu, labels={TYPE: "own"}) for n, cpu in zip("abc", "224", strict=True)]
    world = kuberth.load(*nodes, owned("p", "a", "2"), owned("q", "b", "2"))
    assert compress(world, prices={"own": 0}).removed == ("a", "b")


def test_the_limit_counts_empty_nodes_too():
    world = kuberth.load(*map(node, "abcd"), owned("p", "d"))
    plan = compress(world, max_limit=2)
    assert (len(plan.removed), plan.moves) == (2, ())
    assert set(causes(plan).values()) == {"LimitReached"}
    with pytest.raises(kuberth.InputError, match="not negative"):
        compress(world, max_limit=-1)


def test_the_bound_knows_pods_that_keep_apart():
    rule = apart(pod_term(HOSTNAME, "w"))
    pods = [owned(f"w-{name}", name, app="w", affinity=rule) for name in "abc"]
    plan = compress(kuberth.load(*map(node, "abcde"), *pods))
    assert (plan.removed, plan.lower_bound) == (("d", "e"), 3)


def of_kind(objects, kind):
    return {obj["metadata"]["name"]: obj for obj in objects if obj["kind"] == kind}


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("as_large", [False, True])
def test_a_plan_can_be_replayed_with_explain(seed, as_large, monkeypatch):
    if as_large:
        monkeypatch.setattr("kuberth.planning.compression.search._LARGE", 0)
    objects = random_cluster(seed, most_nodes=9, most_pods=14)
    plan = compress(kuberth.load(*objects))
    nodes, pods = of_kind(objects, "Node"), of_kind(objects, "Pod")
    budgets = of_kind(objects, "PodDisruptionBudget")
    assert sorted([*plan.removed, *causes(plan)]) == sorted(nodes)
    assert "Unproven" not in causes(plan).values()
    assert len({move.pod for move in plan.moves}) == len(plan.moves)
    for name in plan.removed:
        nodes[name]["spec"]["unschedulable"] = True

    for _, wave in groupby(plan.moves, lambda move: move.wave):
        evicted = [(move, pods[move.pod.removeprefix("default/")]) for move in wave]
        for app, drawn in Counter(p["metadata"]["labels"]["app"] for _, p in evicted).items():
            assert app not in budgets or drawn <= budgets[app]["status"]["disruptionsAllowed"]
        assert all(p["spec"].pop("nodeName") == move.source for move, p in evicted)
        for move, moved in evicted:
            decision = kuberth.explain(kuberth.load(*objects), f"Pod/{move.pod}").decision
            assert decision.node == move.target
            moved["spec"]["nodeName"] = move.target
    assert {each["spec"]["nodeName"] for each in pods.values()}.isdisjoint(plan.removed)


@pytest.mark.parametrize("seed", range(40))
def test_no_placement_beats_the_bound(seed):
    objects = random_cluster(seed, most_nodes=4, most_pods=6)
    nodes, pods = of_kind(objects, "Node"), list(of_kind(objects, "Pod").values())

    def holds(name, residents):
        specs, labels = [each["spec"] for each in residents], nodes[name]["metadata"]["labels"]
        lonely = [p["metadata"]["labels"]["app"] for p in residents if "affinity" in p["spec"]]
        cpu = sum(int(spec["containers"][0]["resources"]["requests"]["cpu"]) for spec in specs)
        return (
            cpu <= int(nodes[name]["status"]["allocatable"]["cpu"])
            and all(spec.get("nodeSelector", {}).items() <= labels.items() for spec in specs)
            and len(set(lonely)) == len(lonely)
        )

    plan = compress(kuberth.load(*objects))
    protected = {name for name, cause in causes(plan).items() if cause != "NoRoom"}
    fewest = min(
        len(protected.union(homes))
        for homes in product(nodes, repeat=len(pods))
        if all(holds(n, [p for p, at in zip(pods, homes, strict=True) if at == n]) for n in nodes)
    )
    assert plan.lower_bound <= fewest <= len(plan.kept)


def test_a_node_stays_if_its_pods_outnumber_the_gaps_that_take_them():
    fixed = {"node-role.kubernetes.io/master": ""}
    gaps = [node(name, "3", labels=fixed) for name in "ab"]
    pods = [owned(f"p{n}", "c", "2") for n in range(3)]
    plan = compress(kuberth.load(*gaps, node("c", "6"), *pods))
    assert causes(plan)["c"] == "NoRoom"
    assert "2 Insufficient cpu" in plan.kept[-1].reason
