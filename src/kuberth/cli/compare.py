"""Show side by side what several scheduler configurations, or changes to a fleet, would do."""

from argparse import ArgumentParser, Namespace

from kuberth.cli.compare_configs import compare_configs
from kuberth.cli.compare_fleets import add_change_arguments, compare_changes, refuse_without_change
from kuberth.cli.offline import add_shared_arguments


def add_arguments(parser: ArgumentParser) -> None:
    add_shared_arguments(parser, check="any configuration or change leaves something unplaced")
    # This --config takes the place of the shared one.
    group = parser.add_argument_group("configurations", conflict_handler="resolve")
    group.add_argument(
        "--config",
        dest="configs",
        action="append",
        default=[],
        metavar="FILE",
        help="a KubeSchedulerConfiguration, or the word default; give two or more",
    )
    group.add_argument(
        "--afresh",
        action="store_true",
        help="place the running pods again too, as simulate does, and not only the pending ones; "
        "for a fleet, decide every subject without regard to where it is",
    )
    add_change_arguments(parser)


def run(args: Namespace) -> int:
    if args.change or (args.afresh and len(args.configs) <= bool(args.member)):
        return compare_changes(args)
    refuse_without_change(args)
    return compare_configs(args)
