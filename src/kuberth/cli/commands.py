"""Choosing among commands, of which only the chosen one is imported."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module


def dispatch(
    parser: argparse.ArgumentParser, commands: Mapping[str, str], argv: Sequence[str], prefix: str
) -> int:
    """Run the command that `argv` starts with, which is the module `prefix` and its name.

    A module has either `add_arguments` and `run`, or `COMMANDS` of its own.
    """
    listing = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command")
    parsers = {name: listing.add_parser(name, help=text) for name, text in commands.items()}
    if not argv or argv[0] not in commands:
        parser.parse_args(argv)
        parser.print_help(sys.stderr)
        return 2

    command = import_module(prefix + argv[0].replace("-", "_"))
    own = parsers[argv[0]]
    own.description, own.allow_abbrev = command.__doc__, False
    if hasattr(command, "COMMANDS"):
        return dispatch(own, command.COMMANDS, argv[1:], f"{command.__name__}_")
    command.add_arguments(own)
    return int(command.run(own.parse_intermixed_args(argv[1:])))
