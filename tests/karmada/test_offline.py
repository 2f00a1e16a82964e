"""`schedule`, `explain` and `snapshot` on a fleet."""

import subprocess
import sys

import pytest
import yaml

import kuberth
from kuberth.api.public import explain_fleet
from kuberth.framework.fleet.sdk import ClusterPlugin
from tests.builders import HOSTNAME, apart, deployment, new, node, pod, pod_term, resource, write
from tests.karmada.fleets import (
    AGGREGATED,
    DUPLICATED,
    DYNAMIC,
    binding,
    cluster,
    modelled,
    only,
    policy,
    spread,
)
from tests.serve.karmada.hub import installed, small_definitions

FLEET = [cluster("a", 4), cluster("b", 8)]
NODES = [node("n1", "3"), node("n2", "3")]


def clusters_of(result):
    assert result.status == 0, result.err
    return {each["name"]: each["decision"]["clusters"] for each in result.data["decisions"]}


@pytest.mark.parametrize("member", [cluster("a", 8), modelled("a", {4: 2})])
def test_each_decision_uses_up_room_and_a_saved_world_keeps_that(run, tmp_path, member):
    saved, bindings = tmp_path / "saved.json", [binding(3, name=name) for name in "xyz"]
    result = run("schedule", "-o=json", "--save", saved, member, *bindings)
    assert list(clusters_of(result).values()) == [{"a": 3}, {"a": 3}, {}]
    again = run("schedule", "-o=json", "--check", "-f", saved)
    [refusal] = again.data["decisions"]
    assert (again.status, refusal["name"]) == (1, "z-deployment")
    assert refusal["decision"]["reason"] == "Unschedulable"
    assert run("explain", "--check", "deploy/z", member, *bindings).status == 0
    assert run("explain", "--check", "--after-schedule", "deploy/z", member, *bindings).status == 1


def test_the_reason_and_the_explanation_cover_each_affinity(run):
    names = {"old": "b", "main": "a", "spare": "gone", "last": "b"}
    terms = [only(where) | {"affinityName": name} for name, where in names.items()]
    status = {"schedulerObservingAffinityName": "main"}
    stuck = binding(50, clusterAffinities=terms, status=status)
    [entry] = run("explain", "-o=json", "deploy/web", *FLEET, stuck).data["explanations"]
    refused = entry["refusedAffinities"]
    assert list(refused) == list(names)
    assert refused["main"] == entry["message"]
    for name, words in {"old": "not tried", "spare": "0/2 clusters", "last": "replicas 8 "}.items():
        assert words in refused[name]
    feasible = {t: [n for n in c if c[n]["feasible"]] for t, c in entry["affinities"].items()}
    assert feasible == {"main": ["a"], "spare": [], "last": ["b"]}
    text = run("explain", "deploy/web", *FLEET, stuck).out
    assert "The affinity old is not tried" in text
    assert "Rejected under the affinity spare:" in text
    assert "Affinity spare: 0/2" in run("schedule", *FLEET, stuck).out

    running = binding(4, on={"a": 4}, clusterAffinities=terms[1:3])
    [blocker] = run("drain", "-o=json", "a", *FLEET, running).data["blockers"]
    assert "Affinity main: " in blocker["reason"]
    assert "Affinity spare: " in blocker["reason"]


def test_retrying_when_room_frees(run):
    full = cluster("a", 4, summary={"allocated": {"cpu": "4"}})
    manifests = full, binding(2, name="waits"), binding(1, name="shrinks", on={"a": 4})
    assert clusters_of(run("schedule", "-o=json", *manifests))["waits-deployment"] == {}
    result = run("schedule", "-o=json", "--feature-gates=RetryWhenRoomFrees=true", *manifests)
    assert list(clusters_of(result).items())[1] == ("waits-deployment", {"a": 2})


def test_bindings_of_others_are_named_and_left(run):
    theirs = binding(spec={"schedulerName": "other"})
    result = run("schedule", "-o=json", *FLEET, theirs)
    assert clusters_of(result) == {}
    assert "web-deployment is left as it is: it is for the scheduler other" in result.err
    assert clusters_of(run("schedule", "-o=json", "--scheduler-name=other", *FLEET, theirs))


def test_pods_and_bindings_together(run):
    manifests = *FLEET, binding(3), node("hub"), pod("own")
    kinds = [each["kind"] for each in run("schedule", "-o=json", *manifests).data["decisions"]]
    assert kinds == ["Pod", "ResourceBinding"]
    assert ["default", "web-deployment", "a=1,", "b=2"] in run("schedule", *manifests).rows
    page = run("schedule", "-o=html", *manifests).out
    assert '"noun":"cluster"' in page
    assert '"noun":"node"' in page
    told = run("explain", "po/own", "rb/web-deployment", *manifests).out
    assert "own goes to hub" in told
    assert "web-deployment goes to a=1, b=2" in told


def test_members_are_counted_by_node(run, tmp_path):
    member = f"--member=a={write(tmp_path / 'a.json', *NODES)}"
    big, small = binding(1, name="big", cpu="2"), binding(1, name="small", cpu="1")
    other = binding(1, name="other", cpu="2")
    result = run("schedule", "-o=json", member, cluster("a", 6), big, other, small)
    counts = [each["nodeCounts"]["a"] for each in result.data["decisions"]]
    assert [(each["estimated"], each["counted"]) for each in counts] == [(3, 2), (2, 1), (2, 2)]


def test_a_member_sees_the_whole_template_and_its_own_pods(run, tmp_path):
    running = pod("web-0", "1", labels={"app": "web"}, on="n1")
    member = f"--member=a={write(tmp_path / 'a.json', *NODES, running)}"
    web = deployment("web", 2, "1", affinity=apart(pod_term(HOSTNAME, "web")))
    divided = run("schedule", member, cluster("a"), web, policy(replicaScheduling=DYNAMIC))
    assert "available replicas 1 are not enough" in divided.out
    copied = run("schedule", member, cluster("a"), web, policy())
    assert "10          1          +2 (1 would not fit)" in copied.out


def test_scaling_down_frees_a_members_nodes_and_quotas_limit_them(run, tmp_path):
    owner = {"ownerReferences": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "old"}]}
    pods = [pod(f"old-{n}", "3", on=f"n{n}", meta=owner) for n in (1, 2)]
    quota = resource("v1", "ResourceQuota", "q", "default", spec={"hard": {"pods": "3"}})
    manifests = cluster("a"), binding(1, name="old", cpu="3", on={"a": 2}), binding(1)
    for extra, expected in (([], 3), ([quota], 2)):
        member = f"--member=a={write(tmp_path / 'a.json', *NODES, *pods, *extra)}"
        last = run("schedule", "-o=json", member, *manifests).data["decisions"][-1]
        assert last["nodeCounts"]["a"]["counted"] == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["schedule", "--member=a"], "is not NAME=PATH"),
        (["schedule", "--member=z={nodes}"], "member z: the input has no such Karmada cluster"),
        (["schedule", "--member=a={nodes}", "--member=a={nodes}"], "is given twice"),
        (["schedule", "--member=a={empty}"], "member a: its input has no nodes"),
        (["schedule", "--member=a=nowhere"], "nowhere is neither a file nor a context"),
        (["explain", "rb/web-deploymnt"], "did you mean ResourceBinding/default/web-deployment?"),
        (["schedule", binding(-1)], "ResourceBinding default/web-deployment: spec.replicas: must"),
        (["schedule", cluster("z", "lots")], "Cluster z: status.resourceSummary.allocatable[cpu]"),
    ],
)
def test_mistakes(run, tmp_path, monkeypatch, arguments, expected):
    monkeypatch.setenv("KUBECONFIG", write(tmp_path / "config", {"kind": "Config"}))
    files = {
        "nodes": write(tmp_path / "a.json", *NODES),
        "empty": write(tmp_path / "b.json", pod("p")),
    }
    command, *rest = (each.format(**files) if isinstance(each, str) else each for each in arguments)
    result = run(command, *FLEET, binding(), *rest)
    assert (result.status, result.out) == (2, "")
    assert expected in result.err


def test_options_without_a_fleet_are_not_silently_ignored(run):
    flags = "--plugins=ClusterAffinity", "--feature-gates=WorkloadAffinity=true"
    assert run("schedule", *flags, node("a")).err.count("change") == 2


def test_a_snapshot_decides_alike_and_has_no_credentials(run, tmp_path):
    secret = cluster("c", apiEndpoint="https://hidden", proxyHeader={"Authorization": "hidden"})
    first = policy(clusterAffinity=only("a"), replicaScheduling=AGGREGATED)
    saved, snapshot = tmp_path / "saved.json", tmp_path / "snapshot.json"
    run("schedule", "--save", saved, *FLEET, secret, deployment("web", 2, "1"), first)
    assert run("snapshot", snapshot, "-f", saved).status == 0
    assert "hidden" not in snapshot.read_text()
    assert clusters_of(run("schedule", "-o=json", "-f", snapshot)) == {}
    edit = policy(clusterAffinity=only("c"), replicaScheduling=AGGREGATED)
    assert clusters_of(run("schedule", "-o=json", "-f", snapshot, edit)) == {
        "web-deployment": {"c": 2}
    }


class Cheap(ClusterPlugin):
    kinds = ["Price.example.com"]
    weight = 2

    def filter(self, subject, clusters):
        yield kuberth.Reject(clusters.has_label("closed"), f"cluster(s) shut out {subject.name}")

    def score(self, subject, clusters):
        prices = {p["metadata"]["name"]: p["cost"] for p in clusters.objects("Price.example.com")}
        return [100 - prices.get(each["metadata"]["name"], 100) for each in clusters.manifests]


def test_a_users_plugin():
    price = resource("example.com/v1", "Price", "a", cost=10)
    one = binding(1, DUPLICATED, spreadConstraints=[spread("cluster", 1, 1)])
    world = kuberth.load(*FLEET, cluster("c", labels={"closed": ""}), price, one)
    told = explain_fleet(world, "deploy/web", plugins=[Cheap])
    assert (told.decision.clusters, told.candidates["a"].total) == ({"a": 1}, 180)
    assert told.candidates["c"].obstacles[0].reason == "cluster(s) shut out web-deployment"
    without = explain_fleet(world, "deploy/web", plugins=[Cheap], enabled_plugins=["*", "-Cheap"])
    assert without.decision.clusters == {"c": 1}


@pytest.mark.parametrize(
    ("answer", "expected"),
    [(lambda: 101, "from 0 to 100"), (lambda: [1], "each of 2 clusters"), (lambda: 1 / 0, "Zero")],
)
def test_a_plugin_that_fails(answer, expected):
    class Broken(ClusterPlugin):
        def score(self, subject, clusters):
            return answer()

    with pytest.raises(kuberth.InputError, match=f"plugin Broken: score for .*{expected}"):
        kuberth.schedule(kuberth.load(*FLEET, binding()), plugins=[Broken])


def test_a_live_control_plane_and_a_members_context(plane, run):
    kubeconfig = plane.kubeconfig()
    context = yaml.safe_load(kubeconfig.read_text())["current-context"]
    with installed(plane, small_definitions()):
        member = plane.api.create(new(cluster("a")))
        plane.api.patch(member, {"status": cluster("a")["status"]}, "status")
        for each in (node("n1", "3"), binding(2), binding(-1, name="bad"), deployment("idle", 1)):
            plane.api.create(new(each))
        plane.api.create(policy(select={"name": "idle"}, clusterAffinity=only("a")))
        result = run("schedule", "-o=json", "--kubeconfig", kubeconfig, f"--member=a={context}")
    assert clusters_of(result) == {"web-deployment": {"a": 2}, "idle-deployment": {"a": 1}}
    assert result.data["decisions"][0]["nodeCounts"]["a"] == {"estimated": 10, "counted": 3}
    assert "bad-deployment: spec.replicas: must be at least 0; the answer ignores" in result.err


def test_constraints_that_choose_nothing_are_pointed_out():
    spreads = [spread("cluster", 1, 2), spread("provider", 2, 2)]
    world = kuberth.load(cluster("a", provider="aws"), binding(spreadConstraints=spreads))
    assert any("does not spread by provider" in n for n in explain_fleet(world, "deploy/web").notes)


def test_a_run_about_pods_imports_nothing_of_karmada(tmp_path):
    path = write(tmp_path / "in.json", node("a"), pod("p"))
    script = "import sys, kuberth.cli.main as cli; cli.main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "schedule", "-f", path]
    shown = subprocess.check_output(command, text=True)
    assert "kuberth.pods.loop.offline" in shown
    assert "karmada" not in shown
