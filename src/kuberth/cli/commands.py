"""Choosing among commands, of which only the chosen one is imported."""

import argparse
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from types import ModuleType


def dispatch(
    parser: argparse.ArgumentParser,
    commands: Mapping[str, str],
    argv: Sequence[str],
    prefix: str,
    aliases: Mapping[str, str] | None = None,
    around: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> int:
    """Run the command that `argv` starts with, which is the module `prefix` and its name.

    A module has either `add_arguments` and `run`, or `COMMANDS` of its own. The `run` of the
    first kind is called inside `around()`.
    """
    aliases = aliases or {}
    parsers = _listed(parser, commands, aliases)
    name = aliases.get(argv[0], argv[0]) if argv else ""
    if name not in commands:
        parser.parse_args(argv)
        parser.print_help(sys.stderr)
        return 2

    own = parsers[name]
    command = _imported(own, prefix, name)
    own.set_defaults(called=argv[0])
    if hasattr(command, "COMMANDS"):
        return dispatch(own, command.COMMANDS, argv[1:], f"{command.__name__}_")
    command.add_arguments(own)
    args = own.parse_intermixed_args(_spelt_out(argv[1:], own))
    with around():
        return int(command.run(args))


def add_all(
    parser: argparse.ArgumentParser,
    commands: Mapping[str, str],
    prefix: str,
    aliases: Mapping[str, str] | None = None,
) -> None:
    """Give the parser every command with its flags. This is slow, since it imports them all."""
    for name, own in _listed(parser, commands, aliases or {}).items():
        command = _imported(own, prefix, name)
        if hasattr(command, "COMMANDS"):
            add_all(own, command.COMMANDS, f"{command.__name__}_")
        else:
            command.add_arguments(own)


def leaves(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    """Yield the parser of each command that has no commands of its own."""
    listings = [each for each in parser._actions if isinstance(each, argparse._SubParsersAction)]
    if not listings:
        yield parser
    for listing in listings:
        for own in dict.fromkeys(listing.choices.values()):  # An alias repeats its parser.
            yield from leaves(own)


def _listed(
    parser: argparse.ArgumentParser, commands: Mapping[str, str], aliases: Mapping[str, str]
) -> dict[str, argparse.ArgumentParser]:
    listing = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command")
    return {
        name: listing.add_parser(
            name, help=text, aliases=[a for a in aliases if aliases[a] == name]
        )
        for name, text in commands.items()
    }


def _imported(parser: argparse.ArgumentParser, prefix: str, name: str) -> ModuleType:
    command = import_module(prefix + name.replace("-", "_"))
    parser.description, parser.allow_abbrev = command.__doc__, False
    return command


def _spelt_out(argv: Sequence[str], parser: argparse.ArgumentParser) -> list[str]:
    """As in Go, a switch takes a value only after `=`, so that `--force node-1` names a node."""
    switches = [each for each in parser._actions if each.nargs == "?" and each.const is True]
    names = {name for switch in switches for name in switch.option_strings}
    return [f"{word}=true" if word in names else word for word in argv]
