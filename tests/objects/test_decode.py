import json

import pytest
from msgspec import Raw

from kuberth.objects.decode import Decoder, from_manifest
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object


def pod(**fields):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, **fields}


def refusal(manifest):
    with pytest.raises(InputError) as caught:
        from_manifest(manifest, "app.yaml:3")
    return str(caught.value)


@pytest.mark.parametrize("spec", [{"nodeName": "a"}, {"nodeName": "a", "volumes": None}])
def test_pods_written_alike_share_a_spec(spec):
    decode = Decoder()
    first, second = (
        decode(Raw(json.dumps(pod(metadata={"name": name}, spec=spec)).encode())) for name in "ab"
    )
    assert first.spec is second.spec
    assert (second.name, second.spec.node_name) == ("b", "a")


def test_a_null_field_is_a_missing_field():
    obj = from_manifest(pod(spec=None, status=None, metadata={"name": "a", "labels": None}))
    assert (obj.spec.containers, obj.status.phase, obj.metadata.labels) == ((), "", {})


def test_a_null_entry_is_an_empty_value():
    containers = [None, {"resources": {"requests": {"cpu": None}}}]
    spec = from_manifest(pod(spec={"nodeSelector": {"gpu": None}, "containers": containers})).spec
    assert spec.node_selector == {"gpu": ""}
    assert [each.resources.requests for each in spec.containers] == [{}, {"cpu": 0}]


def test_the_nulls_of_real_dumps_take_the_quick_path(monkeypatch):
    monkeypatch.delattr(Decoder, "_decode_leniently")
    status = {"conditions": [{"type": "Ready", "lastProbeTime": None}]}
    obj = from_manifest(pod(metadata={"name": "a", "creationTimestamp": None}, status=status))
    assert obj.status.conditions[0].type == "Ready"


def test_a_whole_float_is_an_integer():
    assert repr(from_manifest(pod(spec={"priority": 3.0})).spec.priority) == "3"


@pytest.mark.parametrize("kind", ["Pod", "Node", "ConfigMap"])
@pytest.mark.parametrize("value", [7, {"where": "elsewhere", "generated": True}])
def test_input_cannot_set_the_source(kind, value):
    source = from_manifest(pod(kind=kind) | {"<source>": value}, "here").source
    assert (source.where, source.generated) == ("here", False)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            {"metadata": {"name": "web", "labels": {"a": "b", "version": 1.2}}},
            "metadata.labels[version]: expected a string, got the number 1.2; put it in quotes",
        ),
        (
            {"spec": {"nodeSelector": {"gpu": True}}},
            "spec.nodeSelector[gpu]: expected a string, got the boolean true; put it in quotes",
        ),
        (
            {"spec": {"containers": [{"ports": [{"protocol": "tcp"}]}]}},
            'spec.containers[0].ports[0].protocol: expected one of SCTP, TCP, UDP, got "tcp"',
        ),
        (
            {"spec": {"containers": [{"resources": {"limits": {"memory": "1GB"}}}]}},
            "spec.containers[0].resources.limits[memory]: '1GB' is not a quantity",
        ),
        ({"spec": {"containers": {}}}, "spec.containers: expected a list, got a mapping"),
        ({"spec": {"priority": "1"}}, 'spec.priority: expected a whole number, got "1"'),
        ({"spec": {"priority": 2**31}}, "spec.priority: must be at most 2147483647"),
        ({"spec": {"preemptionPolicy": []}}, "spec.preemptionPolicy: expected one of Never, "),
        (
            {"spec": {"volumes": [{"persistentVolumeClaim": {}}]}},
            "spec.volumes[0].persistentVolumeClaim.claimName: is required",
        ),
        ({"status": {"startTime": "noon"}}, "status.startTime: expected a time such as"),
    ],
)
def test_messages_name_the_field(fields, message):
    assert refusal(pod(**fields)).startswith(f"app.yaml:3: Pod web: {message}")


@pytest.mark.parametrize(
    ("api_version", "kind", "message"),
    [
        ("v1", "pod", "did you mean Pod?"),
        ("v1", "Pods", "did you mean Pod?"),
        ("apps/v1", "StatfulSet", "did you mean StatefulSet?"),
        ("v1", "\uff30od", "only ASCII"),
        ("extensions/v1beta1", "ReplicaSet", "use apps/v1"),
        ("v1", "ReplicaSet", "use apps/v1"),
        ("apps", "ReplicaSet", "use apps/v1"),
        ("apps/v1", "Pod", "use v1"),
        ("v2", "Pod", "use v1"),
        (1, "Pod", "apiVersion: expected a string"),
    ],
)
def test_a_near_miss_is_refused(api_version, kind, message):
    assert message in refusal(pod(apiVersion=api_version, kind=kind))


@pytest.mark.parametrize(
    ("api_version", "kind", "read_as"),
    [
        ("", "Pod", "v1"),
        (None, "ReplicaSet", "apps/v1"),
        ("policy/v1beta1", "PodDisruptionBudget", "policy/v1beta1"),
    ],
)
def test_a_missing_or_beta_version_is_read(api_version, kind, read_as):
    obj = from_manifest(pod(apiVersion=api_version, kind=kind))
    assert (type(obj).__name__, obj.api_version) == (kind, read_as)


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [
        ("serving.knative.dev/v1", "Service"),
        ("batch.volcano.sh/v1alpha1", "Job"),
        ("longhorn.io/v1beta2", "Node"),
        ("v1", "ServiceAccount"),
        ("v1", "PodTemplate"),
        ("rbac.authorization.k8s.io/v1", "Role"),
    ],
)
def test_other_kinds_are_plain_objects_even_when_faulty(api_version, kind):
    obj = from_manifest(pod(apiVersion=api_version, kind=kind, metadata={"name": "a", "labels": 1}))
    assert type(obj) is Object
    assert obj.name == "a"
