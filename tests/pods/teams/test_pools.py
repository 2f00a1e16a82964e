import pytest

import kuberth
from kuberth.api.pools import pool_status
from kuberth.pods.cache.usage import usage_of
from kuberth.pods.loop.actions import Bind, Caution, Evict
from kuberth.reports.pools import pools_page
from tests import builders as b
from tests.pods.loop.driver import Driver, names
from tests.pods.teams.teams import node, pod, pool

DAEMON = {"ownerReferences": [{"kind": "DaemonSet", "name": "agent", "controller": True}]}


def decide(*objects):
    return {each.name: each for each in kuberth.schedule(kuberth.load(*objects)).decisions}


def test_home_comes_first_and_then_the_idlest_lender_where_it_fits():
    pools = pool("a"), pool("b"), pool("c"), pool("d")
    crumbs = [node(f"d{n}", "3") for n in range(9)]
    nodes = node("a1"), node("b1", "5"), node("c1", "8"), *crumbs
    made = decide(*pools, *nodes, *(pod(f"p{n}", "a") for n in range(5)))
    assert [made[f"p{n}"].node for n in range(5)] == ["a1", "c1", "b1", "c1", None]
    assert [made[f"p{n}"].lender for n in range(2)] == [None, "c"]


@pytest.mark.parametrize(
    ("home", "lender", "lends"),
    [
        ({}, {}, True),
        ({"disableBorrowing": True}, {}, False),
        ({}, {"disableSharing": True}, False),
        ({"borrowingPools": ["default"]}, {}, False),
        ({"borrowingPools": ["b"]}, {}, True),
    ],
)
def test_terms_of_borrowing(home, lender, lends):
    made = decide(pool("a", **home), pool("b", **lender), node("b1"), pod("p", "a"))["p"]
    assert (made.node == "b1") is lends
    assert lends or "in a pool that the pod may not borrow from" in made.message


def test_the_default_pool_lends_but_neither_borrows_nor_preempts():
    world = pool("a"), node("x1")
    assert decide(*world, pod("p", "a"))["p"].lender == "default"
    full = *world, node("a1"), pod("guest", "a", on="x1")
    assert decide(*full, pod("p", None, priority=9))["p"].node is None


def test_a_pod_preempts_at_home_before_it_borrows():
    world = node("a1"), node("b1"), pool("b"), pod("low", "a", on="a1"), pod("p", "a", priority=1)
    assert decide(*world, pool("a"))["p"].victims == ("default/low",)
    assert decide(*world, pool("a", disablePreemption=True))["p"].node == "b1"


def test_an_owner_reclaims_from_a_borrower_of_any_priority_and_scheduler():
    guest = pod("guest", "b", "2", on="a1", priority=1000, schedulerName="other")
    own = pod("own", "a", "2", on="a1", priority=-5)
    made = decide(pool("a"), pool("b"), node("a1"), own, guest, pod("p", "a", "2"))
    assert made["p"].victims == ("default/guest",)


@pytest.mark.parametrize("fields", [{"schedulerName": "other"}, {"meta": DAEMON}])
def test_system_pods_are_never_reclaimed(fields):
    world = pool("a"), node("a1"), pod("agent", None, on="a1", **fields)
    assert decide(*world, pod("p", "a", priority=9))["p"].node is None
    assert pool_status(kuberth.load(*world))[1].system["cpu"] == "4"


def test_a_daemon_goes_to_any_pool():
    world = pool("a", disableSharing=True), node("a1"), pod("agent", None, meta=DAEMON)
    assert decide(*world)["agent"].node == "a1"


def test_own_pods_go_before_borrowers_and_one_that_cannot_fit_blocks_no_loan():
    world = pool("a"), pool("b", disablePreemption=True), node("b1"), pod("p", "a", priority=9)
    assert decide(*world, pod("own", "b"))["own"].node == "b1"
    assert decide(*world, pod("own", "b", "64"))["p"].node == "b1"


def test_affinity_sees_the_pods_of_every_pool():
    rule = b.apart(b.pod_term(b.ZONE, "db"))
    db = b.pod("db", on="b1", labels={"app": "db"}, schedulerName="other")
    nodes = node("a1", zone="1"), node("a2", zone="2"), node("b1", zone="1")
    assert decide(pool("a"), pool("b"), *nodes, db, pod("p", "a", affinity=rule))["p"].node == "a2"


def test_a_contested_node_and_a_mistyped_pool_fall_to_the_default_pool():
    with pytest.warns(kuberth.InputWarning) as caught:
        made = decide(pool("a"), pool("all", nodeSelector={}), node("a1"), pod("p", "aa"))["p"]
    assert (made.node, made.pool, made.lender) == ("a1", "default", None)
    conflict, typo = (str(each.message) for each in caught)
    assert "Node a1: the pools a and all select it" in conflict
    assert "names no pool (aa)" in typo


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"nodeSelector": {"team": "a"}}, "spec.nodeSelector"),
        ({"nodeSelector": {"team": None}}, "spec.nodeSelector"),
        ({"nodeSelector": b.node_term("team", "Near", "a")}, "operator"),
        ({"nodeSelector": b.node_term("team", "NotIn")}, "values"),
        ({"nodeSelector": b.node_term("no key!", "DoesNotExist")}, "nodeSelector"),
        ({"borrowingPools": ["nobody"]}, "spec.borrowingPools: there is no pool named nobody"),
    ],
)
def test_an_invalid_pool_is_an_error_offline_and_matches_nothing_live(spec, field):
    world = pool("a", **spec), node("x1"), pod("p", "a")
    with pytest.raises(kuberth.InputError, match=f"Pool a: .*{field}"):
        decide(*world)
    driver = Driver(*world)
    assert driver.binds() == {}
    assert len(driver.scheduler.pools.faults) == 1


def test_status():
    guests = pod("guest", "b", "1500m", on="a1"), pod("agent", None, "500m", on="a1", meta=DAEMON)
    world = pool("a"), pool("b"), node("a1"), pod("own", "a", "1", on="a1"), *guests, pod("p", "b")
    _, lender, borrower = pool_status(kuberth.load(*world))
    cpu = [getattr(lender, name)["cpu"] for name in ("deserved", "shared", "system", "free")]
    assert cpu == ["1", "1500m", "500m", "1"]
    assert [(loan.borrower, loan.pods) for loan in lender.loans] == [("b", 1)]
    assert (borrower.borrowed["cpu"], borrower.pending["cpu"]) == ("1500m", "4")


def test_a_pool_may_be_named_default():
    statuses = pool_status(kuberth.load(pool("default"), node("x1")))
    assert [each.name for each in statuses] == ["(default)", "default"]


def test_explain_says_which_pools_were_tried():
    pools = pool("a"), pool("b"), pool("c", disableSharing=True), pool("d"), pool("e")
    nodes = node("a1", "1"), node("b1"), node("c1"), node("d1", "8"), node("e1", "1")
    explanation = kuberth.explain(kuberth.load(*pools, *nodes, pod("p", "a")), "Pod/p")
    assert [(each.pool, each.tried, each.result) for each in explanation.pools] == [
        ("a", True, "its own pool: no node fits"),
        ("b", True, "has room, but is less idle"),
        ("c", False, "does not share"),
        ("d", True, "lends, as the idlest"),
        ("e", True, "no node fits"),
    ]
    assert [name for name, each in explanation.candidates.items() if each.feasible] == ["d1"]


def test_plans_respect_pools():
    owner = {"ownerReferences": [{"kind": "Job", "name": "j", "controller": True}]}
    running = node("a1"), node("b1", "8"), pool("a"), pod("p", "a", on="a1", meta=owner)
    for closed in False, True:
        world = kuberth.load(*running, pool("b", disableSharing=closed))
        assert kuberth.drain(world, "a1").feasible is not closed
        assert kuberth.compress(world).removed == ("b1",) or not closed


def test_a_borrower_cannot_retake_reclaimed_room():
    guest = pod("guest", "b", on="a1", priority=1000)
    driver = Driver(pool("a"), pool("b"), node("a1"), guest, pod("p", "a"))
    assert names(driver.only(Evict)) == ["guest"]
    driver.delete(guest)
    driver.show(pod("again", "b", priority=1000))
    assert driver.binds() == {"p": "a1"}
    assert driver.binds(after=10) == {}


def test_the_queues_of_pools_take_turns():
    crowd = (pod(f"a{n}", "a", "1m", priority=9) for n in range(50))
    driver = Driver(pool("a"), pool("b"), node("a1"), node("b1"), *crowd, pod("p", "b"))
    assert "p" in [each.pod.pod.name for each in driver.run() if isinstance(each, Bind)][:17]


def test_edits_of_pools_and_annotations_wake_pods():
    world = pool("a"), pool("b", disableSharing=True), node("b1", "8")
    driver = Driver(*world, pod("p", "a"), pod("q", "typo"))
    assert driver.only(Caution).reason == "UnknownPool"
    driver.show(pod("q", "b"))
    assert driver.binds(after=10) == {"q": "b1"}
    driver.show(pool("b"))
    assert driver.binds(after=10) == {"p": "b1"}


def test_the_report_shows_an_empty_pool_and_no_change_on_its_map():
    world = pool("a"), pool("typo"), node("a1")
    usage = usage_of(Driver(*world).scheduler.cache)
    page = pools_page(pool_status(kuberth.load(*world)), usage, wide=False)
    assert {row[0] for row in page.tables[0].rows} == {"a", "typo"}
    assert [tile.before == tile.after for tile in page.maps[0].tiles] == [True]


def test_the_report_has_shares_explains_its_columns_and_is_not_green_while_pods_are_pending():
    world = pool("a", weight=2), node("x1"), pod("guest", "a", "1", on="x1")
    given = pool_status(kuberth.load(*world)), usage_of(Driver(*world).scheduler.cache), True
    assert pools_page(*given).is_good
    page = pools_page(*given, pending=3)
    assert (page.is_good, "3 pods pending" in page.answer[0]) == (False, True)
    assert page.tables[2].rows == [("default", "a", "cpu", "25.0%", "2", "0.125")]
    unexplained = {name for t in page.tables for name in t.header if name not in t.legend}
    assert unexplained == {"POOL", "RESOURCE", "BORROWER", "LENDER"}
