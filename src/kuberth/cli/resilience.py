"""Try the loss of every node, cluster or zone, and rank the losses by what they would strand."""

from argparse import ArgumentParser, Namespace

from kuberth.api.moving import try_node_losses
from kuberth.cli.fleet_plans import (
    add_cluster_arguments,
    add_strict_argument,
    baseline_of,
    is_about_clusters,
    require_totals,
)
from kuberth.cli.offline import CommandQuestion, add_shared_arguments
from kuberth.planning.fleets.domains import BY_CLUSTER
from kuberth.planning.fleets.table import fleets_in
from kuberth.planning.moving.resilience import BY_NODE
from kuberth.reports.drain import resilience_data, resilience_page


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--by",
        metavar="WHAT",
        help="what fails at once: node, cluster, zone, region, provider, or the key of any label "
        "(default: node, or cluster for a fleet without nodes)",
    )
    add_strict_argument(parser)
    add_cluster_arguments(parser)
    add_shared_arguments(parser, check="any loss would strand something")


def run(args: Namespace) -> int:
    question = CommandQuestion(args)
    in_full = question.wide or not question.as_table
    is_implied = args.by in (BY_CLUSTER, "provider") and bool(fleets_in(question.world))
    if is_about_clusters(question, args, is_implied):
        return _lose_clusters(question, args, in_full)
    result, usage = try_node_losses(question, BY_NODE if args.by is None else args.by)
    question.answer(
        lambda: resilience_page(result, usage, in_full),
        lambda: resilience_data(result),
    )
    return question.status(is_no=not result.resilient)


def _lose_clusters(question: CommandQuestion, args: Namespace, in_full: bool) -> int:
    from kuberth.api.fleet_plans import try_cluster_losses
    from kuberth.reports import fleet_plans as reports

    by, baseline = BY_CLUSTER if args.by is None else args.by, baseline_of(question, args)
    require_totals(args, baseline, baseline.loads)
    result = try_cluster_losses(question, baseline, by)
    is_good = result.resilient and not (args.strict and any(x.overloaded for x in result.losses))
    question.answer(
        lambda: reports.resilience_page(result, baseline, is_good, in_full),
        lambda: reports.resilience_data(result),
    )
    return question.status(is_no=not is_good)
