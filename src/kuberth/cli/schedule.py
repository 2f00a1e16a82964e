"""Place every pending pod on a node, and every binding on clusters, one after the other."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence

from kuberth.api.saving import save
from kuberth.api.scheduling import ScheduleRun
from kuberth.cli.fleet_flags import add_fleet_arguments
from kuberth.cli.offline import CommandQuestion, add_shared_arguments
from kuberth.framework.fleet.scheduler import ClusterLoad, FleetScheduler
from kuberth.pods.cache.usage import usage_of
from kuberth.reports.data import decision_entries, fleet_entry
from kuberth.reports.fleet import FleetReport
from kuberth.reports.page import together
from kuberth.reports.placement import PlacementReport


def add_arguments(parser: ArgumentParser) -> None:
    add_shared_arguments(parser, check="anything cannot be placed")
    add_fleet_arguments(parser)
    parser.add_argument(
        "--save",
        metavar="FILE",
        help="write the resulting objects as a List: YAML for .yaml, else JSON, gzipped for .gz; "
        "with -, it takes standard output and the answer goes to standard error",
    )


def run(args: Namespace) -> int:
    question = CommandQuestion(args)
    scheduling = ScheduleRun(question)
    fleets, scheduler = scheduling.fleets, scheduling.scheduler
    # Only what will be shown is measured, and it must be measured before anything is placed.
    before = usage_of(scheduler.cache) if question.as_html else None
    loads = _loads(fleets) if question.as_table or question.as_html else []
    scheduling.run()
    if args.save is not None:
        save(scheduling.world(), args.save, question.warn, question.versions)

    decisions, sent = scheduling.decisions, scheduling.fleet_decisions
    stream = sys.stderr if args.save == "-" else sys.stdout

    def reports() -> Iterator[PlacementReport | FleetReport]:
        if decisions or not fleets:
            causes = scheduling.causes(briefly=args.output == "table")
            yield PlacementReport(decisions, causes, scheduler, question.wide, before)
        if fleets:
            ends = {name: on for fleet in fleets for name, on in fleet.placements().items()}
            yield FleetReport(sent, loads, _loads(fleets), ends, question.wide)

    if question.as_table:
        question.show_text("\n".join(report.text() for report in reports()), stream)
    else:
        question.answer(
            lambda: together([report.page() for report in reports()]),
            lambda: {"decisions": [*decision_entries(decisions), *map(fleet_entry, sent)]},
            stream,
        )
    return question.status(
        is_no=not (all(d.node for d in decisions) and all(d.placed for d in sent))
    )


def _loads(fleets: Sequence[FleetScheduler]) -> list[ClusterLoad]:
    return [cluster for fleet in fleets for cluster in fleet.clusters()]
