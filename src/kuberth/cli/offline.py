"""The flags and the input that every offline command shares."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, TextIO

import msgspec

from kuberth.admission.operators.description import WORKLOAD_KIND
from kuberth.admission.operators.kinds import described_kinds
from kuberth.admission.rollouts.change import Change
from kuberth.api.question import Question
from kuberth.api.setup import release_clue, set_up
from kuberth.cli.admission_flags import add_admission_arguments, admission_options
from kuberth.cli.console import progress_bar, say, show
from kuberth.cli.fleet_flags import with_flags
from kuberth.cli.hub_access import HubAccess, require_fleet_kinds
from kuberth.cli.scheduler_flags import add_scheduler_arguments
from kuberth.cli.sources import add_source_arguments, read_sources
from kuberth.framework.gates import parse_gates
from kuberth.objects.kinds import VIEWS
from kuberth.objects.meta import Time
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.release import Clue, Release, Versions
from kuberth.objects.teams import TEAM_KINDS
from kuberth.planning.fleets.hub import admit_with_fleets, own_pods_only, templates_of_fleets
from kuberth.planning.fleets.table import FLEET_OF, fleets_in
from kuberth.pods.features import DEFAULT_RELEASE
from kuberth.reports.data import render
from kuberth.reports.page import Page, page_text
from kuberth.reports.text import paragraphs, printable
from kuberth.reports.unknown import unknown_lines, with_unknown

if TYPE_CHECKING:
    from kuberth.planning.fleets.baseline import Baseline

SUBJECT_HELP = (
    "a pod, workload or binding of the input: deploy/web, deploy/shop/web, or shop/web-0 for a pod"
)


def add_shared_arguments(
    parser: ArgumentParser,
    check: str = "any pod cannot be placed",
    html: bool = True,
    markdown: bool = False,
) -> None:
    add_source_arguments(parser)
    add_admission_arguments(parser)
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
        choices=("table", "wide", "json", "yaml", *["html"] * html, *["markdown"] * markdown),
        default="table",
        help="wide is the table with nothing left out (default: table)",
    )
    result.add_argument("--check", action="store_true", help=f"exit 1 if {check}")


def _time(text: str) -> datetime:
    try:
        return msgspec.convert(text, Time)
    except msgspec.ValidationError:
        raise ArgumentTypeError(f"{text!r} is not a time such as 2026-01-31T12:00:00Z") from None


class CommandQuestion(Question):
    """A question built from a command's flags. It shows progress, warnings and the answer."""

    def __init__(
        self, args: Namespace, needs_nodes: bool = True, change: Change | None = None
    ) -> None:
        """With `change`, as for `admit`, an input without objects is an error too."""
        self.wide: bool = args.output == "wide"
        self.as_table: bool = args.output in ("table", "wide")
        self.as_html: bool = args.output == "html"
        self._output: str = args.output
        self._files = ["standard input" if each == "-" else each for each in args.filename]
        self._warnings: dict[str, None] = {}
        with_fleets = getattr(args, "with_fleets", False)  # From `add_fleet_arguments`.
        gates = parse_gates(",".join(args.feature_gates))
        warn = self._warn_once
        setup = set_up(
            args.config,
            args.plugin,
            gates,
            args.seed,
            args.now,
            warn,
            with_fleets,
            args.kubernetes_version,
        )
        kinds, versions = setup.kinds, Versions()
        self.versions = versions
        options = admission_options(args)
        hub = HubAccess() if with_fleets else None
        objects = read_sources(args, kinds, warn, versions, with_fleets, change is None, hub)
        world = admit_with_fleets(objects, warn, options, change)
        asked: Release | None = args.kubernetes_version
        self._clue = Clue(asked, "--kubernetes-version") if asked else release_clue(world, versions)
        self.release = self._clue.release if self._clue else DEFAULT_RELEASE
        """The cluster's release. The settings have the nearest one that is modelled."""
        setup = setup.at(self.release, warn)
        settings = with_flags(setup.fleet, args, kinds, warn) if with_fleets else setup.fleet
        if hub:
            hub.confine(world, args, settings, versions.gaps)
        super().__init__(world, settings, warn)
        self._check: bool = getattr(args, "check", False) or getattr(args, "strict", False)
        is_about_pods = not (with_fleets and fleets_in(self.world)) or bool(
            own_pods_only(self.world).all(Pod)
        )
        if needs_nodes and is_about_pods and not self.world.all(Node):
            self.warn(
                "the input has no nodes: add the output of `kubectl get nodes -o json` with -f"
            )
        if any(kind.kind == "KubeSchedulerConfiguration" for kind in self.world.kinds()):
            self.warn("a KubeSchedulerConfiguration has no effect with -f: give it to --config")
        unread = set(self.world.kinds()) - VIEWS.keys() - TEAM_KINDS - kinds
        unread -= {WORKLOAD_KIND, *described_kinds(self.world.of_kind(WORKLOAD_KIND))}
        if with_fleets and (unread := unread - FLEET_OF.keys()):
            unread -= {obj.group_kind for obj in templates_of_fleets(self.world)}
        self._skipped = {str(k): len(self.world.of_kind(k)) for k in sorted(unread, key=str)}
        if self._skipped:
            counts = ", ".join(f"{count} {kind}" for kind, count in self._skipped.items())
            say("note", f"skipped what placement does not read: {counts}")

    @property
    def warnings(self) -> list[str]:
        return list(self._warnings)

    def _warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings[message] = None
            say("warning", message)

    def baseline(self) -> "Baseline":
        require_fleet_kinds(self.world, self.versions.gaps)
        return super().baseline()

    def progress(
        self, label: str, unit: str, total: int | None = None
    ) -> AbstractContextManager[Callable[[int], None] | None]:
        return progress_bar(label, unit, total)

    def answer(
        self,
        page: Callable[[], Page],
        data: Callable[[], dict[str, Any] | list[dict[str, Any]]],
        stream: TextIO | None = None,
    ) -> None:
        """Build only the form that was asked for, and show it."""
        if self.as_table:
            self.show_text(page_text(page(), self.wide), stream)
        elif self.as_html:
            from kuberth.reports.html import page_html

            shown = with_unknown(page(), self.doubts())
            show(page_html(shown, self.warnings, self._about()).encode(), stream)
        else:
            self.show_data(data(), stream)

    def show_text(self, text: str, stream: TextIO | None = None) -> None:
        """Show the answer for a terminal, under the release if a flag or the input chose one."""
        if doubts := self.doubts():
            text += f"\n{paragraphs([unknown_lines(doubts)])}"
        show(f"{self.release_line()}\n\n{text}" if self._clue else text, stream)

    def status(self, is_no: bool) -> int:
        """Return the exit status. With --check, an unknown workload fails as a no does."""
        return int(self._check and (is_no or bool(self.doubts())))

    def _about(self) -> dict[str, str]:
        """Return which cluster, release and time a page is about."""
        return {
            "Cluster": self.versions.cluster,
            "Input": ", ".join(self._files),
            "Release": self._release(),
            "Decided at": f"{self.settings.now.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC",
        }

    def release_line(self) -> str:
        return f"Decided as {self._release()}."

    def _release(self) -> str:
        why = f"by {self._clue.origin}" if self._clue else "since the input names no version"
        return f"Kubernetes {self.settings.features.release}, {why}"

    def show_data(
        self, answer: dict[str, Any] | list[dict[str, Any]], stream: TextIO | None = None
    ) -> None:
        """Show the answer as JSON or YAML, with the release, the warnings and the skipped kinds."""
        notes = self._notes()
        whole = [each | notes for each in answer] if isinstance(answer, list) else answer | notes
        for piece in render(whole, self._output):
            show(piece, stream)

    def _notes(self) -> dict[str, Any]:
        unknown = [each._asdict() for each in self.doubts()]
        return {
            **({"unknown": unknown} if unknown else {}),
            "kubernetesVersion": str(self.settings.features.release),
            "warnings": list(map(printable, self._warnings)),
            "skipped": self._skipped,
        }
