"""Save what placement needs of a cluster, and nothing else, as a file that -f reads."""

from argparse import ArgumentParser, Namespace

from kuberth.api.setup import set_up
from kuberth.api.snapshots import save_snapshot
from kuberth.cli.console import say
from kuberth.cli.scheduler_flags import add_plugin_arguments
from kuberth.cli.sources import add_source_arguments, read_sources
from kuberth.objects.release import Versions


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="YAML for .yaml, else JSON, gzipped for .gz; - is standard output",
    )
    add_source_arguments(parser)
    add_plugin_arguments(
        parser.add_argument_group("scheduler", "The kinds and annotations of plugins are kept too.")
    )


def run(args: Namespace) -> int:
    setup = set_up(args.config, args.plugin, {}, None, None, _warn, with_fleets=True)
    if setup.settings.extenders:
        _warn("extenders will be sent only the fields that the snapshot keeps")
    gaps: list[str] = []
    versions = Versions()
    objects = read_sources(args, setup.kinds, gaps.append, versions, with_fleets=True)
    left_out = save_snapshot(args.file, objects, setup, gaps, versions.known)
    for gap in gaps:
        _warn(gap)
    if left_out:
        counts = ", ".join(f"{count} {kind}" for kind, count in sorted(left_out.items()))
        say("note", f"left out {counts}")
    return 0


def _warn(message: str) -> None:
    say("warning", message)
