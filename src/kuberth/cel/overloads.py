"""How a library declares a function, and how values cross between the engine and Python."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

_PYTHON_TYPES: dict[str, type] = {
    "int": int,
    "uint": int,
    "double": float,
    "bool": bool,
    "string": str,
    "bytes": bytearray,
    "duration": timedelta,
    "timestamp": datetime,
}
_TYPE = "@type"

Opaque = dict[str, Any]
"""A quantity, an address or the like. The engine has no such types at run time, so we use maps."""


def opaque(kind: str, text: str) -> Opaque:
    """Make a value of the CEL type `kind`. Two such values are equal if their texts are."""
    return {_TYPE: kind, "text": text}


class Overload(NamedTuple):
    """One signature of a CEL function, with its implementation in Python.

    Types are written as in CEL, such as `list<string>`, with `~A` for a type parameter.
    """

    receiver: str
    """The type that it is a method of. Empty for a function that is not a method."""
    name: str
    parameters: str
    """Their types, joined by commas."""
    result: str
    run: Callable[..., Any] | None = None
    """Takes the receiver and the arguments, and raises ValueError to fail. It returns an optional
    as a list of one value or none. None means that the engine has its own implementation.
    """
    cost: Callable[..., int] | None = None
    """Takes the same arguments, and gives a cost that is charged before `run` is called. It is
    needed only where the work can far exceed the size of the arguments.
    """

    @property
    def signature(self) -> str:
        name = self.name.replace(".", r"\.")
        return f"{self.receiver}.{name}({self.parameters})".lstrip(".")

    def takes(self, args: Sequence[Any]) -> bool:
        """Whether the values have the declared types, which the checker cannot tell for `dyn`."""
        types = filter(None, (self.receiver, *self.parameters.split(",")))
        return all(map(_is_a, args, types))


def _is_a(value: Any, name: str) -> bool:
    if name in _PYTHON_TYPES:
        return type(value) is _PYTHON_TYPES[name]
    if name.startswith("list<"):
        return isinstance(value, list) and (not value or _is_a(value[0], name[5:-1]))
    return name in ("dyn", "~A") or (isinstance(value, dict) and value.get(_TYPE) == name)


def succeeds(parse: Callable[[str], object]) -> Callable[[str], bool]:
    """Turn a parser that raises ValueError into a test, such as `isQuantity`."""

    def test(text: str) -> bool:
        try:
            parse(text)
        except ValueError:
            return False
        return True

    return test


def whole_match(pattern: str, text: str, noun: str) -> re.Match[str]:
    """Match all of a text, or raise a ValueError which says that it is not `noun`."""
    if not (found := re.fullmatch(pattern, text, re.A | re.S)):
        raise ValueError(f"{text[:60]!r} is not {noun}")
    return found


def int64(value: int) -> int:
    """Return the value, or raise ValueError if it is too large for a CEL int."""
    if not -(2**63) <= value < 2**63:
        raise ValueError("integer overflow")
    return value


def ordering(kind: str, key: Callable[[Opaque], Any]) -> list[Overload]:
    """Declare `compareTo`, `isGreaterThan` and `isLessThan` for a type that `key` orders."""

    def compare(one: Opaque, other: Opaque) -> int:
        return int(key(one) > key(other)) - int(key(one) < key(other))

    return [
        Overload(kind, "compareTo", kind, "int", compare),
        Overload(kind, "isGreaterThan", kind, "bool", lambda a, b: compare(a, b) > 0),
        Overload(kind, "isLessThan", kind, "bool", lambda a, b: compare(a, b) < 0),
    ]
