"""Place every pending pod on a node, and every binding on clusters, one after the other."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence

from kuberth.api.saving import save
from kuberth.cli.console import progress_bar, show
from kuberth.cli.fleet_flags import add_fleet_arguments
from kuberth.cli.offline import Question, add_shared_arguments
from kuberth.framework.answers import Decision
from kuberth.framework.fleet.answers import FleetDecision
from kuberth.framework.fleet.scheduler import ClusterLoad, FleetScheduler
from kuberth.planning.fleets.hub import joined
from kuberth.pods.batch import Batch
from kuberth.pods.cache.usage import usage_of
from kuberth.pods.scheduler import Scheduler
from kuberth.reports.data import decision_entries, fleet_entry
from kuberth.reports.fleet import FleetReport
from kuberth.reports.page import Page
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
    question = Question(args)
    fleets, scheduler = question.fleets(), question.scheduler(question.world)
    before, loads = usage_of(scheduler.cache), _loads(fleets)
    batch, decisions = place_all(scheduler)
    sent = send_all(fleets)
    if args.save is not None:
        save(joined(question.world, batch.world(), fleets), args.save, question.warn)

    report = PlacementReport(decisions, scheduler, question.wide)
    parts: list[tuple[Callable[[], str], Callable[[], Page]]] = []
    if decisions or not fleets:
        parts.append((report.text, lambda: report.page(before)))
    if fleets:
        on_clusters = FleetReport(sent, loads, _loads(fleets), question.wide)
        parts.append((on_clusters.text, on_clusters.page))
    stream = sys.stderr if args.save == "-" else sys.stdout
    if question.as_table:
        show("\n".join(text() for text, _ in parts), stream)
    else:
        question.answer(
            lambda: _together([page() for _, page in parts]),
            lambda: {"decisions": [*decision_entries(decisions), *map(fleet_entry, sent)]},
            stream,
        )
    return args.check and not (all(d.node for d in decisions) and all(d.placed for d in sent))


def place_all(scheduler: Scheduler) -> tuple[Batch, list[Decision]]:
    batch = Batch(scheduler)
    with progress_bar("placing", "pods", len(scheduler.pending)) as advance:
        return batch, batch.run(progress=advance)


def send_all(fleets: Sequence[FleetScheduler]) -> list[FleetDecision]:
    decisions = []
    for fleet in fleets:
        with progress_bar("placing on clusters", "decisions") as advance:
            decisions += fleet.schedule(advance)
    return decisions


def _loads(fleets: Sequence[FleetScheduler]) -> list[ClusterLoad]:
    return [cluster for fleet in fleets for cluster in fleet.clusters()]


def _together(pages: Sequence[Page]) -> Page:
    return Page(
        pages[0].title,
        [line for page in pages for line in page.answer],
        all(page.is_good for page in pages),
        [table for page in pages for table in page.tables],
        [shown for page in pages for shown in page.maps],
    )
