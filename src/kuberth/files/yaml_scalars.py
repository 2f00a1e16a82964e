"""What an unquoted YAML scalar means to kubectl, whose dialect is neither YAML 1.1 nor 1.2."""

import math
import re
import struct
from decimal import Decimal
from functools import lru_cache

Scalar = str | int | float | bool | None

_MEANINGS: dict[str, Scalar] = {
    **dict.fromkeys(("y", "yes", "true", "on"), True),
    **dict.fromkeys(("n", "no", "false", "off"), False),
    **dict.fromkeys(("", "~", "null"), None),
    ".inf": math.inf,
    "+.inf": math.inf,
    "-.inf": -math.inf,
    ".nan": math.nan,
}
_WORDS = {".NaN": math.nan} | {
    spelling: meaning
    for word, meaning in _MEANINGS.items()
    for spelling in (word, word.title(), word.upper())
    if spelling != ".Nan"
}
_INTEGER = re.compile(
    r"[-+]?(?:0x[0-9a-f]+|0o[0-7]+|0b[01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})", re.I | re.A
)
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_STRAY_UNDERSCORE = re.compile(r"(?<![0-9])_|_(?![0-9])")
_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}


@lru_cache(maxsize=1 << 14)
def resolve(text: str) -> Scalar:
    """Return the boolean, null, number or string that an unquoted scalar stands for."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789" or (text[0] == "." and _STRAY_UNDERSCORE.search(text)):
        return text
    digits = text.replace("_", "")
    if parts := _INTEGER.fullmatch(digits):
        number = int(digits, 8 if parts["octal"] else 0)
        if -(2**63) <= number < (2**63 if text[0] == "+" else 2**64):
            return number
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return text


def resolve_tagged(text: str, tag: str) -> Scalar:
    """Return the value of a tagged scalar, or raise ValueError. Unknown tags give strings."""
    name = tag.removeprefix(_TAG) if tag.startswith(_TAG) else ""
    if name == "binary":
        from base64 import b64decode

        return b64decode("".join(text.split()), validate=True).decode(errors="replace")
    if name not in _TAGGED_TYPES:
        return text
    value = resolve(text)
    if type(value) not in _TAGGED_TYPES[name]:
        raise ValueError(f"{text[:40]!r} is not a !!{name}")
    return float(value or 0) if name == "float" else value


def as_json_number(value: float) -> int | float:
    """Return a float as Go writes it in JSON, where `3.0` and `1e3` are integers."""
    if not math.isfinite(value):
        raise ValueError("Kubernetes has no .inf or .nan; put it in quotes if it is text")
    return int(Decimal(repr(value))) if value.is_integer() and abs(value) < 1e21 else value


def as_json_key(value: object) -> str:
    """Return the string that kubectl makes of a mapping key, or raise ValueError."""
    if isinstance(value, str | int):
        return str(value).lower() if isinstance(value, bool) else str(value)
    if not isinstance(value, float):
        raise ValueError("a key must be a string, not null, a list or a mapping")
    if not abs(value) < 3.4028235e38:
        return ".nan" if math.isnan(value) else "-.inf" if value < 0 else ".inf"
    # The fewest digits that tell it apart in single precision.
    single = struct.pack("f", value)
    texts = (f"{struct.unpack('f', single)[0]:.{digits}e}" for digits in range(9))
    text = next(
        t for t in texts if abs(float(t)) < 3.4028235e38 and struct.pack("f", float(t)) == single
    )
    return f"{Decimal(text):f}" if -4 <= int(text.partition("e")[2]) < 6 else text
