"""Chooses the command, and turns its failures into an exit status."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from kuberth import __version__
from kuberth.cli.commands import add_all, dispatch
from kuberth.cli.console import say
from kuberth.files import stdout
from kuberth.objects.errors import InputError
from kuberth.reports.text import printable

_COMMANDS = {
    "check": "say whether a change will roll out, or where it stalls and what would help",
    "schedule": "place every pending pod, binding and Placement, and say why any does not fit",
    "explain": "say why pods are pending, or give every score and obstacle for one",
    "capacity": "count how many more copies of a pod or workload fit",
    "simulate": "place every pod afresh",
    "drain": "say where the work on some nodes or clusters would go, or what blocks it",
    "resilience": "try the loss of every node, zone or cluster",
    "compress": "plan which nodes can go",
    "size": "find the fewest or cheapest nodes to add",
    "execute": "carry out a plan: cordon its nodes, and evict their pods in waves",
    "compare": "compare scheduler configurations, or changes to a fleet",
    "pools": "show what each resource pool has, lends and borrows",
    "snapshot": "save what placement needs of a cluster, without secrets",
    "serve": "run as a controller on a live API server",
    "completion": "print a script for completion in bash, zsh or fish",
    "version": "print the version",
}

_ALIASES = {"ce": "capacity", "ss": "simulate", "cc": "compress"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {printable(message)}\nSee '{self.prog} --help'.\n")


def _parser(program: str) -> Parser:
    parser = Parser(
        prog=program,
        description="Will it fit, where, and why not? Decides as kube-scheduler does.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"kuberth {__version__}")
    return parser


def whole_parser() -> Parser:
    """Return a parser that knows every command and flag, for completion and for the manual."""
    add_all(parser := _parser("kuberth"), _COMMANDS, "kuberth.cli.", _ALIASES)
    return parser


def main(argv: Sequence[str], program: str = "kuberth") -> int:
    """Exit status: 0 answered, 1 a no from `check`, `execute` or --check, 2 bad input."""
    try:
        return dispatch(
            _parser(program), _COMMANDS, argv, "kuberth.cli.", _ALIASES, stdout.reserved
        )
    except InputError as error:
        say("error", str(error))
        return 2
    except MemoryError:
        say("error", "the input does not fit in memory")
        return 2


def run() -> NoReturn:
    """The entry point of `kuberth` and `kubectl kuberth`."""
    # A run is short and leaves almost no cycles, so collecting would only walk its objects.
    gc.disable()
    # We use no linear algebra, and starting a thread for each core slows NumPy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for number, name in enumerate(("stdout", "stderr"), 1):
        if getattr(sys, name) is None:  # The shell closed it.
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
            os.dup2(getattr(sys, name).fileno(), number)
    as_plugin = Path(sys.argv[0]).stem == "kubectl-kuberth"
    try:
        status = main(sys.argv[1:], "kubectl kuberth" if as_plugin else "kuberth")
    except KeyboardInterrupt:
        status = 130
    stdout.divert()  # A plugin may still print as the process exits.
    gc.freeze()  # Spares the collection at exit too.
    sys.exit(status)
