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
"""A quantity, an address or the like. The engine has no such types at run time, so it is a map."""


def opaque(kind: str, text: str) -> Opaque:
    """Values are equal if their texts are."""
    return {_TYPE: kind, "text": text}


class Overload(NamedTuple):
    receiver: str
    """Its type. Empty for a function that is not a method."""
    name: str
    parameters: str
    result: str
    run: Callable[..., Any] | None = None
    """None where the engine has its own. An optional result is a list of one value or none."""
    cost: Callable[..., int] | None = None
    """Charged beforehand, where the work can far exceed the size of the arguments."""

    @property
    def signature(self) -> str:
        name = self.name.replace(".", r"\.")
        return f"{self.receiver}.{name}({self.parameters})".lstrip(".")

    def takes(self, args: Sequence[Any]) -> bool:
        """The type checker lets `dyn` through, so the values have the last word."""
        types = filter(None, (self.receiver, *self.parameters.split(",")))
        return all(map(_is_a, args, types))


def _is_a(value: Any, name: str) -> bool:
    if name in _PYTHON_TYPES:
        return type(value) is _PYTHON_TYPES[name]
    if name.startswith("list<"):
        return isinstance(value, list) and (not value or _is_a(value[0], name[5:-1]))
    return name in ("dyn", "~A") or (isinstance(value, dict) and value.get(_TYPE) == name)


def succeeds(parse: Callable[[str], object]) -> Callable[[str], bool]:
    def test(text: str) -> bool:
        try:
            parse(text)
        except ValueError:
            return False
        return True

    return test


def whole_match(pattern: str, text: str, noun: str) -> re.Match[str]:
    if not (found := re.fullmatch(pattern, text, re.A | re.S)):
        raise ValueError(f"{text[:60]!r} is not {noun}")
    return found


def int64(value: int) -> int:
    if not -(2**63) <= value < 2**63:
        raise ValueError("integer overflow")
    return value


def ordering(kind: str, key: Callable[[Opaque], Any]) -> list[Overload]:
    def compare(one: Opaque, other: Opaque) -> int:
        return int(key(one) > key(other)) - int(key(one) < key(other))

    return [
        Overload(kind, "compareTo", kind, "int", compare),
        Overload(kind, "isGreaterThan", kind, "bool", lambda a, b: compare(a, b) > 0),
        Overload(kind, "isLessThan", kind, "bool", lambda a, b: compare(a, b) < 0),
    ]
