"""Pools that compete for a lender. Nodes named `x...` are the default pool's."""

import random
from collections import Counter
from fractions import Fraction

import pytest

import kuberth
from kuberth.pods.loop.actions import Evict
from tests import builders as b
from tests.pods.loop.driver import Driver, names
from tests.pods.teams.teams import GPU, POOL, gang, node, pod, pool
from tests.pods.teams.test_pools import decide


def pods(home, number, cpu="1", prefix="", **spec):
    return [pod(f"{home}{prefix}{n}", home, cpu, **spec) for n in range(number)]


def running(home, number, on, **spec):
    return pods(home, number, prefix=f"-{on}-", on=on, **spec)


def placed(*objects):
    return Counter(name[0] for name, each in decide(*objects).items() if each.node)


def victims(*objects):
    return sorted(v.removeprefix("default/") for d in decide(*objects).values() for v in d.victims)


def reclaiming(name, **spec):
    return pool(name, reclaimFairShare=True, **spec)


def test_pools_without_nodes_share_a_lender_by_weight_whatever_their_priority():
    pools = pool("a"), pool("b", weight=2), pool("c", weight=0.5)
    waiting = *pods("a", 20, priority=9), *pods("b", 20), *pods("c", 20)
    assert placed(*pools, node("x1", "14"), *waiting) == {"a": 4, "b": 8, "c": 2}


def test_running_borrowers_count_and_own_nodes_do_not():
    world = pool("a"), pool("b"), node("x1", "10"), node("b1", "9"), *running("a", 4, "x1")
    assert placed(*world, *pods("a", 20), *pods("b", 20)) == {"a": 1, "b": 9 + 5}


def test_the_dominant_resource_decides():
    def asking(name, **requests):
        made = pod(name, name[0])
        made["spec"]["containers"][0]["resources"] = {"requests": requests, "limits": requests}
        return made

    lender = node("x1", "12")
    lender["status"]["allocatable"][GPU] = "4"
    with_gpus = [asking(f"a{n}", cpu="2", **{GPU: "1"}) for n in range(9)]
    plain = [asking(f"b{n}", cpu="1") for n in range(20)]
    assert placed(pool("a"), pool("b"), lender, *with_gpus, *plain) == {"a": 3, "b": 6}


def test_priority_orders_a_pools_own_borrowers_and_breaks_ties_between_pools():
    waiting = pod("a-low", "a"), pod("a-high", "a", priority=1), pod("b", "b", priority=2)
    for cpu, winners in ("4", {"b"}), ("8", {"b", "a-high"}):
        made = decide(pool("a"), pool("b"), node("x1", cpu), *waiting)
        assert {name for name, each in made.items() if each.node} == winners


def test_room_that_comes_free_goes_to_the_least_share_even_while_that_backs_off():
    held = running("a", 4, "x1")
    driver = Driver(pool("a"), pool("b"), node("x1"), *held, pod("b", "b", "1"))
    assert driver.binds() == {}
    driver.delete(held[0])
    driver.show(pod("a", "a", "1", priority=9))
    assert driver.binds() == {"b": "x1"}


def test_gangs_that_each_need_two_lenders_do_not_wait_for_each_other():
    world = *map(pool, "abcd"), node("c1", "3"), node("d1", "3")
    held = *running("a", 1, "c1"), *running("b", 1, "d1")
    assert placed(*world, *held, *gang("a", 4, "a", "1"), *gang("b", 4, "b", "1")) == {"a": 4}


@pytest.mark.parametrize("weight", [0, -1.5])
def test_a_weight_that_is_not_positive_is_an_error_offline_and_counts_as_one_live(weight):
    world = pool("a", weight=weight), pool("b"), node("x1"), *pods("a", 4), *pods("b", 4)
    with pytest.raises(kuberth.InputError, match=r"Pool a: spec\.weight: expected a number above"):
        decide(*world)
    assert sorted(Driver(*world).binds()) == ["a0", "a1", "b0", "b1"]


def test_the_status_has_the_share_of_each_borrower_and_of_each_pool_that_waits():
    world = pool("a", weight=2), pool("b"), pool("c"), node("x1"), *running("a", 3, "x1")
    lender, a, *_ = kuberth.pool_status(kuberth.load(*world, pod("p", "b")))
    shares = [(s.borrower, s.resource, s.dominant, s.weighted) for s in lender.shares]
    assert (a.weight, shares) == (2, [("a", "cpu", 0.75, 0.375), ("b", None, 0, 0)])


@pytest.mark.parametrize(
    ("terms", "spec", "evicted"),
    [
        (pool("b"), {}, 0),
        (reclaiming("b"), {}, 4),
        (reclaiming("b", weight=2), {}, 6),
        (reclaiming("b", disablePreemption=True), {}, 0),
        (reclaiming("b", borrowingPools=["a"]), {}, 0),
        (reclaiming("b"), {"preemptionPolicy": "Never"}, 0),
    ],
)
def test_a_pool_reclaims_up_to_its_share_and_only_if_it_may(terms, spec, evicted):
    world = reclaiming("a"), terms, node("x1", "9"), *running("a", 9, "x1", priority=99)
    assert len(victims(*world, *pods("b", 9, **spec))) == evicted


def test_a_reclaim_takes_the_lowest_priority_from_the_largest_share_and_never_an_owners_pod():
    world = pool("a"), pool("b"), reclaiming("c"), node("x1"), node("x2")
    held = *running("a", 3, "x1", priority=9), pod("low", "a", "1", on="x1", priority=5)
    others = *running("b", 3, "x2"), pod("owner", None, "1", on="x2", priority=-9)
    assert victims(*world, *held, *others, pod("p", "c", "1")) == ["low"]


def test_a_reclaim_keeps_a_budget_where_it_can():
    guarded = b.pod("db", "1", on="x1", labels={"app": "db"}, meta={"annotations": {POOL: "a"}})
    world = pool("a"), reclaiming("b"), node("x1", "2"), b.budget("db", 0), guarded
    assert victims(*world, *running("a", 1, "x1", priority=9), pod("p", "b", "1")) == ["a-x1-0"]


def test_a_gang_is_reclaimed_whole_and_only_if_its_pool_can_spare_all_of_it():
    world = pool("a"), reclaiming("b"), node("x1", "2"), node("x2", "2"), pod("p", "b", "1")
    assert victims(*world, *gang("g", 4, "a", "1", on=["x1", "x2"] * 2)) == []
    two = [obj for name in "gh" for obj in gang(name, 2, "a", "1", on=["x1", "x2"])]
    assert victims(*world, *two) in (["g0", "g1"], ["h0", "h1"])


@pytest.mark.parametrize(("size", "evicted"), [(4, 4), (5, 0)])
def test_a_gang_reclaims_only_if_all_of_it_is_within_its_share(size, evicted):
    world = pool("a"), reclaiming("b"), node("x1"), node("x2")
    held = *running("a", 4, "x1"), *running("a", 4, "x2")
    assert len(victims(*world, *held, *gang("b", size, "b", "1"))) == evicted
    assert placed(*world, *held, *gang("b", size, "b", "1"))["b"] == evicted


def test_reclaimed_room_is_kept_while_the_victim_leaves_and_is_not_reclaimed_twice():
    held = running("a", 4, "x1", priority=99)
    world = reclaiming("a"), reclaiming("b"), node("x1"), *held, pod("p", "b", "1")
    explained = kuberth.explain(kuberth.load(*world), "Pod/p")
    assert "over their share" in explained.pools[1].result
    driver = Driver(*world)
    [victim] = names(driver.only(Evict))
    assert explained.decision.victims == (f"default/{victim}",)
    driver.show(node("y1", "1m"), pod("again", "a", "1", priority=99))
    assert not [each for each in driver.run(after=10) if isinstance(each, Evict)]
    assert driver.scheduler.cache.nomination(driver.live.pods["default", "p"]) == "x1"
    driver.delete(pod(victim, "a"))
    assert driver.binds(after=10) == {"p": "x1"}


@pytest.mark.parametrize("seed", range(25))
def test_shares_of_each_lender_differ_by_at_most_one_pod_or_gang(seed):
    """Every pool has more to place than there is room, and its jobs are as large as any other's."""
    rng = random.Random(seed)
    weights = {name: rng.choice([1, 1, 2, 3]) for name in "abcd"[: rng.randint(2, 4)]}
    size = rng.choice([1, 1, 2, 3])
    lenders = "xl"[: rng.randint(1, 2)]
    nodes = [node(f"{at}{n}", str(rng.randint(2, 6))) for at in lenders for n in range(3)]
    jobs = [
        gang(f"{home}{n}-", size, home, "1", priority=rng.choice([0, 9]))
        if size > 1
        else [pod(f"{home}{n}", home, "1", priority=rng.choice([0, 9]))]
        for home in weights
        for n in range(36 // size)
    ]
    rng.shuffle(jobs)
    pools = pool("l"), *(pool(name, weight=weight) for name, weight in weights.items())
    made = decide(*pools, *nodes, *(obj for job in jobs for obj in job))
    held = Counter((each.pool, each.node[0]) for each in made.values() if each.node)
    room = sum(int(each["status"]["allocatable"]["cpu"]) for each in nodes)
    assert held.total() > room - size
    # The last gang may need the remains of both lenders, while its pool is next at only one.
    last = [each.node[0] for each in made.values() if each.node][-size:]
    if len(set(last)) > 1:
        held.subtract(([each.pool for each in made.values() if each.node][-1], at) for at in last)
    for at in lenders:
        least = min(Fraction(held[home, at], weight) for home, weight in weights.items())
        assert all(Fraction(held[home, at] - size, w) <= least for home, w in weights.items())


def test_a_misspelt_weight_is_warned_of():
    with pytest.warns(kuberth.InputWarning, match="spec.wieght: .* did you mean weight"):
        kuberth.schedule(kuberth.load(node("a1"), pool("a", wieght=3)))
