"""Choosing among commands, of which only the chosen one is imported."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module


def dispatch(
    parser: argparse.ArgumentParser,
    commands: Mapping[str, str],
    argv: Sequence[str],
    prefix: str,
    aliases: Mapping[str, str] | None = None,
) -> int:
    """Run the command that `argv` starts with, which is the module `prefix` and its name.

    A module has either `add_arguments` and `run`, or `COMMANDS` of its own.
    """
    listing = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command")
    aliases = aliases or {}
    parsers = {
        name: listing.add_parser(
            name, help=text, aliases=[a for a in aliases if aliases[a] == name]
        )
        for name, text in commands.items()
    }
    name = aliases.get(argv[0], argv[0]) if argv else ""
    if name not in commands:
        parser.parse_args(argv)
        parser.print_help(sys.stderr)
        return 2

    command = import_module(prefix + name.replace("-", "_"))
    own = parsers[name]
    own.set_defaults(called=argv[0])
    own.description, own.allow_abbrev = command.__doc__, False
    if hasattr(command, "COMMANDS"):
        return dispatch(own, command.COMMANDS, argv[1:], f"{command.__name__}_")
    command.add_arguments(own)
    return int(command.run(own.parse_intermixed_args(_spelt_out(argv[1:], own))))


def _spelt_out(argv: Sequence[str], parser: argparse.ArgumentParser) -> list[str]:
    """As in Go, a switch takes a value only after `=`, so that `--force node-1` names a node."""
    switches = [each for each in parser._actions if each.nargs == "?" and each.const is True]
    names = {name for switch in switches for name in switch.option_strings}
    return [f"{word}=true" if word in names else word for word in argv]
