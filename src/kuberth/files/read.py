"""Reads Kubernetes objects from files, folders and standard input."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Raw

from kuberth.files.content import STDIN, name_of, read_text
from kuberth.files.documents import Document, Header, documents
from kuberth.files.folders import folder_objects
from kuberth.files.helm import without_idle_hooks
from kuberth.files.shapes import is_object, kind_by_shape
from kuberth.files.snapshots import read_stamp
from kuberth.objects.decode import SNAKE_CASE, Decoder, plain, with_type
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import Object
from kuberth.objects.release import Versions

MAX_LIST_DEPTH = 20
_UNTYPED = Header("", "")
_LIST_FIELDS = {"apiVersion", "kind", "metadata", "items"}


def read_objects(
    paths: Iterable[str | os.PathLike[str]],
    warn: Warn,
    versions: Versions | None = None,
    may_be_empty: bool = True,
) -> Iterator[Object]:
    """Yield every object in input order, without defaults. Bad input raises InputError.

    Lists are flattened. An object whose kind has no typed view is a plain Object. `versions` is
    told what snapshots have recorded. A path without objects is an error unless it `may_be_empty`.
    """
    decode = Decoder(capacity=sys.maxsize)  # Every object is kept, so sharing costs nothing.

    def objects_of(found: list[Document]) -> Iterator[Object]:
        for document in found:
            read_stamp(document, warn, versions)
            yield from objects_in(document, decode)

    for path in (os.fspath(each) for each in paths):
        empty = True
        if path != STDIN and os.path.isdir(path):
            objects = folder_objects(path, objects_of, warn)
        else:
            objects = objects_of(_documents(path, warn))
        try:
            for obj in without_idle_hooks(objects, warn):
                empty = False
                yield obj
        except RecursionError:
            raise InputError(f"{name_of(path)}: is nested too deeply") from None
        if empty and not may_be_empty:
            raise InputError(f"{name_of(path)} holds no Kubernetes objects, so nothing is checked")
        if empty:
            warn(f"{name_of(path)} holds no Kubernetes objects")


def read_document(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the single mapping that a file such as a config holds, as plain data."""
    return only_mapping(read_text(os.fspath(path)), name_of(os.fspath(path)))


def only_mapping(text: bytes, name: str) -> dict[str, Any]:
    """Return the single mapping in a JSON or YAML text. `name` starts any error message."""
    found = documents(text, name, _refuse)
    if len(found) != 1:
        raise InputError(f"{name}: expected one document, found {len(found)}")
    return _mapping(found[0])


def first_mapping(text: bytes, name: str) -> dict[str, Any]:
    """Return the first mapping in a text, as client-go reads one. A blank text has an empty one."""
    found = documents(text, name, _refuse)
    return _mapping(found[0]) if found else {}


def _mapping(document: Document) -> dict[str, Any]:
    if not isinstance(document.outline, Header):
        raise InputError(f"{document.where}: expected a mapping")
    return dict(plain(document.raw, document.where))


def _refuse(doubt: str) -> None:
    raise InputError(doubt)


def _documents(path: str, warn: Warn) -> list[Document]:
    found = documents(read_text(path), name_of(path), warn)
    if not found and path == STDIN:  # A gate in CI must not pass because the generator failed.
        raise InputError(f"{name_of(path)} is empty: did the command before it fail?")
    return found


def objects_in(document: Document, decode: Decoder, depth: int = 0) -> Iterator[Object]:
    """Yield the document's object, or the items of its list and of any lists within that."""
    where = document.where
    listed = _listed(document)
    if listed is None:
        yield _completed(decode(document.raw, where), _UNTYPED, decode)
        return
    if depth == MAX_LIST_DEPTH:
        raise InputError(f"{where}: has lists more than {MAX_LIST_DEPTH} deep, which is the limit")
    items, implied = listed
    for index, raw in enumerate(items):
        try:
            obj = decode(raw, where)
        except InputError:
            # Again, now that it is worth building a more exact place for the message.
            yield from objects_in(Document.of(raw, f"{where}: items[{index}]"), decode, depth + 1)
            continue
        if type(obj) is not Object and obj.metadata.name:
            yield obj
        elif (obj.kind or not implied.kind) and _listed(inner := Document.of(raw, where)):
            yield from objects_in(inner, decode, depth + 1)
        else:
            yield _completed(obj, implied, decode, f"items[{index}].")


def _listed(document: Document) -> tuple[list[Raw], Header] | None:
    """Return a list's items and the type that it implies for them, or None for one object."""
    match document.outline:
        case None:
            return [], _UNTYPED
        case list(items):
            return items, _UNTYPED
        case Header(kind=None | "", items=list(items)):
            return items, _UNTYPED
        case Header(kind=str(kind)) as header if kind.endswith("List") and not _is_custom(header):
            return _items(document, header), _implied(header)
        case Header(items=list(items)) if any(map(is_object, items)):
            return items, _UNTYPED  # As for kubectl, whatever it calls itself.
        case str():
            raise InputError(
                f"{document.where}: expected Kubernetes objects, got plain text; "
                "from kubectl, ask for them with -o json"
            )
    return None


def _is_custom(header: Header) -> bool:
    """Return whether this is a named custom resource, such as an AccessList, and no list."""
    named = isinstance(header.metadata, dict) and header.metadata.get("name")
    return bool(named) and header.kind != "List"


def _items(document: Document, header: Header) -> list[Raw]:
    if isinstance(header.items, list):
        return header.items
    # Go writes an empty list as null. Anything else is more likely a misspelt or misplaced one.
    if plain(document.raw, document.where).keys() <= _LIST_FIELDS and header.items is None:
        return []
    raise InputError(f"{document.where}: {header.kind}: items: expected a list")


def _implied(header: Header) -> Header:
    kind = header.kind.removesuffix("List")
    return Header(header.api_version if isinstance(header.api_version, str) else "", kind)


def _completed(obj: Object, implied: Header, decode: Decoder, path: str = "") -> Object:
    """Give an object without a kind the one that its list or shape implies, and require a name."""
    raw, where = obj.source.raw, obj.source.where
    if not obj.kind and implied.kind and implied.api_version:
        obj = decode(with_type(raw, obj.api_version or implied.api_version, implied.kind), where)
    elif not obj.kind:
        data = plain(raw, where)
        if "api_version" in data:
            raise InputError(f"{where}: {path}api_version: {SNAKE_CASE}")
        if kind := implied.kind or kind_by_shape(data):
            obj = decode(with_type(raw, obj.api_version, kind), where)
        if type(obj) is Object and not implied.kind:
            subject = f" for {obj.key}" if obj.name else ""
            raise InputError(f"{where}: {path}kind: is missing{subject}, and cannot be inferred")
    if type(obj) is not Object and not (obj.name or obj.metadata.generate_name):
        raise InputError(f"{where}: {obj.kind}: {path}metadata.name: is required")
    return obj
