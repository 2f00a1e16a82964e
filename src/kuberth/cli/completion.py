"""Print a script with which a shell completes kuberth's commands, flags and file names.

For bash or zsh, put `source <(kuberth completion SHELL)` in its start-up file, after `compinit`
in zsh. For fish, run `kuberth completion fish > ~/.config/fish/completions/kuberth.fish`.
"""

from argparse import ArgumentParser, Namespace

import shtab

from kuberth.cli.commands import leaves
from kuberth.cli.console import show
from kuberth.cli.main import whole_parser

_PATHS = {"FILE", "PATH", "PATH,...", "PLAN", "FOLDER"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell that reads it")


def run(args: Namespace) -> int:
    parser = whole_parser()
    for command in leaves(parser):
        for action in command._actions:
            if action.metavar in _PATHS:
                vars(action)["complete"] = shtab.FILE
    script = shtab.complete(parser, args.shell)
    # shtab's script for zsh registers itself under `eval`, but not under `source`.
    show(script.replace("_context[-1] == eval ]]", "_context[-1] == (eval|file) ]]") + "\n")
    return 0
