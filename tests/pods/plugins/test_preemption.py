"""DefaultPreemption and PrioritySort. Every node has 4 CPUs."""

import pytest

import kuberth
from tests.builders import (
    HOSTNAME,
    ZONE,
    apart,
    budget,
    claim,
    disable,
    near,
    node,
    pod,
    pod_term,
    spread,
    volume,
)
from tests.pods.plugins.judging import explain, feasible, placements, scores

NODES = node("a", zone="east"), node("b", zone="east")
DB = {"app": "db"}
LEAVING = {"deletionTimestamp": "2025-02-01T00:00:00Z"}


def running(name, cpu, priority=0, day=1, status=None, **fields):
    """On the node that its name starts with, since that day."""
    status = {"startTime": f"2025-01-{day:02}T00:00:00Z"} | (status or {})
    return pod(name, str(cpu), on=name[0], priority=priority, status=status, **fields)


def urgent(cpu=4, **fields):
    return pod("urgent", str(cpu), priority=100, **fields)


def victims(*objects):
    return [key.removeprefix("default/") for key in explain(*objects).decision.victims]


def excuse(*objects, **settings):
    return explain(*objects, **settings).decision.message.partition(" preemption: ")[2]


@pytest.mark.parametrize(
    ("pods", "expected"),
    [
        ([running("a1", 2, 5), running("a2", 2, 1)], ["a2"]),
        ([running("a1", 2, day=2), running("a2", 2, day=1)], ["a1"]),
        ([running("a1", 3, 5), running("a2", 1, 1)], ["a1"]),
        ([running("a1", 1, 1), running("a2", 1, 2), running("a3", 2, 3)], ["a2", "a1"]),
        ([running("a1", 4, meta=LEAVING)], ["a1"]),
        ([running("a1", 4, 100)], []),
    ],
)
def test_a_node_spares_its_most_important_pods_that_leave_room(pods, expected):
    assert victims(urgent(2), NODES[0], *pods) == expected


@pytest.mark.parametrize(
    ("on_a", "on_b"),
    [
        pytest.param([running("a1", 4, labels=DB)], [running("b1", 4, 9)], id="budgets"),
        pytest.param(
            [running("a1", 4, 5)], [running("b1", 2, 4), running("b2", 2, 4)], id="top priority"
        ),
        pytest.param(
            [running("a1", 2, -5), running("a2", 2, -5)], [running("b1", 4, -5)], id="fewest"
        ),
        pytest.param(
            [running("a1", 2, 5), running("a2", 2, 4)],
            [running("b1", 2, 5), running("b2", 2, 3)],
            id="sum of priorities",
        ),
        pytest.param(
            [running("a1", 2, day=1), running("a2", 2, day=9)],
            [running("b1", 2, day=2), running("b2", 2, day=3)],
            id="latest start",
        ),
    ],
)
def test_the_cheapest_node_is_nominated(on_a, on_b):
    decision = explain(urgent(), *NODES, budget("db", 0), *on_a, *on_b).decision
    assert (decision.node, decision.nominated_node) == (None, "b")


@pytest.mark.parametrize(
    ("protection", "expected"),
    [
        (budget("db", 0), ["a2"]),
        (budget("db", 1), ["a1"]),
        (budget("db", 0, namespace="other"), ["a1"]),
        (budget("db", 0, disruptedPods={"a1": "2025-02-01T00:00:00Z"}), ["a1"]),
        (budget("db", 0) | {"spec": {"selector": {}}}, ["a1"]),
    ],
)
def test_a_pod_whose_budget_is_spent_is_spared_first(protection, expected):
    pods = running("a1", 2, 1, labels=DB), running("a2", 2, 5)
    assert victims(urgent(2), NODES[0], protection, *pods) == expected


def test_a_budget_is_broken_if_nothing_else_helps():
    assert victims(urgent(), NODES[0], budget("db", 0), running("a1", 4, labels=DB)) == ["a1"]


def test_each_eviction_draws_on_the_budget():
    pods = running("a1", 4, 1, labels=DB), running("b1", 4, 2, labels=DB), running("c1", 4, 3)
    pending = [pod(name, "4", priority=100) for name in "pq"]
    result = kuberth.schedule(kuberth.load(*NODES, node("c"), budget("db", 1), *pods, *pending))
    assert [(each.node, each.victims) for each in result.decisions] == [
        ("a", ("default/a1",)),
        ("c", ("default/c1",)),
    ]


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        (urgent(0, affinity=apart(pod_term(HOSTNAME, "db"))), ["a1"]),
        (urgent(0, affinity=apart(pod_term(ZONE, "db"))), []),
        (urgent(4, affinity=near(pod_term(HOSTNAME, "db"))), []),
        (
            urgent(0, labels=DB, topologySpreadConstraints=[spread(HOSTNAME, "db", minDomains=3)]),
            ["a1"],
        ),
    ],
)
def test_every_filter_is_judged_with_one_nodes_victims_gone(subject, expected):
    pods = running("a1", 1, 1, labels=DB), running("b1", 1, 2, labels=DB)
    assert victims(subject, *NODES, *pods) == expected


@pytest.mark.parametrize(("users", "expected"), [(["b1"], ["b1"]), (["a1", "b1"], ["a1"])])
def test_one_eviction_is_taken_to_free_a_claim_for_one_pod(users, expected):
    storage = claim("data", bound_to="v", accessModes=["ReadWriteOncePod"]), volume("v")
    pods = [running(name, 1, claims=["data"]) for name in users]
    assert victims(urgent(1, claims=["data"]), *NODES, *storage, *pods) == expected


def test_the_message_says_why_each_node_does_not_help():
    nodes = *NODES, node("c", taints=["gpu:NoSchedule"]), node("d", "2")
    pods = running("a1", 4, 100), running("b1", 2, 100), running("b2", 2), running("d1", 1)
    assert excuse(urgent(), *nodes, *pods) == (
        "0/4 nodes are available: 1 Insufficient cpu, "
        "1 No preemption victims found for incoming pod, "
        "2 Preemption is not helpful for scheduling."
    )


def test_a_pod_or_a_profile_can_forgo_preemption():
    world = NODES[0], running("a1", 4)
    meek = urgent(preemptionPolicy="Never")
    assert excuse(meek, *world) == "not eligible due to preemptionPolicy=Never."
    decision = explain(urgent(), *world, points={"postFilter": disable("*")}).decision
    assert decision.message == "0/1 nodes are available: 1 Insufficient cpu."
    assert not decision.victims


@pytest.mark.parametrize(
    ("reason", "expected"), [("PreemptionByScheduler", []), ("EvictionByEvictionAPI", ["a1"])]
)
def test_a_nominee_waits_for_the_victims_that_are_leaving(reason, expected):
    conditions = [{"type": "DisruptionTarget", "status": "True", "reason": reason}]
    leaving = running("a1", 4, meta=LEAVING, status={"conditions": conditions})
    assert victims(urgent(status={"nominatedNodeName": "a"}), NODES[0], leaving) == expected


def nominee(priority=100, **fields):
    return pod("nominee", "3", priority=priority, status={"nominatedNodeName": "a"}, **fields)


@pytest.mark.parametrize(("priority", "expected"), [(99, "ab"), (100, "b"), (101, "b")])
def test_a_nominee_keeps_its_room_against_pods_of_no_higher_priority(priority, expected):
    assert feasible(urgent(2), *NODES, nominee(priority)) == expected


def test_a_nominee_is_no_company_and_changes_no_score():
    world = *NODES, nominee(labels=DB)
    assert feasible(urgent(1, affinity=near(pod_term(HOSTNAME, "db"))), *world) == ""
    assert scores("NodeResourcesFit", urgent(1), *world) == [86, 86]


def test_a_nominated_node_that_fits_beats_a_better_one():
    assert explain(nominee(), *NODES, running("a1", 1)).decision.node == "a"


def test_pods_go_by_priority_then_creation_then_input():
    def waiting(name, priority, day):
        meta = {"creationTimestamp": f"2025-01-0{day}T00:00:00Z"}
        return pod(name, priority=priority, meta=meta)

    pods = waiting("z", 0, 2), waiting("y", 0, 2), waiting("old", 0, 1), waiting("high", 1, 3)
    assert list(placements(*NODES, *pods)) == ["high", "old", "z", "y"]
