"""Explain Open Cluster Management's Placements over HTTPS, in its debug server's place."""

from argparse import ArgumentParser, Namespace

from kuberth.cli.console import say
from kuberth.cli.ocm_process import (
    add_process_arguments,
    idle_election_flags,
    process_options,
    watched_files,
)
from kuberth.cli.serve import prepare_process
from kuberth.framework.fleet.loading import load_rules
from kuberth.objects.errors import InputError
from kuberth.ocm.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    add_process_arguments(parser, without=("--dry-run", "--address", "--port"))


def run(args: Namespace) -> int:
    prepare_process("ocm")
    options = process_options(args, elects=False)
    if not options.serving.secure.port:
        raise InputError("--listen: the debug server needs a port")
    for flag in idle_election_flags(args):
        say("warning", f"{flag} has no effect: the debug server elects no leader")
    settings = Settings(plugins=load_rules(args.plugin))

    from kuberth.serve.ocm.debug_server import serve_debugger
    from kuberth.serve.ocm.termination import terminate_on

    terminate_on(watched_files(args, options))
    configz = {"plugins": [rule.name for rule in settings.plugins]}
    return serve_debugger("placement-debug", options, settings, configz)
