"""The loss of clusters, by example."""

import pytest

import kuberth
from kuberth.api.fleet_plans import drain_fleet, resilience_fleet
from kuberth.framework.fleet.sdk import ClusterPlugin
from tests.builders import node
from tests.karmada.fleets import (
    AGGREGATED,
    DUPLICATED,
    EVEN,
    binding,
    cluster,
    only,
    spread,
    weighted,
)
from tests.ocm import hubs

WEB = "ResourceBinding/default/web-deployment"
APP = "Placement/default/app"
THREE = cluster("a", region="eu"), cluster("b", region="eu"), cluster("c", region="us")
HUB = *hubs.everything(), *map(hubs.cluster, "abc")


def drain(objects, *names, **options):
    return drain_fleet(kuberth.load(*objects), *names, **options)


def moves(listed):
    return [(each.source, each.target, each.replicas) for each in listed]


def blockers(listed):
    return [(each.subject, each.clusters, each.cause) for each in listed]


def test_only_the_lost_replicas_move_and_they_go_by_room():
    objects = cluster("a"), cluster("b", 4), cluster("c", 8), binding(9, on={"a": 6, "b": 3})
    plan = drain(objects, "Cluster/a")
    assert moves(plan.moves) == [("a", "b", 2), ("a", "c", 4)]
    assert (plan.feasible, plan.dropped, plan.overloaded) == (True, (), ())


def test_the_next_affinity_takes_the_replicas_from_surviving_clusters_too():
    terms = [only("a", "b") | {"affinityName": "main"}, only("c") | {"affinityName": "spare"}]
    objects = (
        cluster("a"),
        cluster("b", 1),
        cluster("c"),
        binding(6, on={"a": 4, "b": 2}, clusterAffinities=terms),
    )
    assert moves(drain(objects, "a").moves) == [("a", "c", 4), ("b", "c", 2)]


def test_two_bindings_do_not_get_the_same_room():
    both = (binding(4, name=name, on={"a": 4}) for name in ("api", "web"))
    plan = drain((cluster("a"), cluster("b", 6), *both), "a")
    assert moves(plan.moves) == [("a", "b", 4)]
    assert blockers(plan.blockers) == [(WEB, {"a": 4}, "Unschedulable")]
    assert "available replicas 2 are not enough" in plan.blockers[0].reason


def test_priority_decides_who_gets_the_room_under_its_gate():
    urgent = binding(4, on={"a": 4}, spec={"schedulePriority": {"priority": 9}})
    objects = cluster("a"), cluster("b", 6), binding(4, name="api", on={"a": 4}), urgent
    plan = drain(objects, "a", feature_gates={"PriorityBasedScheduling": True})
    assert [each.subject for each in plan.moves] == [WEB]


def test_a_duplicated_workload_merely_loses_a_copy_until_its_last():
    objects = *THREE, binding(2, DUPLICATED)
    plan = drain(objects, "a")
    assert (plan.feasible, plan.moves, moves(plan.dropped)) == (True, (), [("a", None, 2)])
    everywhere = dict.fromkeys("abc", 2)
    assert blockers(drain(objects, *"abc").blockers) == [(WEB, everywhere, "NoClusterFit")]


def test_a_duplicated_workload_that_needs_two_clusters_gets_another_or_is_stranded():
    objects = *THREE, binding(2, DUPLICATED, spreadConstraints=[spread("cluster", 2, 2)])
    assert moves(drain(objects, "a").moves) == [("a", "c", 2)]
    assert blockers(drain(objects, "a", "c").blockers) == [(WEB, {"a": 2}, "SchedulerError")]


def test_what_was_never_placed_is_not_blamed_on_the_loss():
    plan = drain((*THREE, binding(100)), "a")
    assert (plan.feasible, plan.already_unplaced) == (True, (WEB,))


def test_what_was_short_already_is_stranded_only_of_what_it_loses():
    objects = *THREE, binding(100, on={"a": 3, "b": 2})
    assert blockers(drain(objects, "a").blockers) == [(WEB, {"a": 3}, "Unschedulable")]
    assert drain(objects, "c").feasible


def test_a_binding_that_waits_to_move_loses_all_with_the_cluster_it_waits_for():
    world = kuberth.load(*THREE, binding(20, on={"a": 20}, clusterAffinity=only("b")))
    expected = [(WEB, {"a": 20}, "NoClusterFit")]
    assert blockers(drain_fleet(world, "b").blockers) == expected
    assert [blockers(x.stranded) for x in resilience_fleet(world).losses if x.name == "b"] == [
        expected
    ]


def test_what_was_due_to_move_is_not_blamed_on_the_loss():
    leaving = binding(4, on={"a": 4}, clusterAffinity=only("b"))
    plan = drain((*THREE, leaving), "a")
    assert (plan.moves, plan.dropped, plan.blockers) == ((), (), ())


def test_what_waits_takes_its_room_first():
    objects = (
        cluster("a"),
        cluster("b", 6),
        binding(4, on={"a": 4}),
        binding(4, name="new", clusterAffinity=only("b")),
    )
    assert blockers(drain(objects, "a").blockers) == [(WEB, {"a": 4}, "Unschedulable")]


def test_a_suspended_binding_is_stranded():
    held = binding(4, on={"a": 3, "b": 1}, spec={"suspension": {"scheduling": True}})
    with pytest.warns(kuberth.InputWarning, match="suspended"):
        plan = drain((*THREE, held), "a")
    assert blockers(plan.blockers) == [(WEB, {"a": 3}, "Ignored")]


def test_static_weights_overload_a_cluster_unless_their_gate_is_on():
    objects = cluster("a"), cluster("b", 5), binding(8, weighted(a=1, b=1))
    plan = drain(objects, "a")
    assert (plan.feasible, plan.overloaded) == (True, ("b",))
    assert not drain(objects, "a", feature_gates={"StaticWeightsRespectRoom": True}).feasible


def test_a_members_nodes_count_and_keep_what_was_placed_before_the_loss():
    members = {"b": kuberth.load(node("n1", cpu="5"), node("n2", cpu="5"))}
    objects = cluster("a"), cluster("b"), binding(1, AGGREGATED, on={"a": 1}, cpu="3")
    assert drain(objects, "a", members=members).feasible
    objects += (binding(2, name="new", cpu="3", clusterAffinity=only("b")),)
    assert drain(objects, "a").feasible
    assert not drain(objects, "a", members=members).feasible


def test_a_members_nodes_can_be_overloaded_where_its_totals_are_not():
    members = {"b": kuberth.load(node("n1", cpu="5"), node("n2", cpu="5"))}
    objects = cluster("a"), cluster("b"), binding(3, EVEN, cpu="3")
    assert drain(objects, "a").overloaded == ()
    assert drain(objects, "a", members=members).overloaded == ("b",)


def test_each_loss_finds_a_members_nodes_as_they_were():
    members = {"c": kuberth.load(node("n1", cpu="4"))}
    bindings = (binding(4, name=n, on={n: 4}, clusterAffinity=only(n, "c")) for n in "ab")
    result = resilience_fleet(kuberth.load(*THREE, *bindings), members=members)
    assert result.resilient


class NotOnC(ClusterPlugin):
    def filter(self, subject, clusters):
        yield kuberth.Reject([name == "c" for name in clusters.names], "is reserved")


def test_plugins_apply():
    plan = drain((*THREE, binding(4, on={"a": 4})), "a", plugins=[NotOnC])
    assert moves(plan.moves) == [("a", "b", 4)]
    plan = drain((*HUB, hubs.placement(numberOfClusters=2)), "a", plugins=[NotOnC])
    assert blockers(plan.blockers) == [(APP, {"a": None}, "NotAllDecisionsScheduled")]


def test_a_placement_with_a_number_gets_another_cluster_or_is_stranded():
    objects = *HUB, hubs.placement(numberOfClusters=2)
    assert moves(drain(objects, "ManagedCluster/a").moves) == [("a", "c", None)]
    plan = drain(objects, "a", "c")
    assert blockers(plan.blockers) == [(APP, {"a": None}, "NotAllDecisionsScheduled")]


def test_a_placement_without_a_number_merely_loses_a_cluster_until_its_last():
    objects = *HUB, hubs.placement()
    plan = drain(objects, "a")
    assert (plan.feasible, plan.moves, moves(plan.dropped)) == (True, (), [("a", None, None)])
    assert [each.cause for each in drain(objects, *"abc").blockers] == [
        "AllManagedClusterSetsEmpty"
    ]


def test_a_placement_that_no_controller_decides_is_stranded():
    alone = hubs.placement()
    alone["metadata"]["annotations"] = {f"{hubs.GROUP}/experimental-scheduling-disable": "true"}
    with pytest.warns(kuberth.InputWarning, match="left as it is"):
        plan = drain((*HUB, alone, hubs.decision("app", "a", "b")), "a")
    assert blockers(plan.blockers) == [(APP, {"a": None}, "Ignored")]


def test_a_loss_can_move_a_placement_that_it_does_not_hold():
    """Without the smallest cluster, the gap between the others outweighs Steady."""
    sizes = {"held": 90, "large": 100, "tiny": 1}
    objects = (
        *hubs.everything(),
        *(hubs.cluster(name, cpu=cpu) for name, cpu in sizes.items()),
        hubs.placement(numberOfClusters=1, prioritizerPolicy=hubs.policy(ResourceAllocatableCPU=1)),
        hubs.decision("app", "held"),
    )
    assert moves(drain(objects, "tiny").moves) == [("held", "large", None)]


def test_a_placement_that_a_later_one_pushes_away_is_not_blamed_on_the_loss():
    balanced = hubs.placement(numberOfClusters=1, prioritizerPolicy=hubs.policy("Exact", Balance=1))
    pinned = hubs.placement("pinned", predicates=[hubs.predicate({"only": "a"})])
    objects = *HUB, hubs.cluster("a", {"only": "a"}), balanced, pinned
    assert kuberth.schedule(kuberth.load(*objects)).fleet_decisions[0].clusters == {"a": None}
    assert drain(objects, "a").moves == ()


def test_a_placement_that_never_comes_to_rest_gets_a_warning():
    restless = hubs.placement(numberOfClusters=1, prioritizerPolicy=hubs.policy("Exact", Steady=-1))
    with pytest.warns(kuberth.InputWarning, match=f"{APP} keeps moving by itself"):
        drain((*HUB, restless), "c")


def test_a_kind_names_one_fleets_cluster_and_a_bare_name_each_fleets():
    objects = *THREE, *HUB, binding(2, DUPLICATED), hubs.placement()
    for name, subjects in ("Cluster/a", [WEB]), ("managedclusters/a", [APP]), ("a", [APP, WEB]):
        assert [each.subject for each in drain(objects, name).dropped] == subjects


def test_losses_are_ranked_by_what_they_strand():
    pinned = [
        binding(replicas, name=name, clusterAffinity=only(on))
        for name, replicas, on in [("one", 1, "c"), ("two", 1, "c"), ("big", 5, "b")]
    ]
    world = kuberth.load(*THREE, *pinned, binding(1, DUPLICATED))
    ranked = [(x.name, x.displaced, len(x.stranded)) for x in resilience_fleet(world).losses]
    assert ranked == [("c", 3, 2), ("b", 2, 1), ("a", 1, 0)]
    by_region = resilience_fleet(world, "region").losses
    assert [(each.name, each.clusters) for each in by_region] == [
        ("us", ("c",)),
        ("eu", ("a", "b")),
    ]


def test_clusters_without_the_label_are_named_in_a_warning():
    world = kuberth.load(*THREE, cluster("d", labels={"ring": "1"}), binding(1))
    with pytest.warns(kuberth.InputWarning, match=r"3 cluster\(s\) lack the label ring"):
        assert [each.clusters for each in resilience_fleet(world, "ring").losses] == [("d",)]
