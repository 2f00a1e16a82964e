"""`capacity` and `size` count whole gangs, each in one topology domain."""

import json
import random

import pytest

import kuberth
from kuberth.cli.main import main
from tests import builders as b
from tests.pods.teams.teams import GROUP, group, native_group
from tests.pods.teams.test_topology import (
    FORMS,
    IN_NATIVE,
    REQUIRED,
    one_to_a_node,
    racks,
    volcano,
    written_as,
)


def listed(path, *objects):
    return str(b.write(path, {"apiVersion": "v1", "kind": "List", "items": list(objects)}))


def job(name, size, cpu="4", notes=None, labels=None, **spec):
    meta = {"annotations": notes or {}, "labels": labels or {}}
    template = {"metadata": meta, "spec": b.pod_spec(cpu, restartPolicy="Never", **spec)}
    spec = {"parallelism": size, "template": template}
    return b.new(b.resource("batch/v1", "Job", name, "default", spec=spec))


@pytest.mark.parametrize("form", FORMS)
def test_capacity_counts_gangs_in_every_rack_and_saves_them(form, tmp_path):
    template = listed(tmp_path / "gang.json", *written_as(form, 3))
    [found] = kuberth.capacity(kuberth.load(*racks(a=2, b=7, c=3)), template)
    assert (found.count, found.gangs, found.stop) == (9, 3, "Unschedulable")
    assert "only 2 of the 3 pods" in found.message
    found.world.save(tmp_path / "saved.json")
    more = kuberth.load(tmp_path / "saved.json", *racks(d=4))
    assert [each.gangs for each in kuberth.capacity(more, template)] == [1]


def test_a_running_gang_does_not_tie_its_copies_to_its_rack():
    running = [b.pod(f"g{n}", "4", on=f"a{n}", **IN_NATIVE) for n in range(2)]
    world = kuberth.load(*racks(a=3, b=2, c=5), native_group("g", 2, "rack"), *running)
    [found] = kuberth.capacity(world, from_cluster=["g0"])
    assert (found.gangs, found.pods[0].per_set, found.pods[0].gang) == (3, 2, "default/g")


def test_a_pod_of_a_job_stands_for_all_of_its_pods():
    world = kuberth.load(*racks(a=2, b=7), *written_as("job", 3))
    [found] = kuberth.capacity(world, from_cluster=["g0"])
    assert (found.gangs, found.pods[0].per_set) == (2, 3)


def test_a_gang_of_several_workloads_is_one_answer(tmp_path, capsys):
    parts = (
        job(*each, {REQUIRED: "rack"}, {GROUP: "g"})
        for each in [("lead", 1, "1"), ("work", 2, "3")]
    )
    template = listed(tmp_path / "gang.json", group("g", 3), *parts)
    command = ["capacity", "-f", listed(tmp_path / "nodes.json", *racks(a=1, b=5))]
    assert not main([*command, "--pods-from-template", template])
    assert "2 more gangs of 1 lead" in capsys.readouterr().out
    assert not main([*command, "--pods-from-template", template, "-o", "json", "--max-limit=1"])
    [status] = [each["status"] for each in json.loads(capsys.readouterr().out)]
    assert (status["replicas"], status["gangs"]) == (3, 1)
    assert [each["replicasPerSet"] for each in status["pods"]] == [1, 2]


def test_the_count_and_the_limit_are_in_pods_unless_sets_are_asked_for():
    world, gang = kuberth.load(*racks(a=9)), job("g", 3, notes={REQUIRED: "rack"})
    for keywords, expected in [
        ({"limit": 3}, (3, 1)),
        ({"limit": 4}, (6, 2)),
        ({"limit": 2, "together": True}, (2, 2)),
    ]:
        [found] = kuberth.capacity(world, gang, **keywords)
        assert (found.count, found.gangs) == expected


def test_a_quota_lets_in_whole_gangs():
    quota = b.resource("v1", "ResourceQuota", "q", "default", spec={"hard": {"pods": "5"}})
    [found] = kuberth.capacity(
        kuberth.load(*racks(a=9), quota), job("g", 2, notes={REQUIRED: "rack"})
    )
    assert (found.count, found.stop) == (4, "QuotaExceeded")


def test_capacity_does_not_guess_at_a_gang():
    world, member = kuberth.load(*racks(a=2)), b.pod("g", "4", labels={GROUP: "g"})
    [found] = kuberth.capacity(world, member)
    assert (found.count, found.stop) == (0, "SchedulerError")
    [found] = kuberth.capacity(kuberth.load(world, group("g", 1)), member)
    assert (found.count, found.pods[0].gang) == (2, None)
    with pytest.raises(kuberth.InputError, match="'rakc', which no node has"):
        kuberth.capacity(world, job("g", 2, notes={REQUIRED: "rakc"}))
    with pytest.warns(kuberth.InputWarning, match="not modelled"):
        [found] = kuberth.capacity(
            kuberth.load(world, volcano(2, networkTopology={"mode": "hard"})),
            job("g", 2, notes={"scheduling.k8s.io/group-name": "g"}),
        )
    assert (found.count, found.stop) == (0, "SchedulerError")


def bought(answer):
    assert answer.feasible
    return [(each.topology, each.count) for each in answer.additions]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shapes", [(), [b.node("plain", "4")]])
def test_size_buys_what_the_closest_rack_lacks(form, shapes):
    world = kuberth.load(*racks(a=1, b=2, c=5, d=3), *written_as(form, 8))
    assert bought(kuberth.size(world, shapes=shapes)) == [({"rack": "c"}, 3)]
    world = kuberth.load(*racks(a=1, b=8), *written_as(form, 8))
    assert bought(kuberth.size(world, shapes=shapes)) == []


@pytest.mark.parametrize("seed", range(12))
def test_size_buys_the_fewest_nodes_for_a_gang_and_they_hold_it(seed):
    dice = random.Random(seed)
    sizes = {rack: dice.randint(1, 6) for rack in dice.sample("abcdefgh", dice.randint(1, 8))}
    size = dice.randint(2, 30)
    world = kuberth.load(*racks(**sizes), *written_as(dice.choice(FORMS), size, "2"))
    answer = kuberth.size(world)
    assert answer.lower_bound <= answer.count == max(-(-size // 2) - max(sizes.values()), 0)
    after = kuberth.schedule(kuberth.load(world, *answer.manifests))
    assert len([each for each in after.decisions if each.node]) == size


@pytest.mark.parametrize(("size", "count"), [(4, 0), (6, 2)])
def test_size_knows_that_a_gang_needs_a_node_for_each_pod(size, count):
    one_to_a_node(gang := written_as("native", size, "1"))
    large = b.pod("large", "7")
    world = kuberth.load(*racks(a=2, b=4), *gang, large)
    answer = kuberth.size(
        world, like=["a0", "b0"], shapes=[b.node("big", "7", labels={"rack": "z"})]
    )
    assert bought(answer) == [({"rack": "z"}, 1), *[({"rack": "b"}, count)] * bool(count)]


def test_a_copy_in_another_zone_is_in_another_rack():
    nodes = [b.node(f"a{n}", "4", zone="east", labels={"rack": "a"}) for n in range(2)]
    answer = kuberth.size(kuberth.load(*nodes, *written_as("native", 3)), zones=["west"])
    assert bought(answer) == [({"rack": "a-west"}, 3)]


def test_size_gives_each_gang_a_rack():
    jobs = [job(name, 4, notes={REQUIRED: "rack"}) for name in "xyz"]
    answer = kuberth.size(kuberth.load(*racks(a=1, b=3, c=4, d=2), *jobs))
    assert bought(answer) == [({"rack": "b"}, 1), ({"rack": "d"}, 2)]


def test_size_weighs_the_racks_by_price():
    nodes = racks(a=3, b=1)
    for each in nodes:
        labels = each["metadata"]["labels"]
        labels["node.kubernetes.io/instance-type"] = labels["rack"]
    answer = kuberth.size(kuberth.load(*nodes, *written_as("native", 4)), prices={"a": 9, "b": 1})
    assert bought(answer) == [({"rack": "b"}, 3)]


def test_size_names_the_rack_and_refuses_a_key_that_nothing_has(tmp_path, capsys):
    assert not main(["size", "-f", listed(tmp_path / "a.json", *racks(a=1), *written_as("job", 2))])
    assert "rack=a" in capsys.readouterr().out
    with pytest.raises(kuberth.InputError, match="'rack', which no node has"):
        kuberth.size(kuberth.load(b.node("a"), *written_as("native", 2)))
