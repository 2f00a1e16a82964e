"""Splits a file's text, in JSON or YAML, into documents that are each held as JSON."""

import codecs
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from kuberth.files.helm import without_preamble
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import Fields

_CHUNK = 1 << 20
_LARGEST_DOUBTFUL = 4 << 20
"""A larger file that starts as JSON and breaks is not worth a slow second try as YAML."""
_SMALLEST_DUMP = 128 << 10
"""A smaller YAML file is not worth trying the fast reader on."""
_GAP = re.compile(rb"(?:\s|\xef\xbb\xbf|^---(?=\s)|#[^\n]*)*+", re.M)
_JSON = re.compile(rb'\s*(?:\[\s*)?(?:\{\s*["}]|\])')
_OFFSET = re.compile(r"JSON is malformed: (.*) \(byte (\d+)\)")
_LOGS = re.compile(rb"\n==== START (logs for [^\r\n]*====)")
_TEMPLATE = re.compile(rb"\{\{-?\s*(?:[.$]|/\*|[a-z]\w*[ }])")


class Header(Fields, frozen=True):
    """The top-level fields of a document that tell a list from a single object."""

    api_version: Any = None
    kind: Any = None
    metadata: Any = None
    kuberth_snapshot: Any = None
    items: list[Raw] | dict[str, Raw] | str | float | bool | None = None


class Document(NamedTuple):
    """One JSON value of a file: its place for messages, its text, and its top level decoded."""

    where: str
    raw: Raw
    outline: Header | list[Raw] | str | float | bool | None

    @staticmethod
    def of(raw: Raw, where: str) -> "Document":
        """Decode the top level of `raw`. A list's items stay JSON, and are not copied."""
        try:
            return Document(where, raw, _outline(raw))
        except msgspec.ValidationError as error:
            raise InputError(f"{where}: {error}") from None


_outline = msgspec.json.Decoder(Header | list[Raw] | str | float | bool | None).decode


def documents(text: bytes, name: str, warn: Warn) -> list[Document]:
    """Return the documents that are not empty. A syntax error raises InputError with its line."""
    try:
        return _one_json(text, name) or _many(
            without_preamble(_without_logs(text, name)), name, warn
        )
    except RecursionError:
        raise InputError(f"{name}: is nested too deeply") from None


def looks_like_template(text: bytes) -> bool:
    """Return whether the text has an action of a Helm template, such as `{{ .Values.name }}`."""
    return bool(_TEMPLATE.search(text))


def _one_json(text: bytes, name: str) -> list[Document]:
    """Read the usual dump, a single JSON value, in one pass. Return [] for any other text."""
    if not _JSON.match(text):
        return []
    try:
        document = Document.of(Raw(text), name)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return []
    _check_utf8(text, name)
    return [document]


def _many(text: bytes, name: str, warn: Warn) -> list[Document]:
    """Read concatenated JSON values or YAML, and report a fault in the likelier format."""
    _check_utf8(text, name)
    if not _JSON.match(text):
        return _yaml(text, name, warn)
    try:
        return list(_concatenated_json(text, name))
    except InputError as as_json:
        if len(text) > _LARGEST_DOUBTFUL and b"\n---" not in text:
            raise
        try:
            return _yaml(text, name, warn)
        except InputError as as_yaml:
            raise (as_yaml if b"\n---" in text else as_json) from None


def _concatenated_json(text: bytes, name: str) -> Iterator[Document]:
    view, line, start, end = memoryview(text), 1, 0, 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line += text.count(b"\n", start, gap.end())
        start = gap.end()
        end = _end_of_value(text, start, name)
        yield Document.of(Raw(view[start:end]), f"{name}:{line}")


def _end_of_value(text: bytes, start: int, name: str) -> int:
    """Return where a JSON value ends, which msgspec tells only in an error message."""
    try:
        msgspec.json.decode(memoryview(text)[start:], type=Raw)
    except msgspec.DecodeError as error:
        found = _OFFSET.fullmatch(str(error))
        if not found:
            problem, at = "it ends too early; was the file cut short?", len(text) - 1
        elif found[1] == "trailing characters":
            if text[start] in b"{[":
                return start + int(found[2]) - 1
            problem, at = "expected an object", start
        else:
            problem, at = found[1], start + int(found[2])
        raise InputError(f"{name}:{_line(text, at)}: invalid JSON: {problem}") from None
    return len(text)


def _yaml(text: bytes, name: str, warn: Warn) -> list[Document]:
    from kuberth.files.yaml_documents import yaml_documents

    if codecs.BOM_UTF8[:1] in text:  # Files that were joined together keep their byte order marks.
        text = text.replace(b"\n" + codecs.BOM_UTF8, b"\n")
    try:
        found = _large_yaml(text) or yaml_documents(text, name, warn)
        return [Document.of(raw, f"{name}:{line}") for line, raw in found]
    except InputError as error:
        if template := _TEMPLATE.search(text):
            raise InputError(
                f"{error}. Line {_line(text, template.start())} looks like a Helm template: "
                "if so, render it first, as in `helm template CHART | kuberth schedule -f -`"
            ) from None
        raise


def _large_yaml(text: bytes) -> list[tuple[int, Raw]] | None:
    if len(text) < _SMALLEST_DUMP:
        return None
    from kuberth.files.yaml_dumps import convert_dump

    return convert_dump(text)


def _without_logs(text: bytes, name: str) -> bytes:
    """Blank the containers' logs in `kubectl cluster-info dump`, keeping line numbers."""
    text = text.removesuffix(b"Cluster info dumped to standard output\n")  # From older releases.
    if b"\n==== START logs for " not in text:  # Much quicker than the pattern.
        return text
    kept, end = [], 0
    while start := _LOGS.search(text, end):
        closing = b"==== END " + start[1]
        stop = text.find(closing, start.end())
        if stop < 0:
            where = f"{name}:{_line(text, start.end())}"
            raise InputError(f"{where}: these logs never end; was the dump cut short?")
        kept += [text[end : start.start()], b"\n" * text.count(b"\n", start.start(), stop)]
        end = stop + len(closing)
    return b"".join([*kept, text[end:]])


def _check_utf8(text: bytes, name: str) -> None:
    if text.isascii():
        return
    view, start = memoryview(text), 0
    try:
        while start < len(text):
            end = start + _CHUNK
            start += codecs.utf_8_decode(view[start:end], "strict", end >= len(text))[1]
    except UnicodeDecodeError as error:
        at = start + error.start
        problem = f"byte 0x{text[at]:02x} is not valid UTF-8; save the file as UTF-8"
        raise InputError(f"{name}:{_line(text, at)}: {problem}") from None


def _line(text: bytes, offset: int) -> int:
    return text.count(b"\n", 0, max(offset, 0)) + 1
