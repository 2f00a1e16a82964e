"""Decide Open Cluster Management's Placements on a live hub, in its controller's place."""

from argparse import ArgumentParser, Namespace

from kuberth.cli.console import say
from kuberth.cli.ocm_process import add_process_arguments, process_options, watched_files
from kuberth.cli.serve import prepare_process
from kuberth.framework.fleet.loading import load_rules
from kuberth.framework.gates import parse_gates
from kuberth.ocm.settings import GATES, Settings


def add_arguments(parser: ArgumentParser) -> None:
    add_process_arguments(parser, without=()).add_argument(
        "--feature-gates",
        action="append",
        default=[],
        metavar="NAME=BOOL,...",
        help=f"{', '.join(GATES)} (default: all false)",
    )


def run(args: Namespace) -> int:
    prepare_process("ocm")
    options, gates = process_options(args, elects=True), parse_gates(",".join(args.feature_gates))
    for name in sorted(gates.keys() - GATES):
        say("warning", f"feature gate {name} has no effect: the gates are {', '.join(GATES)}")
    settings = Settings(gates, load_rules(args.plugin))

    from kuberth.serve.ocm.controller import PlacementController
    from kuberth.serve.ocm.termination import terminate_on
    from kuberth.serve.runtime import serve

    terminate_on(watched_files(args, options))
    configz = {
        "featureGates": {name: gates.get(name, False) for name in GATES},
        "plugins": [rule.name for rule in settings.plugins],
    }
    return serve(
        "placement-controller",
        options,
        configz,
        lambda runtime: PlacementController(runtime, settings),
    )
