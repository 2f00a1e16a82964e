"""`explain --make-room`, by example."""

import pytest

import kuberth
from kuberth.cli.main import main
from tests import builders as b
from tests import device_builders as dra
from tests.planning.running import controller, owned, routes
from tests.pods.teams import teams
from tests.pods.teams.teams import GPU, GROUP, group, native_group

pytestmark = pytest.mark.filterwarnings("ignore::kuberth.InputWarning")

BIG = b.pod("big", "4")
TWO = b.node("a"), b.node("b")
KEPT = {"karpenter.sh/do-not-disrupt": "true"}


def room_for(*objects, subject="pod/big", **options):
    return kuberth.make_room(kuberth.load(*objects), subject, **options)


def moved(room):
    assert (room.outcome, room.proven_fewest) == ("moves", True), room
    return sorted(name for name, _, _ in routes(room))


def in_rack(gang, size, cpu="4"):
    joins = {"schedulingGroup": {"podGroupName": gang}}
    pods = [owned(f"{gang}{n}", None, cpu, app="train", **joins) for n in range(size)]
    return native_group(gang, size, "rack"), *pods


def scattered(**racks):
    """Each rack has two nodes, with so many pods of half a cpu on each."""
    for rack, counts in racks.items():
        for n, count in enumerate(counts):
            yield b.node(f"{rack}{n}", labels={"rack": rack})
            yield from (owned(f"{rack}{n}-{i}", f"{rack}{n}", "500m") for i in range(count))


def test_the_closest_rack_is_cleared_for_a_whole_gang():
    room = room_for(*scattered(a=(1, 3), b=(2, 1), c=(2, 2)), *in_rack("g", 2), subject="pod/g0")
    assert moved(room) == ["b0-0", "b0-1", "b1-0"]
    assert (room.domain, room.cordoned) == ("rack=b", ("b0", "b1"))
    assert sorted(room.placements.values()) == ["b0", "b1"]
    assert kuberth.make_room(room.world, "rs/train").pods == ()


def test_each_gang_of_a_workload_gets_a_rack():
    gangs = *in_rack("g", 2), *in_rack("h", 2)
    room = room_for(*scattered(a=(1, 1), b=(2, 1), c=(2, 2)), *gangs, subject="rs/train")
    assert (len(room.moves), sorted(room.placements.values())) == (5, ["a0", "a1", "b0", "b1"])


def test_all_the_new_pods_of_a_workload_get_room_and_preempt_nobody():
    new = b.deployment("web", 2, "4", priorityClassName="system-cluster-critical")
    room = room_for(*scattered(a=(1, 3), b=(1, 2)), new, subject="deploy/web")
    assert moved(room) == ["a0-0", "b0-0"]


@pytest.mark.parametrize(
    ("held", "cause", "lifted_by"),
    [
        ([b.pod("p", "1", on="a")], "NoController", None),
        ([owned("p", "a", notes=KEPT)], "Annotation", "evict_annotated"),
        (
            [owned("p", "a", volumes=[{"name": "v", "emptyDir": {}}])],
            "LocalStorage",
            "delete_emptydir_data",
        ),
        ([owned("p", "a"), b.budget("p", 0)], "DisruptionBudget", "disable_eviction"),
        ([owned("p", "a", tolerations=[{"operator": "Exists"}])], "Pinned", None),
        ([owned("p", "a", nodeSelector={b.HOSTNAME: "a"})], "Pinned", None),
    ],
)
def test_the_rules_of_a_drain_hold(held, cause, lifted_by):
    others = [owned(name, "b", "500m") for name in "xy"]
    assert moved(room_for(*TWO, BIG, *held, *others)) == ["x", "y"]
    world = *TWO, BIG, *held, owned("agent", "b", kind="DaemonSet")
    room = room_for(*world)
    assert (room.outcome, [each.cause for each in room.blockers]) == ("impossible", [cause])
    if lifted_by:
        assert moved(room_for(*world, **{lifted_by: True})) == ["p"]


def test_a_budget_gives_waves_and_a_selector_limits_the_choice():
    pods = owned("p", "a"), owned("w0", "b", app="w"), owned("w1", "b", app="w"), b.budget("w", 1)
    room = room_for(*TWO, BIG, *pods, pod_selector="app=w")
    assert routes(room) == [("w0", "a", 1), ("w1", "a", 2)]


def test_a_running_gang_moves_whole():
    nodes = *TWO, b.node("c"), b.node("d")
    gang = [owned(f"g{n}", on) for n, on in enumerate("ab")]
    for pod in gang:
        pod["metadata"]["labels"][GROUP] = "g"
    rest = [owned(f"{on}{n}", on, "300m") for on in "cd" for n in range(3)]
    assert moved(room_for(*nodes, BIG, group("g", 2), *gang, *rest)) == ["g0", "g1"]


def test_a_replacement_comes_from_its_template():
    pods = owned("p", "a"), controller("p", 1, "3500m"), *(owned(n, "b", "500m") for n in "xy")
    assert [name for name, _, _ in routes(room_for(*TWO, BIG, *pods))] == ["x", "y"]


@pytest.mark.parametrize(
    "wanted", [{"asks": {GPU: "1"}}, {"meta": {"annotations": {"gpu-fraction": "0.8"}}}]
)
def test_shared_gpus_are_freed_by_the_device(wanted):
    nodes = [b.node(name, offers={GPU: "1"}) for name in "abc"]
    parts = {"a": ["0.3", "0.3"], "b": ["0.3"], "c": ["0.25", "0.25", "0.25"]}
    pods = [
        owned(f"{on}{n}", on, "100m", notes={"gpu-fraction": part})
        for on in parts
        for n, part in enumerate(parts[on])
    ]
    assert routes(room := room_for(*nodes, *pods, b.pod("big", **wanted))) == [("b0", "a", 1)]
    assert room.proven_fewest


def test_a_stored_pod_holds_the_gpus_of_its_limit():
    only_limit = [{"name": "c", "resources": {"limits": {GPU: "1"}}}]
    pods = [owned(on, on, containers=only_limit) for on in "ab"]
    nodes = [b.node(name, offers={GPU: "2"}) for name in "ab"]
    assert moved(room_for(*nodes, *pods, b.pod("big", asks={GPU: "2"}))) == ["a"]


def test_a_rival_is_kept_out_of_the_whole_zone():
    nodes = b.node("a", zone="1"), b.node("b", "8", zone="1"), b.node("c", "2", zone="2")
    shy = b.pod("big", "4", affinity=b.apart(b.pod_term(b.ZONE, "p")))
    room = room_for(*nodes, owned("p", "a"), shy)
    assert (routes(room), room.cordoned) == ([("p", "c", 1)], ("a", "b"))


def test_the_room_is_made_in_a_pool_that_the_pod_may_use():
    nodes = [teams.node(name) for name in ("a1", "a2", "b1")]
    pools = teams.pool("a"), teams.pool("b", disableSharing=True)
    homes = ["a1", "a1", "a2", "a2", "b1"]
    pods = [owned(f"p{n}", on, notes={teams.POOL: on[0]}) for n, on in enumerate(homes)]
    room = room_for(*nodes, *pools, *pods, teams.pod("big", "a"))
    assert (moved(room), {move.target for move in room.moves}) == (["p0", "p1"], {"a2"})


def test_the_engine_decides_what_the_search_cannot_see():
    nodes = [b.node(name) for name in "abc"]
    pods = [owned("x", "a"), owned("y", "c"), owned("friend", "b"), owned("z", "b", "500m")]
    near = b.pod("big", "3", affinity=b.near(b.pod_term(b.HOSTNAME, "friend")))
    room = room_for(*nodes, *pods, near)
    assert (len(room.moves), room.feasible) == (1, True)
    assert kuberth.explain(room.world, "pod/friend").current_node == room.placements["default/big"]


def test_one_move_may_make_room_for_another():
    nodes = b.node("a"), b.node("b"), b.node("c")
    pods = [owned("wide", "a", "3"), owned("x", "b"), owned("kept", "b", notes=KEPT)]
    pods += [owned(f"c{n}", "c", "500m") for n in range(4)]
    room = room_for(*nodes, *pods, BIG)
    assert routes(room) == [("x", "c", 1), ("wide", "b", 2)]
    assert (room.reopened, room.reopened_after, room.proven_fewest) == (("b",), 1, True)


@pytest.mark.parametrize(
    ("objects", "outcome", "words"),
    [
        ([b.pod("big", "1")], "fits", "Nothing has to move: pod/big fits"),
        ([b.pod("big", "1", on="a")], "fits", "has no waiting pod"),
        ([b.pod("big", "5")], "impossible", "2 Insufficient cpu"),
        ([BIG, owned("p", "a", "3"), owned("q", "b", "2")], "impossible", "together have 3 free"),
        ([group("g", 2), b.pod("big", labels={GROUP: "g"})], "impossible", "has only 1"),
        ([b.pod("big", schedulingGroup={"podGroupName": "g"})], "unknown", "no PodGroup"),
        ([b.pod("big", futureField=1)], "unknown", "not modelled"),
    ],
)
def test_it_says_why_there_are_no_moves(objects, outcome, words, tmp_path, capsys):
    assert room_for(*TWO, *objects).outcome == outcome
    path = b.write(tmp_path / "world.json", *TWO, *objects)
    assert main(["explain", "pod/big", "--make-room", "--check", "-f", path]) == (outcome != "fits")
    assert words in capsys.readouterr().out


def test_shares_of_memory_on_several_gpus():
    card = {"nvidia.com/gpu.memory": "40000"}
    nodes = [b.node(name, offers={GPU: "2"}, labels=card) for name in "ab"]
    on_both = {"gpu-memory": "12000", "gpu-fraction-num-devices": "2"}
    pods = [owned("p", "a", notes=on_both), *(owned(n, "b", notes=on_both) for n in "xy")]
    for wanted in [
        {"asks": {GPU: "2"}},
        {"meta": {"annotations": on_both | {"gpu-memory": "30000"}}},
    ]:
        assert moved(room_for(*nodes, *pods, b.pod("big", **wanted))) == ["p"]


def test_devices_are_freed_though_the_search_cannot_count_them():
    cluster = *TWO, b.node("plain"), dra.gpus("a", 3), dra.gpus("b", 3), dra.gpu_class()
    app = b.deployment("app", 3, "1", **dra.using())
    world = kuberth.schedule(kuberth.load(*cluster, dra.gpu_template(), app)).world
    assert len(moved(room_for(world, dra.gpu_claim("c", 3), b.pod("big", **dra.using("c"))))) == 1


def test_a_pod_that_a_virtual_node_takes_needs_no_move():
    virtual = b.node("v", "100", labels={"type": "virtual-kubelet"})
    room = room_for(*TWO, virtual, owned("p", "a"), owned("q", "b"), BIG)
    assert (room.outcome, room.placements) == ("fits", {"default/big": "v"})


@pytest.mark.parametrize(
    ("subject", "is_scattered"),
    [
        (in_rack("big", 2), True),
        (in_rack("big", 3), False),
        ([b.pod("big0", "4")], True),
        ([b.pod("big0", "5")], False),
        ([b.pod("big0", "1")], False),
        ([b.pod("big0", "4", nodeSelector={"no": "such"})], False),
    ],
)
def test_explain_points_here_when_free_room_is_scattered(subject, is_scattered, tmp_path, capsys):
    racks = scattered(**{f"r{n}": (1, 1) for n in range(20)})
    main(["explain", "pod/big0", "-f", b.write(tmp_path / "world.json", *racks, *subject)])
    out = capsys.readouterr().out
    assert ("--make-room" in out) == is_scattered
    assert out.count("rack=") <= 10


@pytest.mark.parametrize(("priority", "outcome"), [(9, "unknown"), (-9, "moves")])
def test_room_is_not_promised_if_another_pending_pod_would_take_it(priority, outcome):
    rival = b.pod("rival", "4", priority=priority, preemptionPolicy="Never")
    room = room_for(*scattered(a=(1, 1)), BIG, rival)
    assert (room.outcome, len(room.moves)) == (outcome, 1)
    assert ("default/rival" in room.reason) == (outcome == "unknown")


def test_a_gang_without_its_pod_group_is_unknown_and_not_impossible():
    assert room_for(*scattered(a=(1, 1)), *in_rack("g", 2)[1:], subject="g0").outcome == "unknown"


def test_a_refusal_says_that_a_gang_could_start_with_fewer_pods():
    gang = native_group("g", 1, "rack"), *in_rack("g", 3)[1:]
    room = room_for(*scattered(a=(1, 1), b=(1, 1)), *gang, subject="g0")
    assert room.reason.endswith("all 3 waiting pods of default/g, which can start with 1")
