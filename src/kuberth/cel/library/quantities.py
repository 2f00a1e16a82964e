"""Kubernetes' quantity functions."""

from functools import partial

from kuberth.cel.go_quantity import GoQuantity, parse_quantity, reduced
from kuberth.cel.overloads import Opaque, Overload, opaque, ordering, succeeds

_QUANTITY = "kubernetes.Quantity"


def quantity(text: str) -> Opaque:
    """Make the CEL value of a quantity such as `80Gi`. Raises ValueError."""
    return _pack(parse_quantity(text))


def _pack(amount: GoQuantity) -> Opaque:
    # 1000m equals 1 but is no integer. CEL's 1 == 1.0 lets a map say both.
    return opaque(_QUANTITY, str(amount.nanos)) | {"form": 1 if amount.is_integer else 1.0}


def _nanos(value: Opaque) -> int:
    return int(value["text"])


def _is_integer(value: Opaque) -> bool:
    return isinstance(value["form"], int)


def _as_integer(value: Opaque) -> int:
    if not _is_integer(value):
        raise ValueError("the quantity is not held as an integer")
    return _nanos(value) // 10**9


def _as_float(value: Opaque) -> float:
    if _is_integer(value):
        return float(_as_integer(value))
    return float(GoQuantity(*reduced(_nanos(value), 3), is_small=True))


def _add(sign: int, one: Opaque, other: Opaque | int) -> Opaque:
    if isinstance(other, int):
        other = _pack(GoQuantity(other, 0, is_small=True))
    nanos = _nanos(one) + sign * _nanos(other)
    if all(_is_integer(each) or not _nanos(each) for each in (one, other)):
        return _pack(GoQuantity(nanos // 10**9, 0, is_small=True))
    return _pack(GoQuantity(nanos, -9, is_small=False))


OVERLOADS = [
    Overload("", "quantity", "string", _QUANTITY, quantity),
    Overload("", "isQuantity", "string", "bool", succeeds(parse_quantity)),
    Overload("", "sign", _QUANTITY, "int", lambda q: (_nanos(q) > 0) - (_nanos(q) < 0)),
    Overload(_QUANTITY, "isInteger", "", "bool", _is_integer),
    Overload(_QUANTITY, "asInteger", "", "int", _as_integer),
    Overload(_QUANTITY, "asApproximateFloat", "", "double", _as_float),
    *(Overload(_QUANTITY, "add", t, _QUANTITY, partial(_add, 1)) for t in (_QUANTITY, "int")),
    *(Overload(_QUANTITY, "sub", t, _QUANTITY, partial(_add, -1)) for t in (_QUANTITY, "int")),
    *ordering(_QUANTITY, _nanos),
]
