import pytest

from kuberth.estimators import wire
from kuberth.objects.errors import InputError
from tests.builders import node_term


def field(number, *parts):
    """A length-delimited field, written by hand so that the numbers are checked independently."""
    body = b"".join(each.encode() if isinstance(each, str) else each for each in parts)
    size = len(body)
    length = bytes([size]) if size < 128 else bytes([size & 127 | 128, size >> 7])
    return bytes([number << 3 | 2]) + length + body


def cpu(number, amount):
    return field(number, field(1, "cpu"), field(2, field(1, amount)))


SELECTOR = field(1, field(1, field(1, "zone"), field(2, "In"), field(3, "a")))
TOLERATION = field(1, "gpu") + field(2, "Exists") + field(4, "NoExecute") + b"\x28\x3c"
CLAIM = {
    "hardNodeAffinity": {"nodeSelectorTerms": [node_term("zone", "In", "a")]},
    "nodeSelector": {"disk": "ssd"},
    "tolerations": [
        {"key": "gpu", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 60}
    ],
}
OLD_CLAIM = field(1, SELECTOR) + field(2, field(1, "disk"), field(2, "ssd")) + field(3, TOLERATION)
NEEDS = {"resourceRequest": {"cpu": "2"}, "priorityClassName": "high"}
COMPONENT = {"name": "web", "replicaRequirements": NEEDS, "replicas": 3}
ON_WIRE = field(1, "web") + field(2, cpu(2, "2"), field(3, "high"), cpu(4, "2")) + b"\x18\x03"
ASSUMED = [{"namespace": "shop", "components": [COMPONENT]}]
ASSUMED_ON_WIRE = field(1, "shop") + field(2, ON_WIRE)


@pytest.mark.parametrize(
    ("method", "plain", "data"),
    [
        (
            wire.REPLICAS,
            {
                "replicaRequirements": NEEDS | {"nodeClaim": CLAIM, "namespace": "shop"},
                "assumedWorkloads": ASSUMED,
            },
            field(
                2,
                field(1, OLD_CLAIM, field(4, SELECTOR), field(5, TOLERATION)),
                *(cpu(2, "2"), field(3, "shop"), field(4, "high"), cpu(5, "2")),
            )
            + field(3, ASSUMED_ON_WIRE),
        ),
        (
            wire.SETS,
            {"components": [COMPONENT], "namespace": "shop", "assumedWorkloads": ASSUMED},
            field(2, ON_WIRE) + field(3, "shop") + field(4, ASSUMED_ON_WIRE),
        ),
        (
            wire.UNSCHEDULABLE,
            {
                "resource": {"apiVersion": "v", "kind": "K", "namespace": "s", "name": "n"},
                "unschedulableThreshold": 2**35,
            },
            field(2, field(1, "v"), field(2, "K"), field(3, "s"), field(4, "n"))
            + b"\x18\x80\x80\x80\x80\x80\x01",
        ),
    ],
    ids=["replicas", "sets", "unschedulable"],
)
def test_requests_have_karmadas_field_numbers(method, plain, data):
    plain, data = {"cluster": "m"} | plain, field(1, "m") + data
    assert wire.encode_request(method, plain) == data
    assert wire.decode_request(method, data) == plain


def test_an_old_client_is_understood_and_the_newer_twin_wins():
    old = wire.decode_request(wire.REPLICAS, field(2, field(1, OLD_CLAIM), cpu(2, "1")))
    assert old == {"replicaRequirements": {"nodeClaim": CLAIM, "resourceRequest": {"cpu": "1"}}}
    both = wire.decode_request(wire.REPLICAS, field(2, cpu(5, "3"), cpu(2, "1")))
    assert both == {"replicaRequirements": {"resourceRequest": {"cpu": "3"}}}


def test_answers():
    assert wire.encode_answer(300) == b"\x08\xac\x02"
    assert wire.decode_answer(b"") == 0
    assert wire.decode_answer(b"\x08" + b"\xff" * 9 + b"\x01") == -1


@pytest.mark.parametrize("data", [b"\x0a\x05a", field(1, b"\xff"), field(2, field(5, b"\x12\x09"))])
def test_a_garbled_request_is_refused(data):
    with pytest.raises(InputError, match="garbled"):
        wire.decode_request(wire.REPLICAS, data)
