"""Parses label selectors in the syntax of kubectl's `-l`."""

import re

from kuberth.objects.errors import InputError
from kuberth.objects.selectors import Requirement, Selector

_KEY, _VALUE = r"[A-Za-z0-9][-\w./]*", r"[-\w.]*"
_REQUIREMENT = re.compile(
    rf"""\s*(?:
        !\s*(?P<absent>{_KEY})
      | (?P<key>{_KEY})(?:
            \s*(?P<sign>==?|!=)\s*(?P<value>{_VALUE})
          | \s+(?P<word>in|notin)\s*\((?P<values>[-\w.,\s]*)\)
        )?
    )\s*(?:,(?!\s*$)|$)""",
    re.VERBOSE | re.ASCII,
)


def parse_selector(text: str | None, where: str) -> Selector | None:
    """Return the selector, or None for None. A fault raises InputError, starting with `where`.

    Empty text is refused: it would match everything, and is mostly an unset shell variable.
    """
    if text is None:
        return None
    requirements, at = list[Requirement](), 0
    while at < len(text) or not requirements:
        found = _REQUIREMENT.match(text, at)
        if not found:
            raise InputError(
                f"{where}: cannot read {text[at:]!r}; expected KEY=VALUE, KEY!=VALUE, "
                "KEY in (A,B), KEY notin (A,B), KEY or !KEY"
            )
        requirements.append(_requirement(found))
        at = found.end()
    return Selector(tuple(requirements))


def _requirement(found: re.Match[str]) -> Requirement:
    if found["absent"]:
        return Requirement(found["absent"], "DoesNotExist")
    if operator := found["sign"] or found["word"]:
        values = tuple(
            each.strip() for each in (found["value"] or found["values"] or "").split(",")
        )
        return Requirement(found["key"], "NotIn" if operator in ("!=", "notin") else "In", values)
    return Requirement(found["key"], "Exists")
