"""Try the loss of every node, or of every zone, and rank the losses that would strand pods."""

from argparse import ArgumentParser, Namespace

from kuberth.cli.console import progress_bar
from kuberth.cli.offline import Question, add_shared_arguments
from kuberth.planning.moving.mover import Mover
from kuberth.planning.moving.resilience import BY_NODE, failure_domains, resilience
from kuberth.pods.usage import usage_of
from kuberth.reports.drain import resilience_data, resilience_page


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--by",
        default=BY_NODE,
        metavar="WHAT",
        help="what fails at once: node, zone, region, or the key of any label (default: node)",
    )
    add_shared_arguments(parser, check="any loss would strand a pod")


def run(args: Namespace) -> int:
    question = Question(args)
    mover = Mover(question.world, question.settings, question.warn)
    domains = failure_domains(mover.cluster.nodes, args.by, question.warn)
    with progress_bar("trying", "losses", len(domains)) as advance:
        result = resilience(mover, args.by, domains, advance)
    every = question.wide or not question.as_table
    question.answer(
        lambda: resilience_page(result, usage_of(mover.cluster), every),
        lambda: resilience_data(result),
    )
    return args.check and not result.resilient
