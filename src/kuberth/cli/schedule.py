"""Place every pending pod, and every pod that a workload lacks, one after the other."""

import sys
from argparse import ArgumentParser, Namespace

from kuberth.api.saving import save
from kuberth.cli.console import progress_bar, show
from kuberth.cli.offline import Question, add_shared_arguments
from kuberth.framework.answers import Decision
from kuberth.pods.batch import Batch
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.usage import usage_of
from kuberth.reports.data import decision_entries
from kuberth.reports.placement import PlacementReport


def add_arguments(parser: ArgumentParser) -> None:
    add_shared_arguments(parser)
    parser.add_argument(
        "--save",
        metavar="FILE",
        help="write the resulting objects as a List: YAML for .yaml, else JSON, gzipped for .gz; "
        "with -, it takes standard output and the answer goes to standard error",
    )


def run(args: Namespace) -> int:
    question = Question(args)
    scheduler = question.scheduler(question.world)
    before = usage_of(scheduler.cluster)
    batch, decisions = place_all(scheduler)
    if args.save is not None:
        save(batch.world(), args.save, question.warn)
    stream = sys.stderr if args.save == "-" else sys.stdout
    report = PlacementReport(decisions, scheduler, question.wide)
    if question.as_table:
        show(report.text(), stream)
    else:
        question.answer(
            lambda: report.page(before), lambda: {"decisions": decision_entries(decisions)}, stream
        )
    return args.check and any(decision.node is None for decision in decisions)


def place_all(scheduler: Scheduler) -> tuple[Batch, list[Decision]]:
    batch = Batch(scheduler)
    with progress_bar("placing", "pods", len(scheduler.pending)) as advance:
        return batch, batch.run(advance)
