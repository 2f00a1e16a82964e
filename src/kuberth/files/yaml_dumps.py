"""A fast conversion to JSON for large YAML files in the block style that kubectl writes.

In that style nearly every line is `key:`, `key: scalar` or `- scalar`, and a dump repeats the same
lines many times. What a line adds to the JSON depends only on its text and on the collections
that are open above it, so the conversion is a state machine that remembers its transitions:

    (open collections, line) -> (JSON text, open collections)

It accepts only what it knows to mean the same as in `yaml_documents`, the complete reader:

- A line of the three simple forms is converted here, with the same rules for unquoted scalars.
- Any other mapping entry or sequence item, such as a multi-line scalar, is a fragment: it is cut
  out and given to the complete reader.
- For anything else, including every error and every alias, it gives up on the whole file.

A key that is repeated below the top level stays repeated in the JSON, where the last one wins too.

Native parsers read some scalars differently from kubectl, and checking each line for those costs
them more time than this takes.
"""

import re
from collections import deque
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import Any

import msgspec
from msgspec import Raw

from kuberth.files.yaml_documents import yaml_fragment
from kuberth.files.yaml_lines import (
    BLANK,
    LINE,
    MAPPING,
    SEQUENCE,
    STRING,
    Nesting,
    key_json,
    value_json,
)

_CHUNK_BYTES = 1 << 16
_MAX_REMEMBERED = 1 << 15
_CHUNK_END = re.compile(rb"\n(?= {0,2}- |---)")
_ENTRY_START = re.compile(rb"""[\w./"'?]""")
# Further line breaks, the byte order mark, and the character that the complete reader reserves.
_UNSAFE = re.compile("[\r\x85\u2028\u2029\ufeff\ufdd0]")

_State = dict[Any, Any]
"""One nesting's transitions, in a plain dict because the inner loop looks up nothing faster.

| Key                              | Value                                         |
| a whole line                     | its JSON, and the next state                  |
| `(text before the first ": ",)`  | the JSON before the value, and the next state |
| `(indentation, has a value)`     | the JSON before the key, and the next state   |
| `None`                           | the nesting itself                            |
"""


def convert_dump(text: bytes, chunk_bytes: int = _CHUNK_BYTES) -> list[tuple[int, Raw]] | None:
    """Return what `yaml_documents` would, or None if the text needs that reader."""
    try:
        return _Converter().convert(_chunks(text, chunk_bytes))
    except ValueError:
        return None


class _Converter:
    """Converts one file, a chunk of lines at a time. It raises ValueError to give up."""

    def __init__(self) -> None:
        self._states: dict[Nesting, _State] = {}
        self._remembered = 0
        self._documents: list[tuple[int, Raw]] = []
        # The document that is being converted.
        self._json = BytesIO()
        self._first_line = 0
        self._top_keys: set[bytes] = set()
        # The chunk that is being converted, with one piece of JSON for each line so far.
        self._lines_before = 0
        self._lines: list[bytes] = []
        self._pieces: list[bytes] = []
        self._written = 0

    def convert(self, chunks: Iterator[bytes]) -> list[tuple[int, Raw]]:
        nesting = Nesting()
        try:
            for chunk in chunks:
                nesting = self._convert_chunk(chunk, self._state(nesting))[None]
                if self._remembered > _MAX_REMEMBERED:
                    self._forget()
        finally:
            self._forget()
        self._end_document(nesting)
        return self._documents

    def _convert_chunk(self, chunk: bytes, state: _State) -> _State:
        self._lines = chunk.split(b"\n")
        self._pieces = pieces = []
        self._written = 0
        remaining, is_string, learnt = iter(self._lines), STRING.fullmatch, 0
        for line in remaining:
            step = state.get(line)
            if step is None:
                learnt += 1
                head, _, value = line.partition(b": ")
                if (step := state.get((head,))) and (string := is_string(value)):
                    piece = step[0] + value if string.lastindex else b'%b"%b"' % (step[0], value)
                    step = state[line] = piece, step[1]
                elif not (step := _learn_entry(line, state)):
                    state = self._convert_line(line, state, remaining)
                    continue
            piece, state = step
            pieces.append(piece)
        self._flush()
        self._remembered += learnt
        self._lines_before += len(self._lines) - 1
        return state

    def _convert_line(self, line: bytes, state: _State, remaining: Iterator[bytes]) -> _State:
        """Convert a line whose shape is new to this state, and return the next state."""
        nesting: Nesting = state[None]
        if line == b"---":
            self._end_document(nesting)
            self._pieces.append(b"")
            return self._state(Nesting())
        if BLANK.fullmatch(line):
            self._pieces.append(b"")
            state[line] = b"", state
            return state
        column = _indentation(line)
        if nesting.is_continuation(column):
            self._convert_continued(nesting, remaining)
            return state
        is_item = line.startswith(b"- ", column)
        lead, inner = nesting.enter(column, SEQUENCE if is_item else MAPPING)
        # The first line and the top-level keys have side effects, so they are never remembered.
        known = state if nesting.collections and (column or is_item) else {}
        if not nesting.collections:
            self._first_line = self._lines_before + len(self._pieces) + 1
        if not (column or is_item):
            self._check_top_key(line)

        parts = LINE.fullmatch(line)
        indentation, key, value = parts.groups() if parts else (b"", None, None)
        if key:
            if is_item:
                lead, inner = lead + b"{", Nesting((*inner.collections, (column + 2, MAPPING)))
            after = self._state(Nesting(inner.collections, awaits_value=not value))
            known[indentation, bool(value)] = lead, after
            self._pieces.append(lead + key_json(key) + (value_json(value) if value else b""))
            return after
        after = self._state(inner)
        if is_item and value:
            self._pieces.append(lead + value_json(value))
            known[line] = self._pieces[-1], after
        else:
            start = len(self._pieces)
            fragment = self._read_fragment(start, remaining)
            self._pieces[start] = lead + fragment
        return after

    def _check_top_key(self, line: bytes) -> None:
        """Give up on a document marker, and on a repeated key, of which the other reader warns."""
        parts = None if line.startswith((b"---", b"...")) else LINE.match(line)
        if not (parts and parts[2]) or (key := key_json(parts[2])) in self._top_keys:
            raise ValueError("not a new top-level key")
        self._top_keys.add(key)

    def _convert_continued(self, nesting: Nesting, remaining: Iterator[bytes]) -> None:
        """Convert the last value again, since it goes on in the current line."""
        start = len(self._pieces) - 1
        while start >= self._written and not self._pieces[start]:
            start -= 1
        parts = LINE.fullmatch(self._lines[start]) if start >= self._written else None
        if not (parts and parts[3]):
            raise ValueError("no value to continue")
        # What stands before the value has been converted, so a stand-in takes its place.
        column, kind = nesting.collections[-1]
        self._lines[start] = b" " * column + (b"k: " if kind == MAPPING else b"- ") + parts[3]
        value = self._read_fragment(start, remaining).removeprefix(b'"k":')
        self._pieces[start] = self._pieces[start].removesuffix(value_json(parts[3])) + value

    def _read_fragment(self, start: int, remaining: Iterator[bytes]) -> bytes:
        """Return the JSON of the entry or item that starts in a line, and skip its other lines."""
        lines, current = self._lines, len(self._pieces)
        column = _indentation(lines[start])
        is_item = lines[start].startswith(b"- ", column)
        if not (is_item or _ENTRY_START.match(lines[start], column)):
            raise ValueError("not the start of an entry")
        # An entry also has the items of its value, or the value of its `?` key, in its own column.
        margin = b" " * column
        inside = margin + b" " if is_item else (margin + b" ", margin + b"- ", margin + b":")
        end = start + 1
        while end < len(lines) and (lines[end].startswith(inside) or BLANK.fullmatch(lines[end])):
            end += 1
        text = b"\n".join(lines[start:end]) + (b"\n" if end < len(lines) else b"")
        if end <= current or _UNSAFE.search(text.decode()):
            raise ValueError("not whole lines")
        value = yaml_fragment(text)
        if type(value) is not (list if is_item else dict) or len(value) != 1:
            raise ValueError("not one entry or item")
        deque(islice(remaining, end - current - 1), maxlen=0)
        self._pieces += [b""] * (end - current)
        return msgspec.json.encode(value)[1:-1]

    def _state(self, nesting: Nesting) -> _State:
        state = self._states.get(nesting)
        if state is None:
            state = self._states[nesting] = {None: nesting}
        return state

    def _forget(self) -> None:
        """Drop every transition. States refer to each other, and the collector may be off."""
        for state in self._states.values():
            state.clear()
        self._states, self._remembered = {}, 0

    def _flush(self) -> None:
        self._json.write(b"".join(self._pieces[self._written :]))
        self._written = len(self._pieces)

    def _end_document(self, nesting: Nesting) -> None:
        self._flush()
        if nesting.collections:
            self._json.write(nesting.close())
            self._documents.append((self._first_line, Raw(self._json.getvalue())))
        self._json, self._top_keys = BytesIO(), set()


def _learn_entry(line: bytes, state: _State) -> tuple[bytes, _State] | None:
    """Add the transition for a simple line with a key, if the state knows one of its shape."""
    parts = LINE.fullmatch(line)
    if not parts:
        return None
    indentation, key, value = parts.groups()
    shape = key and state.get((indentation, bool(value)))
    if not shape:
        return None
    piece, after = shape[0] + key_json(key), shape[1]
    if value:
        if b": " not in key:
            state[(indentation + key,)] = piece, after
        piece += value_json(value)
    step = state[line] = piece, after
    return step


def _chunks(text: bytes, size: int) -> Iterator[bytes]:
    """Cut the text before sequence items, so that only a few of its lines are held at a time.

    A cut inside a fragment is harmless: no state accepts the item that follows it.
    """
    start = 0
    while start < len(text):
        found = _CHUNK_END.search(text, start + size)
        end = found.end() if found else len(text)
        chunk, start = text[start:end], end
        yield chunk.replace(b"\r\n", b"\n") if b"\r" in chunk else chunk


def _indentation(line: bytes) -> int:
    return len(line) - len(line.lstrip(b" "))
