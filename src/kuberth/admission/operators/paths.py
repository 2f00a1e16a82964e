"""The paths and conditions with which a WorkloadKind points into an object.

A path is a series of `key`, `[key.with.dots]` and `[field=value]`, which picks an item of a list.
One that starts with a dot is relative to the current item, and any other to the whole object.
"""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from kuberth.admission.plain import Plain

_STEP = re.compile(r"([\w-]+)|\[([^]=]+)(?:=([^]]*))?\]")
_BRACKETS = r"\[[^]=]+(?:=[^]]*)?\]"
_PATH = rf"\.?[\w-]+(?:\.[\w-]+|{_BRACKETS})*"
_CONDITION = re.compile(rf"({_PATH})(?:=(.*))?")


class Scope(NamedTuple):
    """An object as plain data, and the item of it that relative paths start from."""

    whole: Plain
    item: Any = None
    item_path: str = ""

    def get(self, path: str) -> Any:
        """Return the value at the path, or None."""
        value = self.item if path.startswith(".") else self.whole
        for key, wanted in _steps(path):
            value = _step(value, key, wanted)
        return value

    def holds(self, condition: str) -> bool:
        """Return whether `PATH` is set and not false, zero or empty, or `PATH=A|B` is A or B.

        In a condition, `[*]` stands for any item of a list or a mapping.
        """
        path, star, rest = condition.partition("[*].")
        if star:
            found = self.get(path)
            listed = found.values() if isinstance(found, dict) else found
            if not isinstance(found, dict | list):
                return False
            return any(Scope(self.whole, item).holds(f".{rest}") for item in listed)
        parsed = _CONDITION.fullmatch(condition)
        assert parsed
        value = self.get(parsed[1])
        if parsed[2] is None:
            return value not in (None, False, "", "0%", [])
        text = str(value).lower() if isinstance(value, bool) else str(value)
        return text in parsed[2].split("|")

    def absolute(self, path: str) -> str:
        """Return the path from the top of the object, for messages."""
        return self.item_path + path if path.startswith(".") else path


def put(data: Plain, path: str, value: Any) -> None:
    """Set the value at a path, creating what leads to it. An item of a list keeps its name."""
    steps = _steps(path)
    place: Any = data
    for (key, wanted), following in zip(steps, (*steps[1:], None), strict=True):
        inner = _step(place, key, wanted)
        if wanted is not None:
            if inner is None:
                place.append(inner := {key: wanted})
        elif following is None:
            place[key] = value
            return
        elif not isinstance(inner, shape := dict if following[1] is None else list):
            inner = place[key] = shape()
        place = inner
    if isinstance(value, dict):
        place.update(value)


def check_path(field: str, path: str) -> None:
    """Raise ValueError, naming `field`, unless the text is a path."""
    if not re.fullmatch(_PATH, path) or re.search(r"=[^]]*\]\[[^]]*=", path):
        raise ValueError(f"{field}: {path!r} is not a path such as spec.template")


def check_condition(field: str, condition: str) -> None:
    """Raise ValueError, naming `field`, unless the text is a condition."""
    pieces = condition.split("[*].")
    if not all(map(_CONDITION.fullmatch, pieces)):
        raise ValueError(f"{field}: {condition!r} is not a condition such as status.phase=Failed")


@lru_cache(maxsize=1024)
def _steps(path: str) -> tuple[tuple[str, str | None], ...]:
    return tuple((found[1] or found[2], found[3]) for found in _STEP.finditer(path))


def _step(value: Any, key: str, wanted: str | None) -> Any:
    if wanted is None:
        return value.get(key) if isinstance(value, dict) else None
    listed = value if isinstance(value, list) else ()
    return next((each for each in listed if _step(each, key, None) == wanted), None)
