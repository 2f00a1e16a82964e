"""The what-ifs for fleets, as commands. What they decide is tested in tests/planning."""

import json

import pytest

from tests.builders import deployment, new, node, write
from tests.karmada.fleets import DUPLICATED, DYNAMIC, EVEN, binding, cluster, only, policy
from tests.ocm import hubs
from tests.planning.running import owned

WEB = "ResourceBinding/default/web-deployment"
CLUSTERS = cluster("a", labels={"old": "yes"}, provider="p"), cluster("b", 6, provider="q")
FLEET = *CLUSTERS, binding(4, on={"a": 4})
HUB = *hubs.everything(), hubs.cluster("a"), hubs.cluster("b"), hubs.placement(numberOfClusters=2)
NODES = node("a", zone="z"), node("b", zone="y"), owned("p", "a")


@pytest.mark.parametrize(
    "names", [["Cluster/a"], ["clusters.cluster.karmada.io/a"], ["a"], ["-l", "old=yes"]]
)
def test_drain_as_json(run, names):
    data = run("drain", *names, "--check", "-o", "json", *FLEET).data
    assert (data["clusters"], data["feasible"], data["blockers"]) == (["a"], True, [])
    assert data["moves"] == [{"subject": WEB, "from": "a", "to": "b", "replicas": 4}]


def test_something_stranded_fails_only_the_check(run):
    assert run("drain", "ManagedCluster/a", *HUB).status == 0
    result = run("drain", "ManagedCluster/a", "--check", "-o", "json", *HUB)
    assert (result.status, result.data["feasible"]) == (1, False)
    assert result.data["blockers"][0]["reason"] == "1 cluster decisions unscheduled"


def test_the_table_tells_moves_from_lost_copies_and_from_what_was_unplaced(run):
    more = binding(1, DUPLICATED, name="agent"), binding(99, name="huge")
    result = run("drain", "a", *FLEET, *more)
    assert [WEB, "a", "b", "4"] in result.rows
    assert ["ResourceBinding/default/agent-deployment", "a", "1"] in result.rows
    assert "Not placed even now: ResourceBinding/default/huge-deployment." in result.out


def test_resilience_is_by_cluster_where_there_are_no_nodes(run):
    assert run("resilience", "--check", *FLEET).status == 0
    result = run("resilience", "--check", "-o", "json", *HUB)
    assert (result.status, result.data["by"], result.data["resilient"]) == (1, "cluster", False)


def test_a_hub_with_nodes_is_asked_about_those_unless_told_otherwise(run):
    result = run("drain", "a", "-o", "json", *FLEET, *NODES)
    assert (result.data["nodes"], "--clusters" in result.err) == (["a"], True)
    for names in ["Cluster/a"], ["--clusters", "-l", "old"]:
        assert run("drain", *names, "-o", "json", *FLEET, *NODES).data["clusters"] == ["a"]
    for flags, by in ([], "node"), (["--clusters"], "cluster"), (["--by=provider"], "provider"):
        assert run("resilience", *flags, "-o", "json", *FLEET, *NODES).data["by"] == by


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["drain", "Cluster/aa", *FLEET], "no Cluster named aa; it has: a, b"),
        (
            ["drain", "ManagedCluster/a", *FLEET],
            "no ManagedCluster named a; did you mean Cluster/a?",
        ),
        (["drain", "Cluster/a", "node/b", *FLEET, *NODES], "no cluster named node/b"),
        (["drain", "Cluster/a", *NODES], "the input has no clusters"),
        (["drain", *FLEET], "name the clusters to drain"),
        (["drain", "a", "-l", "old", *FLEET], "not both"),
        (["drain", "-l", "new", *FLEET], "no cluster has the labels new"),
        (["drain", "a", "--force", *FLEET], "--force is for nodes"),
        (["drain", "a", "--ignore-daemonsets", *FLEET], "--ignore-daemonsets is for nodes"),
        (["drain", "a", "--pod-selector=x", *FLEET], "--pod-selector is for nodes"),
        (["drain", "a", "--seed=0", *FLEET], "--seed is for nodes"),
        (["drain", "a", "--plugins=*", *NODES], "--plugins is for clusters"),
        (["resilience", "--feature-gates=Failover=true", *NODES], "Failover is for clusters"),
        (["drain", "a", "--check", "--strict", *NODES], "--strict is for clusters"),
        (["drain", "a", "--change=x", *NODES], "--change is for clusters"),
        (["drain", "a", "--afresh", *NODES], "--afresh is for clusters"),
        (["resilience", "--check", "--strict", *HUB], "--strict is for Karmada"),
        (["capacity", "--pods-from-cluster=deploy/web", *HUB], "not how full"),
        (["capacity", "--pods-from-cluster=deploy/typo", *FLEET], "no such binding"),
        (["capacity", "--pods-from-cluster=deploy/web", "--together", *FLEET], "is for nodes"),
        (["resilience", "--by=region", *FLEET], "no cluster has a region"),
        (["resilience", "--by=ring", *FLEET], "no cluster has the label ring"),
    ],
)
def test_mistakes(run, arguments, problem):
    result = run(*arguments)
    assert (result.status, result.out) == (2, "")
    assert problem in result.err


@pytest.mark.parametrize("world", [FLEET, HUB])
@pytest.mark.parametrize("command", [["drain", "a"], ["drain", "a", "b"], ["resilience"]])
def test_every_output(run, command, world):
    for output in "table", "wide", "yaml", "html":
        result = run(*command, "-o", output, *world)
        assert (result.status, result.err, bool(result.out)) == (0, "", True)


@pytest.fixture
def compare(run, tmp_path, monkeypatch):
    def on(name):
        return policy(clusterAffinity=only(name), replicaScheduling=DYNAMIC)

    monkeypatch.chdir(tmp_path)
    write(tmp_path / "good.json", on("b"))
    write(tmp_path / "bad.json", on("typo"))
    write(tmp_path / "empty.json")
    return lambda *flags: run("compare", *flags, *CLUSTERS, deployment("web", 4, "1"), on("a"))


def test_each_change_is_tried_alone(compare):
    result = compare("--change=bad.json", "--change=good.json", "--check", "-o", "json")
    bad, good = result.data["changes"]
    assert (result.status, bad["name"], bad["feasible"]) == (1, "bad.json", False)
    assert good["moves"] == [{"subject": WEB, "from": "a", "to": "b", "replicas": 4}]
    assert compare("--change=good.json", "--check").status == 0


def test_changes_are_shown_side_by_side(compare):
    changes = "--change=good.json", "--change=bad.json"
    assert [WEB, "a=4", "b=4", "-", "(not", "placed)"] in compare(*changes).rows
    for output in "wide", "yaml", "html":
        result = compare(*changes, "-o", output)
        assert (result.status, result.err, "good.json" in result.out) == (0, "", True)


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (["--change=absent.json"], "absent.json"),
        (["--change=empty.json"], "found no Kubernetes objects"),
        (["--change=good.json", "--change=good.json"], "is given twice"),
        (["--config=default", "--config=x", "--strict"], "--strict needs --change"),
        (["--change=good.json", "--config=default"], "--config is for"),
        (["--config=default", "--config=x", "--plugins=*"], "--plugins needs --change"),
        ([], "--change"),
    ],
)
def test_mistakes_in_a_comparison(compare, flags, problem):
    result = compare(*flags)
    assert (result.status, problem in result.err) == (2, True)


@pytest.mark.parametrize(
    "dead",
    [
        cluster("b", ready="False"),
        cluster("b", ready="Unknown"),
        cluster("b", taints=[{"key": "cluster.karmada.io/unreachable", "effect": "NoSchedule"}]),
    ],
)
@pytest.mark.parametrize(
    "web", [binding(4, on={"a": 4}), binding(1, DUPLICATED, on={"a": 1, "b": 1})]
)
def test_a_cluster_that_is_lost_already_is_no_survivor(run, dead, web):
    assert run("drain", "a", "--check", cluster("a"), dead, web).status == 1
    assert run("drain", "a", "--check", cluster("a"), dead, cluster("c"), web).status == 0


@pytest.mark.parametrize(
    ("tolerations", "status"),
    [([], 1), ([{"operator": "Exists"}], 0), ([{"operator": "Exists", "tolerationSeconds": 9}], 1)],
)
def test_a_new_no_execute_taint_evicts(run, tmp_path, tolerations, status):
    pinned = binding(4, on={"a": 4}, clusterAffinity=only("a"), clusterTolerations=tolerations)
    tainted = cluster("a", taints=[{"key": "retiring", "effect": "NoExecute"}])
    change = write(tmp_path / "taint.json", tainted)
    assert run("compare", "--check", "--change", change, *CLUSTERS, pinned).status == status


def test_what_a_change_holds_in_vain_is_named(run, tmp_path):
    misspelt = policy() | {"kind": "PropogationPolicy"}
    result = run("compare", "--change", write(tmp_path / "one.json", misspelt), *FLEET)
    assert (result.status, "PropogationPolicy" in result.err) == (2, True)

    bare = {key: value for key, value in cluster("c").items() if key != "status"}
    result = run("compare", "--change", write(tmp_path / "two.json", misspelt, bare), *FLEET)
    assert result.status == 0
    assert "so it is skipped" in result.err
    assert "without a status" in result.err


def test_a_change_keeps_the_status_of_a_cluster_without_a_uid(run, tmp_path):
    prod = {"labelSelector": {"matchLabels": {"env": "prod"}}}
    clusters = [new(cluster("a", labels={"env": "prod"})), new(cluster("b"))]
    relabelled = new(cluster("b", labels={"env": "prod"}))
    del relabelled["status"]
    change = write(tmp_path / "b.json", relabelled)
    web = binding(1, DUPLICATED, clusterAffinity=prod)
    data = run("compare", "--change", change, "-o", "json", *clusters, web).data
    assert [move["to"] for move in data["changes"][0]["moves"]] == ["b"]


def test_strict_fails_a_check_that_overloads(run, tmp_path):
    crowded = cluster("a"), cluster("b", 3), binding(6, EVEN)
    change = write(tmp_path / "more.json", binding(8, EVEN, on={"a": 3, "b": 3}))
    for command in ["drain", "a"], ["resilience"], ["compare", "--change", change]:
        assert run(*command, "--check", *crowded).status == 0
        assert run(*command, "--check", "--strict", *crowded).status == 1
        assert run(*command, "--strict", *crowded).status == 1
    assert run("drain", "b", "--check", "--strict", *crowded).status == 0


def test_a_drain_after_a_change_is_one_table_and_can_be_saved(run, tmp_path):
    change, saved = write(tmp_path / "c.json", cluster("c", 99)), str(tmp_path / "saved.json")
    result = run("drain", "a", "--change", change, "--save", saved, *FLEET)
    assert [WEB, "a=4", "c=4"] in result.rows
    data = run("drain", "c", "-f", saved, "-o", "json").data
    assert data["subjects"] == [{"subject": WEB, "start": {"c": 4}, "end": {"b": 4}}]


def test_a_start_that_schedule_would_not_reach_is_named(run):
    # The older one is refused until the other has made room, which takes a second pass.
    waiting = binding(8, name="api", clusterAffinity=only("a"))
    full = cluster("a", summary={"allocated": {"cpu": "4"}})
    world = full, cluster("b"), waiting, binding(4, on={"a": 4}, clusterAffinity=only("b"))
    for command in ["drain", "b"], ["resilience"]:
        data = run(*command, "-o", "json", *world).data
        assert data["startDiffers"] == ["ResourceBinding/default/api-deployment"]
        assert "differs from the single pass" in run(*command, *world).out
    assert run("drain", "b", "-o", "json", *FLEET).data["startDiffers"] == []


@pytest.mark.parametrize("command", [["schedule"], ["drain", "b"], ["resilience"]])
def test_a_map_shows_who_gets_what(run, command):
    world = *HUB, hubs.placement("one", numberOfClusters=1)
    page = run(*command, "-o", "html", *world).out
    shown = json.JSONDecoder().raw_decode(page, page.index('{"maps"'))[0]["maps"][0]
    assert shown["resources"] == ["share of Placements"]
    assert "share of Placements" in shown["groupedBy"]
    assert shown["tiles"][0]["loads"][1] == [1.0]
    assert "Holds default/app, default/one." in shown["tiles"][0]["note"]


def test_capacity(run):
    command = "capacity", "--pods-from-cluster=deploy/web", "--check", *FLEET
    status = run(*command, "-o", "json").data["status"]
    assert status["replicas"] == 16
    assert status["clusters"]["b"] == {"room": 6, "start": 0, "end": 6, "limitedBy": "cpu"}
    assert ["b", "6", "0", "6", "cpu"] in run(*command).rows
    assert [run(*command, f"--max-limit={n}", "-o", "html").status for n in (16, 17)] == [0, 1]


def test_pending_names_what_a_fleet_refuses(run):
    crowded = cluster("a", 3), binding(6)
    status, out, _ = run("explain", "--pending", "--check", *crowded)
    assert status == 1
    assert "1 ResourceBinding cannot be placed" in out
    assert "No pod" not in out
    [cause] = run("explain", "--pending", "-o=json", *crowded).data["fleetCauses"]
    assert cause["subjects"] == ["ResourceBinding/default/web-deployment"]
    assert cause["subjects"][0] in run("explain", "--pending", "-o=html", *crowded, *NODES).out
    assert run("explain", "--pending", "--check", cluster("a"), binding(1)).status == 0


def test_strict_passes_no_cluster_of_unknown_size(run):
    sizeless = cluster("b")
    del sizeless["status"]["resourceSummary"]
    fleet = cluster("a"), sizeless, binding(4, EVEN, on={"a": 2, "b": 2})
    for command in ["drain", "a"], ["resilience"], ["compare", "--afresh"]:
        status, _, err = run(*command, "--strict", *fleet)
        assert status == 2
        assert "cluster b has no status.resourceSummary" in err
    assert run("drain", "b", "--strict", *fleet).status == 0


def test_a_fleet_without_subjects_is_pointed_out(run):
    for command in ["drain", "a"], ["resilience"]:
        assert "has no bindings or Placements" in run(*command, cluster("a")).err
