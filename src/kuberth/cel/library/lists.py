"""Kubernetes' list functions."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import partial, reduce
from itertools import pairwise
from operator import add
from typing import Any

from kuberth.cel.overloads import Overload, int64

_ZEROS = {"int": 0, "uint": 0, "double": 0.0, "duration": timedelta()}
_ORDERED = (*_ZEROS, "bool", "timestamp", "string", "bytes")


def _exceeds(one: Any, other: Any) -> bool:
    """Values that cannot be compared are passed over."""
    kinds = {type(one), type(other)}
    return (len(kinds) == 1 or kinds == {int, float}) and bool(one > other)


def _is_sorted(items: list[Any]) -> bool:
    return not any(_exceeds(*pair) for pair in pairwise(items))


def _best(beats: Callable[[Any, Any], bool], items: list[Any]) -> Any:
    if not items:
        raise ValueError("an empty list has no least or greatest item")
    return _returned(reduce(lambda best, item: item if beats(item, best) else best, items))


def _sum(zero: Any, items: list[Any]) -> Any:
    if any(type(item) is not type(zero) for item in items):
        raise ValueError("the items of a sum must be of one type")
    return _returned(reduce(add, items, zero))


def _returned(value: Any) -> Any:
    """The engine takes no times from Python, so they go as text and are converted there."""
    if isinstance(value, timedelta):
        return f"{value // timedelta(microseconds=1)}us"
    if isinstance(value, datetime):
        return value.isoformat()
    return int64(value) if type(value) is int else value


def _position(items: list[Any], wanted: Any, places: Iterable[int]) -> int:
    is_bool = isinstance(wanted, bool)  # Python takes true for 1.
    found = (n for n in places if items[n] == wanted and isinstance(items[n], bool) == is_bool)
    return next(found, -1)


def _index(items: list[Any], wanted: Any) -> int:
    return _position(items, wanted, range(len(items)))


def _last_index(items: list[Any], wanted: Any) -> int:
    return _position(items, wanted, reversed(range(len(items))))


_least = partial(_best, lambda item, best: _exceeds(best, item))

OVERLOADS = [
    *(Overload(f"list<{each}>", "isSorted", "", "bool", _is_sorted) for each in _ORDERED),
    *(Overload(f"list<{each}>", "min", "", each, _least) for each in _ORDERED),
    *(Overload(f"list<{each}>", "max", "", each, partial(_best, _exceeds)) for each in _ORDERED),
    *(Overload(f"list<{each}>", "sum", "", each, partial(_sum, z)) for each, z in _ZEROS.items()),
    Overload("list<~A>", "indexOf", "~A", "int", _index),
    Overload("list<~A>", "lastIndexOf", "~A", "int", _last_index),
]
