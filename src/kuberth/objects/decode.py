"""From one object's JSON to its typed view."""

import re
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from kuberth.objects.errors import InputError
from kuberth.objects.kinds import VIEWS
from kuberth.objects.meta import Fields, GroupKind, Metadata, Object, Source
from kuberth.objects.pod import Pod, PodSpec, PodStatus

T = TypeVar("T")

_EMPTY = Raw(b"{}")
_SHARED_PARTS = 4096
_NO_STATUS = PodStatus()


class _Outline(Fields, frozen=True):
    api_version: str = ""
    kind: str = ""
    metadata: Metadata = Metadata()
    spec: Raw = _EMPTY
    status: Raw = _EMPTY


class Decoder:
    """Decodes objects, and lets pods that were written alike share one spec."""

    def __init__(self) -> None:
        self._outline = msgspec.json.Decoder(_Outline).decode
        self._spec = msgspec.json.Decoder(PodSpec).decode
        self._status = msgspec.json.Decoder(PodStatus).decode
        self._specs: dict[bytes, PodSpec] = {}

    def __call__(self, raw: Raw, where: str = "") -> Object:
        source = Source(where, raw)
        try:
            outline = self._outline(raw)
            if outline.kind == "Pod" and outline.api_version == "v1":
                return self._pod(outline, source)
            view = _view(outline.api_version, outline.kind)
            return replace(_decoder(view).decode(raw), source=source)
        except msgspec.ValidationError:
            return _decode_with_care(source)

    def _pod(self, outline: _Outline, source: Source) -> Pod:
        written = bytes(outline.spec)
        spec = self._specs.get(written)
        if spec is None:
            if len(self._specs) == _SHARED_PARTS:
                self._specs.clear()
            spec = self._specs[written] = self._spec(written)
        status = _NO_STATUS if outline.status is _EMPTY else self._status(outline.status)
        return Pod("v1", "Pod", outline.metadata, source, spec, status)


def from_manifest(manifest: dict[str, Any], where: str = "") -> Object:
    return Decoder()(Raw(msgspec.json.encode(manifest)), where)


def convert(value: Any, target: type[T], context: str) -> T:
    """Plain data as a typed value, or an InputError that starts with `context`."""
    try:
        return msgspec.convert(_without_nulls(value), target)
    except msgspec.ValidationError as error:
        raise InputError(f"{context}: {_explain(error)}") from None


def _view(api_version: str, kind: str) -> type[Object]:
    return VIEWS.get(GroupKind(api_version.rpartition("/")[0], kind), Object)


@cache
def _decoder(view: type[Object]) -> msgspec.json.Decoder[Object]:
    return msgspec.json.Decoder(view)


def _decode_with_care(source: Source) -> Object:
    """Read a null as a missing field, as Go does, and name whatever is still wrong."""
    data = msgspec.json.decode(source.raw)
    meta = data.get("metadata") if isinstance(data.get("metadata"), dict) else {}
    named = Metadata(name=str(meta.get("name") or ""), namespace=str(meta.get("namespace") or ""))
    bare = Object(str(data.get("apiVersion") or ""), str(data.get("kind") or ""), named, source)
    view = _view(bare.api_version, bare.kind)
    try:
        return replace(convert(data, view, bare.describe()), source=source)
    except InputError:
        if view is Object:
            return bare  # A fault in a kind that we do not read changes no answer.
        raise


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value if item is not None]
    return value


def _explain(error: msgspec.ValidationError) -> str:
    problem, _, path = str(error).partition(" - at `$")
    path = path.rstrip("`").lstrip(".")
    if own := re.fullmatch(r"(\w+(?:\[.*?\])?): (.*)", problem):
        path, problem = f"{path}.{own[1]}".lstrip("."), own[2]
    return f"{path}: {problem}" if path else problem
