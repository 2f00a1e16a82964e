"""The flags and the input that every offline command shares."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from datetime import datetime
from typing import Any, TextIO

import msgspec

from kuberth.admission.admit import admit
from kuberth.api.setup import set_up
from kuberth.cli.console import say, show
from kuberth.cli.scheduler_flags import add_scheduler_arguments
from kuberth.cli.sources import add_source_arguments, read_sources
from kuberth.framework.gates import parse_gates
from kuberth.objects.kinds import VIEWS
from kuberth.objects.meta import Time
from kuberth.objects.node import Node
from kuberth.objects.world import World
from kuberth.pods.scheduler import Scheduler, Settings
from kuberth.reports.data import render
from kuberth.reports.page import Page, page_text
from kuberth.reports.text import printable


def add_shared_arguments(
    parser: ArgumentParser, check: str = "any pod cannot be placed", html: bool = True
) -> None:
    add_source_arguments(parser)
    add_scheduler_arguments(parser).add_argument(
        "--now",
        type=_time,
        metavar="RFC3339",
        help="the creation and start time of pods that have none (default: the present)",
    )
    result = parser.add_argument_group("output")
    result.add_argument(
        "-o",
        "--output",
        type=lambda name: "table" if name == "text" else name,  # As kluster-capacity calls it.
        choices=("table", "wide", "json", "yaml", *["html"] * html),
        default="table",
        help="wide is the table with nothing left out (default: table)",
    )
    result.add_argument("--check", action="store_true", help=f"exit 1 if {check}")


def _time(text: str) -> datetime:
    try:
        return msgspec.convert(text, Time)
    except msgspec.ValidationError:
        raise ArgumentTypeError(f"{text!r} is not a time such as 2026-01-31T12:00:00Z") from None


class Question:
    """One run of an offline command: its world, its settings and what it has warned of."""

    def __init__(self, args: Namespace) -> None:
        self.wide: bool = args.output == "wide"
        self.as_table: bool = args.output in ("table", "wide")
        self._output: str = args.output
        self._warnings: dict[str, None] = {}
        gates = parse_gates(",".join(args.feature_gates))
        self._setup = set_up(args.config, args.plugin, gates, args.seed, args.now, self.warn)
        self.world = admit(read_sources(args, self._setup.kinds, self.warn), self.warn)
        if not self.world.all(Node):
            self.warn(
                "the input has no nodes: add the output of `kubectl get nodes -o json` with -f"
            )
        if any(kind.kind == "KubeSchedulerConfiguration" for kind in self.world.kinds()):
            self.warn("a KubeSchedulerConfiguration has no effect with -f: give it to --config")
        read = VIEWS.keys() | self._setup.kinds
        unread = sorted(set(self.world.kinds()) - read, key=str)
        self._skipped = {str(kind): len(self.world.of_kind(kind)) for kind in unread}
        if self._skipped:
            counts = ", ".join(f"{count} {kind}" for kind, count in self._skipped.items())
            say("note", f"skipped what placement does not read: {counts}")

    def warn(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings[message] = None
            say("warning", message)

    @property
    def settings(self) -> Settings:
        return self._setup.settings

    def scheduler(self, world: World) -> Scheduler:
        return Scheduler(world, self.settings, self.warn)

    def answer(
        self,
        page: Callable[[], Page],
        data: Callable[[], dict[str, Any] | list[dict[str, Any]]],
        stream: TextIO | None = None,
    ) -> None:
        """Build only the form that was asked for, and show it."""
        if self.as_table:
            show(page_text(page(), self.wide), stream)
        elif self._output == "html":
            from kuberth.reports.html import page_html

            show(page_html(page(), list(self._warnings)).encode(), stream)
        elif isinstance(answer := data(), list):
            show(render([each | self._notes() for each in answer], self._output), stream)
        else:
            show(self.data(**answer), stream)

    def data(self, **answer: Any) -> bytes:
        return render(answer | self._notes(), self._output)

    def _notes(self) -> dict[str, Any]:
        return {"warnings": list(map(printable, self._warnings)), "skipped": self._skipped}
