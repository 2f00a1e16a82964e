"""Helm's output and support bundles, as those tools write them."""

import json

import pytest

import kuberth
from tests.builders import container, deployment, new, node, pod, resource

PREAMBLE = f"Pulled: charts.example.test/shop:1.4.0\nDigest: sha256:{'ab' * 32}\n"
WEB = deployment("web", 1, "1", namespace=None)


def subjects(result):
    return [(each["namespace"], each["name"].split("-")[0]) for each in result.data["decisions"]]


def test_the_namespace_is_for_new_objects_that_name_none(run):
    named = deployment("db", 1, namespace="data")
    result = run("schedule", "-o=json", "-n", "shop", node("a"), WEB, named)
    assert subjects(result) == [("shop", "web"), ("data", "db")]
    assert result.data["decisions"][0]["decision"]["node"] == "a"
    refused = run("schedule", "-n", "Shop", node("a"))
    assert refused.status == 2
    assert "'Shop' is not a namespace's name" in refused.err


def test_kinds_without_a_namespace_get_none():
    names = {"group": "example.test", "names": {"kind": "Zone"}, "scope": "Cluster"}
    manifests = [
        new(resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "zones", spec=names)),
        new(resource("example.test/v1", "Zone", "z")),
        new(resource("rbac.authorization.k8s.io/v1", "ClusterRole", "r")),
        new(resource("v1", "ConfigMap", "c")),
        new(node("a")),
    ]
    world = kuberth.load(*manifests, namespace="shop")
    found = [world.objects(each["kind"])[0]["metadata"].get("namespace") for each in manifests]
    assert found == [None, None, None, "shop", None]


@pytest.mark.parametrize("with_workload", [True, False])
def test_a_namesake_elsewhere_gets_a_warning(run, with_workload):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-5d", "controller": True}
    labels, meta = {"app": "web", "pod-template-hash": "5d"}, {"ownerReferences": [owner]}
    cluster = [node("a"), pod("web-5d-x", "1", namespace="shop", on="a", labels=labels, meta=meta)]
    cluster += [deployment("web", 1, "1", namespace="shop")] * with_workload
    assert "beside the one in shop" in run("schedule", *cluster, WEB).err
    replacing = run("schedule", "-o=json", "-n", "shop", *cluster, WEB)
    assert (subjects(replacing), replacing.err) == ([], "")


def test_the_preamble_and_idle_hooks_are_skipped(run, tmp_path):
    events = ["test", "pre-delete,post-rollback", "post-delete, Pre-Upgrade", "post-install"]
    hooks = [
        pod(f"hook{n}", meta={"annotations": {"helm.sh/hook": e}}) for n, e in enumerate(events)
    ]
    documents = "".join(f"---\n{json.dumps(new(each))}\n" for each in hooks)
    (chart := tmp_path / "chart.yaml").write_text(PREAMBLE + documents + PREAMBLE, newline="\r\n")
    result = run("schedule", "-o=json", "-f", chart, node("a"))
    assert [name for _, name in subjects(result)] == ["hook2", "hook3"]
    assert "does not run: Pod default/hook0, Pod default/hook1" in result.err
    assert len(kuberth.load(hooks[0]).objects("Pod")) == 1  # A stored one has been run.


def redacted(api_version, kind):
    return f"- apiVersion: {api_version}\n  kind: {kind}\n  status:\n    ip: ***HIDDEN***\n"


@pytest.mark.parametrize(
    ("name", "text", "status"),
    [
        ("resources.json", '[{"kind": "APIResourceList", "apiVersion": "v1", "resources": []}]', 0),
        ("roles/shop.json", '{"metadata": {}, "items": [{"metadata": {"name": "a"}}]}', 0),
        ("events.json", '{"kind": "EventList", "items": [{"involvedObject": {"kind": "Pod"', 0),
        ("custom.yaml", redacted("longhorn.io/v1beta2", "Node"), 0),
        ("custom.yaml", redacted("v1", "Node"), 2),
        ("custom.yaml", redacted("policy.karmada.io/v1alpha1", "PropagationPolicy"), 2),
        ("limit-ranges/a.json", '{"metadata": {}, "items": [{"metadata": {"name": "a"}}]}', 2),
        ("a.json", '{"kind": "PodList", "apiVersion": "v1", "items": [', 2),
        ("a.yaml", "apiVersion: v1\nkind: Secret\n---\napiVersion: v1\nkind: Pod\nspec: [", 2),
        ("a.yaml", "apiVersion: v1\nkind: Secret\n---\napiVersion: apps/v1\nmetadata: [", 2),
        ("a.yaml", "apiVersion: monitoring.coreos.com/v1\nkind: Prometheus\nspec: [", 2),
    ],
)
def test_a_folder_may_hold_unreadable_files_that_are_not_needed(run, tmp_path, name, text, status):
    (path := tmp_path / "bundle" / name).parent.mkdir(parents=True)
    path.write_text(text)
    result = run("schedule", "-f", tmp_path / "bundle", node("a"))
    assert result.status == status
    assert name in result.err
    assert run("schedule", "-f", path, node("a")).status == 2


@pytest.mark.parametrize(
    ("names", "problem"),
    [(["My_App"], "must be at most 63"), ([""], "is required"), (["a", "a"], "is used twice")],
)
def test_a_container_name_that_the_api_server_refuses(run, names, problem):
    containers = [container(name=name) for name in names]
    result = run("schedule", node("a"), deployment("web", 1, containers=containers))
    assert result.status == 2
    assert f"spec.template.spec.containers[{len(names) - 1}].name: " in result.err
    assert problem in result.err
    assert run("schedule", node("a"), pod("stored", containers=containers)).status == 0
