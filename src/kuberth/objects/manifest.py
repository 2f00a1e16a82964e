"""From a typed view back to the whole object."""

from typing import Any

import msgspec
from msgspec.structs import replace

from kuberth.objects.decode import Decoder
from kuberth.objects.meta import Object

_MISSING: Any = object()


def manifest(obj: Object) -> dict[str, Any]:
    """The object as plain data: what was read, with whatever has changed in its view since."""
    written = msgspec.json.decode(obj.source.raw)
    before = _fields(Decoder()(obj.source.raw))
    return dict(_apply(written, before, _fields(obj)))


def _fields(obj: Object) -> Any:
    return msgspec.json.decode(msgspec.json.encode(replace(obj, source=Object().source)))


def _apply(written: Any, before: Any, after: Any) -> Any:
    """Make the change from `before` to `after` in `written`, which has more fields than both."""
    if before == after:
        return written
    if all(isinstance(each, dict) for each in (written, before, after)):
        merged = {key: item for key, item in written.items() if key in after or key not in before}
        for key, item in after.items():
            merged[key] = _apply(written.get(key), before.get(key, _MISSING), item)
        return merged
    if all(isinstance(each, list) for each in (written, before, after)):
        kept = [item for item in written if item is not None]
        return [*map(_apply, kept, before, after), *after[len(before) :]]
    return after
