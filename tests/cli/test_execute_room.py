"""`execute` on a plan that makes room, under the real scheduler and controllers."""

import json

import pytest

from kuberth.execution.cluster import Cluster
from tests.cli.test_execute import (  # noqa: F401
    MARK,
    STORED,
    bare_pod,
    grant_documented_rights,
    planned,
    state,
)
from tests.differential.plans import cordoned, node, ready_pods, running, workload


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
        api.create(stranger)
        before = state(api)
        status, _, err = run(*command, "--yes")
        assert (status, problem in err, state(api)) == (1, True, before), err
        api.delete(stranger)
    # No controller replaces the pod.
    status, _, err = run(*command, "--yes", "--timeout=1s")
    assert (status, "evicted default/p" in err, "uncordoned a" in err) == (1, True, True), err
    assert (cordoned(api), marked(api)) == (set(), [])


def test_the_pod_takes_the_room_even_after_kills(run, plane, planned, monkeypatch):  # noqa: F811
    api = plane.api
    objects = [node("a"), node("b"), node("c"), sized("p", "2", "b"), sized("q", "5", "c")]
    for name, cpu, on in (("wide", "6", "a"), ("small", "3", "b")):
        objects.append(made := workload("ReplicaSet", name, 1, cpu))
        there = {"key": "kubernetes.io/hostname", "operator": "In", "values": [on]}
        wish = [{"weight": 100, "preference": {"matchExpressions": [there]}}]
        affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": wish}}
        made["spec"]["template"]["spec"]["affinity"] = affinity
    grant_documented_rights(api, "alice")
    with running(plane, objects, 4):
        api.create(big := sized("big", "8"))
        command = planned("explain", "pod/big", "--make-room", user="alice")
        evict, calls = Cluster.evict, []

        def second_is_cut_short(*arguments):
            calls.append(arguments)
            return interrupt() if len(calls) == 2 else evict(*arguments)

        monkeypatch.setattr(Cluster, "evict", second_is_cut_short)
        with pytest.raises(KeyboardInterrupt):
            run(*command, "--yes", "--timeout=60s")
        assert cordoned(api) == {"a"}
        with monkeypatch.context() as patched:
            patched.setattr("kuberth.execution.run.Execution._release", interrupt)
            with pytest.raises(KeyboardInterrupt):
                run(*command, "--yes", "--timeout=60s")
        assert (cordoned(api), api.get(big)["spec"].get("nodeName")) == ({"a"}, None)
        status, out, err = run(*command, "--yes", "--timeout=60s")
        assert (status, "Scheduled: default/big" in out) == (0, True), err
        assert err.count("note: cordoned b") == 1  # It has the notes of the killed runs too.
        homes = {
            p["metadata"]["name"].split("-")[0]: p["spec"]["nodeName"] for p in ready_pods(api)
        }
    assert (homes["small"], homes["wide"], api.get(big)["spec"]["nodeName"]) == ("c", "b", "a")
    assert (cordoned(api), marked(api)) == (set(), [])
