"""VolumeBinding, for claims that wait for their first pod."""

import pytest

import kuberth
from tests.builders import ZONE, claim, node, pod, resource, selector, storage_class, volume
from tests.pods.plugins.judging import feasible, placements, reasons

NODES = node("a", zone="east"), node("b", zone="west")
LOCAL = storage_class(provisioner="kubernetes.io/no-provisioner")
USER = pod("p", claims=["data"])


def reserved(name, for_claim, **fields):
    return volume(name, "2Gi", claimRef={"namespace": "default", "name": for_claim}, **fields)


@pytest.mark.parametrize(
    ("on_a", "expected"),
    [
        (volume("v", "2Gi", on="a"), "ab"),
        (volume("v", "2G", on="a"), "b"),
        (volume("v", "2Gi", on="a", storageClassName="other"), "b"),
        (volume("v", "2Gi", on="a", accessModes=["ReadOnlyMany"]), "b"),
        (volume("v", "2Gi", on="a", volumeMode="Block"), "b"),
        (volume("v", "2Gi", on="a") | {"status": {"phase": "Released"}}, "b"),
        (reserved("v", "another", on="a"), "b"),
        (reserved("v", "data", on="a"), "a"),
    ],
)
def test_a_claim_needs_a_volume_that_suits_it(on_a, expected):
    storage = LOCAL, claim("data", "2Gi"), on_a, volume("spare", "9Gi", on="b")
    assert feasible(USER, *NODES, *storage) == expected


def test_a_claim_selects_volumes_by_label():
    volumes = volume("slow", on="a"), volume("fast", on="b", labels={"speed": "fast"})
    picky = claim("data", selector=selector(speed="fast"))
    assert reasons(USER, *NODES, LOCAL, picky, *volumes) == {
        "a": ["node(s) didn't find available persistent volumes to bind"]
    }


@pytest.mark.parametrize(
    ("volumes", "expected"),
    [
        ([volume("x", "5Gi")], ""),
        ([volume("x", "5Gi"), volume("y", "5Gi")], "ab"),
        ([volume("x", "5Gi"), volume("y", "1Gi", on="b")], "b"),
        ([volume("x", "5Gi", on="a"), volume("y", "5Gi", on="b")], ""),
    ],
)
def test_each_claim_of_a_pod_needs_its_own_volume(volumes, expected):
    subject, claims = pod("p", claims=["big", "small"]), (claim("big", "5Gi"), claim("small"))
    assert feasible(subject, *NODES, LOCAL, *claims, *volumes) == expected


@pytest.mark.parametrize("first", [volume("x", "2Gi"), reserved("x", "data")])
def test_a_claim_that_is_named_twice_needs_two_volumes(first):
    mounts = [{"name": name, "persistentVolumeClaim": {"claimName": "data"}} for name in "vw"]
    storage = LOCAL, claim("data"), first, volume("y", on="b")
    assert feasible(pod("p", volumes=mounts), *NODES, *storage) == "b"


def test_placed_pods_use_up_the_volumes_from_the_smallest():
    volumes = volume("large", "9Gi"), volume("small", "2Gi"), volume("tiny", "1Mi")
    users = [each for name in "pqr" for each in (pod(name, claims=[name]), claim(name))]
    result = kuberth.schedule(kuberth.load(*NODES, LOCAL, *volumes, *users))
    assert [decision.name for decision in result.unplaced] == ["r"]
    assert {
        each["metadata"]["name"]: each["spec"].get("claimRef", {}).get("name")
        for each in result.world.objects("PersistentVolume")
    } == {"small": "p", "large": "q", "tiny": None}


@pytest.mark.parametrize(
    "storage", [[storage_class()], [LOCAL, volume("x", on="a"), volume("y", on="b")]]
)
def test_pods_that_share_a_claim_follow_the_first(storage):
    pods = [pod(name, "1", claims=["data"]) for name in "pq"]
    assert placements(*NODES, *storage, claim("data"), *pods) == {"p": "a", "q": "a"}


def test_provisioning_keeps_to_the_allowed_topologies():
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": ["west"]}]}]
    assert feasible(USER, *NODES, storage_class(allowedTopologies=allowed), claim("data")) == "b"


@pytest.mark.parametrize(
    ("tracked", "room", "expected"),
    [
        (False, {"capacity": "1Gi"}, "ab"),
        (True, {"capacity": "1Gi"}, ""),
        (True, {"capacity": "2Gi"}, "a"),
        (True, {"capacity": "9Gi", "maximumVolumeSize": "1Gi"}, ""),
        (True, {"capacity": "1Gi", "maximumVolumeSize": "2Gi"}, "a"),
        (True, {}, ""),
    ],
)
def test_provisioning_needs_the_room_that_the_driver_reports(tracked, room, expected):
    api, east = "storage.k8s.io/v1", selector(**{ZONE: "east"})
    driver = resource(api, "CSIDriver", "csi.example.com", spec={"storageCapacity": tracked})
    capacity = resource(api, "CSIStorageCapacity", "east", "default", storageClassName="disk")
    storage = storage_class(), driver, capacity | {"nodeTopology": east} | room
    assert feasible(USER, *NODES, *storage, claim("data", "2Gi")) == expected
