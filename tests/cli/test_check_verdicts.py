"""What `check` says where the input holds more, or less, than the workload."""

import json

import pytest

import kuberth
from tests.builders import deployment, new, node, pod, resource


def test_an_autoscaled_workload_is_not_told_to_lower_its_own_replicas(run):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "minReplicas": 3, "maxReplicas": 9}
    scaler = resource("autoscaling/v2", "HorizontalPodAutoscaler", "load", "default", spec=spec)
    change = node("a"), new(deployment("web", 1, "2"))
    [web] = run("check", "-o", "json", *change, new(scaler)).data["workloads"]
    assert web["fixes"][-1] == "limit the HorizontalPodAutoscaler load to 2"
    limited = scaler | {"spec": spec | {"minReplicas": 2, "maxReplicas": 2}}
    assert run("check", *change, new(limited)).status == 0


@pytest.mark.parametrize(
    ("group", "kind", "field"),
    [
        ("scheduling.k8s.io", "PriorityClass", "priorityClassName"),
        ("node.k8s.io", "RuntimeClass", "runtimeClassName"),
    ],
)
def test_a_class_that_nothing_shows_to_exist_makes_the_outcome_unknown(run, group, kind, field):
    uses = {field: "special"}
    change = node("a"), new(deployment("web", 1, **uses)), new(pod("bare", **uses))

    def outcomes(*cluster):
        data = run("check", "-o", "json", *cluster, *change).data
        return [each["outcome"] for each in data["workloads"]]

    running = pod("old", on="a", **uses)
    special, other = (resource(f"{group}/v1", kind, name) for name in ("special", "other"))
    assert outcomes() == outcomes(other, running) == ["unknown", "unknown"]
    assert outcomes(special) == outcomes(running) == ["ready", "ready"]
    assert f"the input has no {kind} special" in run("check", *change).out


@pytest.mark.parametrize(
    ("kind", "status"),
    [("ResourceQuota", 1), ("HorizontalPodAutoscaler.autoscaling", 1), ("PodDisruptionBudget", 0)],
)
def test_a_kind_that_could_not_be_listed_is_not_taken_to_be_absent(run, tmp_path, kind, status):
    gap = f"{kind} objects may not be listed with these credentials, so the answer ignores them"
    stamp = {"version": 1, "warnings": [gap]}
    path, saved = tmp_path / "snapshot.json", tmp_path / "saved.json"
    path.write_text(json.dumps({"kind": "List", "kuberthSnapshot": stamp, "items": [node("a")]}))
    run("schedule", "-f", path, "--save", saved)
    web = new(deployment("web", 1))
    for cluster in (path, saved):
        result = run("check", "-f", cluster, web)
        assert (result.status, gap in result.out, gap in result.err) == (status, status, True)
    assert run("check", "--allow-unknown", "-f", path, web).status == 0
    with pytest.warns(kuberth.InputWarning, match="may not be listed"):
        world = kuberth.load(path)
    assert kuberth.check(world, web).ok == (not status)
