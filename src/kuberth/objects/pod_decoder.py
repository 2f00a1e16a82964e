"""Decodes pods so that those of one workload share their equal parts.

Sharing saves memory and validation, and lets the scheduler cache by the identity of a part:

- Pods that are new or pending, and whose `spec` is the same text, share one `PodSpec`.
- Stored pods always differ a little: in their node, their token volume, their claims or, in a
  DaemonSet, their node affinity. They share the other fields of the spec, their labels, their
  owner references and most of their status.

Parts are recognised by their JSON, in caches of bounded size, so equal parts need not be identical.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import fields, force_setattr, replace

from kuberth.objects.meta import Fields, Metadata, Source
from kuberth.objects.pod import (
    SPEC_KEYS,
    Condition,
    Container,
    ContainerStatus,
    Pod,
    PodSpec,
    PodStatus,
)
from kuberth.objects.sharing import SharedParts

Part = TypeVar("Part")

_MAX_CACHED = 4096
_ABSENT = Raw()
_NO_SPEC = Raw(b"{}")
_NO_STATUS = PodStatus()
_NO_AFFINITY = PodSpec().affinity
_encode = msgspec.json.Encoder().encode


class _Cache(dict[bytes, Part]):
    """Maps JSON to the value that it decodes to. It starts afresh when it is full."""

    def __init__(self, decode: Callable[[bytes], Part]) -> None:
        self._decode = decode

    def __missing__(self, text: bytes) -> Part:
        return self.keep(text, self._decode(text))

    def keep(self, text: bytes, part: Part) -> Part:
        if len(self) == _MAX_CACHED:
            self.clear()
        self[text] = part
        return part


def _undecoded(view: type[Struct], *decoded: str, **types: tuple[Any, Any]) -> Any:
    """Make a mutable type with the view's fields, each left as JSON.

    The fields named in `decoded` keep their type, and `types` gives others a type and a default.
    Encoding an instance gives JSON with only the fields that the view reads, which is a cache key.
    """
    types |= {each.name: (each.type, each.default) for each in fields(view) if each.name in decoded}
    return msgspec.defstruct(
        view.__name__,
        [(each.name, *types.get(each.name, (Raw, _ABSENT))) for each in fields(view)],
        rename={each.name: each.encode_name for each in fields(view)},
        omit_defaults=True,
        gc=False,
    )


def _closed(base: type[Struct]) -> Any:
    """Extend a type to every key in `SPEC_KEYS`, left as JSON, and make it refuse any other."""
    others = sorted(SPEC_KEYS.difference(base.__struct_encode_fields__))
    return msgspec.defstruct(
        "PodSpec",
        [(key, Raw, _ABSENT) for key in others],
        bases=(base,),
        forbid_unknown_fields=True,
        gc=False,
    )


def _list_of(view: type[Struct]) -> tuple[Any, Any]:
    item = _undecoded(view)
    return tuple[item, ...], ()  # type: ignore[valid-type]


_Spec = _undecoded(
    PodSpec,
    "node_name",
    "volumes",
    containers=_list_of(Container),
    init_containers=_list_of(Container),
)
_Status = _undecoded(
    PodStatus,
    "start_time",
    conditions=_list_of(Condition),
    container_statuses=_list_of(ContainerStatus),
    init_container_statuses=_list_of(ContainerStatus),
)


class _PodOutline(Fields, frozen=True):
    """A pod whose spec and status are still JSON."""

    api_version: str = ""
    kind: str = ""
    metadata: Metadata = Metadata()
    spec: Raw = _NO_SPEC
    status: Raw = _ABSENT


def _parts_decoder(spec: Any) -> Callable[[Raw], Any]:
    parts = [
        ("api_version", str, ""),
        ("kind", str, ""),
        ("metadata", Metadata, Metadata()),
        ("spec", spec, msgspec.field(default_factory=spec)),
        ("status", _Status, msgspec.field(default_factory=_Status)),
    ]
    return msgspec.json.Decoder(msgspec.defstruct("_Parts", parts, rename="camel", gc=False)).decode


_outline = msgspec.json.Decoder(_PodOutline).decode
_parts = _parts_decoder(_closed(_Spec))
_parts_with_any_keys = _parts_decoder(_Spec)
_check_keys = msgspec.json.Decoder(_closed(Struct)).decode
_keys = msgspec.json.Decoder(dict[str, Raw]).decode
_spec = msgspec.json.Decoder(PodSpec).decode
_status = msgspec.json.Decoder(PodStatus).decode
_affinity = msgspec.json.Decoder(type(_NO_AFFINITY)).decode


def _unknown_keys(spec: bytes | Raw) -> tuple[str, ...]:
    found = _keys(spec).items()
    return tuple(sorted(k for k, value in found if k not in SPEC_KEYS and bytes(value) != b"null"))


def _whole_spec(text: bytes) -> PodSpec:
    try:
        _check_keys(text)
    except msgspec.ValidationError:
        return replace(_spec(text), unknown_keys=_unknown_keys(text))
    return _spec(text)


class PodDecoder:
    """Decodes the pods of one input. It raises msgspec.ValidationError for a faulty one."""

    def __init__(self, shared: SharedParts) -> None:
        self._shared = shared
        self._whole_specs: _Cache[PodSpec] = _Cache(_whole_spec)
        self._sibling_specs: _Cache[PodSpec] = _Cache(_spec)
        self._statuses: _Cache[PodStatus] = _Cache(_status)
        self._affinities = _Cache(_affinity)
        self._expects_stored = False

    def decode(self, raw: Raw, source: Source) -> Pod | None:
        """Return the pod, or None if `raw` is some other object."""
        # Inputs have long runs of stored pods or of new ones, so this guess saves a pass.
        if self._expects_stored:
            return self._decode_stored(raw, source)
        outline = _outline(raw)
        if outline.kind != "Pod" or outline.api_version != "v1":
            return None
        if outline.metadata.uid:
            self._expects_stored = True
            return self._decode_stored(raw, source)
        spec = self._whole_specs[bytes(outline.spec)]
        status = _NO_STATUS if outline.status is _ABSENT else self._statuses[bytes(outline.status)]
        return Pod("v1", "Pod", outline.metadata, source, spec, status)

    def _decode_stored(self, raw: Raw, source: Source) -> Pod | None:
        try:
            parts, is_known = _parts(raw), True
        except msgspec.ValidationError:
            parts, is_known = _parts_with_any_keys(raw), False
        if parts.kind != "Pod" or parts.api_version != "v1":
            return None
        meta, status = parts.metadata, parts.status
        if not meta.uid:
            self._expects_stored = False
            return self.decode(raw, source)
        self._shared.share_metadata(meta)

        if not is_known:
            spec = self._whole_specs[bytes(_outline(raw).spec)]
        elif parts.spec.node_name:
            spec = self._stored_spec(parts.spec)
        else:
            specs, text = self._whole_specs, bytes(_outline(raw).spec)
            spec = specs.get(text) or specs.keep(text, self._stored_spec(parts.spec))

        started, status.start_time = status.start_time, None
        status = self._statuses[_encode(status)]
        if started:
            status = replace(status, start_time=started)
        return Pod("v1", "Pod", meta, source, spec, status)

    def _stored_spec(self, parts: Any) -> PodSpec:
        """Build a spec from a sibling's, and from the fields in which siblings differ."""
        node, volumes, written = parts.node_name, parts.volumes, parts.affinity
        parts.node_name, parts.volumes, parts.affinity = "", (), _ABSENT
        parts.hostname = _ABSENT  # It would set each pod of a StatefulSet apart.
        sibling = self._sibling_specs.get(text := _encode(parts))
        if sibling is None:
            sibling = self._sibling_specs.keep(text, _spec(text))
            self._shared.share_spec(sibling)
            force_setattr(sibling, "volumes", volumes)
        elif len(volumes) == len(sibling.volumes):
            volumes = tuple(map(_either, sibling.volumes, volumes))
        affinity = _NO_AFFINITY if written is _ABSENT else self._affinities[bytes(written)]
        node = self._shared.name(node)
        return replace(sibling, node_name=node, volumes=volumes, affinity=affinity)


def _either(known: Part, new: Part) -> Part:
    return known if known == new else new
