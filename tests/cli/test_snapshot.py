import json
from copy import deepcopy
from pathlib import Path

import pytest

from tests.admission.worlds import KINDS, bare_pod, of_kind, running, workload
from tests.builders import (
    claim,
    container,
    deployment,
    new,
    node,
    pod,
    resource,
    storage_class,
    write,
)
from tests.differential.worlds import world
from tests.planning.running import owned

SAMPLE = Path(__file__).with_name("snapshot-v1.json")
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
NOW = "--now=2026-01-01T00:00:00Z"
CLUSTER = [node("a"), node("b"), storage_class()]


def app(secret="hunter2", cpu="1"):
    """A pod's spec with a secret wherever one fits."""
    main = container(
        cpu,
        command=["run", secret],
        args=[secret],
        env=[{"name": "PASSWORD", "value": secret}],
        livenessProbe={"exec": {"command": [secret]}},
    )
    scratch = {"metadata": {"annotations": {"note": secret}}, "spec": claim("")["spec"]}
    volumes = [
        {"name": "inline", "csi": {"driver": "d", "volumeAttributes": {"key": secret}}},
        {"name": "scratch", "ephemeral": {"volumeClaimTemplate": scratch}},
    ]
    return {"containers": [main], "initContainers": [main | {"name": "first"}], "volumes": volumes}


def manifest_of(kind, size=2, **changes):
    if kind == "Pod":
        return bare_pod(**app(**changes))
    return workload(kind, size, pods=app(**changes))


def pod_spec_in(manifest):
    spec = manifest["spec"].get("jobTemplate", manifest)["spec"]
    return spec.get("template", manifest)["spec"]


@pytest.fixture
def snapshot(run, tmp_path):
    def snapshot(*arguments, name="snapshot.json"):
        assert run("snapshot", tmp_path / name, *arguments).status == 0
        return tmp_path / name

    return snapshot


@pytest.fixture
def answer(run):
    def answer(*arguments):
        result = run("schedule", NOW, "-o", "json", *arguments)
        assert result.status == 0, result.err
        return result.data["decisions"]

    return answer


@pytest.mark.parametrize("seed", range(25))
def test_a_random_world_and_its_snapshot_agree(snapshot, answer, seed):
    objects = world(seed)
    assert answer("-f", snapshot(*objects)) == answer(*objects)


@pytest.mark.parametrize("is_injected", [False, True])
@pytest.mark.parametrize("kind", [*KINDS, "Pod"])
def test_manifests_apply_as_over_the_original(snapshot, answer, tmp_path, kind, is_injected):
    applied = manifest_of(kind)
    live = deepcopy(applied)
    live["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(applied)}
    if is_injected:
        pod_spec_in(live)["containers"].append(container(name="mesh", args=["hunter2"]))
    dump = running(*CLUSTER, live)
    whole = write(tmp_path / "whole.json", *dump)
    slim = snapshot(*dump)
    assert "hunter2" not in slim.read_text()
    assert snapshot("-f", slim, name="again.json").read_text() == slim.read_text()

    unsized = deepcopy(applied)
    unsized["spec"].pop("replicas", None)
    assert answer("-f", slim, applied) == []
    assert answer("-f", slim, manifest_of(kind, secret="other")) != []
    changed = manifest_of(kind, 3), manifest_of(kind, secret="other"), manifest_of(kind, cpu="2")
    filler = deployment("filler", 8, "1")
    for manifest in applied, unsized, *changed:
        expected = answer("-f", whole, manifest, filler)
        assert answer("-f", slim, manifest, filler) == expected
        assert answer("-f", snapshot(*dump, manifest, filler, name="both.json")) == expected


def test_an_edited_copy_from_a_snapshot_rolls_out(snapshot, answer):
    slim = snapshot(*running(*CLUSTER, manifest_of("Deployment")))
    (copy,) = of_kind(json.loads(slim.read_text())["items"], "Deployment")
    assert answer("-f", slim, copy) == []
    pod_spec_in(copy)["containers"][0]["image"] = "app:2"
    assert len(answer("-f", slim, copy)) == 2


def test_what_is_kept_and_what_is_not(run):
    needed = {"gpu-fraction": "0.5", "karpenter.sh/do-not-disrupt": "true"}
    volumes = [{"name": "a", "emptyDir": {}}, {"name": "b", "hostPath": {"path": "/data"}}]
    ready = {"type": "Ready", "status": "True"}
    web = pod(
        "web",
        meta={"annotations": needed | {"note": "hunter2"}, "managedFields": [{"x": "hunter2"}]},
        volumes=volumes,
        status={"conditions": [ready | {"message": "hunter2"}], "futureField": "hunter2"},
    )
    quota = resource("v1", "ResourceQuota", "q", "default", spec={"hard": {"pods": "1"}})
    secret = resource("v1", "Secret", "s", "default", stringData={"key": "hunter2"})
    result = run("snapshot", "-", web, quota, secret)
    assert "hunter2" not in result.out
    assert result.err == "note: left out 1 Secret\n"
    kept, kept_quota = result.data["items"]
    assert kept["metadata"]["annotations"] == needed | {"kuberth/digest": ""}
    assert (kept["spec"]["volumes"], kept["status"]) == (volumes, {"conditions": [ready]})
    assert kept_quota == quota


def test_what_plugins_declare_is_kept_except_secrets(run, tmp_path):
    (tmp_path / "nosy.py").write_text(
        "import kuberth\n"
        "class Nosy(kuberth.PodPlugin):\n"
        "    kinds = ['Rack.example.com', 'Secret']\n"
        f"    annotations = ['rack', '{LAST_APPLIED}']\n"
        "    def score(self, pod, nodes): return 1\n"
    )
    notes = {"annotations": {"rack": "r1", "note": "hunter2", LAST_APPLIED: '{"a": "hunter2"}'}}
    rack = resource("example.com/v1", "Rack", "r1", meta=notes, spec={"power": 3})
    secret = resource("v1", "Secret", "s", "default", stringData={"key": "hunter2"})
    result = run(
        "snapshot", "-", f"--plugin={tmp_path}/nosy.py:Nosy", rack, pod("p", meta=notes), secret
    )
    assert "hunter2" not in result.out
    assert [each["metadata"]["annotations"]["rack"] for each in result.data["items"]] == ["r1"] * 2
    assert result.data["items"][0]["spec"] == {"power": 3}


@pytest.mark.parametrize("name", ["snapshot.yaml", "snapshot.json.gz"])
def test_other_formats(snapshot, answer, name):
    objects = *CLUSTER, manifest_of("StatefulSet"), new(pod("web", "1"))
    assert answer("-f", snapshot(*objects, name=name)) == answer(*objects)


def test_a_drain_of_a_snapshot_sees_the_pods_os(run, snapshot):
    nodes = [node(name, labels={"kubernetes.io/os": name}) for name in ("linux", "windows")]
    saved = snapshot(*nodes, owned("p", "linux", os={"name": "linux"}))
    assert run("drain", "linux", "--check", "-f", saved).status == 1


def test_version_1_stays_readable(answer):
    """Never write the sample anew: its digests show that the format has not moved."""
    unchanged = manifest_of("Deployment"), manifest_of("Pod")
    assert answer("-f", SAMPLE, *unchanged) == []
    assert len(answer("-f", SAMPLE, manifest_of("Deployment", secret="other"))) == 2


@pytest.mark.parametrize(
    ("stamp", "message"),
    [
        ({"version": 2, "warnings": {}}, "is a snapshot of version 2, and this kuberth reads only"),
        ({"version": "1"}, "kuberthSnapshot: version: expected a whole number"),
    ],
)
def test_other_versions_are_refused(run, tmp_path, stamp, message):
    path = tmp_path / "snapshot.json"
    path.write_text(json.dumps(json.loads(SAMPLE.read_text()) | {"kuberthSnapshot": stamp}))
    status, out, err = run("schedule", "-f", path)
    assert (status, out) == (2, "")
    assert f"{path}: {message}" in err


def test_a_misspelt_field_does_not_vanish_unnoticed(run):
    assert "nodeSelecter" in run("snapshot", "-", bare_pod(nodeSelecter={"a": "b"})).err


def test_a_failure_leaves_the_old_snapshot(run, snapshot, tmp_path):
    before = (path := snapshot(*CLUSTER)).read_text()
    assert run("snapshot", path, "-f", tmp_path / "missing.json").status == 2
    assert path.read_text() == before
