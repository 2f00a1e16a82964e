import random
from pathlib import Path

import pytest

import kuberth
from tests import builders as b
from tests.pods.loop.driver import Driver
from tests.pods.teams.teams import GPU, node, pod, pool

PACKING = Path(__file__).parents[3] / "examples/gpu/scheduler.yaml"
OWNER = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "r", "uid": "r", "controller": True}
TWO = node("a1", offers={GPU: "2"})


def part(name, fraction, home=None, **spec):
    return pod(name, home, "1m", notes={"gpu-fraction": fraction}, **spec)


def whole(name, count, home=None, **spec):
    return pod(name, home, "1m", asks={GPU: str(count)}, **spec)


def devices(*objects):
    return [each.gpus for each in kuberth.schedule(kuberth.load(*objects)).decisions]


def test_a_fraction_must_fit_on_one_device():
    pods = part("p", "0.6"), part("q", "0.7"), part("r", "0.5"), part("s", "0.3"), part("t", ".4")
    assert devices(TWO, *pods) == [(0,), (1,), (), (1,), (0,)]


def test_whole_requests_need_idle_devices():
    assert devices(TWO, whole("p", 2)) == [(0, 1)]
    assert devices(TWO, part("p", "0.1"), whole("q", 2), whole("r", 1)) == [(0,), (), (1,)]
    assert devices(TWO, whole("p", 2, on="a1"), part("q", "0.1")) == [()]


@pytest.mark.parametrize(
    ("owner", "evicted"), [(whole("p", 1, "a"), 2), (part("p", "0.5", "a"), 1)]
)
def test_reclaim_frees_one_device(owner, evicted):
    guests = [part(f"g{n}", "0.5", "b", on="a1") for n in range(4)]
    [made] = kuberth.schedule(kuberth.load(pool("a"), pool("b"), TWO, *guests, owner)).decisions
    assert (len(made.victims), made.gpus) == (evicted, (1,))


def test_a_saved_world_keeps_its_devices(tmp_path):
    pods = part("p", "0.5"), part("q", "0.6"), part("r", "0.2")
    kuberth.schedule(kuberth.load(TWO, *pods)).world.save(tmp_path / "saved.json")
    assert devices(tmp_path / "saved.json", part("s", "0.5")) == [(0,)]


@pytest.mark.parametrize("fraction", ["0", "1.01", "-0.5", "half", "", "nan", "50%"])
def test_a_bad_fraction(fraction):
    with pytest.raises(kuberth.InputError, match=r"Pod default/p: metadata.annotations\[gpu-fr"):
        devices(TWO, part("p", fraction))
    assert "above 0 and at most 1" in Driver(TWO, part("p", fraction)).refusal().message


def test_live_a_fraction_stays_pending():
    driver = Driver(TWO, part("p", "0.5"))
    assert "needs a device plugin" in driver.refusal().message
    driver.show(whole("q", 2))
    assert driver.binds() == {"q": "a1"}


def in_group(group, member):
    member["metadata"].setdefault("labels", {})["runai-gpu-group"] = group
    return member


def shared_by_kai(group, *members):
    return [in_group(group, each) for each in (whole(f"keeps-{group}", 1, on="a1"), *members)]


def test_a_kai_group_and_its_reservation_pod_hold_one_device():
    first = shared_by_kai("x", part("p", "0.5", on="a1"))
    second = shared_by_kai("y", part("q", "0.5", on="a1"))
    assert devices(TWO, *first, whole("w", 1), part("r", "0.5")) == [(1,), (0,)]
    assert devices(TWO, *first, *second, whole("w", 1)) == [()]


def test_a_kai_group_with_an_unknown_share_keeps_its_device():
    by_memory = pod("p", None, "1m", notes={"gpu-memory": "2000"}, on="a1")
    assert devices(TWO, *shared_by_kai("x", by_memory), whole("w", 2)) == [()]


def card(memory, gpus=1, name="a1"):
    return b.node(name, labels={"nvidia.com/gpu.memory": str(memory)}, offers={GPU: str(gpus)})


def sharing(name, memory=None, fraction=None, on_each=None, **spec):
    notes = {"gpu-memory": memory, "gpu-fraction": fraction, "gpu-fraction-num-devices": on_each}
    return pod(
        name, None, "1m", notes={k: str(v) for k, v in notes.items() if v is not None}, **spec
    )


@pytest.mark.parametrize(
    ("label", "memory", "count"),
    [
        (46068, 2000, 23),
        (46068, 23001, 1),  # A card counts in whole hundreds.
        (46068, 46001, 0),
        (46068 * 2**20, 2000, 23),
        (183300, 13093, 13),  # 14 would be 2 MiB too many.
        ("48Gi", 1, 0),
    ],
)
def test_memory_is_counted_against_the_nodes_label(label, memory, count):
    [found] = kuberth.capacity(kuberth.load(card(label), node("b1")), sharing("p", memory))
    assert found.count == count


def test_memory_is_a_larger_part_of_a_smaller_card():
    world = kuberth.load(card(16000), card(80000, name="b1"), part("p", "0.5", on="a1"))
    [found] = kuberth.capacity(world, sharing("q", 8000))
    assert found.pods[0].nodes == {"a1": 1, "b1": 10}


def test_a_share_of_several_devices_needs_distinct_ones(tmp_path):
    pods = part("p", "0.6"), sharing("q", 500, on_each=2), sharing("r", None, 0.3, on_each=4)
    assert devices(card(1000, 3), *pods) == [(0,), (1, 2), ()]
    kuberth.schedule(kuberth.load(card(1000, 3), *pods[:2])).world.save(tmp_path / "saved.json")
    later = sharing("s", 450, on_each=3), sharing("t", 400, on_each=3), whole("w", 1)
    assert devices(tmp_path / "saved.json", *later) == [(), (0, 1, 2), ()]


def test_a_pod_in_several_kai_groups_shares_each_ones_device():
    both = sharing("m", 300, on_each=2, on="a1")
    both["metadata"]["labels"] = {"runai-gpu-group/x": "x", "runai-gpu-group/y": "y"}
    held = both, *shared_by_kai("x"), *shared_by_kai("y", sharing("p", 500, on="a1"))
    [found] = kuberth.capacity(kuberth.load(card(1000, 3), *held), sharing("q", 100))
    assert found.count == 7 + 2 + 10


def test_preemption_frees_enough_memory():
    low = [sharing(f"low{n}", 1000, on="a1") for n in range(3)]
    [made] = kuberth.schedule(
        kuberth.load(card(3000), *low, sharing("p", 2000, priority=9))
    ).decisions
    assert len(made.victims) == 2


def test_plans_weigh_memory_on_each_card():
    running = [
        sharing(f"p{n}", 10000, on="b1", meta={"ownerReferences": [OWNER]}) for n in range(2)
    ]
    big = card(80000, name="b1")
    assert not kuberth.drain(kuberth.load(card(16000), big, *running), "b1").feasible
    assert kuberth.drain(kuberth.load(card(20000), big, *running), "b1").feasible
    world = kuberth.load(card(16000), *(sharing(f"p{n}", 20000) for n in range(8)))
    answer = kuberth.size(world, shapes=[card(24000, name="small"), card(80000, name="large")])
    assert [(each.shape, each.count) for each in answer.additions] == [("large", 2)]
    assert answer.lower_bound == 2


@pytest.mark.parametrize("config", [None, PACKING])
@pytest.mark.parametrize("seed", range(10))
def test_no_card_is_given_more_than_it_has(seed, config):
    dice = random.Random(seed)
    cards = {f"n{n}": (dice.choice([1600, 4000, 8000]), dice.randint(1, 3)) for n in range(3)}
    asks = {f"p{n:02}": (dice.randint(1, 3000), dice.randint(1, 2)) for n in range(30)}
    pods = (sharing(name, memory, on_each=number) for name, (memory, number) in asks.items())
    world = kuberth.load(*(card(*sizes, name) for name, sizes in cards.items()), *pods)
    free = {name: [memory] * gpus for name, (memory, gpus) in cards.items()}
    for each in kuberth.schedule(world, config=config).decisions:
        memory, number = asks[each.name]
        roomy = {name: {n for n, has in enumerate(f) if has >= memory} for name, f in free.items()}
        if each.node:
            assert len(roomy[each.node] & set(each.gpus)) == len(each.gpus) == number
            for gpu in each.gpus:
                free[each.node][gpu] -= memory
        else:
            assert max(map(len, roomy.values())) < number


@pytest.mark.parametrize(
    ("asks", "problem"),
    [
        ({"memory": "2Gi"}, "whole number of MiB"),
        ({"memory": 0}, "whole number of MiB"),
        ({"memory": 1, "fraction": 0.5}, "cannot be combined with gpu-fraction"),
        ({"memory": 1, "asks": {GPU: "1"}}, "cannot be combined with a request"),
        ({"memory": 1, "on_each": -1}, "whole number of GPUs"),
        ({"on_each": 2}, "needs gpu-fraction or gpu-memory"),
    ],
)
def test_what_kai_refuses_is_an_error(asks, problem):
    with pytest.raises(kuberth.InputError, match=rf"annotations\[gpu-.*{problem}"):
        devices(TWO, b.new(sharing("p", **asks)))
    assert problem in Driver(TWO, sharing("p", **asks)).refusal().message


def test_a_stored_pod_with_another_systems_annotation_is_read_and_not_placed():
    with pytest.warns(UserWarning, match="not modelled: the annotation gpu-memory"):
        assert devices(TWO, sharing("p", "2Gi", on="a1"), sharing("q", "2Gi")) == [()]


def test_live_a_share_of_memory_stays_pending():
    assert "needs a device plugin" in Driver(card(1000), sharing("p", 1)).refusal().message


def test_advice_counts_only_idle_devices():
    four = node("a1", offers={GPU: "4"})
    held = whole("p", 1, on="a1"), part("q", "0.5", on="a1")
    found = kuberth.explain(kuberth.load(four, *held, whole("w", 4)), "Pod/default/w")
    assert found.suggestions[0].changes == ("request 2 nvidia.com/gpu instead of 4",)


@pytest.mark.parametrize(
    ("rival", "fits"),
    [(whole("q", 2), False), (whole("q", 1), True), (part("q", "0.4"), True)],
)
def test_a_nominated_share_holds_its_room(rival, fits):
    nominee = part("p", "0.6", status={"nominatedNodeName": "a1"}, priority=9)
    found = kuberth.explain(kuberth.load(TWO, nominee, rival), "pod/default/q")
    assert found.candidates["a1"].feasible == fits


def test_capacity_leaves_nominated_shares_their_room():
    nominees = [part(name, "0.6", status={"nominatedNodeName": "a1"}) for name in "pq"]
    [found] = kuberth.capacity(kuberth.load(TWO, *nominees), part("r", "0.2"))
    assert found.count == 4


@pytest.mark.parametrize(("scheduler", "copies"), [("kai-scheduler", 4), ("default-scheduler", 6)])
@pytest.mark.filterwarnings("ignore:no profile is named")
def test_kai_needs_a_pod_slot_for_each_reservation(scheduler, copies):
    world = kuberth.load(node("a1", offers={GPU: "2", "pods": "6"}))
    [found] = kuberth.capacity(world, part("p", "0.3", schedulerName=scheduler))
    assert found.count == copies


def test_pools_count_memory_against_their_own_cards():
    small, large = (
        b.node(name, offers={GPU: "1"}, labels={"team": name[0], "nvidia.com/gpu.memory": size})
        for name, size in [("a1", "16000"), ("b1", "80000")]
    )
    guest = pod("p", "b", "1m", notes={"gpu-memory": "8000"}, on="a1")
    found = {
        e.name: e
        for e in kuberth.pool_status(kuberth.load(pool("a"), pool("b"), small, large, guest))
    }
    assert (found["a"].shared[GPU], found["a"].shares[0].dominant) == ("500m", 0.5)


def test_shares_say_that_they_leave_out_claimed_devices():
    claims = [{"name": "gpu", "resourceClaimName": "c"}]
    with pytest.warns(kuberth.InputWarning, match="DRA do not count in pools'"):
        kuberth.pool_status(kuberth.load(pool("a"), TWO, pod("p", "a", resourceClaims=claims)))


def test_a_share_beside_a_nominee_gets_a_device_that_exists():
    running = whole("w", 1, on="a1"), part("r", "0.5", on="a1")
    nominee = part("p", "0.6", status={"nominatedNodeName": "a1"}, priority=0)
    assert devices(TWO, *running, nominee, part("q", "0.3")) == [(), (1,)]
