"""The complete YAML reader, which converts any YAML to JSON as kubectl does.

PyYAML only parses. Its own loaders give scalars other meanings, have no limits, and take eight
times the memory. As for kubectl, the last duplicate key wins, and `<<` overrides the keys above it.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
import yaml
from msgspec import Raw
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from kuberth.files.yaml_scalars import as_json_key, as_json_number, resolve, resolve_tagged
from kuberth.objects.errors import InputError, Warn

MAX_DEPTH = 200
MAX_ALIAS_RATIO = 100
"""Aliases may add this many times the file's own size, within the two bounds below."""
_ALIAS_FLOOR, _ALIAS_CEILING = 16 << 20, 1 << 30
_MERGE_TAG = "tag:yaml.org,2002:merge"
_HINTS = {
    rb"^[ -]*\t": "; indent with spaces, not tabs",
    rb"\xc2\xa0": "; replace the no-break spaces with ordinary ones",
    rb"^```": "; remove the Markdown fence",
    rb"^\s*/[/*]": "; neither JSON nor YAML has // comments",
}
_ESCAPED_QUOTE = re.compile(rb"(?<!\\)((?:\\\\)*+)\\(?=')")
_STAND_IN = "\ufdd0"
"""Takes the backslash's place while parsing. Unicode reserves it for such internal use."""

_encode = msgspec.json.Encoder().encode


def yaml_documents(text: bytes, name: str, warn: Warn) -> Iterator[tuple[int, Raw]]:
    """Yield the first line and the JSON of each document that is not empty.

    A fault raises InputError, whose message starts with `name` and the line.
    """
    alias_limit = min(max(_ALIAS_FLOOR, MAX_ALIAS_RATIO * len(text)), _ALIAS_CEILING)
    try:
        yield from _Builder(text, lambda remark: warn(f"{name}:{remark}"), alias_limit).documents()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = f"invalid YAML: {error.problem}"
        if error.context and error.context_mark:
            problem += f" {error.context} that starts on line {error.context_mark.line + 1}"
        raise InputError(f"{name}:{line}: {problem}{_hint(text, line)}") from None
    except yaml.reader.ReaderError as error:
        line = text.count(b"\n", 0, error.position) + 1
        raise InputError(f"{name}:{line}: invalid YAML: {error.reason}") from None


def yaml_fragment(text: bytes) -> Any:
    """Return the plain data of one entry or item that was cut out of a larger document.

    It may have no aliases, and only half the usual depth. Any fault raises ValueError.
    """
    try:
        return _Builder(text, lambda _: None, alias_limit=0).fragment()
    except yaml.YAMLError as error:
        raise ValueError(error) from None


def _hint(text: bytes, line: int) -> str:
    """Guess a syntax error's cause from the lines before it, as the parser seldom names it."""
    lines = text.split(b"\n", line)[max(line - 3, 0) : line]
    causes = (hint for sign, hint in _HINTS.items() if any(re.search(sign, each) for each in lines))
    return next(causes, "")


class _Builder:
    """Builds plain data from the parser's events."""

    def __init__(self, text: bytes, warn: Warn, alias_limit: int) -> None:
        self._next = _events(text)
        self._warn = warn
        self._anchors: dict[str, Any] = {}
        self._alias_limit = alias_limit
        self._alias_bytes = 0

    def documents(self) -> Iterator[tuple[int, Raw]]:
        while event := self._next():
            if type(event) is yaml.DocumentStartEvent:
                self._anchors.clear()
                root = self._next()
                if (value := self._value(root, 0)) is not None:
                    yield root.start_mark.line + 1, Raw(_encode(value))

    def fragment(self) -> Any:
        self._next(), self._next()  # The stream and the document start.
        value = self._value(self._next(), MAX_DEPTH // 2)
        self._next()  # The document ends.
        if type(event := self._next()) is not yaml.StreamEndEvent:
            raise _refusal(event, "expected one document")
        return value

    def _value(self, event: Any, depth: int, packed: bool = False) -> Any:
        value = self._node(event, depth, packed)
        try:
            return as_json_number(value) if type(value) is float else value
        except ValueError as error:
            raise _refusal(event, str(error)) from None

    def _node(self, event: Any, depth: int, packed: bool = False) -> Any:
        value: Any
        if type(event) is ScalarEvent:
            if event.tag:
                value = _tagged(event)
            else:
                value = event.value if event.style else resolve(event.value)
        elif type(event) is AliasEvent:
            return self._alias(event)
        elif depth == MAX_DEPTH:
            raise _refusal(event, f"nested more than {MAX_DEPTH} levels deep, which is the limit")
        elif type(event) is MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = self._sequence(depth + 1, packed)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _sequence(self, depth: int, packed: bool) -> list[Any]:
        items = []
        while type(event := self._next()) is not SequenceEndEvent:
            item = self._value(event, depth)
            items.append(Raw(_encode(item)) if packed else item)
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while type(event := self._next()) is not MappingEndEvent:
            key = self._node(event, depth)
            if key == "<<" and _is_merge(event):
                _merge(mapping, self._node(self._next(), depth), event)
                continue
            if type(key) is not str:
                key = _key(key, event)
            if depth == 1 and key == "kind" and key in mapping:
                self._warn(
                    f"{event.start_mark.line + 1}: a second `kind` in one document, so the last "
                    "object hides those before it; is a `---` missing?"
                )
            # A dump is one huge document: keep its items as JSON, which is far smaller.
            mapping[key] = self._value(self._next(), depth, depth == 1 and key == "items")
        return mapping

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _refusal(event, f"*{event.anchor} needs a complete &{event.anchor} before it")
        value = self._anchors[event.anchor]
        self._alias_bytes += len(_encode(value))
        if self._alias_bytes > self._alias_limit:
            limit = f"{self._alias_limit >> 20} MiB"
            raise _refusal(event, f"aliases expand to more than {limit}, the limit for this file")
        return value


def _events(text: bytes) -> Callable[[], Any]:
    """Return a function that gives the next event. Like Go, it allows `\\'` in double quotes."""
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    if b"\\'" not in text or _STAND_IN.encode() in text:
        return loader(text).get_event
    parser = loader(_ESCAPED_QUOTE.sub(rb"\1" + _STAND_IN.encode(), text))

    def next_event() -> Any:
        event = parser.get_event()
        if type(event) is ScalarEvent:
            event.value = event.value.replace(_STAND_IN, "" if event.style == '"' else "\\")
        return event

    return next_event


def _tagged(event: Any) -> Any:
    try:
        return resolve_tagged(event.value, event.tag)
    except ValueError as error:
        raise _refusal(event, str(error)) from None


def _key(value: Any, event: Any) -> str:
    try:
        return as_json_key(value)
    except ValueError as error:
        raise _refusal(event, str(error)) from None


def _is_merge(event: Any) -> bool:
    return type(event) is ScalarEvent and (event.implicit[0] or event.tag == _MERGE_TAG)


def _merge(mapping: dict[str, Any], merged: Any, event: Any) -> None:
    """Apply a `<<` key. Unlike the YAML standard, kubectl lets it override the keys above it."""
    for each in reversed(merged) if isinstance(merged, list) else [merged]:
        if not isinstance(each, dict):
            raise _refusal(event, "<< needs a mapping, or a list of mappings")
        mapping.update(each)


def _refusal(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
