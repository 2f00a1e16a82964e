"""What could make the yes of a drain, a compression or a loss false is in the verdict itself."""

import json

import pytest

import kuberth
from kuberth import compress, drain, resilience
from kuberth.cli.main import main
from tests.builders import node, pod, write
from tests.planning.running import owned
from tests.planning.test_eviction import causes, job, of_kind, world_of
from tests.pods.teams.teams import native_group
from tests.pods.teams.test_topology import IN_NATIVE, racks

pytestmark = pytest.mark.filterwarnings("ignore::kuberth.InputWarning")

WORKFLOW = of_kind("argoproj.io/v1alpha1", "Workflow", "w")
ON_WINDOWS = node("w", labels={"kubernetes.io/os": "windows"})
DOUBTFUL = {
    "is not in the input": job(["a"])[1:],
    "run to completion": [owned("p", "a", meta=WORKFLOW, restartPolicy="Never")],
    "lacks its PodGroup": [owned("p", "a", notes={"scheduling.k8s.io/group-name": "g"})],
    "spec.os": [owned("p", "a", os={"name": "linux"}), ON_WINDOWS, owned("x", "w", "2")],
}


@pytest.fixture
def run(tmp_path, capsys):
    def run(command, *objects):
        linux = {"kubernetes.io/os": "linux"}
        nodes = [node(name, labels={"pool": name} | linux) for name in "abc"]
        path = write(tmp_path / "in.json", {"kind": "List", "items": [*nodes, *objects]})
        return main([*command.split(), "--check", "-f", str(path)]), capsys.readouterr().out

    return run


@pytest.mark.parametrize("why", DOUBTFUL)
@pytest.mark.parametrize(
    "command", ["drain a", "resilience", "compress -l pool=a", "size --replace pool=a"]
)
def test_a_pod_that_may_not_come_back_makes_the_answer_unknown(run, command, why):
    status, text = run(command, *DOUBTFUL[why])
    assert (status, "The answer is unknown" in text) == (1, True)
    [unknown] = json.loads(run(f"{command} -o json", *DOUBTFUL[why])[1])["unknown"]
    assert why in unknown["reason"]


def test_making_room_is_unknown_if_it_moves_a_pod_of_an_absent_job():
    lone = owned("p", "a", "1", meta=of_kind("batch/v1", "Job", "absent"))
    world = kuberth.load(node("a"), node("b", "2"), lone, pod("big", "4"))
    room = kuberth.make_room(world, "big")
    assert (room.outcome, len(room.moves)) == ("unknown", 1)
    assert "Job absent: it is not in the input" in room.reason


def test_a_replacement_names_the_data_that_it_loses():
    scratch = owned("p", "a", volumes=[{"name": "v", "emptyDir": {}}])
    world = kuberth.load(node("a", labels={"pool": "old"}), node("b"), scratch)
    [caveat] = kuberth.size(world, replace="pool=old").caveats
    assert "default/p, lose what they keep in emptyDir" in caveat


def test_only_the_pods_at_risk_are_doubted():
    world = world_of(node("c"), *job(["a"])[1:], owned("p", "b", meta=WORKFLOW))
    assert not drain(world, "b").unknown
    assert [each.name for each in drain(world, "a").unknown] == ["j"]
    assert [each.name for each in compress(world, survive="node").unknown] == ["j"]
    assert not drain(world_of(*job(["a"])), "a").unknown


@pytest.mark.parametrize(
    ("command", "objects", "words"),
    [
        ("drain a", [owned("p", "a", tolerations=[{"operator": "Exists"}])], "may return"),
        ("compress", [pod("waiting", "3")], "get no room"),
        ("compress -l pool=a", job(["a"]), "lose their progress"),
        ("compress -l pool=a", [owned("p", "a", volumes=[{"name": "v", "emptyDir": {}}])], "lose"),
        ("resilience --by rack", racks(x=1, y=1), "their loss is not tried"),
    ],
)
def test_a_yes_says_what_it_leaves_out(run, command, objects, words):
    status, text = run(command, *objects)
    assert (status, words in text) == (0, True)
    data = json.loads(run(f"{command} -o json", *objects)[1])
    assert words in data.get("status", data)["caveats"][0]


def gang(*nodes, size=None):
    members = (owned(f"g{n}", on, "4", app="g", **IN_NATIVE) for n, on in enumerate(nodes))
    return native_group("g", size or len(nodes), "rack"), *members


def test_a_gang_moves_to_a_rack_that_holds_all_of_it():
    world = kuberth.load(*racks(a=2, b=1, c=2, d=1), *gang("a0", "a1"))
    assert {move.target for move in drain(world, "a0", "a1").moves} == {"c0", "c1"}
    assert resilience(world, "rack").resilient
    plan = drain(kuberth.load(*racks(a=2, b=1, d=1), *gang("a0", "a1")), "a0", "a1")
    assert (plan.moves, len(plan.blockers)) == ((), 2)
    assert causes(drain(world, "a0").blockers) == {"g0": "NoRoom"}


def test_a_gang_that_is_left_too_few_pods_does_not_move():
    world = kuberth.load(*racks(a=4), *gang("a0", "a1", size=3))
    assert "needs 3 pods" in drain(world, "a0").blockers[0].reason
    assert not {"a0", "a1"} & set(compress(world, selector="rack=a").removed)
    assert not resilience(world).resilient
    group, first, bare = gang("a0", "a1")
    del bare["metadata"]["ownerReferences"]
    plan = drain(kuberth.load(*racks(a=4), group, first, bare), "a0", "a1", force=True)
    assert causes(plan.blockers) == {"g0": "NoRoom"}


def test_a_lost_gang_takes_the_room_of_placeholders():
    filler = owned("filler", "b1", "4", priority=-1)
    assert resilience(kuberth.load(*racks(a=2, b=2), *gang("a0", "a1"), filler), "rack").resilient


@pytest.mark.parametrize("limit", ["backoffLimit", "backoffLimitPerIndex"])
def test_a_move_uses_up_a_retry_of_its_job(limit, tmp_path):
    world = world_of(node("c"), *job(["a"], completionMode="Indexed", completions=1, **{limit: 1}))
    assert resilience(world).resilient
    drain(world, "a").world.save(tmp_path / "after.json")
    assert not resilience(kuberth.load(tmp_path / "after.json")).resilient
    plan = compress(world, selector="kubernetes.io/hostname=a", survive="node")
    assert (plan.removed, plan.safety.holds) == ((), True)


def test_a_virtual_node_is_no_headroom():
    virtual = node("v", "1000", labels={"type": "virtual-kubelet"})
    world = world_of(virtual, owned("p", "a", "2"), owned("q", "b", "2"))
    assert not compress(world, headroom=20).removed


def test_compress_ends_when_pods_fit_singly_but_not_as_their_gang():
    world = kuberth.load(*racks(a=2, b=4), *gang("a0", "a1", size=3))
    assert compress(world).removed == ("b0", "b1", "b2", "b3")


def test_many_unknown_workloads_share_their_reason(run):
    pods = [owned(f"p{n}", "a", "10m", meta=of_kind("batch/v1", "Job", f"j{n}")) for n in range(30)]
    text = run("drain a", *pods)[1]
    assert (text.count("may fail it"), text.count("default/j")) == (1, 30)
