"""The lines that kubectl writes in YAML, and the JSON punctuation that their indentation implies.

Everything here is deliberately narrower than YAML. Whatever it does not cover raises ValueError.
"""

import re
from functools import lru_cache
from typing import NamedTuple

import msgspec

from kuberth.files.yaml_documents import MAX_DEPTH
from kuberth.files.yaml_scalars import Scalar, as_json_key, as_json_number, resolve

MAPPING, SEQUENCE = b"}", b"]"
"""The two kinds of collection, each known by its closing bracket."""

# Printable ASCII that starts with no indicator, and holds neither ": " nor " #".
_PLAIN = rb'(?:[\w./$(+=~^]|-(?=[!-~]))(?:[!-9;-~]++|:(?=[!-~])| ++(?=[!"$-9;-~]|:[!-~]))*+'
# Only with the two escapes that JSON writes in the same way.
_DOUBLE_QUOTED = rb'"(?:[ !#-\[\]-~]++|\\["\\])*+"'
_SINGLE_QUOTED = rb"'(?:[ -&(-~]++|'')*+'"
_SCALAR = b"|".join((_PLAIN, _DOUBLE_QUOTED, _SINGLE_QUOTED))
_LONGEST_KEY = 1000  # YAML looks no further than 1,024 characters for a key's colon.

LINE = re.compile(rb"( *+(?:- )?+)(?:(%b):(?: |\Z))?(%b|\{\}|\[\])?" % (_SCALAR, _SCALAR))
"""A simple line. The groups are the indentation with any dash, the key and the value."""
STRING = re.compile(rb'("[ !#-\[\]-~]*+")|[A-Za-z/][\w./:@-]{5,}+(?<!:)')
"""The commonest values, which are strings as they stand: no boolean or null has six letters."""
BLANK = re.compile(rb" *+(?:#[ -~]*+)?")
"""A line that is empty, or only a comment."""

_encode = msgspec.json.Encoder().encode


class Nesting(NamedTuple):
    """The place in a document at which the next line stands."""

    collections: tuple[tuple[int, bytes], ...] = ()
    """The column and the kind of each open collection, the outermost first."""
    awaits_value: bool = False
    """Whether the last line was a key without a value."""

    def is_continuation(self, column: int) -> bool:
        """Return whether a line at this column can only be more of the last line's scalar."""
        return bool(self.collections) and not self.awaits_value and column > self.collections[-1][0]

    def enter(self, column: int, kind: bytes) -> tuple[bytes, "Nesting"]:
        """Return the JSON before an entry or item at this column, and the nesting inside it."""
        stack = list(self.collections)
        if not stack or (self.awaits_value and _is_inside((column, kind), stack[-1])):
            if len(stack) >= MAX_DEPTH // 2 - 1 or (column and not stack):
                raise ValueError("too deep, or an indented document")
            return b"{" if kind == MAPPING else b"[", Nesting((*stack, (column, kind)))
        text = b"null" if self.awaits_value else b""
        while stack and _is_inside(stack[-1], (column, kind)):
            text += stack.pop()[1]
        if not stack or stack[-1] != (column, kind):
            raise ValueError("the line belongs to no open collection")
        return text + b",", Nesting(tuple(stack))

    def close(self) -> bytes:
        """Return the JSON that ends the document."""
        brackets = b"".join(kind for _, kind in reversed(self.collections))
        return b"null" + brackets if self.awaits_value else brackets


def _is_inside(inner: tuple[int, bytes], outer: tuple[int, bytes]) -> bool:
    """A collection is indented further than its parent, or is a sequence in its key's column."""
    if inner[0] == outer[0]:
        return inner[1] == SEQUENCE and outer[1] == MAPPING
    return inner[0] > outer[0]


@lru_cache(maxsize=1024)
def key_json(written: bytes) -> bytes:
    """Return the JSON for the key of a `LINE`, with its colon."""
    if len(written) > _LONGEST_KEY:
        raise ValueError("the key is too long")
    return (written if written.startswith(b'"') else _encode(as_json_key(_scalar(written)))) + b":"


def value_json(written: bytes) -> bytes:
    """Return the JSON for the value of a `LINE`."""
    if written[0] in b'"{[':
        return written
    value = _scalar(written)
    return _encode(as_json_number(value) if type(value) is float else value)


def _scalar(written: bytes) -> Scalar:
    text = written.decode()
    return text[1:-1].replace("''", "'") if text[0] == "'" else resolve(text)
