"""Reads a manifest that is Python data as if it were in a file."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from kuberth.files.documents import Document
from kuberth.files.helm import without_idle_hooks
from kuberth.files.read import objects_in
from kuberth.files.snapshots import read_stamp
from kuberth.objects.decode import Decoder
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import Object
from kuberth.objects.release import Versions


def read_mapping(
    mapping: Mapping[str, Any], where: str, warn: Warn, versions: Versions | None = None
) -> Iterator[Object]:
    """Yield the objects of a manifest or a List. `where` names it in errors."""
    try:
        raw = msgspec.Raw(msgspec.json.encode(mapping, enc_hook=_plain))
        document = Document.of(raw, where)
        read_stamp(document, warn, versions)
        yield from without_idle_hooks(objects_in(document, Decoder()), warn)
    except (TypeError, UnicodeEncodeError) as error:
        raise InputError(f"{where}: {error}") from None
    except RecursionError:
        raise InputError(f"{where}: is nested too deeply") from None


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # A notebook's numbers often come from NumPy.
        return value.tolist()
    raise TypeError(f"holds a value of type {type(value).__name__}, which is not JSON data")
