"""Whatever a plan says, `schedule` agrees when it is given the plan's objects afresh."""

import json
import random
from collections import Counter
from copy import deepcopy
from itertools import groupby

import pytest

import kuberth
from tests.builders import HOSTNAME, claim, node, pod, resource, storage_class
from tests.planning.running import controller, random_cluster

pytestmark = pytest.mark.filterwarnings("ignore::kuberth.InputWarning")


def with_templates(objects, rng):
    """Give each workload its controller, whose template may ask for more than its pods have."""
    pods = [each for each in objects if each["kind"] == "Pod"]
    sizes = Counter(each["metadata"]["labels"]["app"] for each in pods)
    owners = {}
    for each in pods:
        app = each["metadata"]["labels"]["app"]
        rules = {k: v for k, v in each["spec"].items() if k not in ("containers", "nodeName")}
        cpu = int(each["spec"]["containers"][0]["resources"]["requests"]["cpu"])
        owners.setdefault(app, controller(app, sizes[app], str(cpu + rng.randint(0, 1)), **rules))
    return [*objects, *owners.values()]


def replay(objects, cordoned, moves):
    """Make each move's pod anew from its template, and see that its target takes it."""
    named = {(each["kind"], each["metadata"]["name"]): each for each in deepcopy(objects)}
    for name in cordoned:
        named["Node", name].setdefault("spec", {})["unschedulable"] = True
    for _, wave in groupby(moves, lambda move: move.wave):
        pods = {move: named["Pod", move.pod.removeprefix("default/")] for move in wave}
        for each in pods.values():
            owner = named["ReplicaSet", each["metadata"]["labels"]["app"]]
            each["spec"] = deepcopy(owner["spec"]["template"]["spec"])
        for move, each in pods.items():
            world = kuberth.load(*named.values())
            found = kuberth.explain(world, f"Pod/{move.pod}")
            assert found.candidates[move.target].feasible, move
            each["spec"]["nodeName"] = move.target
    assert not kuberth.schedule(kuberth.load(*named.values())).decisions
    return {each["spec"]["nodeName"] for (kind, _), each in named.items() if kind == "Pod"}


def assert_settled(plan, objects, path):
    """The world that the plan saves has every pod on a node, and no node overcommitted."""
    plan.world.save(path)
    saved = json.loads(path.read_text())["items"]
    assert not kuberth.schedule(kuberth.load(path)).decisions
    pods = [each["spec"] for each in saved if each["kind"] == "Pod"]
    assert len(pods) == sum(each["kind"] == "Pod" for each in objects)
    free = Counter()
    for each in saved:
        if each["kind"] == "Node":
            free[each["metadata"]["name"]] = int(each["status"]["allocatable"]["cpu"])
    for spec in pods:
        free[spec["nodeName"]] -= int(spec["containers"][0]["resources"]["requests"]["cpu"])
    assert min(free.values()) >= 0


@pytest.mark.parametrize("seed", range(20))
def test_the_moves_of_a_plan_hold(seed, tmp_path):
    objects = with_templates(random_cluster(seed, 8, 10), random.Random(seed))
    world = kuberth.load(*objects)
    if (drained := kuberth.drain(world, "n0")).feasible:
        assert "n0" not in replay(objects, ["n0"], drained.moves)
        assert_settled(drained, objects, tmp_path / "after.json")
    plan = kuberth.compress(world)
    assert_settled(plan, objects, tmp_path / "after.json")
    assert replay(objects, plan.removed, plan.moves).isdisjoint(plan.removed)


@pytest.mark.parametrize("seed", range(8))
def test_new_nodes_attach_no_more_than_the_old(seed):
    rng = random.Random(seed)
    limit, volumes = rng.randint(1, 4), rng.randint(5, 10)
    driver = {"name": "csi.example.com", "nodeID": "a", "allocatable": {"count": limit}}
    limits = resource("storage.k8s.io/v1", "CSINode", "a", spec={"drivers": [driver]})
    objects = [node("a"), limits, storage_class()]
    for name in (f"db-{n}" for n in range(volumes)):
        objects += claim(name), pod(name, "100m", claims=[name])
    shape = node("other")
    del shape["metadata"]["labels"][HOSTNAME]
    plan = kuberth.size(kuberth.load(*objects), **({"shapes": [shape]} if seed % 2 else {}))
    assert sum(each.count for each in plan.additions) == -(-volumes // limit) - 1
    decisions = kuberth.schedule(kuberth.load(*objects, *plan.manifests)).decisions
    assert [bool(each.node) for each in decisions] == [True] * volumes
