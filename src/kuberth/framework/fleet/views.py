"""Typed views of custom resources, which a world holds as generic objects."""

from functools import cache
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from kuberth.objects.decode import Decoder, convert, plain
from kuberth.objects.manifest import manifest
from kuberth.objects.meta import Object
from kuberth.objects.world import View

Patch = dict[str, Any]
"""A JSON merge patch."""

_decode = Decoder()


def view_of(obj: Object, view: type[View]) -> View:
    """Decode a generic object as `view`. Raises an InputError naming the file, object and field."""
    try:
        typed: View = _decoder(view).decode(obj.source.raw)
    except (msgspec.ValidationError, RecursionError):
        data = plain(obj.source.raw, obj.describe())
        data.pop("<source>", None)
        typed = convert(data, view, obj.describe())
    return replace(typed, metadata=obj.metadata, source=obj.source)


def patched(obj: Object, *patches: Patch) -> Object:
    """Apply merge patches in order, as an API server would, and return a new generic object."""
    data = manifest(Object(obj.api_version, obj.kind, obj.metadata, obj.source))
    for patch in patches:
        data = _merged(data, patch)
    return _decode(Raw(msgspec.json.encode(data)), obj.source.where)


def _merged(data: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    data = data if isinstance(data, dict) else {}
    for key, value in patch.items():
        if value is None:
            data.pop(key, None)
        else:
            data[key] = _merged(data.get(key), value)
    return data


@cache
def _decoder(view: type[Object]) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(view)
