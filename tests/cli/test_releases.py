"""Which release decides, and how an answer says so."""

import json

import pytest

import kuberth
from tests.builders import deployment, new, node, pod


def kubelet(name, version):
    made = node(name)
    return made | {"status": made["status"] | {"nodeInfo": {"kubeletVersion": version}}}


def snapshot(path, version, *items):
    stamp = {"version": 1, "kubernetesVersion": version}
    path.write_text(json.dumps({"kind": "List", "kuberthSnapshot": stamp, "items": items}))
    return path


@pytest.mark.parametrize(
    ("versions", "release"),
    [
        (["", "unknown"], "1.34"),
        (["v1.36.2-eks-4f2d", "v1.9.1"], "1.36"),
        (["v1.34.0", "v1.35.1+k3s1"], "1.35"),
        (["v1.35.0-gke.1200"], "1.35"),
    ],
)
def test_the_newest_kubelet_names_the_release(run, versions, release):
    nodes = [kubelet(f"n{number}", each) for number, each in enumerate(versions)]
    data = run("schedule", "-o", "json", *nodes).data
    assert (data["kubernetesVersion"], data["warnings"]) == (release, [])
    world = kuberth.load(*nodes)
    assert world.kubernetes_version == kuberth.schedule(world).kubernetes_version == release


def test_a_flag_comes_before_a_snapshot_and_that_before_the_kubelets(run, tmp_path):
    path = snapshot(tmp_path / "s.json", "v1.36.1", kubelet("a", "v1.35.0"), pod("p"))
    again = tmp_path / "again.json"
    assert run("snapshot", again, "-f", path).status == 0
    for command in (["schedule"], ["explain", "Pod/default/p"], ["drain", "a"]):
        out = run(*command, "-f", again).out
        assert out.startswith("Decided as Kubernetes 1.36, by the snapshot's version.\n")
    assert "Kubernetes 1.36" in run("schedule", "-f", path, "-o", "html").out
    flagged = run("schedule", "-f", path, "-o", "json", "--kubernetes-version", "1.34")
    assert flagged.data["kubernetesVersion"] == "1.34"
    assert kuberth.schedule(kuberth.load(kuberth.load(path))).world.kubernetes_version == "1.36"


@pytest.mark.parametrize(("own", "used"), [("1.29", "1.34"), ("1.37", "1.37"), ("2.0", "1.37")])
def test_an_unverified_release_gets_the_nearest_and_one_warning(run, own, used):
    configs = "--config", "default", "--config", "examples/scheduler-config.yaml"
    for command in (["schedule"], ["compare", *configs]):
        data = run(*command, "-o", "json", kubelet("a", f"v{own}.0")).data
        [warning] = data["warnings"]
        assert data["kubernetesVersion"] == used
        assert f"Kubernetes {own} " in warning
        assert f"deciding as {used}" in warning


def test_a_gate_is_judged_by_the_release_that_was_found(run):
    flags = "schedule", "-o", "json", "--feature-gates=TaintTolerationComparisonOperators=true"
    assert run(*flags, kubelet("a", "v1.35.0")).data["warnings"] == []
    assert "came with 1.35" in run(*flags, node("a")).data["warnings"][0]


def test_a_version_that_is_none_is_refused(run, tmp_path):
    assert run("schedule", "--kubernetes-version", "latest", node("a")).status == 2
    result = run("schedule", "-f", snapshot(tmp_path / "s.json", "latest", node("a")))
    assert (result.status, "s.json: kuberthSnapshot: kubernetesVersion" in result.err) == (2, True)
    with pytest.raises(kuberth.InputError, match="kubernetes_version"):
        kuberth.schedule(kuberth.load(node("a")), kubernetes_version=1.4)


def test_a_snapshot_keeps_an_unknown_key_without_its_value(run, tmp_path):
    extra = {"somethingNew": "hunter2"}
    objects = node("a"), pod("p", **extra), new(deployment("web", 1, **extra))
    path = tmp_path / "s.json"
    assert run("snapshot", path, *objects).status == 0
    assert "hunter2" not in path.read_text()
    decisions = run("schedule", "-f", path, "-o", "json").data["decisions"]
    assert [each["decision"].get("node") for each in decisions] == [None, None]


@pytest.mark.parametrize("name", ["saved.json", "saved.yaml"])
def test_a_saved_world_keeps_the_version_of_its_source(run, tmp_path, name):
    path = snapshot(tmp_path / "s.json", "v1.36.1", kubelet("a", "v1.35.0"), pod("p"))
    saved = tmp_path / name
    for command in ("schedule", "simulate"):
        assert run(command, "-f", path, "--save", saved).status == 0
        assert run("schedule", "-f", saved, "-o", "json").data["kubernetesVersion"] == "1.36"
    kuberth.schedule(kuberth.load(path)).world.save(saved)
    assert kuberth.load(saved).kubernetes_version == "1.36"
