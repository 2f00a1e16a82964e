"""The what-ifs for fleets, as commands. What they decide is tested in tests/planning."""

import pytest

from kuberth.framework.fleet.scheduler import ClusterLoad
from kuberth.reports.fleet import cluster_map
from tests.builders import deployment, new, node, write
from tests.karmada.fleets import DUPLICATED, DYNAMIC, binding, cluster, only, policy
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


def test_a_tile_shows_no_load_where_none_is_known():
    sizes = {"cpu": 4, "pods": 0}
    loads = [ClusterLoad("a", {}, {}, sizes, {}), ClusterLoad("b", {}, {}, sizes, {"cpu": 0})]
    assert [tile.after for tile in cluster_map(loads, loads).tiles] == [{}, {"cpu": 0}]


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
        (["--change=good.json", "--afresh"], "--afresh is for"),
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
