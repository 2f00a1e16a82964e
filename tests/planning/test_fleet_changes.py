"""Changes to a fleet, by example."""

import pytest

import kuberth
from kuberth.api.fleet_plans import compare_fleet
from tests.builders import deployment, node
from tests.karmada.fleets import DUPLICATED, DYNAMIC, EVEN, cluster, only, policy
from tests.ocm import hubs
from tests.planning.test_fleet_losses import APP, HUB, WEB, blockers, moves


def on(*names, scheduling=DYNAMIC, **fields):
    return policy(clusterAffinity=only(*names), replicaScheduling=scheduling, **fields)


def fleet(*objects):
    return kuberth.load(cluster("a"), cluster("b"), cluster("small", 2), *objects)


WORLD = fleet(deployment("web", 6, "1"), on("a"))


def test_a_narrower_affinity_moves_replicas():
    assert moves(compare_fleet(WORLD, on("b")).moves) == [("a", "b", 6)]


def test_a_wider_affinity_moves_nothing_as_karmada_keeps_what_runs():
    plan = compare_fleet(WORLD, on("a", "b"))
    assert (plan.moves, plan.dropped, plan.feasible) == ((), (), True)


def test_copies_come_and_go():
    everywhere = on("a", "b", scheduling=DUPLICATED)
    assert moves(compare_fleet(WORLD, everywhere).moves) == [(None, "b", 6)]
    plan = compare_fleet(
        fleet(deployment("web", 6, "1"), everywhere), on("a", scheduling=DUPLICATED)
    )
    assert (plan.feasible, moves(plan.dropped)) == (True, [("b", None, 6)])


def test_a_refusal_blocks_whether_or_not_it_costs_the_clusters():
    assert blockers(compare_fleet(WORLD, on("small")).blockers) == [(WEB, {}, "Unschedulable")]
    assert blockers(compare_fleet(WORLD, on("typo")).blockers) == [(WEB, {"a": 6}, "NoClusterFit")]


def test_what_is_unplaced_already_is_not_blamed_and_may_be_cured():
    world = fleet(deployment("web", 6, "1"), on("small"))
    plan = compare_fleet(world, deployment("api", 1, "1"))
    assert (plan.feasible, plan.already_unplaced) == (True, (WEB,))
    assert moves(compare_fleet(world, on("b")).moves) == [(None, "b", 6)]


def test_a_policy_that_ignores_room_overloads():
    assert compare_fleet(WORLD, on("small", scheduling=EVEN)).overloaded == ("small",)


def test_another_policy_does_not_get_what_is_claimed():
    with pytest.warns(kuberth.InputWarning, match="has claimed"):
        plan = compare_fleet(WORLD, on("b", name="other", spec={"priority": 9}))
    assert plan.moves == ()


def test_a_members_nodes_keep_what_was_placed_before_the_change():
    members = {"a": kuberth.load(node("n1", cpu="7"))}
    assert compare_fleet(WORLD, deployment("web", 7, "1"), members=members).feasible
    assert not compare_fleet(WORLD, deployment("web", 8, "1"), members=members).feasible


def test_a_placement_grows_until_the_clusters_run_out():
    world = kuberth.load(*HUB, hubs.placement(numberOfClusters=2))
    plan = compare_fleet(world, hubs.placement(numberOfClusters=4))
    assert moves(plan.moves) == [(None, "c", None)]
    assert blockers(plan.blockers) == [(APP, {}, "NotAllDecisionsScheduled")]
