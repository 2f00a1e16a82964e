"""What `check` says where the input holds more, or less, than the workload."""

import pytest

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
