"""Writes docs/reference/flags.md from the commands' parsers. A test keeps the two equal."""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kuberth.cli.commands import leaves
from kuberth.cli.main import whole_parser

PAGE = Path(__file__).parents[1] / "docs/reference/flags.md"
_HEAD = """# Flags

This page is made from the commands themselves, and `kuberth COMMAND --help` prints the same.
A flag shown with `[BOOL]` takes a value only after `=`, as in `--leader-elect=false`.
"""
_DEFAULT = re.compile(r" \(default: ([^()]*)\)$")
_SHARED_FROM = 3
"""A flag that this many commands have is described once, and not under each."""


class Flag(NamedTuple):
    """A flag apart from its default, which may differ between the commands that share it."""

    usage: str
    meaning: str
    is_for_controllers: bool


Defaults = dict[str, str]
"""By command. One is empty where the help names none."""


def reference() -> str:
    parsers = {each.prog.removeprefix("kuberth "): each for each in leaves(whole_parser())}
    flags: dict[Flag, Defaults] = {}
    for name, parser in parsers.items():
        for usage, text in _flags_of(parser):
            default = _DEFAULT.search(text)
            flag = Flag(usage, _DEFAULT.sub("", text), name.startswith("serve "))
            flags.setdefault(flag, {})[name] = default[1] if default else ""
    shared = {flag: uses for flag, uses in flags.items() if len(uses) >= _SHARED_FROM}
    parts = [_HEAD]
    for is_for_controllers, title in (False, "Questions"), (True, "Controllers"):
        family = [name for name in parsers if name.startswith("serve ") == is_for_controllers]
        parts.append(f"## {title}\n")
        for name in family:
            own = [f for f, uses in flags.items() if name in uses and f not in shared]
            rows = [(flag.usage, _meaning(flag, {name: flags[flag][name]})) for flag in own]
            summary = " ".join((parsers[name].description or "").split("\n\n")[0].split())
            parts += [f"### {name}\n", f"{summary}\n", *_table(rows)]
        parts.append(f"### Flags that {title.lower()} share\n")
        parts += _shared(family, shared)
    return "\n".join(parts)


def _shared(family: list[str], shared: dict[Flag, Defaults]) -> Iterator[str]:
    """Yield a table for each set of commands that have the same flags, the largest set first."""
    rows = defaultdict[tuple[str, ...], list[tuple[str, str]]](list)
    for flag, defaults in shared.items():
        if defaults.keys() <= set(family):
            rows[tuple(defaults)].append((flag.usage, _meaning(flag, defaults)))
    sharing = [name for name in family if any(name in names for names in rows)]
    for names in sorted(rows, key=len, reverse=True):
        others = [name for name in sharing if name not in names]
        but = f"all but {_listed(others)}" if others else "all"
        yield f"For {but if len(others) < len(names) else _listed(names)}:\n"
        yield from _table(rows[names])


def _flags_of(parser: argparse.ArgumentParser) -> Iterator[tuple[str, str]]:
    formatter = parser._get_formatter()
    for action in parser._actions:
        if action.help != argparse.SUPPRESS and action.dest not in ("help", "version"):
            value = "" if action.nargs == 0 else formatter._format_args(action, action.dest.upper())
            usage = f"{', '.join(action.option_strings)} {value}".strip()
            yield usage, formatter._expand_help(action) if action.help else ""


def _meaning(flag: Flag, defaults: Defaults) -> str:
    names = defaultdict[str, list[str]](list)
    for name, default in defaults.items():
        names[default].append(name.removeprefix("serve "))
    stated = [d if len(names) == 1 else f"{d} for {', '.join(n)}" for d, n in names.items() if d]
    return f"{flag.meaning} (default: {'; '.join(stated)})" if stated else flag.meaning


def _listed(names: list[str] | tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(rows: list[tuple[str, str]]) -> list[str]:
    escaped = ((u.replace("|", r"\|"), re.sub(r"[|*<]", r"\\\g<0>", m)) for u, m in rows)
    lines = [f"| `{usage}` | {meaning} |" for usage, meaning in escaped]
    return ["\n".join(("| Flag | Meaning |", "| --- | --- |", *lines, ""))] if rows else []


if __name__ == "__main__":
    PAGE.write_text(reference())
