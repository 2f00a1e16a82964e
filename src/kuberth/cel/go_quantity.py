"""Quantities as Go's `resource.Quantity` holds them.

Whether Go calls a quantity an integer, and the float that it gives, depend on how the quantity was
written. `objects.quantity` keeps only the value, which is not enough to agree with Go.
"""

import re
from functools import lru_cache
from typing import NamedTuple

_GRAMMAR = re.compile(
    r"([+-]?)0*(\d*)(?:\.(\d*))?(?:([KMGTPE])i|[eE]([+-]?\d{1,3})|([numkMGTPE]))?", re.A
)
_DECIMAL = dict(zip([*"num", "", *"kMGTPE"], range(-9, 19, 3), strict=True))
_BINARY = "KMGTPE"
_NANO = -9
_LONGEST = 256
LARGEST = 2**63 - 1


class GoQuantity(NamedTuple):
    """A quantity whose value is `digits` times ten to the `power`."""

    digits: int
    power: int
    is_small: bool
    """Whether Go holds it in an int64, and not in a big decimal."""

    @property
    def nanos(self) -> int:
        return int(self.digits * 10 ** (self.power - _NANO))

    @property
    def is_integer(self) -> bool:
        """Whether Go's `AsInt64` succeeds. It does for `1`, but not for `1000m`."""
        return self.is_small and self.power >= 0 and abs(self.nanos) // 10**9 <= LARGEST

    def __float__(self) -> float:
        return float(self.digits) * float(f"1e{self.power}")


@lru_cache(maxsize=1 << 14)
def parse_quantity(text: str) -> GoQuantity:
    """Parse a quantity as Go's `ParseQuantity` does. Raises ValueError."""
    sign, whole, fraction, binary, exponent, decimal = _parts(text)
    digits, whole = int(whole + fraction or 0), whole or "0"
    power = (int(exponent) if exponent else _DECIMAL[decimal]) - len(fraction)
    if binary:
        steps = _BINARY.index(binary) + 1
        digits <<= 10 * steps
        is_small = not fraction and len(whole) + 3 * steps < 15
    else:
        is_small = len(whole + fraction) <= 18 and power >= _NANO
    if digits and not is_small:
        shift = power - _NANO
        digits, power = digits * 10**shift if shift >= 0 else -(-digits // 10**-shift), _NANO
        if binary and digits > LARGEST * 10**9:
            digits, power = LARGEST, 0
    return GoQuantity(-digits if sign == "-" else digits, max(power, _NANO), is_small)


def reduced(nanos: int, step: int = 1) -> tuple[int, int]:
    """Write billionths as the fewest digits and a power of ten that is a multiple of `step`."""
    digits, power = nanos, _NANO if nanos else 0
    while digits and digits % 10**step == 0:
        digits, power = digits // 10**step, power + step
    return digits, power


def canonical(text: str) -> str:
    """Return a quantity as Go would write it again: 0.5 is 500m, and 2048Mi is 2Gi."""
    _, _, _, binary, exponent, _ = _parts(text)
    nanos = parse_quantity(text).nanos
    units, rest = divmod(nanos, 10**9)
    if binary and not rest and abs(units) >= 1024:
        steps = max(n for n in range(len(_BINARY) + 1) if units % 1024**n == 0)
        return f"{units // 1024**steps}{_BINARY[steps - 1]}i" if steps else str(units)
    digits, power = reduced(nanos, 3)
    if exponent and power:
        return f"{digits}e{power}"
    return f"{digits}{next((name for name, each in _DECIMAL.items() if each == power), '')}"


def _parts(text: str) -> tuple[str, ...]:
    if not 0 < len(text) <= _LONGEST or not (parts := _GRAMMAR.fullmatch(text)):
        raise ValueError(f"{text[:40]!r} is not a quantity, such as 500m, 2 or 1.5Gi")
    return parts.groups("")
