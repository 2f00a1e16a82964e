import copy
import json

from msgspec import Raw
from msgspec.structs import replace

from kuberth.objects.decode import from_manifest
from kuberth.objects.manifest import manifest, manifests_as_json
from kuberth.objects.meta import Metadata, Source
from kuberth.objects.node import Node, NodeSpec
from kuberth.objects.pod import Condition, Pod, Resources

WRITTEN = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "web", "resourceVersion": "7", "creationTimestamp": None},
    "spec": {
        "nodeName": "a",
        "volumes": None,
        "containers": [
            {"name": "first", "args": ["1"]},
            {"name": "second", "args": ["2"], "ports": [{"containerPort": 80, "name": "http"}]},
        ],
    },
    "status": {"conditions": [{"type": "PodScheduled", "status": "False", "message": "full"}]},
}
POD = from_manifest(WRITTEN)
FIRST, SECOND = WRITTEN["spec"]["containers"]


def spec_with(**changes):
    return manifest(replace(POD, spec=replace(POD.spec, **changes)))["spec"]


def test_an_unchanged_object_is_its_own_text():
    assert list(manifests_as_json([POD])) == [bytes(POD.source.raw)]


def test_a_change_keeps_everything_else():
    expected = copy.deepcopy(WRITTEN)
    expected["metadata"]["namespace"] = "shop"
    assert manifest(replace(POD, metadata=replace(POD.metadata, namespace="shop"))) == expected


def test_a_field_back_at_its_default_goes():
    assert "nodeName" not in spec_with(node_name="")


def test_zero_is_not_a_missing_value():
    assert spec_with(priority=0)["priority"] == 0


def test_items_keep_their_own_fields_when_a_list_shrinks_or_turns():
    assert spec_with(containers=POD.spec.containers[1:])["containers"] == [SECOND]
    assert spec_with(containers=POD.spec.containers[::-1])["containers"] == [SECOND, FIRST]


def test_a_changed_item_keeps_its_other_fields():
    second = POD.spec.containers[1]
    ports = (replace(second.ports[0], host_port=80),)
    changed = replace(second, ports=ports, resources=Resources(requests={"cpu": "1"}))
    assert spec_with(containers=(changed,))["containers"] == [
        SECOND
        | {"resources": {"requests": {"cpu": "1"}}}
        | {"ports": [{"containerPort": 80, "name": "http", "hostPort": 80}]}
    ]


def test_a_new_condition_does_not_inherit_the_old_message():
    status = replace(POD.status, conditions=(Condition("PodScheduled", "True"),))
    assert manifest(replace(POD, status=status))["status"] == {
        "conditions": [{"type": "PodScheduled", "status": "True"}]
    }


def test_generated_pods_share_a_template():
    source = Source("", Raw(json.dumps({"spec": WRITTEN["spec"]}).encode()), generated=True)
    pods = [Pod("v1", "Pod", Metadata(name=name), source, POD.spec) for name in "ab"]
    assert [json.loads(each) for each in manifests_as_json(pods)] == [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": WRITTEN["spec"]}
        for name in "ab"
    ]


def test_an_object_built_in_code():
    assert manifest(Node(metadata=Metadata(name="a"), spec=NodeSpec(unschedulable=True))) == {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": "a"},
        "spec": {"unschedulable": True},
    }
