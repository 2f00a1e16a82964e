"""Plans that leave room for failure and growth, replace nodes, and lead to a world."""

import pytest

import kuberth
from kuberth import capacity, compress, drain, load, resilience, schedule, size
from kuberth.cli.main import main
from tests.builders import HOSTNAME, ZONE, apart, budget, deployment, node, pod, pod_term, spread
from tests.planning.running import owned, random_cluster

pytestmark = pytest.mark.filterwarnings("ignore::kuberth.InputWarning")


def six_nodes(pods=8, **spec):
    nodes = [node(f"n{n}", zone="abc"[n % 3], labels={"pool": f"p{n // 3}"}) for n in range(6)]
    return [*nodes, *(owned(f"w{n}", f"n{n % 6}", app="w", **spec) for n in range(pods))]


def homes(world):
    return {p["metadata"]["name"]: p["spec"].get("nodeName") for p in world.objects("Pod")}


def names(world):
    return sorted(each["metadata"]["name"] for each in world.objects("Node"))


@pytest.mark.parametrize(
    ("margins", "kept"),
    [
        ({}, 2),
        ({"survive": "node"}, 3),
        ({"survive": "zone"}, 3),
        ({"survive": "pool"}, 4),
        ({"headroom": 50}, 4),
        ({"headroom": 51}, 5),
    ],
)
def test_compress_keeps_the_fewest_nodes_that_leave_the_margins(margins, kept):
    plan = compress(load(*six_nodes()), **margins)
    assert (len(names(plan.world)), plan.safety.holds) == (kept, True)


def test_a_plain_plan_says_what_it_gives_up():
    safety = compress(load(*six_nodes())).safety
    assert (safety.before.harmful, safety.after.harmful) == (0, 2)


def test_margins_that_cannot_be_had_do_not_hold():
    world = load(*six_nodes(), owned("tied", "n0", nodeSelector={ZONE: "a"}))
    plan = compress(world, survive="zone")
    assert plan.removed
    assert (plan.safety.holds, plan.safety.after.stranded) == (False, 1)
    assert not size(world, survive="zone").feasible
    plan = compress(world, headroom=90)
    assert (plan.removed, plan.safety.holds) == ((), False)


@pytest.mark.parametrize("wrong", [{"headroom": 100}, {"survive": "rack"}, {"survive": ""}])
@pytest.mark.parametrize("ask", [compress, size])
def test_senseless_margins_are_refused(ask, wrong):
    with pytest.raises(kuberth.InputError):
        ask(load(*six_nodes()), **wrong)


def test_nobody_is_told_to_carry_out_a_plan_that_misses_its_margin(tmp_path, capfd):
    tied = owned("tied", "n0", nodeSelector={ZONE: "a"})
    load(*six_nodes(), tied).save(path := tmp_path / "world.json")
    for flags, is_told in ([], True), (["--survive", "zone"], False):
        main(["compress", "-f", str(path), *flags])
        assert ("kubectl cordon" in capfd.readouterr().out) == is_told


def test_only_selected_nodes_go():
    assert compress(load(*six_nodes()), selector="pool=p1").removed == ("n3", "n4", "n5")


@pytest.mark.parametrize("seed", range(12))
def test_a_resilient_cluster_stays_so_and_loses_no_pod(seed, tmp_path):
    world, by = load(*random_cluster(seed, 9, 2 + seed // 2)), ["node", "zone"][seed % 2]
    plan = compress(world, survive=by)
    plan.world.save(tmp_path / "after.json")
    after = load(tmp_path / "after.json")
    moved = {move.pod.removeprefix("default/"): move.target for move in plan.moves}
    assert homes(after) == homes(world) | moved
    assert plan.safety.holds == resilience(after, by).resilient >= resilience(world, by).resilient


@pytest.mark.parametrize(
    ("margins", "added"), [({}, 1), ({"survive": "zone"}, 2), ({"headroom": 50}, 3)]
)
def test_size_adds_the_margins(margins, added):
    world = load(node("n", zone="a"), deployment("web", 8, "1"))
    answer = size(world, zones=["a", "b", "c"], **margins)
    assert (answer.count, answer.feasible) == (added, True)
    assert schedule(load(answer.world)).decisions == []


def test_a_group_is_replaced_in_waves():
    world = load(*six_nodes(18), budget("w", 6), pod("waiting", "7"))
    answer = size(world, replace="pool", shapes=[node("big", "8")])
    assert (answer.count, answer.feasible, answer.moves[-1].wave) == (4, True, 3)
    assert set(homes(answer.world).values()) <= set(names(answer.world))
    assert not set(names(answer.world)) & set(answer.replaced)


@pytest.mark.parametrize(
    "rule",
    [
        {"affinity": apart(pod_term(HOSTNAME, "w"))},
        # The cordoned nodes count as empty domains, so each new node takes one pod.
        {"topologySpreadConstraints": [spread(HOSTNAME, "w")]},
    ],
)
def test_replacing_adds_what_the_moves_need(rule):
    answer = size(load(*six_nodes(6, **rule)), replace="pool", shapes=[node("big", "8")])
    assert (answer.count, answer.feasible) == (6, True)


def test_a_blocked_node_stays_cordoned():
    world = load(*six_nodes(6), pod("bare", "1", on="n0"))
    for plan in size(world, replace="pool=p0"), drain(world, selector="pool=p0"):
        nodes = {n["metadata"]["name"]: n for n in plan.world.objects("Node")}
        assert not plan.feasible
        assert nodes["n0"]["spec"]["unschedulable"]
        assert "n1" not in nodes


def test_a_stranded_pod_is_pending_after_a_drain():
    world = load(node("a"), node("b", "1"), owned("p", "a", "2"))
    assert homes(drain(world, "a").world) == {"p": None}


def test_copies_hold_their_room_in_the_next_question():
    web = deployment("web", 2, "1")
    for world, room in (load(node("a", "9")), 9), (schedule(load(node("a", "9"), web)).world, 7):
        for _ in range(2):
            world = load(capacity(world, web, limit=3)[0].world)
        assert capacity(world, web)[0].count == room - 6
