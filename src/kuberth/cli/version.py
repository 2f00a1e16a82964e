"""Print kuberth's version, and the release of kube-scheduler that it decides as."""

from argparse import ArgumentParser, Namespace

from kuberth import __version__
from kuberth.cli.console import show
from kuberth.pods.features import DEFAULT_RELEASE, NEWEST_VERIFIED


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(args: Namespace) -> int:
    releases = f"{DEFAULT_RELEASE} to {NEWEST_VERIFIED}"
    show(f"kuberth {__version__} (decides as kube-scheduler {releases})\n")
    return 0
