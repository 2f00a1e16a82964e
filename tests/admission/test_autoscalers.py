"""The replicas of autoscaled workloads."""

import pytest

import kuberth
from tests.admission.worlds import running, warnings_of, workload
from tests.builders import new, resource

TARGET = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}


def hpa(least=3, most=6, version="v2"):
    spec = {"scaleTargetRef": TARGET, "minReplicas": least, "maxReplicas": most}
    return new(
        resource(f"autoscaling/{version}", "HorizontalPodAutoscaler", "web", "default", spec=spec)
    )


def scaled_object(notes=None, **spec):
    spec = {"scaleTargetRef": {"name": "web"}, "maxReplicaCount": 5, **spec}
    meta = {"annotations": notes or {}}
    return new(resource("keda.sh/v1alpha1", "ScaledObject", "web", "default", meta=meta, spec=spec))


def sizes(*sources):
    levels = "min", "current", "max"
    return [len(kuberth.load(*sources, hpa=each).objects("Pod")) for each in levels]


@pytest.mark.parametrize(
    ("replicas", "scalers", "expected"),
    [
        (1, [hpa()], [3, 3, 6]),
        (4, [hpa(version="v1")], [3, 4, 6]),
        (9, [hpa(version="v2beta2")], [3, 6, 6]),
        (0, [hpa()], [0, 0, 0]),
        (1, [scaled_object()], [0, 1, 5]),
        (0, [scaled_object(minReplicaCount=2), hpa()], [2, 2, 5]),
        (0, [scaled_object(minReplicaCount=2, idleReplicaCount=0)], [2, 0, 5]),
        (1, [scaled_object({"autoscaling.keda.sh/paused": "true"})], [1, 1, 1]),
        (1, [scaled_object({"autoscaling.keda.sh/paused-replicas": "4"})], [4, 4, 4]),
    ],
)
def test_an_autoscaler_bounds_the_replicas(replicas, scalers, expected):
    assert sizes(workload("Deployment", replicas), *scalers) == expected


def test_a_running_workload_keeps_its_size_under_a_manifest_with_fewer():
    dump = running(workload("Deployment", 5), hpa())
    assert sizes(*dump) == sizes(*dump, workload("Deployment", 1)) == [3, 5, 6]
    assert sizes(*dump, hpa(7, 8)) == [7, 7, 8]


def test_an_autoscaler_without_its_workload_gets_a_warning():
    [warning] = warnings_of(hpa())
    assert warning.endswith("has no effect, as the input has no Deployment web to scale")
    with pytest.warns(kuberth.InputWarning, match="no autoscaler"):
        kuberth.load(workload("Deployment"), hpa="max")


def test_bad_bounds_and_levels_are_errors():
    with pytest.raises(
        kuberth.InputError, match=r"default/web: spec\.maxReplicas: must be at least"
    ):
        kuberth.load(hpa(3, 2))
    with pytest.raises(kuberth.InputError, match="hpa: expected min, current or max"):
        kuberth.load(hpa(), hpa="peak")
