"""`execute`: what it refuses, and how it stops."""

import io
import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.builders import config
from tests.differential.plans import budget, cordoned, manifest, node, running, workload

DOCS = Path(__file__).parents[2] / "docs"
MARK = "kuberth.io/cordoned-by-plan"
STORED = {
    "version": 1,
    "cluster": "c",
    "nodes": [{"name": "a", "uid": "1"}],
    "waves": [[{"pod": "default/p", "uid": "2", "from": "a"}]],
    "owners": [],
}


def bare_pod(name, on="a"):
    spec = {"nodeName": on, "containers": [{"name": "c", "image": "app"}]}
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    spec["terminationGracePeriodSeconds"] = 0
    return manifest("v1", "Pod", name, spec=spec, status=status)


@pytest.fixture
def planned(run, plane):
    """Makes a plan on the live cluster, and gives the arguments that execute it."""

    def planned(*question, user="admin", **changes):
        plan = run(*question, "--kubeconfig", plane.kubeconfig(), "-o", "json").data
        plan["execution"] |= changes
        path = plane.write("plan.json", json.dumps(plan))
        return "execute", path, "--kubeconfig", plane.kubeconfig(user)

    return planned


@pytest.fixture
def api(plane):
    for obj in (node("a"), node("b"), node("c"), bare_pod("p")):
        plane.api.create(obj)
    return plane.api


def state(api):
    objects = api.list("v1", "Node") + api.list("v1", "Pod")
    return [obj["metadata"]["resourceVersion"] for obj in objects]


def grant_documented_rights(api, user):
    for page in ("reference/input.md", "guides/removing-nodes.md"):
        role = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (DOCS / page).read_text(), re.S)[1])
        name = api.create(role)["metadata"]["name"]
        fields = {"roleRef": {"kind": "ClusterRole", "name": name}}
        fields["subjects"] = [{"kind": "User", "name": user}]
        api.create(manifest(role["apiVersion"], "ClusterRoleBinding", name, None, **fields))


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ([], "expected one plan with the key execution"),
        ({"feasible": True, "moves": []}, "expected one plan with the key execution"),
        ({"execution": STORED | {"version": 3}}, "version: expected the number 1 or 2"),
        ({"execution": STORED | {"waves": None}}, "waves: is required"),
        ({"execution": STORED | {"nodes": []}}, "from: a is not among the nodes"),
        ({"execution": STORED | {"nodes": [{"name": "a", "uid": ""}]}}, "node a has no uid"),
        (
            {"execution": STORED | {"waves": [[STORED["waves"][0][0] | {"owner": "3"}]]}},
            "owner: is not among the owners",
        ),
    ],
)
def test_a_faulty_plan_is_refused(run, tmp_path, content, problem):
    (path := tmp_path / "plan.json").write_text(json.dumps(content))
    status, _, err = run("execute", path, "--yes")
    assert status == 2
    assert f"{path}: " in err
    assert problem in err


def test_nothing_is_written_unless_all_is_in_order(run, api, planned, monkeypatch):
    drain, before = ("drain", "a", "--force"), state(api)
    strangers = {"cluster": "", "nodes": [{"name": "a", "uid": "other"}]}
    for command, problem in [
        (planned(*drain, cluster="other"), "made for another cluster"),
        (planned(*drain, **strangers), "made for another cluster"),
        (planned("drain", "a"), "the drain is blocked"),
        (planned(*drain, "--disable-eviction"), "bypasses disruption budgets"),
        (planned(*drain, user="bob"), "cannot read the cluster"),
    ]:
        status, _, err = run(*command, "--yes")
        assert (status, problem in err) == (2, True), err
    command = planned(*drain)
    status, out, _ = run(*command, "--dry-run", "--yes")
    assert status == 0
    assert re.search("1 +default/p +a +is gone for good", out)
    for answer, status in [("n\n", 1), ("\n", 1), ("", 2)]:
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        assert run(*command).status == status
    assert state(api) == before

    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert run(*command).status == 0
    assert (api.list("v1", "Pod"), cordoned(api)) == ([], {"a"})
    assert MARK not in api.get(node("a"))["metadata"].get("annotations", {})


@pytest.mark.parametrize("change", ["pod", "namesake", "annotation", "budget", "node"])
def test_a_plan_that_no_longer_holds_changes_nothing(run, api, planned, change):
    command = planned("drain", "a", "--force")
    if change == "pod":
        api.create(bare_pod("q"))
    elif change in ("namesake", "node"):
        api.delete(again := node("a") if change == "node" else bare_pod("p"))
        api.create(again)
    elif change == "annotation":
        keep = {"karpenter.sh/do-not-disrupt": "true"}
        api.patch(bare_pod("p"), {"metadata": {"annotations": keep}})
    else:
        api.patch(bare_pod("p"), {"metadata": {"labels": {"app": "p"}}})
        api.create(budget("p", minAvailable=1))
    before = state(api)
    for flag in ("--dry-run", "--yes") if change == "pod" else ("--yes",):
        status, _, err = run(*command, flag)
        assert (status, "no longer holds" in err) == (1, True), err
    assert state(api) == before


def test_a_later_run_undoes_only_the_cordons_of_its_plan(run, api, planned, monkeypatch):
    api.patch(node("c"), {"spec": {"unschedulable": True}})
    command = planned("drain", "a", "b", "c", "--force")

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patched.setattr("kuberth.execution.cluster.Cluster.evict", interrupt)
        run(*command, "--yes")
    assert cordoned(api) == {"a", "b", "c"}
    for value in (None, True):
        api.patch(node("b"), {"spec": {"unschedulable": value}})
    api.create(bare_pod("q"))
    assert run(*command, "--yes").status == 1
    assert cordoned(api) == {"b", "c"}


def test_a_later_run_waits_two_minutes_for_a_budget(run, api, planned, monkeypatch):
    command, clock = planned("drain", "a", "--force"), [0]

    def interrupt(*_):
        raise KeyboardInterrupt

    def sleep(_):
        clock[0] += 40
        if clock[0] == 120:
            api.delete(budget("p"))

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patched.setattr("kuberth.execution.cluster.Cluster.evict", interrupt)
        run(*command, "--yes")
    api.patch(bare_pod("p"), {"metadata": {"labels": {"app": "p"}}})
    api.create(budget("p", minAvailable=1))
    fake = SimpleNamespace(monotonic=lambda: clock[0], sleep=sleep)
    monkeypatch.setattr("kuberth.execution.run.time", fake)
    status, _, err = run(*command, "--yes")
    assert (status, "allows no eviction yet" in err, api.list("v1", "Pod")) == (0, True, [])


def test_it_stops_and_uncordons_when_a_replacement_stays_pending(run, plane, planned):
    api = plane.api
    grant_documented_rights(api, "alice")
    # The real scheduler has a rule that the plan was not told of: it uses only the node a.
    only_a = [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}]
    affinity = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": only_a}}
    plugin = {"name": "NodeAffinity", "args": {"addedAffinity": affinity}}
    objects = [node("a"), node("b"), node("c", unschedulable=True)]
    objects += [workload("Deployment", "web", 2), budget("web", maxUnavailable=1)]
    with running(plane, objects, 2, {"profiles": [{"pluginConfig": [plugin]}]}):
        command = planned("drain", "a", "c", user="alice")
        status, _, err = run(*command, "--yes", "--timeout=2s")
    assert status == 1
    assert "1 replacement(s) pending" in err.splitlines()[-1]
    assert err.count(": evicted ") == 1
    assert cordoned(api) == {"c"}
    assert not any(MARK in n["metadata"].get("annotations", {}) for n in api.list("v1", "Node"))


def test_a_replacement_waits_for_its_new_nodes(run, plane, planned):
    api = plane.api
    api.create(node("a"))
    owner = api.create(workload("ReplicaSet", "web", 1))
    reference = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "controller": True}
    pod = bare_pod("p")
    pod["metadata"]["ownerReferences"] = [reference | {"uid": owner["metadata"]["uid"]}]
    api.create(pod)
    command = planned("size", "--replace", "kubernetes.io/hostname=a")
    status, _, err = run(*command, "--yes")
    assert (status, "no room" in err, cordoned(api)) == (1, True, set())
    api.create(node("new"))
    assert run(*command, "--dry-run").status == 0


def test_a_pod_that_is_yet_to_be_made_is_no_obstacle(run, plane, planned):
    api, job = plane.api, {"spec": workload("Job", "report", 1)["spec"]}
    nightly = manifest("batch/v1", "CronJob", "r", spec={"schedule": "@daily", "jobTemplate": job})
    for obj in (node("a"), node("b"), nightly):
        api.create(obj)
    assert run(*planned("drain", "a"), "--yes").status == 0
    assert cordoned(api) == {"a"}


@pytest.mark.parametrize(("order", "status"), [("picky any", 0), ("any picky", 1)])
def test_the_check_plays_the_waves_in_the_plans_order(run, plane, planned, order, status):
    api, uids = plane.api, {}
    for obj in (node("a"), node("b", "z1"), node("c")):
        api.create(obj)
    for name in ("any", "picky"):
        pod = bare_pod(name)
        pod["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "5"}}
        pod["spec"]["nodeSelector"] = (
            {"topology.kubernetes.io/zone": "z1"} if name == "picky" else {}
        )
        owner = {"apiVersion": "example.com/v1", "kind": "App", "name": name, "uid": name}
        pod["metadata"]["ownerReferences"] = [owner | {"controller": True}]
        uids[name] = api.create(pod)["metadata"]["uid"]
    waves = [[{"pod": f"default/{name}", "uid": uids[name], "from": "a"}] for name in order.split()]
    assert run(*planned("drain", "a", waves=waves, refusal=""), "--dry-run").status == status


def test_nothing_is_evicted_while_an_ignorable_extender_fails(run, api, plane, planned, serve):
    owned = bare_pod("q", on="b")
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "r", "uid": "r"}
    owned["metadata"]["ownerReferences"] = [owner | {"controller": True}]
    api.create(owned)
    extender = serve(filter=lambda handler: handler.answer(b"", 503)).config | {"ignorable": True}
    path = plane.write("config.json", json.dumps(config(extenders=[extender])))
    command, before = planned("drain", "b", "--force"), state(api)
    status, out, err = run(*command, "--yes", "--config", path)
    assert status
    assert "the plan cannot be checked: the extender" in out + err
    assert state(api) == before
