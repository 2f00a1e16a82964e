"""CEL's string extension.

A function that could multiply a text's size runs here, where it can be charged first.
"""

from kuberth.cel.overloads import Overload

_CONVERTIBLE = ("string", "bool", "int", "uint", "double", "bytes", "timestamp", "duration")


def _index(text: str, part: str, start: int = 0) -> int:
    if start < 0:
        raise ValueError(f"index out of range: {start}")
    return text.find(part, start) if part else min(start, len(text))


def _last_index(text: str, part: str, start: int | None = None) -> int:
    if start is None:
        return text.rfind(part)
    if start < 0:
        raise ValueError(f"index out of range: {start}")
    return -1 if part and start >= len(text) else text.rfind(part, 0, start + len(part))


def _split(text: str, separator: str, most: int = -1) -> list[str]:
    if most == 0:
        return []
    if separator:
        return text.split(separator, max(most - 1, -1))
    return [*text[: most - 1], text[most - 1 :]] if 0 < most <= len(text) else list(text)


def _split_cost(text: str, separator: str, *_: int) -> int:
    return text.count(separator)


def _replace_cost(text: str, old: str, new: str, *_: int) -> int:
    return text.count(old) * len(new) // 10


def _join(parts: list[str], separator: str = "") -> str:
    return separator.join(parts)


OVERLOADS = [
    *(Overload("", "string", each, "string") for each in _CONVERTIBLE),
    *(Overload("string", f, "", "string") for f in ("lowerAscii", "upperAscii", "trim", "reverse")),
    Overload("string", "charAt", "int", "string"),
    Overload("string", "substring", "int", "string"),
    Overload("string", "substring", "int,int", "string"),
    Overload("string", "format", "list<dyn>", "string"),
    Overload("", "strings.quote", "string", "string"),
    Overload("string", "indexOf", "string", "int", _index),
    Overload("string", "indexOf", "string,int", "int", _index),
    Overload("string", "lastIndexOf", "string", "int", _last_index),
    Overload("string", "lastIndexOf", "string,int", "int", _last_index),
    Overload("string", "replace", "string,string", "string", str.replace, _replace_cost),
    Overload("string", "replace", "string,string,int", "string", str.replace, _replace_cost),
    Overload("string", "split", "string", "list<string>", _split, _split_cost),
    Overload("string", "split", "string,int", "list<string>", _split, _split_cost),
    Overload("list<string>", "join", "", "string", _join),
    Overload("list<string>", "join", "string", "string", _join, lambda a, b: len(a) * len(b) // 10),
]
