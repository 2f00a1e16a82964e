"""The commands that move pods. What they decide is tested in tests/planning."""

import pytest

from tests.builders import budget, node
from tests.planning.running import owned

WORLD = node("a"), node("b"), node("t", taints=["x:NoSchedule"]), owned("p", "a")


def test_drain_as_json(run):
    data = run("drain", "node/a", "-o", "json", *WORLD).data
    assert (data["feasible"], data["blockers"]) == (True, [])
    assert data["moves"] == [{"pod": "default/p", "from": "a", "to": "b", "wave": 1}]


def test_a_blocked_drain_fails_only_the_check(run):
    world = *WORLD, budget("p", 0)
    assert run("drain", "a", *world).status == 0
    assert run("drain", "a", "--check", *world).status == 1
    assert run("drain", "--disable-eviction", "a", "--check", *world).status == 0


def test_resilience_fails_the_check_on_a_stranded_pod(run):
    assert run("resilience", "--check", *WORLD).status == 0
    result = run("resilience", "--check", "-o", "json", node("a"), owned("p", "a"))
    assert (result.status, result.data["resilient"]) == (1, False)


@pytest.mark.parametrize(
    ("arguments", "removed"),
    [
        (["compress"], ["b", "t"]),
        (["compress", "--exclude-taint-node"], ["b"]),
        (["cc"], ["b"]),
        (["cc", "--exclude-taint-node=false"], ["b", "t"]),
        (["compress", "--exclude-nodes", "b"], ["t"]),
    ],
)
def test_only_cc_keeps_tainted_nodes_by_default(run, arguments, removed):
    status = run(*arguments, "-o", "json", *WORLD).data["status"]
    assert status["scaleDownNodeNames"] == removed
    assert status["stopReason"]["stopType"] == "FailedSelectNode"


@pytest.mark.parametrize("command", [["drain", "a"], ["resilience"], ["compress"]])
def test_every_output_and_an_empty_world(run, command):
    for output in "table", "wide", "yaml", "html":
        result = run(*command, "-o", output, *WORLD)
        assert (result.status, result.err, bool(result.out)) == (0, "", True)
    empty = run(*command, budget("p", 0))
    assert (empty.status, "has no nodes" in empty.err) == (2, True)
