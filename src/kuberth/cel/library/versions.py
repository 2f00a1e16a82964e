"""Kubernetes' semantic version functions."""

from typing import Any

from kuberth.cel.overloads import Opaque, Overload, opaque, ordering, succeeds, whole_match

_SEMVER = "kubernetes.Semver"
_NUMBER, _WORDS = "(0|[1-9][0-9]*)", r"[-0-9A-Za-z]+(?:\.[-0-9A-Za-z]+)*"
_GRAMMAR = rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-({_WORDS}))?(?:\+{_WORDS})?"


def _precedence(text: str) -> tuple[Any, ...]:
    """Parse a version into its sort key.

    A release follows its pre-releases, and among their parts words follow numbers.
    """
    *numbers, preview = whole_match(_GRAMMAR, text, "a semantic version").groups("")
    parts = preview.split(".")
    for number in filter(str.isdigit, (*numbers, *parts)):
        if str(int(number)) != number or int(number) >= 2**64:
            raise ValueError(f"{text[:60]!r} is not a semantic version")
    ranks = [(0, int(part)) if part.isdigit() else (1, part) for part in parts]
    return *map(int, numbers), not preview, ranks


def semver(text: str) -> Opaque:
    """Make the CEL value of a semantic version such as `1.2.3`. Raises ValueError."""
    _precedence(text)
    return opaque(_SEMVER, text.partition("+")[0])


def _number(name: str, place: int) -> Overload:
    return Overload(_SEMVER, name, "", "int", lambda version: _precedence(version["text"])[place])


OVERLOADS = [
    Overload("", "semver", "string", _SEMVER, semver),
    Overload("", "isSemver", "string", "bool", succeeds(_precedence)),
    *(_number(name, place) for place, name in enumerate(("major", "minor", "patch"))),
    *ordering(_SEMVER, lambda version: _precedence(version["text"])),
]
