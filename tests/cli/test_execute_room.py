"""`execute` on a plan that makes room, under the real scheduler and controllers."""

import json

import pytest

from tests.cli.test_execute import (  # noqa: F401
    MARK,
    STORED,
    bare_pod,
    grant_documented_rights,
    planned,
    state,
)
from tests.differential.plans import budget, cordoned, node, ready_pods, running, workload


def sized(name, cpu, on=None, owned=False):
    pod = bare_pod(name, on)
    pod["spec"]["containers"][0]["resources"] = {"requests": {"cpu": cpu}}
    if owned:
        owner = {"apiVersion": "example.com/v1", "kind": "App", "name": name, "uid": name}
        pod["metadata"]["ownerReferences"] = [owner | {"controller": True}]
    return pod if on else pod | {"status": {}}


def marked(api):
    return [n for n in api.list("v1", "Node") if MARK in n["metadata"].get("annotations", {})]


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("changes", "problem"),
    [({"version": 2}, "waiting: is required"), ({"waiting": []}, "waiting: needs version 2")],
)
def test_a_plan_is_not_read_as_the_other_kind(run, tmp_path, changes, problem):
    (path := tmp_path / "plan.json").write_text(json.dumps({"execution": STORED | changes}))
    status, _, err = run("execute", path, "--yes")
    assert (status, problem in err) == (2, True), err


def test_the_pod_takes_the_room_even_after_kills(run, plane, planned, monkeypatch):  # noqa: F811
    api = plane.api
    grant_documented_rights(api, "alice")
    objects = [node("a"), node("b"), workload("Deployment", "web", 4, "1")]
    with running(plane, [*objects, budget("web", maxUnavailable=1)], 4):
        api.create(big := sized("big", "8"))
        command = planned("explain", "pod/big", "--make-room", user="alice")
        # Killed just after the first eviction, and then just before the nodes are released.
        for step in ("cluster.Cluster.progress_of", "run.Execution._release"):
            with monkeypatch.context() as patched:
                patched.setattr(f"kuberth.execution.{step}", interrupt)
                with pytest.raises(KeyboardInterrupt):
                    run(*command, "--yes", "--timeout=60s")
            (freed,) = cordoned(api)
            assert "nodeName" not in api.get(big)["spec"]
        for cordons in (1, 0):  # The first has the notes of the killed runs too.
            status, out, err = run(*command, "--yes", "--timeout=60s")
            assert (status, "Scheduled: default/big" in out) == (0, True), err
            assert err.count("note: cordoned") == cordons
        webs = [pod for pod in ready_pods(api) if pod["metadata"]["name"] != "big"]
    assert api.get(big)["spec"]["nodeName"] == freed
    assert [pod["spec"]["nodeName"] != freed for pod in webs] == [True] * 4
    assert (cordoned(api), marked(api)) == (set(), [])


def test_it_stops_and_uncordons_unless_room_is_made(run, plane, planned):  # noqa: F811
    api = plane.api
    for obj in (node("a"), node("b"), sized("p", "1", "a", owned=True), sized("q", "1", "b")):
        api.create(obj)
    later = plane.write("later.json", json.dumps(sized("big", "8")))
    question, stranger = ("explain", "pod/big", "--make-room"), sized("r", "1", "a")
    for extra, problem in [(("-f", later), "not know the pod default/r"), ((), "no longer makes")]:
        if not extra:
            api.create(sized("big", "8"))
        command = planned(*question, *extra)
        assert run(*command, "--dry-run").status == 0
        api.create(stranger)
        before = state(api)
        status, _, err = run(*command, "--yes")
        assert (status, problem in err, state(api)) == (1, True, before), err
        api.delete(stranger)
    # No controller replaces the pod.
    status, _, err = run(*command, "--yes", "--timeout=1s")
    assert (status, "evicted default/p" in err, "uncordoned a" in err) == (1, True, True), err
    assert (cordoned(api), marked(api)) == (set(), [])
