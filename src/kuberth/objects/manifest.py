"""Turns a typed view back into the whole object, keeping the fields that views leave out."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import astuple, fields, replace

from kuberth.objects.decode import Decoder, api_version_of, plain, with_type
from kuberth.objects.meta import Object

_NOTHING = Raw(b"null")
_UNWRITTEN = Object().source
_SHARED_TEMPLATES = 4096
_mapping = msgspec.json.Decoder(dict[str, Raw] | None).decode
_sequence = msgspec.json.Decoder(list[Raw] | None).decode


def manifest(obj: Object) -> dict[str, Any]:
    """Return the object as plain data: as it was read, with any changes made to its view."""
    return dict(plain(next(manifests_as_json([obj])), obj.describe()))


def manifests_as_json(objects: Iterable[Object]) -> Iterator[bytes]:
    """Yield each object's `manifest` as JSON. Unchanged parts are copied as they are."""
    decode, encode = Decoder(), msgspec.json.Encoder().encode
    templates: dict[tuple[bytes, str], Object] = {}
    for obj in objects:
        if not obj.source.generated:
            before = _as_read(obj, decode)
        elif (key := (bytes(obj.source.raw), obj.kind)) in templates:
            before = templates[key]
        else:
            if len(templates) == _SHARED_TEMPLATES:
                templates.clear()
            before = templates[key] = _as_read(obj, decode)
        if not obj.api_version:
            obj = replace(obj, api_version=before.api_version, kind=obj.kind or before.kind)
        yield encode(_change_fields(before.source.raw, before, obj))


def _as_read(obj: Object, decode: Decoder) -> Object:
    """Decode the object's source again. That of a generated object may lack its kind."""
    raw, where = obj.source.raw, obj.source.where
    if raw == _UNWRITTEN.raw:
        raw = Raw(msgspec.json.encode(replace(obj, source=_UNWRITTEN)))
    before = decode(raw, where)
    if type(before) is type(obj) or type(obj) is Object:
        return before
    return decode(with_type(raw, api_version_of(type(obj)), obj.GROUP_KIND.kind), where)


def _change(written: Raw, before: Any, after: Any) -> Any:
    """Make the change from `before` to `after` in `written`, which has more fields than both."""
    if isinstance(after, Struct) and type(before) is type(after):
        return _change_fields(written, before, after)
    if before and isinstance(after, tuple):
        return _change_items(written, before, after)
    return after


def _change_fields(written: Raw, before: Struct, after: Struct) -> Any:
    merged: dict[str, Any] | None = None
    pairs = zip(_keys(type(before)), astuple(before), astuple(after), strict=False)
    for (key, default), old, new in pairs:
        if old is new or key == "<source>" or old == new:
            continue
        if merged is None:
            merged = _mapping(written) or {}
        if new == default and not isinstance(new, Struct):
            merged.pop(key, None)
        elif (changed := _change(merged.get(key, _NOTHING), old, new)) is not _NOTHING:
            merged[key] = changed
    return written if merged is None else merged


def _change_items(written: Raw, before: tuple[Any, ...], after: tuple[Any, ...]) -> list[Any]:
    """Change a list. Items may have moved or gone, so each is matched by value or name."""
    origins = list(zip(_sequence(written) or (), before, strict=False))
    items = []
    for item in after:
        name = _name(item)
        for index, (text, old) in enumerate(origins):
            if old == item or (name is not None and name == _name(old)):
                del origins[index]
                items.append(_change(text, old, item))
                break
        else:
            items.append(item)
    return items


def _name(item: Any) -> Any:
    """Return what tells an item from the others in its list: its name, or a port's number."""
    return getattr(item, "container_port", getattr(item, "name", None))


@cache
def _keys(view: type[Struct]) -> list[tuple[str, Any]]:
    """Return the JSON name and the default of each field."""
    return [
        (
            field.encode_name,
            field.default_factory() if callable(field.default_factory) else field.default,
        )
        for field in fields(view)
    ]
