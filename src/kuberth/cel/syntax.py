"""Just enough protobuf to read and write the engine's syntax trees (cel.expr.Expr).

A message is its serialized bytes. `call`, `name`, `method`, `listed` and `constant` build nodes.
"""

from collections.abc import Iterable
from typing import Any

Field = tuple[int, Any]
"""A field's number, and an int or bytes."""

# The fields of an Expr.
ID, CONSTANT, NAME, SELECT, CALL, LIST, STRUCT, LOOP = range(2, 10)
_FIXED = {1: 8, 5: 4}
_INT, _STRING = 3, 6


def fields(data: bytes) -> list[Field]:
    """Split a message into its fields, in order."""
    found: list[Field] = []
    at = 0
    while at < len(data):
        tag, at = _read_varint(data, at)
        size, at = (_FIXED[tag & 7], at) if tag & 7 in _FIXED else _read_varint(data, at)
        if tag & 7 == 0:
            found.append((tag >> 3, size))
        else:
            found.append((tag >> 3, data[at : at + size]))
            at += size
    return found


def first(data: bytes, number: int, default: Any = b"") -> Any:
    """The first value of the field with this number."""
    return next(iter(every(data, number)), default)


def every(data: bytes, number: int) -> list[Any]:
    """All the values of the repeated field with this number."""
    return [value for each, value in fields(data) if each == number]


def message(parts: Iterable[Field]) -> bytes:
    """Serialize fields into a message. It is the reverse of `fields`."""
    return b"".join(
        _varint(number << 3) + _varint(value)
        if isinstance(value, int)
        else _varint(number << 3 | 2) + _varint(len(value)) + value
        for number, value in parts
    )


def call(function: str, *args: bytes) -> bytes:
    return message([(CALL, message([(2, function.encode()), *((3, arg) for arg in args)]))])


def name(variable: bytes) -> bytes:
    return message([(NAME, message([(1, variable)]))])


def method(receiver: bytes, function: str, *args: bytes) -> bytes:
    parts = [(1, receiver), (2, function.encode()), *((3, arg) for arg in args)]
    return message([(CALL, message(parts))])


def listed(*items: bytes, unwrap: bool = False) -> bytes:
    """Build the list `[a, b]`, or with `unwrap`, `[?a]`."""
    return message([(LIST, message([*((1, item) for item in items), *[(2, 0)] * unwrap]))])


def constant(value: int | str) -> bytes:
    part = (_INT, value) if isinstance(value, int) else (_STRING, value.encode())
    return message([(CONSTANT, message([part]))])


def text_of(expr: bytes) -> str | None:
    """The value of a string literal, or None for any other node."""
    value: bytes | None = first(first(expr, CONSTANT), _STRING, None)
    return None if value is None else value.decode()


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
