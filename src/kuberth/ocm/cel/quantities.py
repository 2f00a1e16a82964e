"""Kubernetes' quantity functions."""

from functools import partial

from kuberth.ocm.amounts import Amount, amount_of, reduced
from kuberth.ocm.cel.overloads import Opaque, Overload, opaque, ordering, succeeds

_QUANTITY = "kubernetes.Quantity"


def _pack(amount: Amount) -> Opaque:
    # 1000m equals 1 but is no integer. CEL's 1 == 1.0 lets a map say both.
    return opaque(_QUANTITY, str(amount.nanos)) | {"form": 1 if amount.is_integer else 1.0}


def _nanos(quantity: Opaque) -> int:
    return int(quantity["text"])


def _is_integer(quantity: Opaque) -> bool:
    return isinstance(quantity["form"], int)


def _as_integer(quantity: Opaque) -> int:
    if not _is_integer(quantity):
        raise ValueError("the quantity is not held as an integer")
    return _nanos(quantity) // 10**9


def _as_float(quantity: Opaque) -> float:
    if _is_integer(quantity):
        return float(_as_integer(quantity))
    return float(Amount(*reduced(_nanos(quantity), 3), is_small=True))


def _add(sign: int, one: Opaque, other: Opaque | int) -> Opaque:
    if isinstance(other, int):
        other = _pack(Amount(other, 0, is_small=True))
    nanos = _nanos(one) + sign * _nanos(other)
    if all(_is_integer(each) or not _nanos(each) for each in (one, other)):
        return _pack(Amount(nanos // 10**9, 0, is_small=True))
    return _pack(Amount(nanos, -9, is_small=False))


OVERLOADS = [
    Overload("", "quantity", "string", _QUANTITY, lambda text: _pack(amount_of(text))),
    Overload("", "isQuantity", "string", "bool", succeeds(amount_of)),
    Overload("", "sign", _QUANTITY, "int", lambda q: (_nanos(q) > 0) - (_nanos(q) < 0)),
    Overload(_QUANTITY, "isInteger", "", "bool", _is_integer),
    Overload(_QUANTITY, "asInteger", "", "int", _as_integer),
    Overload(_QUANTITY, "asApproximateFloat", "", "double", _as_float),
    *(Overload(_QUANTITY, "add", t, _QUANTITY, partial(_add, 1)) for t in (_QUANTITY, "int")),
    *(Overload(_QUANTITY, "sub", t, _QUANTITY, partial(_add, -1)) for t in (_QUANTITY, "int")),
    *ordering(_QUANTITY, _nanos),
]
