"""Waiting pods, grouped by what most stands in their way."""

import random

import pytest

import kuberth
from tests import builders as b
from tests.pods.teams.teams import native_group

pytestmark = pytest.mark.filterwarnings("ignore::kuberth.InputWarning")


def node(name, cpu="4", taint=None, **fields):
    made = b.node(name, cpu, **fields)
    if taint:
        made.setdefault("spec", {})["taints"] = [{"key": taint, "effect": "NoSchedule"}]
    return made


def full(name, **fields):
    return [node(name, **fields), b.pod(f"filler-{name}", "4", on=name)]


def causes(*objects):
    return kuberth.schedule(kuberth.load(*objects)).causes


def summaries(*objects):
    return [(len(each.pods), each.summary) for each in causes(*objects)]


@pytest.mark.parametrize(
    ("taint", "verb"),
    [
        ("node.cilium.io/agent-not-ready", "still have"),
        ("ebs.csi.aws.com/agent-not-ready", "still have"),
        ("example.com/uninitialized", "still have"),
        ("node.kubernetes.io/disk-pressure", "have"),
        ("ToBeDeletedByClusterAutoscaler", "have"),
        ("karpenter.sh/disrupted", "have"),
        ("example.com/draining", "have"),
    ],
)
def test_a_taint_for_a_nodes_state_is_one_cause_and_never_to_be_tolerated(taint, verb):
    apps = [b.deployment(f"app{n}", 2, f"{n + 1}00m") for n in range(4)]
    world = kuberth.load(node("a", taint=taint), node("b", taint=taint), *full("c"), *apps)
    [cause] = kuberth.schedule(world).causes
    assert cause.summary == f"2 nodes {verb} the taint {taint}"
    assert (len(cause.pods), len(cause.workloads), cause.nodes) == (8, 4, ("a", "b"))
    assert cause.cure
    assert not cause.advice
    assert not kuberth.explain(world, "deploy/app0").suggestions


def test_one_cordoned_node_is_not_the_cause_of_a_backlog():
    cordoned = node("old") | {"spec": {"unschedulable": True}}
    cluster = cordoned, *full("a"), *full("b")
    assert summaries(*cluster, b.deployment("web", 3, "1")) == [(3, "1 node is cordoned")]
    lack = "2 eligible nodes have too little cpu free"
    assert summaries(*cluster, b.deployment("web", 30, "1")) == [(30, lack)]


def test_the_largest_cause_comes_first_and_each_workload_gets_advice():
    found = causes(
        *full("a"),
        b.deployment("huge", 1, "64"),
        b.deployment("picky", 2, "1", nodeSelector={"disk": "ssd"}),
        b.deployment("web", 3, "1"),
    )
    assert [(each.summary, list(each.advice)) for each in found] == [
        ("1 eligible node has too little cpu free", ["Deployment/default/web"]),
        ("the only node lacks the label disk=ssd", ["Deployment/default/picky"]),
        ("1 eligible node has too little cpu even when empty", ["Deployment/default/huge"]),
    ]


def test_full_node_groups_are_causes_of_their_own():
    nodes = [
        each for pool in "xy" for n in "12" for each in full(f"{pool}{n}", labels={"pool": pool})
    ]
    apps = [b.deployment(f"{p}{n}", 1, "1", nodeSelector={"pool": p}) for p in "xy" for n in "12"]
    assert sorted(each.nodes for each in causes(*nodes, *apps)) == [("x1", "x2"), ("y1", "y2")]


def test_a_daemonsets_pods_share_a_cause():
    agent = b.deployment("agent", 1, "1") | {"kind": "DaemonSet"}
    del agent["spec"]["replicas"]
    lack = "2 eligible nodes have too little cpu free"
    assert summaries(*full("a"), *full("b"), agent) == [(2, lack)]


def test_pods_that_a_quota_keeps_from_being_created_are_a_cause():
    quota = b.resource("v1", "ResourceQuota", "team", "default", spec={"hard": {"pods": "1"}})
    apps = b.deployment("web", 3, "1"), b.deployment("api", 2, "500m")
    used_up = "not created, since the quota default/team is used up (pods=1)"
    assert summaries(node("a"), quota, *apps) == [(4, used_up)]


@pytest.mark.parametrize("taint", ["node-role.kubernetes.io/control-plane", "nvidia.com/gpu"])
def test_advice_to_enter_reserved_nodes_comes_last(taint):
    world = kuberth.load(node("reserved", taint=taint), node("small", "100m"), b.pod("p", "4"))
    advice = [each.nodes for each in kuberth.explain(world, "Pod/default/p").suggestions]
    assert advice == [("small",), ("reserved",)]


@pytest.mark.parametrize("seed", range(20))
def test_every_unplaced_pod_has_exactly_one_cause(seed):
    rng = random.Random(seed)
    taints = None, None, "team", "node.kubernetes.io/not-ready", "node.cilium.io/agent-not-ready"
    nodes = [
        node(f"n{n}", rng.choice("124"), rng.choice(taints), labels={"pool": rng.choice("xy")})
        for n in range(rng.randrange(6))
    ]
    apps = [
        b.deployment(f"w{n}", rng.randrange(5), rng.choice("123"), nodeSelector=selector)
        for n, selector in enumerate(rng.choices([{}, {"pool": "x"}, {"pool": "z"}], k=5))
    ]
    result = kuberth.schedule(kuberth.load(*nodes, *apps))
    listed = [pod for each in result.causes for pod in each.pods]
    assert sorted(listed) == sorted(f"default/{each.name}" for each in result.unplaced)
    sizes = [len(each.pods) for each in result.causes]
    assert sizes == sorted(sizes, reverse=True)


def test_gangs_that_no_rack_holds_are_one_cause():
    racks = [node(name, labels={"rack": name}) for name in "ab"]
    gangs = [
        [native_group(g, 2, "rack")]
        + [b.pod(f"{g}{n}", "4", schedulingGroup={"podGroupName": g}) for n in range(2)]
        for g in "gh"
    ]
    summary = "only part of a gang fits in any one rack (Insufficient cpu)"
    assert summaries(*racks, *gangs[0], *gangs[1]) == [(4, summary)]


def test_a_full_zone_is_blamed_and_not_the_spreading_that_it_stops():
    web = b.deployment("web", 3, "1", topologySpreadConstraints=[b.spread(b.ZONE, "web")])
    [cause] = causes(*full("a", zone="x"), node("b", zone="y"), web)
    assert (cause.summary, cause.nodes) == ("1 eligible node has too little cpu free", ("a",))


def test_a_daemon_pod_is_closest_to_its_own_node():
    agent = b.deployment("agent", 1, "1") | {"kind": "DaemonSet"}
    del agent["spec"]["replicas"]
    [cause] = causes(*full("a"), node("b"), node("c"), agent)
    assert [group.nodes for group in cause.closest.values()] == [("a",)]


def test_a_missing_claim_template_is_one_cause():
    web = b.deployment("web", 2, resourceClaims=[{"name": "c", "resourceClaimTemplateName": "t"}])
    assert summaries(node("a"), web) == [(2, "the input has no ResourceClaimTemplate default/t")]


def test_a_node_marked_out_of_service_is_not_said_to_recover_by_itself():
    [cause] = causes(node("a", taint="node.kubernetes.io/out-of-service"), b.deployment("web", 1))
    assert "Bring them back" in cause.cure
