"""Questions about a live hub, under real RBAC that grants the fleet's kinds and little else."""

import pytest

from tests.builders import deployment, new, node, pod, resource, write
from tests.controlplane.processes import eventually
from tests.karmada.fleets import DYNAMIC, binding, cluster, only, policy
from tests.ocm import hubs
from tests.serve.karmada.hub import installed, small_definitions
from tests.serve.ocm import hub as ocm

KARMADA = [f"{each}.karmada.io" for each in ("cluster", "work", "policy")]
WEB = "ResourceBinding/default/web-deployment"


def store(plane, *manifests):
    for each in manifests:
        stored = plane.api.create(new(each))
        if each.get("status") and each["kind"] != "Pod":
            plane.api.patch(stored, {"status": each["status"]}, "status")


def allowed(plane, user, groups, *further):
    """The flag for a user who may list the groups' kinds, and these resources."""
    rules = [{"apiGroups": groups, "resources": ["*"], "verbs": ["list"]}]
    rules += [{"apiGroups": ["*"], "resources": [each], "verbs": ["list"]} for each in further]
    ocm.grant(plane.api, user, rules)
    review = {"spec": {"resourceAttributes": {"verb": "list", "group": groups[0], "resource": "x"}}}
    client, path = plane.client(user), "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    eventually(lambda: client.request("POST", path, review)["status"]["allowed"], "the role")
    return f"--kubeconfig={plane.kubeconfig(user)}"


@pytest.fixture
def karmada(plane):
    with installed(plane, small_definitions()):
        store(plane, cluster("a"), cluster("b"), binding(4, on={"a": 4}))
        store(plane, node("n1"), pod("waiting"), deployment("idle", 1))
        yield plane


def test_a_fleet_question_needs_only_the_fleets_kinds(karmada, run, tmp_path):
    alice, admin = allowed(karmada, "alice", KARMADA), f"--kubeconfig={karmada.kubeconfig()}"
    change = write(tmp_path / "change.json", new(cluster("a", taints=[])))
    for question in (
        ("drain", "--clusters", "a"),
        ("resilience", "--clusters"),
        ("compare", "--change", change),
        ("explain", WEB),
        ("capacity", "--clusters", "--pods-from-cluster", WEB),
        ("capacity", WEB),
    ):
        got, full = (run(*question, "-o=json", who) for who in (alice, admin))
        assert got.status == 0, got.err
        ignored = dict.fromkeys(["warnings", "kubernetesVersion"])
        assert got.data | ignored == full.data | ignored
    assert run("capacity", "deploy/web", "--check", alice).status == 0
    assert run("explain", "--pending", alice).out.endswith("No binding or Placement is refused.\n")
    added = write(tmp_path / "added.json", new(cluster("c")) | {"status": cluster("c")["status"]})
    assert run("drain", "c", "--change", added, alice).status == 0
    assert run("drain", "-o=json", "a", alice).data["moves"][0]["to"] == "b"
    sent = policy(select={"name": "api"}, clusterAffinity=only("b"), replicaScheduling=DYNAMIC)
    result = run("schedule", "-o=json", alice, new(deployment("api", 2)), sent)
    placed = {each["name"]: each["decision"]["clusters"] for each in result.data["decisions"]}
    assert placed["api-deployment"] == {"b": 2}
    assert ["about the fleet alone" in each for each in result.data["warnings"]] == [True]


@pytest.mark.parametrize("further", [(), ("nodes", "deployments")])
def test_a_pod_question_is_still_an_error(karmada, run, further):
    alice = allowed(karmada, "alice", KARMADA, *further)
    for question in (
        ("drain", "n1"),
        ("resilience", "--by=node"),
        ("explain", "Pod/default/waiting"),
        ("schedule", new(pod("mine"))),
        ("schedule", node("mine")),
        ("check", new(deployment("mine", 1))),
        ("compress",),
    ):
        status, out, err = run(*question, alice)
        assert (status, out) == (2, ""), question
        assert 'User "alice" cannot list resource' in err.splitlines()[-1]
    kinds = {each["kind"] for each in run("schedule", "-o=json", alice).data["decisions"]}
    assert kinds == {"ResourceBinding"}


@pytest.mark.parametrize("further", [(), ("nodes", "pods")])
def test_forbidden_bindings_are_not_taken_for_none(karmada, run, further):
    status, out, err = run("drain", "Cluster/a", allowed(karmada, "alice", KARMADA[:1], *further))
    assert (status, out) == (2, "")
    assert "error: ResourceBinding.work.karmada.io objects may not be listed" in err


def test_an_ocm_hub_too(plane, run):
    with ocm.installed(plane, ocm.small_definitions()):
        store(plane, hubs.cluster("a"), hubs.cluster("b"), *hubs.everything("default"))
        store(plane, hubs.placement(numberOfClusters=2))
        result = run("drain", "-o=json", "a", allowed(plane, "alice", [ocm.GROUP]))
    assert [each["subject"] for each in result.data["blockers"]] == ["Placement/default/app"]


def test_rebalancers_are_read_but_need_not_be_allowed(plane, run):
    group, plural = "apps.karmada.io", "workloadrebalancers"
    definitions = list(small_definitions())
    names = {"kind": "WorkloadRebalancer", "plural": plural}
    spec = definitions[0]["spec"] | {"group": group, "scope": "Cluster", "names": names}
    definitions.append(definitions[0] | {"metadata": {"name": f"{plural}.{group}"}, "spec": spec})
    web = {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "default", "name": "web"}
    version = f"{group}/{spec['versions'][0]['name']}"
    asked = resource(version, names["kind"], "again", None, spec={"workloads": [web]})
    lopsided = binding(4, on={"a": 4}, status={"lastScheduledTime": "2020-01-01T00:00:00Z"})
    with installed(plane, definitions):
        store(plane, cluster("a", 6), cluster("b"), lopsided, asked)
        alice, admin = allowed(plane, "alice", KARMADA), f"--kubeconfig={plane.kubeconfig()}"
        for who, start in (alice, {"a": 4}), (admin, {"a": 2, "b": 2}):
            result = run("drain", "Cluster/a", "-o=json", who)
            assert result.data["subjects"][0]["start"] == start
            assert ("WorkloadRebalancer" in result.err) == (who == alice)
