"""How many more replicas fit in a fleet."""

import random

import pytest

import kuberth
from kuberth import capacity_fleet, compare_fleet
from tests.builders import deployment, node
from tests.karmada.fleets import (
    AGGREGATED,
    DUPLICATED,
    DYNAMIC,
    EVEN,
    binding,
    cluster,
    modelled,
    only,
    policy,
    spread,
)


def count(*objects, **options):
    return capacity_fleet(kuberth.load(*objects), from_cluster=["deploy/web"], **options)[0]


def limits(found):
    return {name: (each.room, each.limited_by) for name, each in found.clusters.items()}


def test_each_cluster_names_what_limits_it():
    few_pods = cluster("b", summary={"allocatable": {"cpu": "10", "pods": "3"}})
    tainted = cluster("d", taints=[{"key": "old", "effect": "NoSchedule"}])
    found = count(cluster("a"), few_pods, modelled("c", {2: 2}), tainted, binding(0))
    assert (found.count, found.stop) == (17, "Unschedulable")
    assert limits(found) == {
        "a": (10, "cpu"),
        "b": (3, "pods"),
        "c": (4, "cpu"),
        "d": (None, "the taint old:NoSchedule is not tolerated"),
    }


@pytest.mark.parametrize(("scheduling", "expected"), [(DYNAMIC, 13), (DUPLICATED, 3), (EVEN, 7)])
def test_the_policy_decides_how_much_of_the_room_is_usable(scheduling, expected):
    assert count(cluster("a"), cluster("b", 3), binding(0, scheduling)).count == expected


def test_a_limit_stops_the_count():
    found = count(cluster("a"), binding(1), limit=5)
    assert (found.count, found.stop, found.clusters["a"].end) == (5, "LimitReached", 6)


def test_a_lost_cluster_has_no_room_and_its_replicas_need_some():
    with pytest.warns(kuberth.InputWarning, match="not ready"):
        found = count(cluster("a"), cluster("b", ready="False"), binding(4, on={"b": 4}))
    assert (found.count, limits(found)["b"]) == (6, (None, "not ready"))


def test_a_members_nodes_count_in_place_of_its_totals():
    members = {"a": kuberth.load(node("n1", cpu="3"), node("n2", cpu="3"))}
    assert limits(count(cluster("a"), binding(0, cpu="2"), members=members)) == {"a": (2, "cpu")}


def test_a_template_follows_its_own_policy_or_goes_anywhere():
    world, web = kuberth.load(cluster("a"), cluster("b", 4)), deployment("web", 3, "2")
    both = {"apiVersion": "v1", "kind": "List", "items": [web, policy(clusterAffinity=only("b"))]}
    assert capacity_fleet(world, both)[0].count == 2
    with pytest.warns(kuberth.InputWarning, match="policy"):
        assert capacity_fleet(world, web)[0].count == 7


@pytest.mark.parametrize("seed", range(15))
def test_the_count_is_how_far_the_workload_can_be_scaled(seed):
    dice = random.Random(seed)
    rules = policy(
        replicaScheduling=dice.choice([DYNAMIC, AGGREGATED, EVEN, DUPLICATED]),
        spreadConstraints=dice.choice([[], [spread("cluster", 1, 2)]]),
    )
    clusters = (cluster(name, dice.randint(3, 20)) for name in "abc")
    world = kuberth.load(*clusters, deployment("web", 2, "1"), rules)
    most = 2 + capacity_fleet(world, from_cluster=["deploy/web"])[0].count
    for replicas in most, most + 1:
        plan = compare_fleet(world, deployment("web", replicas, "1"))
        assert (plan.feasible and not plan.overloaded) == (replicas == most)
