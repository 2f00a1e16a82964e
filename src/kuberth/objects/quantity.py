"""Kubernetes quantities such as `250m`, `1.5Gi` and `12e6`, in exact integer arithmetic."""

import re
from collections.abc import Mapping
from functools import lru_cache

Quantity = str | int | float
"""As written: JSON and YAML allow a bare number."""

ResourceList = dict[str, Quantity]

_LARGEST = 2**63 - 1
_LONGEST = 256
_GRAMMAR = re.compile(
    r"([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|[eE]([+-]?\d+)|([numkMGTPE]))?", re.A
)
_DECIMAL = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = "KMGTPE"
_MAX_REMEMBERED = 1 << 14
_VALID: set[Quantity] = set()
"""Amounts that have passed `check_amounts`, which runs for every container that is decoded."""


@lru_cache(maxsize=_MAX_REMEMBERED)
def milli(quantity: Quantity) -> int:
    """Return a quantity in thousandths of a unit, or raise ValueError if it is not one.

    It is rounded away from zero, as the API server stores resource lists, and capped at 2^63 - 1
    units, as Kubernetes documents.
    """
    text = quantity.strip() if isinstance(quantity, str) else repr(quantity)
    parts = _GRAMMAR.fullmatch(text) if 0 < len(text) <= _LONGEST else None
    # Kubernetes reads a suffix without digits as zero, which is never what the author meant.
    if not parts or not (parts[2] or parts[3]):
        raise ValueError(f"{text[:40]!r} is not a quantity, such as 500m, 2 or 1.5Gi")
    sign, whole, fraction, binary, exponent, decimal = parts.groups("")
    amount = int(whole + fraction)
    if binary:
        amount <<= 10 * (_BINARY.index(binary) + 1)
    power = 3 - len(fraction) + (int(exponent) if exponent else _DECIMAL.get(decimal, 0))
    # Beyond this range every non-zero amount is the cap or the smallest step.
    power = max(-2 * _LONGEST, min(power, _LONGEST))
    amount = amount * 10**power if power >= 0 else -(-amount // 10**-power)
    amount = min(amount, _LARGEST * 1000)
    return -amount if sign == "-" else amount


def whole(thousandths: int) -> int:
    """Return thousandths as whole units, rounded up."""
    return -(-thousandths // 1000)


def scheduler_units(resource: str, thousandths: int) -> int:
    """Return an amount as the scheduler counts it: CPU in millicores, all else in units."""
    return min(thousandths, _LARGEST) if resource == "cpu" else whole(thousandths)


def check_amounts(field: str, amounts: Mapping[str, Quantity]) -> None:
    """Raise ValueError, naming the entry, unless every amount is a quantity of at least zero."""
    if _VALID.issuperset(amounts.values()):
        return
    if len(_VALID) > _MAX_REMEMBERED:
        _VALID.clear()
    for resource, quantity in amounts.items():
        try:
            if milli(quantity) < 0:
                raise ValueError(f"{quantity} is negative")
        except ValueError as error:
            raise ValueError(f"{field}[{resource}]: {error}") from None
        _VALID.add(quantity)


def format_amount(resource: str, amount: int) -> str:
    """Return an amount in scheduler units as the shortest quantity that means exactly that."""
    if resource == "cpu":
        return f"{amount // 1000}" if amount % 1000 == 0 else f"{amount}m"
    if amount and is_bytes(resource):
        binary = ((f"{letter}i", 1024**n) for n, letter in enumerate(_BINARY, 1))
        decimal = ((letter, 10**power) for letter, power in _DECIMAL.items() if power > 0)
        exact = [
            f"{amount // unit}{name}" for name, unit in (*binary, *decimal) if not amount % unit
        ]
        return min([*exact, str(amount)], key=len)
    return str(amount)


def is_bytes(resource: str) -> bool:
    """Return whether the resource is measured in bytes."""
    return resource in ("memory", "storage", "ephemeral-storage") or resource[:10] == "hugepages-"
