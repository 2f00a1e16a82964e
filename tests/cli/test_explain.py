import pytest

from tests.builders import deployment, node, pod


def test_a_pod_that_fits_gets_the_scores_of_the_best_nodes(run):
    world = [node(name) for name in "abcdef"] + [node("z", "8", "16Gi"), pod("p", "2", "4Gi")]
    result = run("explain", "Pod/default/p", *world)
    assert result.out.startswith("Pod default/p goes to z. It fits 7 of 7 nodes.\n")
    assert ["SCORE", "z", "a", "b", "c", "d"] in result.rows
    assert ["NodeResourcesFit", "75", "50", "50", "50", "50"] in result.rows
    assert "and 2 more nodes (-o wide lists all)" in result.out
    assert ["f", "300", "50", "100", "450"] in run("explain", "po/p", "-owide", *world).rows


def test_a_pod_that_fits_nowhere_gets_every_obstacle(run):
    world = node("a", "1", taints=["gpu=true:NoSchedule"]), node("b", "2"), pod("p", "3")
    assert run("explain", "pod/p", *world).out.endswith(
        "Rejected:\n"
        "  1 node: b\n"
        "    NodeResourcesFit: asks 3 cpu; 2 is free\n"
        "  1 node: a\n"
        "    TaintToleration: has the taint gpu=true:NoSchedule\n"
        "    NodeResourcesFit: asks 3 cpu; 1 is free\n"
        "\n"
        "To make it fit, do any one of these:\n"
        "  request 2 cpu instead of 3, and 1 node fits (b)\n"
    )


def test_the_json_entry(run):
    world = node("a"), node("b", "1"), pod("p", "2", on="a")
    [entry] = run("explain", "pod/p", "-o", "json", *world).data["explanations"]
    good = entry["candidates"].pop("a")
    assert good == {
        "feasible": True,
        "scores": good["scores"],
        "total": sum(good["scores"].values()),
    }
    obstacle = {
        "plugin": "NodeResourcesFit",
        "reason": "Insufficient cpu",
        "detail": "asks 2 cpu; 1 is free",
    }
    assert entry == {
        "kind": "Pod",
        "namespace": "default",
        "name": "p",
        "decision": {"node": "a", "nominatedNode": None, "victims": []},
        "currentNode": "a",
        "candidates": {"b": {"feasible": False, "reasons": ["Insufficient cpu"]}},
        "rejected": [{"nodes": ["b"], "obstacles": [obstacle]}],
        "suggestions": [],
    }


def test_preemption_counts_as_fitting(run):
    world = node("a"), pod("low", "3", on="a"), pod("high", "3", priority=9)
    status, out, _ = run("explain", "pod/high", "--check", *world)
    assert status == 0
    assert "fits on a only by evicting default/low." in out


def test_pending_pods_hold_room_only_after_schedule(run):
    arguments = "explain", "deploy/web", "--check", node("a"), deployment("web", 2, "3")
    assert run(*arguments).status == 0
    assert run(*arguments, "--after-schedule").status == 1


@pytest.mark.parametrize(
    ("subject", "error"),
    [
        ("a/b/c/d", "expected KIND/NAMESPACE/NAME"),
        ("Service/x/web", "cannot explain a Service"),
        ("pod/x/wep-0", "the input has no such pod; did you mean Pod/x/web-0?"),
        ("pod/web-0", "is in x, y; write Pod/NAMESPACE/web-0"),
        ("sts/db", "the input has no such StatefulSet with pods"),
    ],
)
def test_a_bad_subject(run, subject, error):
    result = run("explain", subject, node("a"), *(pod("web-0", namespace=each) for each in "xy"))
    assert (result.status, result.out) == (2, "")
    assert result.err.startswith(f"error: {subject}: {error}")
