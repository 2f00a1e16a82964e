import json
from copy import deepcopy

import pytest

from kuberth.objects.errors import InputError
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.storage import PersistentVolumeClaim
from tests.admission.worlds import (
    KINDS,
    admitted,
    bare_pod,
    names,
    of_kind,
    running,
    saved,
    tally,
    workload,
)
from tests.builders import claim, container, new, node, resource

NODES = [node("a"), node("b")]
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
every_kind = pytest.mark.parametrize("kind", KINDS)


@every_kind
def test_an_unchanged_manifest_replaces_nothing(kind):
    dump = running(*NODES, workload(kind, pods={"cpu": "500m"}))
    same = workload(kind, pods={"cpu": 0.5, "dnsPolicy": "ClusterFirst", "hostPID": False})
    assert tally(admitted(*dump, same)) == (2, 0)
    assert tally(admitted(*of_kind(dump, "Node", "Pod"), same)) == (2, 0)


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_a_changed_template_replaces_every_pod(kind):
    first, changed = workload(kind, pods={"cpu": "1"}), workload(kind, pods={"cpu": "2"})
    for before in (running(*NODES, first), saved(admitted(*NODES, first))):
        world = admitted(*before, changed)
        assert tally(world) == (0, 2)
        assert {p.spec.containers[0].resources.requests["cpu"] for p in world.all(Pod)} == {"2"}


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_pods_alone_show_that_a_template_has_changed(kind):
    pods = of_kind(running(*NODES, workload(kind, pods={"cpu": "1"})), "Pod")
    assert tally(admitted(*NODES, *pods, workload(kind, pods={"cpu": "2"}))) == (0, 2)


@pytest.mark.parametrize(
    "change",
    [
        {"terminationGracePeriodSeconds": 0},
        {"automountServiceAccountToken": False},
        {"securityContext": {"runAsUser": 0}},
        {"containers": [container(image="app:2")]},
    ],
)
def test_any_change_to_a_template_rolls_it_out(change):
    dump = running(workload("Deployment"))
    assert tally(admitted(*dump, workload("Deployment", pods=change))) == (0, 2)


def test_dropping_a_field_is_a_change_unless_someone_else_added_it():
    dump = running(workload("Deployment", pods={"nodeSelector": {"disk": "ssd"}}))
    plain = workload("Deployment")
    assert tally(admitted(*dump, plain)) == (0, 2)
    of_kind(dump, "Deployment")[0]["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(plain)}
    assert tally(admitted(*dump, plain)) == (2, 0)


@pytest.mark.parametrize("record", ["", "[1", "[]", '{"spec": 1e999}'])
def test_an_unreadable_last_applied_record_is_no_record(record):
    dump = running(workload("Deployment"))
    of_kind(dump, "Deployment")[0]["metadata"]["annotations"] = {LAST_APPLIED: record}
    assert tally(admitted(*dump, workload("Deployment"))) == (2, 0)


@pytest.mark.parametrize("kind", [*KINDS[:4], "Job"])
def test_scaling_keeps_the_pods_that_are_still_wanted(kind):
    dump = running(workload(kind, 3))
    assert tally(admitted(*dump, workload(kind, 5))) == (3, 2)
    assert tally(admitted(*dump, workload(kind, 1))) == (1, 0)


def test_scaling_down_takes_waiting_pods_first_and_then_cheap_ones():
    dump = running(workload("Deployment", 3))
    waiting, cheap, kept = of_kind(dump, "Pod")
    del waiting["spec"]["nodeName"]
    cheap["metadata"]["annotations"] = {"controller.kubernetes.io/pod-deletion-cost": "-1"}
    assert names(admitted(*dump, workload("Deployment", 1))) == [kept["metadata"]["name"]]


def test_a_manifest_without_replicas_keeps_the_autoscalers_number():
    manifest = workload("Deployment")
    del manifest["spec"]["replicas"]
    assert tally(admitted(*running(workload("Deployment", 5)), manifest)) == (5, 0)


def test_a_dump_in_mid_rollout_is_taken_as_it_is():
    old = of_kind(running(workload("Deployment", pods={"cpu": "1"})), "ReplicaSet", "Pod")
    assert tally(admitted(*old, *running(workload("Deployment", pods={"cpu": "2"})))) == (4, 0)


@pytest.mark.parametrize(
    ("metadata", "observed", "expected"),
    [
        pytest.param({}, 4, (0, 2), id="edited copy"),
        pytest.param({"generation": 5}, 4, (0, 2), id="server-side dry run"),
        pytest.param({"uid": "other"}, None, (0, 2), id="another uid"),
        pytest.param({"generation": 5}, 5, (2, 0), id="newer dump"),
    ],
)
def test_a_stored_copy_is_an_edit_unless_its_controller_has_seen_it(metadata, observed, expected):
    dump = running(workload("StatefulSet"))
    (stored,) = of_kind(dump, "StatefulSet")
    stored["metadata"]["generation"] = 4
    copy = deepcopy(stored) | {"status": {"observedGeneration": observed}}
    copy["metadata"] |= metadata
    copy["spec"]["template"]["spec"]["containers"][0]["image"] = "app:2"
    assert tally(admitted(*dump, copy)) == expected


def test_a_pod_stays_on_its_node_through_the_changes_that_pods_allow():
    edited = bare_pod(labels={"a": "b"}, containers=[container(image="app:2")])
    (pod,) = admitted(*running(bare_pod()), edited).all(Pod)
    assert (pod.spec.node_name, pod.spec.containers[0].image) == ("n", "app:2")
    assert pod.metadata.labels == {"a": "b"}


def test_a_pod_with_any_other_change_is_placed_anew():
    warnings = []
    bigger = bare_pod(containers=[container("2")])
    (pod,) = admitted(*running(bare_pod()), bigger, warnings=warnings).all(Pod)
    assert not pod.spec.node_name
    assert warnings == [
        "app.yaml: Pod default/solo: its spec cannot change in place, so it is placed anew"
    ]


def test_a_claim_stays_bound_under_its_manifest():
    world = admitted(claim("data", bound_to="disk-1"), new(claim("data")) | {"status": {}})
    assert world.get(PersistentVolumeClaim, "data", "default").is_bound


def test_a_node_keeps_what_its_manifest_leaves_out():
    labelled = new(resource("v1", "Node", "a", labels={"gpu": "yes"}))
    (merged,) = admitted(node("a", cpu="7"), labelled).all(Node)
    assert merged.allocatable["cpu"] == "7"
    assert merged.metadata.labels == {"kubernetes.io/hostname": "a", "gpu": "yes"}


def test_a_manifest_without_a_namespace_is_in_the_default_one():
    manifest = workload("Deployment", 3)
    del manifest["metadata"]["namespace"]
    assert tally(admitted(*running(workload("Deployment")), manifest)) == (2, 1)


def test_objects_with_a_name_prefix_never_replace_each_other():
    nameless = bare_pod() | {"metadata": {"generateName": "run-"}}
    taken = bare_pod(*names(admitted(nameless)))
    assert len(admitted(nameless, nameless, taken).all(Pod)) == 3


def test_an_object_needs_a_name():
    with pytest.raises(InputError, match=r"app.yaml: Pod: metadata.name: is required"):
        admitted(bare_pod() | {"metadata": {}})
