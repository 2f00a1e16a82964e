"""Gangs that keep to a rack, in every form that people write."""

import json
import random
from collections import Counter
from itertools import combinations, combinations_with_replacement

import pytest

import kuberth
from kuberth.cli.main import main
from tests import builders as b
from tests.pods.teams.teams import GROUP, group, native_group

REQUIRED = "kueue.x-k8s.io/podset-required-topology"
PREFERRED = "kueue.x-k8s.io/podset-preferred-topology"
JOB = {"apiVersion": "batch/v1", "kind": "Job", "name": "g", "uid": "g", "controller": True}
IN_NATIVE = {"schedulingGroup": {"podGroupName": "g"}}


def racks(**sizes):
    names = (f"{rack}{n}" for rack, size in sizes.items() for n in range(size))
    return [b.node(name, "4", labels={"rack": name[0]}) for name in names]


def pods(size, cpu="4", prefix="g", **fields):
    return [b.pod(f"{prefix}{n}", cpu, **fields) for n in range(size)]


def volcano(size, **spec):
    kind = "scheduling.volcano.sh/v1beta1", "PodGroup"
    return b.resource(*kind, "g", "default", spec={"minMember": size, "queue": "q"} | spec)


def written_as(form, size, cpu="4", key=REQUIRED):
    notes = {key: "rack"}
    match form:
        case "native":
            return native_group("g", size, "rack"), *pods(size, cpu, **IN_NATIVE)
        case "affinity":
            near, labels = b.near(b.pod_term("rack", "g")), {GROUP: "g", "app": "g"}
            return group("g", size), *pods(size, cpu, labels=labels, affinity=near)
        case "label":
            meta = {"annotations": notes}
            return group("g", size), *pods(size, cpu, labels={GROUP: "g"}, meta=meta)
        case "volcano":
            meta = {"annotations": notes | {"scheduling.k8s.io/group-name": "g"}}
            return volcano(size), *pods(size, cpu, meta=meta)
        case "workload":
            spec = {"podGroups": [{"name": "w", "policy": {"gang": {"minCount": size}}}]}
            workload = b.resource(
                "scheduling.k8s.io/v1alpha1", "Workload", "g", "default", spec=spec
            )
            ref = {"name": "g", "podGroup": "w", "podGroupReplicaKey": "0"}
            return workload, *pods(size, cpu, meta={"annotations": notes}, workloadRef=ref)
    return pods(size, cpu, meta={"annotations": notes, "ownerReferences": [JOB]})


FORMS = "native", "affinity", "label", "volcano", "workload", "job"


def used(*manifests):
    """How many of the pending pods each rack gets."""
    decisions = kuberth.schedule(kuberth.load(*manifests)).decisions
    return Counter(each.node[0] for each in decisions if each.node)


@pytest.mark.parametrize("form", FORMS)
def test_a_gang_takes_the_tightest_rack_that_holds_it_or_none(form):
    assert used(*racks(a=2, b=5, c=3), *written_as(form, 3)) == {"c": 3}
    assert used(*racks(a=2, b=2), *written_as(form, 3)) == {}


@pytest.mark.parametrize("seed", range(60))
def test_equal_pods_are_placed_whenever_some_rack_holds_them(seed):
    dice = random.Random(seed)
    size, cpu, room, world = dice.randint(2, 6), dice.randint(1, 3), Counter(), []
    for n in range(dice.randint(3, 9)):
        rack, taken, is_open = dice.choice("abc"), dice.randint(1, 5), dice.random() < 0.8
        name = f"{rack}{n}"
        world += [b.node(name, "6", labels={"rack": rack}), b.pod(name, str(taken), on=name)]
        if is_open:
            room[rack] += (6 - taken) // cpu
        else:
            world[-2]["spec"] = {"unschedulable": True}
    found = used(*world, *written_as(dice.choice(FORMS), size, str(cpu)))
    tightest = min((n for n in room.values() if n >= size), default=None)
    assert [(room[rack], n) for rack, n in found.items()] == [(tightest, size)] * bool(tightest)


def random_nodes(dice):
    """Nodes whose names say nothing of their racks, their pods, and each one's rack and room."""
    world, nodes = [], {}
    for name in dice.sample([f"n{n}" for n in range(99)], dice.randint(3, 8)):
        rack, taken, is_tainted = dice.choice("abcd"), dice.randint(1, 5), dice.random() < 0.15
        taints = ["x:NoSchedule"] * is_tainted
        world += [b.node(name, "6", labels={"rack": rack}, taints=taints)]
        world += [b.pod(f"on-{name}", str(taken), on=name)]
        nodes[name] = rack, 0 if is_tainted else 6 - taken
    return world, nodes


def one_to_a_node(objects):
    for each in (each for each in objects if each["kind"] == "Pod"):
        each["metadata"].setdefault("labels", {})["app"] = "g"
        apart = b.apart(b.pod_term("kubernetes.io/hostname", "g"))
        each["spec"]["affinity"] = each["spec"].get("affinity", {}) | apart


@pytest.mark.parametrize("key", [REQUIRED, PREFERRED])
@pytest.mark.parametrize("seed", range(60))
def test_a_gang_takes_as_few_racks_as_brute_force(seed, key):
    dice = random.Random(seed)
    world, nodes = random_nodes(dice)
    size, cpu, is_apart = dice.randint(2, 5), dice.randint(1, 2), dice.random() < 0.5
    gang = written_as(dice.choice(FORMS if key == REQUIRED else FORMS[2:]), size, str(cpu), key)
    if is_apart:
        one_to_a_node(gang)
    ways = [
        way
        for way in (combinations if is_apart else combinations_with_replacement)(
            sorted(nodes), size
        )
        if all(way.count(name) * cpu <= nodes[name][1] for name in way)
    ]
    spans = {way: len({nodes[name][0] for name in way}) for way in ways}
    fewest = min((n for n in spans.values() if n == 1 or key == PREFERRED), default=None)
    decisions = kuberth.schedule(kuberth.load(*world, *gang)).decisions
    placed = tuple(sorted(each.node for each in decisions if each.node))
    assert (spans[placed] if placed else None) == fewest


def in_task(task, size, cpu="4", prefix=None, **fields):
    notes = {"scheduling.k8s.io/group-name": "g", "volcano.sh/task-spec": task}
    return pods(size, cpu, prefix or task, meta={"annotations": notes}, **fields)


def placed_tasks(*objects):
    decisions = kuberth.schedule(kuberth.load(*objects)).decisions
    return Counter(each.name[:-1] for each in decisions if each.node)


def test_each_task_gets_its_minimum_or_no_pod_is_placed():
    tasks, workers = volcano(3, minTaskMember={"ps": 1, "work": 2}), in_task("work", 4)
    assert placed_tasks(*racks(a=3), tasks, *workers, *in_task("ps", 1, "1")) == {
        "ps": 1,
        "work": 2,
    }
    assert placed_tasks(*racks(a=4), tasks, *workers, *in_task("ps", 1, "5")) == {}
    assert placed_tasks(*racks(a=4), tasks, *workers) == {}
    running = in_task("work", 3, "1", "old", on="a0")
    assert placed_tasks(*racks(a=4), tasks, *running, *workers, *in_task("ps", 1, "5")) == {}
    assert placed_tasks(*racks(a=2), tasks, *running, *workers, *in_task("ps", 1, "2")) == {"ps": 1}


def test_tasks_that_come_to_more_than_the_gang_are_not_heeded():
    tasks = volcano(2, minTaskMember={"ps": 1, "work": 2})
    assert placed_tasks(*racks(a=2), tasks, *in_task("work", 2)) == {"work": 2}


@pytest.mark.parametrize(("taken", "victims"), [("a0", 3), ("a1", 1)])
def test_a_gang_that_loses_a_needed_task_is_evicted_whole(taken, victims):
    running = in_task("ps", 1, on="a0") + [
        in_task("work", 1, "4", n, on=n)[0] for n in ("a1", "a2")
    ]
    urgent = b.pod("urgent", "4", priority=9, nodeSelector={"kubernetes.io/hostname": taken})
    world = kuberth.load(*racks(a=3), volcano(2, minTaskMember={"ps": 1}), *running, urgent)
    assert len(kuberth.schedule(world).decisions[0].victims) == victims


def test_a_preferred_level_falls_back_to_the_fewest_racks():
    nodes = racks(a=1, b=3, c=1, d=2)
    assert used(*nodes, *written_as("job", 2, key=PREFERRED)) == {"d": 2}
    assert used(*nodes, *written_as("job", 5, key=PREFERRED)) == {"b": 3, "d": 2}


def test_later_pods_stay_in_the_rack_of_their_gang():
    running = b.pod("first", "4", on="b0", **IN_NATIVE)
    world = *racks(a=3, b=2), native_group("g", 1, "rack"), running, *pods(3, **IN_NATIVE)
    assert used(*world) == {"b": 1}


def test_a_gang_evicts_in_one_rack_only():
    low = [b.pod(f"low-{n}", "4", on=n) for n in ("a0", "b0", "b1")]
    world = *racks(a=1, b=2), *low, native_group("g", 2, "rack")
    after = kuberth.schedule(kuberth.load(*world, *pods(2, priority=9, **IN_NATIVE))).world
    assert {each["metadata"]["name"] for each in after.objects("Pod")} == {"low-a0", "g0", "g1"}


def test_a_key_that_no_node_has_is_an_error():
    with pytest.raises(kuberth.InputError, match="'rack', which no node has"):
        used(b.node("a"), *written_as("native", 1))


def test_a_field_that_is_not_modelled_places_nothing():
    _, *members = written_as("volcano", 2)
    with pytest.warns(kuberth.InputWarning, match="not modelled: the field spec.networkTopology"):
        assert used(*racks(a=2), volcano(2, networkTopology={"mode": "hard"}), *members) == {}


def test_explain_says_what_each_rack_lacks():
    world = kuberth.load(*racks(a=2, b=3), *written_as("native", 3))
    found = kuberth.explain(world, "pod/g0")
    assert found.decision.node == "b0"
    assert [(each.domain, each.result) for each in found.domains] == [
        ("rack=b", "holds the gang"),
        ("rack=a", "lacks room for 1 of 3 pods: 2 Insufficient cpu"),
    ]


@pytest.mark.parametrize("form", FORMS)
def test_a_snapshot_keeps_the_gang(form, tmp_path):
    source, saved = tmp_path / "in.json", tmp_path / "out.json"
    items = [*racks(a=2, b=5, c=3), *written_as(form, 3)]
    source.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    assert not main(["snapshot", "-f", str(source), str(saved)])
    assert used(saved) == {"c": 3}


def test_new_nodes_may_bring_the_topology_key():
    world = kuberth.load(b.node("old"), *written_as("native", 3))
    answer = kuberth.size(world, shapes=racks(a=1))
    assert (answer.count, list(answer.unplaced)) == (3, [])


def test_a_group_name_that_is_no_string_is_an_error():
    with pytest.raises(kuberth.InputError, match="schedulingGroup"):
        used(b.node("a"), b.pod("p", schedulingGroup={"podGroupName": 10**30}))
