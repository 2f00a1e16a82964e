import pytest

from kuberth import InputError, load, schedule
from kuberth.api.compare import compare
from tests.builders import config, deployment, disable, node, pod, profile

GIB = 2**30
GPU = "nvidia.com/gpu"
PACK = config(profile(args={"NodeResourcesFit": {"scoringStrategy": {"type": "MostAllocated"}}}))
CONFIGS = {"spread": None, "pack": PACK}


def measured(*manifests):
    return compare(load(*manifests), CONFIGS)["spread"]


def test_each_side_is_what_schedule_decides():
    world = load(node("a"), node("b"), pod("p", "1", "2Gi"), pod("q", "1", "2Gi"), pod("big", "4"))
    results = compare(world, CONFIGS)
    assert [(r.placed, r.unplaced, r.nodes_used) for r in results.values()] == [
        (2, 1, 2),
        (3, 0, 2),
    ]
    for name, each in CONFIGS.items():
        assert list(results[name].decisions) == schedule(world, config=each).decisions


def test_afresh_places_the_running_pods_again():
    world = load(node("a"), node("b"), pod("p", "1", "2Gi", on="a"), pod("q", "1", "2Gi", on="b"))
    assert [(r.placed, r.nodes_used) for r in compare(world, CONFIGS).values()] == [(0, 2), (0, 2)]
    afresh = compare(world, CONFIGS, afresh=True).values()
    assert [(r.placed, r.nodes_used) for r in afresh] == [(2, 2), (2, 1)]
    assert [r.resources["cpu"].utilisation for r in afresh] == [0.25, 0.5]


def test_preemption_is_each_configurations_own():
    world = load(node("a"), pod("low", "4", on="a"), pod("high", "1", priority=9))
    meek = config(profile(postFilter=disable("DefaultPreemption")))
    results = compare(world, {"default": None, "meek": meek}).values()
    assert [(r.placed, r.evicted) for r in results] == [(1, 1), (0, 0)]


def test_a_node_with_only_daemon_pods_is_not_in_use():
    agent = deployment("agent", 1, "1") | {"kind": "DaemonSet"}
    del agent["spec"]["replicas"]
    result = measured(node("a"), node("b"), agent, pod("p", "2"))
    cpu = result.resources["cpu"]
    assert (result.nodes_used, cpu.allocatable, cpu.requested, cpu.utilisation) == (1, 8, 4, 0.75)


def test_fragmentation_weighs_each_shape_by_its_pods():
    result = measured(
        node("a"),  # 1 cpu and 7Gi are left, which suits a small pod.
        node("b"),  # 1 cpu and no memory are left, which suits none.
        node("c"),
        pod("large", "3", "1Gi", on="a"),
        pod("s1", "1", "2Gi", on="b"),
        pod("s2", "1", "2Gi", on="b"),
        pod("fat", "1", "4Gi", on="b"),
    )
    cpu, memory = result.resources["cpu"], result.resources["memory"]
    assert (cpu.free, cpu.fragmented, cpu.stranded) == (6, (2 + 1 + 1 + 1) / 4, 1)
    assert (memory.free, memory.fragmented, memory.stranded) == (15 * GIB, 7 * GIB / 4, 0)


def test_room_behind_a_taint_is_of_no_use():
    result = measured(node("a"), node("b", taints=["x:NoSchedule"]), pod("p", "1"))
    assert (result.resources["cpu"].stranded, result.resources["memory"].stranded) == (4, 0)


def test_gpus_are_judged_by_the_pods_that_ask_for_them():
    nodes = node("a", offers={GPU: "4"}), node("b", offers={GPU: "4"})
    pods = pod("hog", "4", on="a"), pod("train", "1", asks={GPU: "1"}, on="b")
    gpus = measured(*nodes, *pods).resources[GPU]
    assert (gpus.free, gpus.fragmented, gpus.stranded) == (7, 4, 4)


def test_the_rest_of_a_shared_gpu_may_be_stranded():
    part = pod("p", "1", meta={"annotations": {"gpu-fraction": "0.6"}})
    gpus = measured(node("a", offers={GPU: "1"}), part).resources[GPU]
    assert (gpus.requested, gpus.free, gpus.stranded) == (0.6, 0.4, 0.4)


def test_bad_arguments():
    world = load(node("a"))
    for configs in ({"one": None}, [None, PACK]):
        with pytest.raises(InputError, match="two or more"):
            compare(world, configs)
    with pytest.raises(TypeError, match="no `config`"):
        compare(world, CONFIGS, config=PACK)
    with pytest.raises(InputError, match="has no nodes"):
        compare(load(pod("p")), CONFIGS)
