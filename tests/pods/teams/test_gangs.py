import pytest

import kuberth
from kuberth.pods.loop.actions import Evict, Refuse
from tests import builders as b
from tests.pods.loop.driver import Driver, names
from tests.pods.teams.teams import gang, group, node, pod, pool

NODES = node("a1"), node("a2"), node("a3")


def run(*objects):
    return kuberth.schedule(kuberth.load(*objects)).decisions


def placed(*objects):
    return sorted(each.name for each in run(*objects) if each.node)


def victims(*objects):
    return sorted(name[8:] for each in run(*objects) for name in each.victims)


def test_all_of_the_least_or_none():
    assert placed(*NODES, *gang("g", 5, least=2)) == ["g0", "g1", "g2"]
    refused = run(*NODES, *gang("g", 4))
    assert [each.node for each in refused] == [None] * 4
    assert "only 3 of the 4 pods that the PodGroup default/g needs" in refused[0].message


def test_two_gangs_do_not_share_out_the_room():
    (first, *g), (second, *h) = gang("g", 2), gang("h", 2)
    assert placed(*NODES[:2], first, second, g[0], h[0], g[1], h[1]) == ["g0", "g1"]


def test_a_gang_waits_for_its_group_and_its_pods():
    member = pod("g0", None, gang="g")
    assert "there is no PodGroup default/g" in run(*NODES, member)[0].message
    assert "needs 2 pods, and has only 1" in run(*NODES, member, group("g", 2))[0].message
    with pytest.raises(kuberth.InputError, match=r"PodGroup default/g: spec\.minMember"):
        run(*NODES, member, group("g", -1))


def test_large_members_go_first_unless_small_ones_suffice():
    sizes = [pod("s", None, "2", gang="g"), pod("l", None, "4", gang="g")]
    assert placed(node("a1"), node("a2", "2"), group("g", 2), *sizes) == ["l", "s"]
    assert placed(node("a1"), group("g", 2), *sizes, pod("t", None, "2", gang="g")) == ["s", "t"]


def test_a_gang_evicts_only_if_it_then_fits():
    busy = *NODES[:2], pod("x", None, on="a1"), pod("y", None, on="a2")
    assert victims(*busy, *gang("g", 2, priority=1)) == ["x", "y"]
    assert victims(*busy, *gang("g", 3, priority=1)) == []


def test_reclaim_spares_gangs_while_it_can_and_then_takes_one_whole():
    world = pool("a"), pool("b"), *NODES, node("b1")
    guests = *gang("g", 3, "b", on=["a1", "a2", "b1"]), pod("z", "b", on="a3", priority=99)
    assert victims(*world, *guests, pod("p", "a")) == ["z"]
    assert victims(*world, *guests, pod("p", "a"), pod("q", "a")) == ["g0", "g1", "g2", "z"]
    elastic = *gang("g", 2, "b", on=["a1", "a2"]), *gang("h", 2, "b", least=1, on=["a3", "b1"])
    assert victims(*world, *elastic, pod("p", "a")) == ["h0"]


def test_a_gang_borrows_whole():
    world = pool("a"), pool("b"), node("a1"), node("b1"), *gang("g", 2, "a")
    assert placed(*world) == ["g0", "g1"]
    assert placed(*world, pod("own", "b")) == ["own"]


def test_explain_minds_the_gang():
    explanation = kuberth.explain(kuberth.load(*NODES, *gang("g", 4)), "Pod/g0")
    assert explanation.decision.node is None
    assert "only 3 of the 4" in explanation.decision.message


def test_a_half_bound_gang_is_finished_first():
    world = *NODES[:2], pod("urgent", None, priority=9, preemptionPolicy="Never")
    assert placed(*world, *gang("g", 2, on=["a1"])) == ["g1"]
    assert Driver(*world, *gang("g", 2, on=["a1"])).binds() == {"g1": "a2"}


def test_live_the_last_pod_or_the_group_sets_a_gang_off():
    own, *members = gang("g", 2)
    for last, others in (members[1], [own, members[0]]), (own, members):
        driver = Driver(*NODES, *others)
        assert driver.binds() == {}
        driver.show(last)
        assert driver.binds(after=1) == {"g0": "a1", "g1": "a2"}


def test_live_a_gang_holds_its_room_until_its_victims_have_gone():
    low = b.pod("low", "4", on="a1")
    driver = Driver(*NODES[:2], low, *gang("g", 2, priority=1))
    actions = driver.run()
    assert {each.nominated for each in actions if isinstance(each, Refuse)} == {"a1", "a2"}
    assert [v.pod.name for each in actions if isinstance(each, Evict) for v in each.victims] == [
        "low"
    ]
    driver.show(b.pod("thief", "4"), node("a2", zone="1"))
    assert driver.binds(after=10) == {}
    driver.delete(low)
    assert driver.binds(after=10).keys() == {"g0", "g1"}


def test_a_gang_that_queues_for_a_lender_keeps_its_room_at_home():
    lender = pool("b"), node("b1"), *(pod(f"big{n}", "b", "64") for n in range(4))
    world = pool("a"), node("a1"), *gang("g", 2, "a", priority=5), pod("later", "a"), *lender
    assert placed(*world) == sorted(Driver(*world).binds()) == ["g0", "g1"]


def test_kept_room_is_given_up_if_the_lender_fills():
    world = pool("a"), pool("b"), node("a1"), node("b1"), *gang("g", 2, "a", priority=5)
    world += pod("later", "a"), pod("big", "b", "64"), pod("own", "b")
    assert placed(*world) == ["later", "own"]
    driver = Driver(*world)
    assert (driver.binds() | driver.binds(after=10)).keys() == {"later", "own"}


def test_a_half_bound_gang_does_not_queue_behind_other_borrowers():
    lender = pool("b"), node("b1"), pod("big", "b", "64")
    world = pool("a"), node("a1"), *lender, pod("rival", "a", priority=9, preemptionPolicy="Never")
    world += gang("g", 2, "a", on=["a1"])
    assert placed(*world) == list(Driver(*world).binds()) == ["g1"]


def test_the_smaller_gang_is_broken():
    large = gang("g", 3, "b", on=["a1", "b1", "b2"])
    small = gang("h", 2, "b", "2", on=["a2", "a2"])
    world = pool("a"), pool("b"), *NODES[:2], node("b1"), node("b2"), *large, *small
    assert victims(*world, pod("p", "a")) == ["h0", "h1"]


def test_the_room_that_a_broken_gang_leaves_spares_others():
    members = pod("g0", None, "1", gang="g", on="a1"), pod("g1", None, "2", gang="g", on="a1")
    world = node("a1"), group("g", 2), *members, pod("z", None, "1", on="a1")
    assert victims(*world, pod("p", None, "3", priority=1)) == ["g0", "g1"]


def test_a_gang_is_spared_once_it_has_no_pod_to_spare():
    elastic = gang("g", 3, least=2, on=["a1", "a2", "a3"])
    world = *NODES, node("a4"), *elastic, pod("z", None, on="a4")
    assert victims(*world, pod("p", None, priority=1), pod("q", None, priority=1)) == ["g0", "z"]


def test_a_gang_does_not_evict_its_own():
    members = pod("g0", None, gang="g", on="a1"), pod("g1", None, gang="g", priority=9)
    assert victims(node("a1"), group("g", 2), *members) == []


def test_explain_names_no_victims_for_a_gang_that_borrows():
    world = pool("a"), pool("b"), node("a1"), node("b1", "8"), pod("low", "a", on="a1")
    world += gang("g", 2, "a", priority=1)
    decision = kuberth.explain(kuberth.load(*world), "Pod/g0").decision
    assert (decision.node, decision.victims) == ("b1", ())
    assert victims(*world) == []


def test_live_a_failed_binding_keeps_its_room_for_the_gang():
    driver = Driver(*NODES[:2], *gang("g", 2))
    _, second = driver.run()
    driver.fail(second)
    driver.show(b.pod("thief", "4"))
    assert driver.binds() | driver.binds(after=10) == {"g1": "a2"}


def test_live_a_member_that_arrives_bound_sets_a_gang_off():
    own, running, waiting = gang("g", 2, on=["a1"])
    driver = Driver(*NODES[:2], own, waiting)
    assert driver.binds() == {}
    driver.show(running)
    assert driver.binds(after=10) == {"g1": "a2"}


def test_live_a_gang_is_not_tried_again_for_each_newcomer_or_other_group():
    own, *members = gang("g", 6, least=2)
    driver = Driver(node("a1"), own, *members[:2])
    assert driver.run()
    for each in members[2:]:
        driver.show(each)
        assert driver.run(after=0.1) == []
    assert sum(isinstance(each, Refuse) for each in driver.run(after=1)) == 6
    driver.show(group("other", 2))
    assert driver.run(after=10) == []
    driver.show(group("g", 1))
    assert len(driver.binds(after=10)) == 1


def test_explain_says_that_pools_were_tried_for_the_whole_gang():
    world = kuberth.load(pool("a"), pool("b"), node("a1"), node("b1"), *gang("g", 3, "a"))
    trials = kuberth.explain(world, "Pod/g0").pools
    assert [(each.tried, "its gang" in each.result) for each in trials] == [(True, True)] * 2


def test_gangs_that_lost_pods_do_not_block_each_other():
    own = *NODES[:2], *gang("g", 2, on=["a1"])
    rival, running, replacement = gang("h", 2, on=["a2"])
    world = *own, rival, running, replacement
    assert (placed(*world), victims(*world)) == (["g1"], ["h0"])
    assert victims(*own, rival, running) == []

    driver = Driver(*world)
    assert names(driver.only(Evict)) == ["h0"]
    driver.delete(running)
    driver.show(pod("h2", None, gang="h"))
    assert driver.binds(after=10) == {"g1": "a2"}
