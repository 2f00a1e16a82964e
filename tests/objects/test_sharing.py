"""Stored objects share their equal parts, and sharing changes no value."""

import json
import random

import msgspec
import pytest
from msgspec import Raw

from kuberth.objects.decode import Decoder
from kuberth.objects.errors import InputError
from kuberth.objects.kinds import VIEWS

TOLERATIONS = [{"key": "a", "operator": "Exists", "tolerationSeconds": 10**30}]
TERM = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "web"}}}
SPEC = {
    "containers": [{"name": "app", "resources": {"requests": {"cpu": "1"}}}],
    "tolerations": TOLERATIONS,
    "nodeSelector": {"pool": "a"},
    "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [TERM]}},
    "topologySpreadConstraints": [TERM | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}],
}


def stored_pod(name, **spec):
    token = f"kube-api-access-{name}"
    container = SPEC["containers"][0] | {"volumeMounts": [{"name": token}]}
    own = {"containers": [container], "volumes": [{"name": "config"}, {"name": token}]}
    metadata = {
        "name": name,
        "uid": name,
        "labels": {"app": "web"},
        "ownerReferences": [{"kind": "ReplicaSet", "name": "web"}],
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": SPEC | own | spec}


def decoded(*manifests):
    decode = Decoder()
    return [decode(Raw(json.dumps(each).encode())) for each in manifests]


def test_pods_of_one_workload_share_their_parts():
    a, b, pending = decoded(
        stored_pod("a", nodeName="n1"), stored_pod("b", nodeName="n2"), stored_pod("c")
    )
    for other in (b, pending):
        assert a.spec.containers is other.spec.containers
        assert a.spec.affinity is other.spec.affinity
        assert a.spec.tolerations is other.spec.tolerations
        assert a.spec.node_selector is other.spec.node_selector
        assert a.spec.topology_spread_constraints is other.spec.topology_spread_constraints
        assert a.spec.volumes[0] is other.spec.volumes[0]
        assert a.metadata.labels is other.metadata.labels
        assert a.metadata.owner_references is other.metadata.owner_references
    assert [pod.spec.node_name for pod in (a, b, pending)] == ["n1", "n2", ""]
    assert b.spec.volumes[1].name == "kube-api-access-b"


def test_stored_pods_that_wait_and_are_alike_share_their_spec():
    a, b = decoded(stored_pod("a", **SPEC, volumes=[]), stored_pod("b", **SPEC, volumes=[]))
    assert a.spec is b.spec


def test_a_fault_in_a_stored_pod_names_its_whole_path():
    faulty = stored_pod("b", containers=[{"resources": {"requests": {"cpu": "x"}}}])
    with pytest.raises(InputError, match=r"Pod b: spec.containers\[0\].resources.requests\[cpu\]"):
        decoded(stored_pod("a"), faulty)


def random_object(rng, name):
    def some(fields):
        return {key: rng.choice(values) for key, values in fields.items() if rng.random() < 0.7}

    labels = [{}, {"app": "web"}, {"app": "db"}, {"a": "1", "b": "2"}, {"b": "2", "a": "1"}]
    resources = [{"requests": {"cpu": amount}} for amount in (1, 1.0, "1", "2")]
    containers = [[{"name": "app", "resources": each}] for each in resources]
    spec = some(
        {key: [value] for key, value in SPEC.items()}
        | {"containers": containers, "initContainers": containers, "nodeName": ["n1", "n2"]}
        | {"nodeSelector": labels, "priority": [0, 1], "hostNetwork": [True, False]}
        | {"volumes": [[], [{"name": "a"}], [{"name": "b"}], [{"name": "a", "emptyDir": {}}]]}
    )
    metadata = some({"uid": [name], "namespace": "ab", "labels": labels, "annotations": labels})
    status = some(
        {
            "phase": ["Running", "Pending"],
            "startTime": ["2025-01-01T00:00:00Z", "2025-01-02T00:00:00Z"],
            "conditions": [[{"type": "Ready", "status": each}] for each in ("True", "False")],
            "containerStatuses": containers,
        }
    )
    template = {"metadata": some({"labels": labels}), "spec": spec}
    workload = {"selector": {"matchLabels": rng.choice(labels)}, "template": template}
    api_version, kind, body = rng.choice(
        [("v1", "Pod", {"spec": spec, "status": status})] * 3
        + [("apps/v1", "Deployment", {"spec": workload})]
        + [("v1", "Service", {"spec": {"selector": rng.choice(labels)}})]
    )
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata | {"name": name}} | body


@pytest.mark.parametrize("capacity", [7, 4096])
def test_sharing_changes_no_value(capacity):
    rng, decode = random.Random(capacity), Decoder(capacity)
    texts = [json.dumps(random_object(rng, f"o{n}")).encode() for n in range(1500)]
    for text, obj in [(text, decode(Raw(text))) for text in texts]:
        alone = msgspec.json.decode(text, type=VIEWS[obj.group_kind])
        assert repr(obj) == repr(msgspec.structs.replace(alone, source=obj.source))
