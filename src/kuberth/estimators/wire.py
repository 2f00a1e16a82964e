"""The estimator's protobuf messages, to and from plain data in the shape of a binding's JSON.

Some fields have a twin: newer Karmada releases send the same value in a field whose name ends in
`Bytes`. Data that cannot be decoded raises InputError.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError, Message

from kuberth.objects.errors import InputError

Plain = dict[str, Any]

SERVICE = "github.com.karmada_io.karmada.pkg.estimator.service.Estimator"

# Fields in the order of their numbers. `[T` is a list, and `{T` a map by strings.
# Karmada declares a `Bytes` field as bytes that hold its twin, which is the same on the wire.
_MESSAGES = {
    "ReplicasRequest": "cluster:string replicaRequirements:Requirements assumedWorkloads:[Workload",
    "SetsRequest": (
        "cluster:string components:[Component namespace:string assumedWorkloads:[Workload"
    ),
    "UnschedulableRequest": "cluster:string resource:Reference unschedulableThreshold:int64",
    "Answer": "count:int32",
    "Requirements": (
        "nodeClaim:NodeClaim resourceRequest:{Quantity namespace:string priorityClassName:string "
        "resourceRequestBytes:{Quantity"
    ),
    "ComponentRequirements": (
        "nodeClaim:NodeClaim resourceRequest:{Quantity priorityClassName:string "
        "resourceRequestBytes:{Quantity"
    ),
    "NodeClaim": (
        "hardNodeAffinity:NodeSelector nodeSelector:{string tolerations:[Toleration "
        "hardNodeAffinityBytes:NodeSelector tolerationsBytes:[Toleration"
    ),
    "Component": "name:string replicaRequirements:ComponentRequirements replicas:int32",
    "Workload": "namespace:string components:[Component",
    "Reference": "apiVersion:string kind:string namespace:string name:string",
    "NodeSelector": "nodeSelectorTerms:[Term",
    "Term": "matchExpressions:[Expression matchFields:[Expression",
    "Expression": "key:string operator:string values:[string",
    "Toleration": "key:string operator:string value:string effect:string tolerationSeconds:int64",
    "Quantity": "text:string",
    # A map is a list of these.
    "stringEntry": "key:string value:string",
    "QuantityEntry": "key:string value:Quantity",
}
_TWIN = "Bytes"


class Method(NamedTuple):
    """One of the estimator's gRPC methods, and the name of its request message."""

    name: str
    request: str

    @property
    def path(self) -> str:
        return f"/{SERVICE}/{self.name}"


REPLICAS = Method("MaxAvailableReplicas", "ReplicasRequest")
SETS = Method("MaxAvailableComponentSets", "SetsRequest")
UNSCHEDULABLE = Method("GetUnschedulableReplicas", "UnschedulableRequest")


def encode_request(method: Method, request: Mapping[str, Any]) -> bytes:
    """Serialize a request, with both of each pair of twin fields.

    Two serialized requests can be concatenated, so that clusters share their common part.
    """
    return _encode(method.request, request)


def decode_request(method: Method, data: bytes) -> Plain:
    """Parse a request. Where both twins of a field are set, the `Bytes` one wins."""
    return dict(_plain(method.request, _parse(method.request, data)))


def encode_answer(count: int) -> bytes:
    return _encode("Answer", {"count": count})


def decode_answer(data: bytes) -> int:
    return int(_plain("Answer", _parse("Answer", data)).get("count", 0))


class _Field(NamedTuple):
    name: str
    type: str
    is_list: bool
    is_map: bool


def _field(text: str) -> _Field:
    name, written = text.split(":")
    is_map, item = written[0] == "{", written.lstrip("[{")
    return _Field(name, f"{item}Entry" if is_map else item, item != written, is_map)


_FIELDS = {name: list(map(_field, text.split())) for name, text in _MESSAGES.items()}


def _build() -> dict[str, type[Message]]:
    declared = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="estimator")
    for name, fields in _FIELDS.items():
        message = file.message_type.add(name=name)
        for number, each in enumerate(fields, 1):
            label = declared.LABEL_REPEATED if each.is_list else declared.LABEL_OPTIONAL
            field = message.field.add(name=each.name, number=number, label=label)
            if each.type in _FIELDS:
                field.type, field.type_name = declared.TYPE_MESSAGE, f".{each.type}"
            else:
                field.type = getattr(declared, f"TYPE_{each.type.upper()}")
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())


_CLASSES = _build()


def _encode(kind: str, value: Mapping[str, Any]) -> bytes:
    return _CLASSES[kind](**_fields_of(kind, value)).SerializeToString()


def _parse(kind: str, data: bytes) -> Message:
    try:
        return _CLASSES[kind].FromString(data)
    except DecodeError:
        raise InputError("the message is garbled") from None


def _fields_of(kind: str, value: Any) -> Any:
    if kind not in _FIELDS:
        return value
    if kind == "Quantity":
        return {"text": str(value)}
    fields = {}
    for name, item_kind, is_list, is_map in _FIELDS[kind]:
        if (given := value.get(name.removesuffix(_TWIN))) is None:
            continue
        if is_map:
            given = [{"key": key, "value": item} for key, item in given.items()]
        items = [_fields_of(item_kind, each) for each in (given if is_list else [given])]
        fields[name] = items if is_list else items[0]
    return fields


def _plain(kind: str, value: Any) -> Any:
    if isinstance(value, bytes):  # protobuf's way with a string that is not UTF-8.
        raise InputError("the message is garbled")
    if kind not in _FIELDS:
        return value
    if kind == "Quantity":
        return _plain("string", value.text) or "0"
    plain = {}
    for descriptor, given in value.ListFields():
        name, item_kind, is_list, is_map = _FIELDS[kind][descriptor.number - 1]
        items = [_plain(item_kind, each) for each in (given if is_list else [given])]
        found = items if is_list else items[0]
        if is_map:
            found = {each.get("key", ""): each.get("value", "") for each in items}
        if found != {} or not name.endswith(_TWIN):
            plain[name.removesuffix(_TWIN)] = found
    return plain
