import pytest

from kuberth.objects.pod import Pod
from kuberth.objects.policy import Namespace, PodDisruptionBudget
from kuberth.objects.storage import PersistentVolume, PersistentVolumeClaim
from tests.admission.worlds import (
    admitted,
    bare_pod,
    names,
    policy,
    running,
    scratch_volume,
    warnings_of,
    workload,
)
from tests.builders import (
    ZONE,
    budget,
    claim,
    new,
    pod,
    resource,
    selector,
    spread,
    storage_class,
    volume,
)

DEFAULT = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
LIMITS = policy(
    "LimitRange", "limits", spec={"limits": [{"type": "Container", "default": {"cpu": "1"}}]}
)


def bindings(world):
    return {each.name: each.spec.volume_name for each in world.all(PersistentVolumeClaim)}


def test_defaults_are_for_new_pods_in_the_limit_ranges_namespace():
    pods = [pod("stored"), new(pod("new")), new(pod("elsewhere", namespace="other"))]
    specs = [each.spec for each in admitted(LIMITS, *pods).all(Pod)]
    assert [each.containers[0].resources.requests for each in specs] == [{}, {"cpu": "1"}, {}]
    assert [len(each.tolerations) for each in specs] == [0, 2, 2]


def test_a_limit_range_that_would_refuse_pods_is_named_once_for_a_workload():
    (warning,) = warnings_of(LIMITS, workload("StatefulSet", 3, pods={"cpu": "2"}))
    assert warning == (
        'app.yaml: Pod default/web-0: it and 2 more like it are not created: Pod "web-0" is'
        ' invalid: spec.containers[0].resources.requests: Invalid value: "2": must be less than or'
        " equal to cpu limit of 1"
    )


def test_replicas_share_one_spec():
    pods = admitted(LIMITS, workload("Deployment", 50)).all(Pod)
    assert len({id(each.spec) for each in pods}) == 1


def test_missing_classes_are_taken_from_the_stored_pods():
    classes, warnings = {"priorityClassName": "high", "runtimeClassName": "sandbox"}, []
    example = pod("stored", priority=900, overhead={"cpu": "1"}, **classes)
    world = admitted(example, bare_pod(**classes), warnings=warnings)
    spec = world.get(Pod, "solo", "default").spec
    assert (spec.priority, spec.overhead) == (900, {"cpu": "1"})
    assert "PriorityClass high is not in the input; assuming priority 900" in warnings[0]
    assert "RuntimeClass sandbox is not in the input" in warnings[1]


def test_label_keys_take_each_pods_own_value():
    constraint = spread(ZONE, "web", matchLabelKeys=["apps.kubernetes.io/pod-index"])
    world = admitted(workload("StatefulSet", pods={"topologySpreadConstraints": [constraint]}))
    selectors = (p.spec.topology_spread_constraints[0].label_selector for p in world.all(Pod))
    assert [each.match_expressions[0].values for each in selectors] == [("0",), ("1",)]


def test_a_new_namespace_is_labelled_with_its_name():
    (namespace,) = admitted(new(resource("v1", "Namespace", "shop"))).all(Namespace)
    assert namespace.metadata.labels == {"kubernetes.io/metadata.name": "shop"}


def test_the_newest_default_class_goes_to_claims_that_name_none():
    classes = [
        storage_class(name, meta=DEFAULT | {"creationTimestamp": f"{year}-01-01T00:00:00Z"})
        for name, year in (("old", 2020), ("recent", 2024))
    ]
    claims = [new(claim("a", storageClassName=None)), new(claim("b", storageClassName=""))]
    world = admitted(*classes, *claims, claim("stored", storageClassName=None))
    assert [each.class_name for each in world.all(PersistentVolumeClaim)] == ["recent", "", None]


def test_a_new_default_class_goes_to_a_stored_claim_that_waits_for_one():
    world = admitted(claim("stored", storageClassName=None), new(storage_class(meta=DEFAULT)))
    assert [each.class_name for each in world.all(PersistentVolumeClaim)] == ["disk"]


def test_each_claim_binds_to_the_smallest_free_volume_that_serves_it():
    volumes = [volume(f"v{size}", f"{size}Gi", labels={"size": size}) for size in "54321"]
    claims = [
        claim("selective", selector=selector(size="3")),
        *(claim(name, "2Gi") for name in "abc"),
        claim("named", volumeName="v4"),
    ]
    manual = storage_class(
        provisioner="kubernetes.io/no-provisioner", volumeBindingMode="Immediate"
    )
    world = admitted(manual, *volumes, *map(new, claims))
    assert bindings(world) == {"selective": "v3", "a": "v2", "b": "v5", "c": "", "named": "v4"}


def test_stored_claims_and_volumes_are_left_apart():
    assert bindings(admitted(volume("v"), claim("a"))) == {"a": ""}
    assert bindings(admitted(new(volume("v")), claim("a"))) == {"a": "v"}


def test_a_class_that_binds_late_leaves_its_claims_to_the_scheduler():
    assert bindings(admitted(storage_class(), volume("v"), new(claim("a")))) == {"a": ""}


def test_a_class_that_binds_at_once_provisions_within_its_topology():
    zones = [{"matchLabelExpressions": [{"key": ZONE, "values": ["east"]}]}]
    eager, warnings = storage_class(volumeBindingMode="Immediate", allowedTopologies=zones), []
    world = admitted(eager, new(claim("a")), new(claim("b")), warnings=warnings)
    assert list(bindings(world).values()) == names(world, PersistentVolume)
    reaches = {str(each.spec.node_affinity.required) for each in world.all(PersistentVolume)}
    assert reaches == {f"{ZONE}=east"}
    assert ["provisions at once" in each for each in warnings] == [True]


def test_a_claim_whose_class_is_missing_is_said_to_stay_unbound():
    (warning,) = warnings_of(new(claim("a")))
    assert warning.endswith("default/a: stays unbound, as the input has no StorageClass disk")


def test_each_new_pod_gets_its_ephemeral_claim():
    world = admitted(storage_class(), workload("Job", pods={"volumes": [scratch_volume()]}))
    assert list(bindings(world)) == [f"{name}-scratch" for name in names(world)]


@pytest.mark.parametrize(
    ("size", "allowed"),
    [
        ({"minAvailable": 2}, 3),
        ({"minAvailable": "50%"}, 2),
        ({"maxUnavailable": 1}, 1),
        ({"maxUnavailable": "50%"}, 3),
    ],
)
def test_a_new_budget_gets_its_status(size, allowed):
    fresh = new(budget("web", 0)) | {"spec": {"selector": selector(app="web"), **size}}
    dump = running(workload("Deployment", 5))
    for world in (admitted(*dump, fresh), admitted(*dump, budget("web", 0), fresh)):
        assert [b.status.disruptions_allowed for b in world.all(PodDisruptionBudget)] == [allowed]


def test_a_stored_budget_keeps_its_status():
    (stored,) = admitted(budget("web", 4)).all(PodDisruptionBudget)
    assert stored.status.disruptions_allowed == 4
