"""VolumeRestrictions, NodeVolumeLimits, VolumeZone, and VolumeBinding for bound claims."""

import pytest

from tests.builders import ZONE, claim, node, node_term, pod, resource, storage_class, volume
from tests.pods.plugins.judging import feasible, message, reasons

STORAGE = "storage.k8s.io/v1"
DRIVER, EBS = "csi.example.com", "ebs.csi.aws.com"
OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"
EBS_ZONE = "topology.ebs.csi.aws.com/zone"
USER = pod("p", claims=["data"])


def bound(name, modes=("ReadWriteOnce",), **fields):
    """A claim and its volume."""
    ref = {"namespace": "default", "name": name}
    return claim(name, bound_to=name, accessModes=list(modes)), volume(name, claimRef=ref, **fields)


def csi_node(name, limit=None, driver=DRIVER, **fields):
    drivers = [{"name": driver, "allocatable": {"count": limit}}]
    return resource(STORAGE, "CSINode", name, spec={"drivers": drivers}, **fields)


def mounting(name, source, disk, **spec):
    return pod(name, volumes=[{"name": "disk", source: disk}], **spec)


RBD = {"image": "one", "monitors": ["m1", "m2"]}
READ_ONLY = {"readOnly": True}


@pytest.mark.parametrize(
    ("source", "theirs", "change", "expected"),
    [
        ("gcePersistentDisk", {"pdName": "one"}, {}, "b"),
        ("gcePersistentDisk", {"pdName": "one"}, {"pdName": "two"}, "ab"),
        ("gcePersistentDisk", {"pdName": "one"}, READ_ONLY, "b"),
        ("gcePersistentDisk", {"pdName": "one"} | READ_ONLY, {}, "ab"),
        ("awsElasticBlockStore", {"volumeID": "vol-1"} | READ_ONLY, {}, "b"),
        ("iscsi", {"iqn": "one", "lun": 0}, {"lun": 1}, "b"),
        ("rbd", RBD, {"monitors": ["m2"]}, "b"),
        ("rbd", RBD, {"monitors": ["m3"]}, "ab"),
        ("rbd", RBD, {"pool": "other"}, "ab"),
    ],
)
def test_two_pods_on_a_node_cannot_write_one_disk(source, theirs, change, expected):
    world = node("a"), node("b"), mounting("running", source, theirs, on="a")
    assert feasible(mounting("p", source, theirs | change), *world) == expected


@pytest.mark.parametrize(("mode", "expected"), [("ReadWriteOnce", "ab"), ("ReadWriteOncePod", "")])
def test_a_claim_for_one_pod_blocks_every_node(mode, expected):
    world = node("a"), node("b"), *bound("data", [mode]), pod("running", on="a", claims=["data"])
    assert feasible(USER, *world) == expected


@pytest.mark.parametrize(
    ("limit", "claims", "expected"),
    [
        (None, ["data"], "a"),
        (2, ["data"], "a"),
        (1, ["data"], ""),
        (0, ["shared"], "a"),
        (2, ["data", "shared"], "a"),
        (2, ["data", "unprovisioned"], ""),
        (1, ["foreign"], "a"),
    ],
)
def test_a_driver_attaches_only_so_many_distinct_volumes(limit, claims, expected):
    foreign = bound("foreign", csi={"driver": "other.example.com", "volumeHandle": "x"})
    storage = *bound("data"), *bound("shared"), *foreign, claim("unprovisioned"), storage_class()
    sharers = [pod(name, on="a", claims=["shared"]) for name in ("one", "two")]
    world = node("a"), csi_node("a", limit), *storage, *sharers
    assert feasible(pod("p", claims=claims), *world) == expected


def test_an_attachment_counts_without_its_pod():
    spec = {"attacher": DRIVER, "nodeName": "a", "source": {"persistentVolumeName": "stale"}}
    stale = *bound("stale"), resource(STORAGE, "VolumeAttachment", "stale", spec=spec)
    nodes = node("a"), csi_node("a", 1), node("b"), csi_node("b", 1)
    assert reasons(USER, *nodes, *bound("data"), *stale) == {
        "a": ["node(s) exceed max volume count"]
    }


@pytest.mark.parametrize(("volume_id", "expected"), [("vol-2", ""), ("aws://east/vol-1", "a")])
def test_a_built_in_disk_counts_against_its_driver(volume_id, expected):
    running = pod("running", on="a", claims=["data"])
    storage = bound("data", csi={"driver": EBS, "volumeHandle": "vol-1"})
    subject = mounting("p", "awsElasticBlockStore", {"volumeID": volume_id})
    assert feasible(subject, node("a"), csi_node("a", 1, EBS), running, *storage) == expected


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({}, "abcd"),
        ({ZONE: "east"}, "ad"),
        ({ZONE: "east__west"}, "abd"),
        ({OLD_ZONE: "east"}, "acd"),
        ({"topology.kubernetes.io/region": "north"}, "d"),
    ],
)
def test_a_volumes_zone_label_keeps_to_nodes_there_or_in_no_zone(labels, expected):
    nodes = node("a", zone="east"), node("b", zone="west"), node("c", labels={OLD_ZONE: "east"})
    assert feasible(USER, *nodes, node("d"), *bound("data", labels=labels)) == expected


def test_a_bound_volume_must_be_in_reach():
    assert reasons(USER, node("a"), node("b"), *bound("data", on="b")) == {
        "a": ["node(s) didn't match PersistentVolume's node affinity"]
    }


def requiring(key):
    return {"nodeAffinity": {"required": {"nodeSelectorTerms": [node_term(key, "In", "east")]}}}


@pytest.mark.parametrize(
    ("place", "expected"),
    [({}, "abc"), (requiring(ZONE), "ac"), (requiring(OLD_ZONE), "c")]
    + [({"labels": {key: "east"}}, "ac") for key in (ZONE, OLD_ZONE)],
)
def test_a_migrated_node_needs_the_drivers_zone_label_for_a_built_in_disk(place, expected):
    migrated = {
        "annotations": {"storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs"}
    }
    nodes = [node(name, zone="east") for name in "ab"] + [node("c", labels={EBS_ZONE: "east"})]
    drivers = [csi_node(name, meta=migrated) for name in "bc"]
    storage = bound("data", csi=None, awsElasticBlockStore={"volumeID": "vol-1"}, **place)
    assert feasible(USER, *nodes, *drivers, *storage) == expected


@pytest.mark.parametrize(
    ("storage", "reason"),
    [
        ([], 'persistentvolumeclaim "data" not found'),
        ([claim("data", bound_to="gone")], 'persistentvolume "gone" not found'),
        (
            [claim("data", meta={"deletionTimestamp": "2025-01-01T00:00:00Z"})],
            'persistentvolumeclaim "data" is being deleted',
        ),
        (
            [claim("data"), storage_class(volumeBindingMode="Immediate")],
            "pod has unbound immediate PersistentVolumeClaims",
        ),
        (
            [claim("data", volumeName="data"), volume("data"), storage_class()],
            "pod has unbound immediate PersistentVolumeClaims",
        ),
    ],
)
def test_an_unusable_claim_is_refused_outright(storage, reason):
    assert message(USER, node("a"), *storage) == f"0/1 nodes are available: {reason}."


def test_an_ephemeral_volume_needs_a_claim_of_the_pods_own():
    source = {"volumeClaimTemplate": {"spec": claim("template")["spec"]}}
    subject = pod("p", volumes=[{"name": "scratch", "ephemeral": source}])
    assert message(subject, node("a"), storage_class(), claim("p-scratch")) == (
        "0/1 nodes are available: "
        "PVC default/p-scratch was not created for pod default/p (pod is not owner)."
    )
