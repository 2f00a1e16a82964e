"""Try the loss of every node, cluster or zone, and rank the losses by what they would strand."""

from argparse import ArgumentParser, Namespace

from kuberth.cli.console import progress_bar
from kuberth.cli.fleet_plans import add_cluster_arguments, baseline_of, is_about_clusters
from kuberth.cli.offline import Question, add_shared_arguments
from kuberth.planning.fleets.domains import BY_CLUSTER, cluster_domains
from kuberth.planning.fleets.table import fleets_in
from kuberth.planning.moving.mover import Mover
from kuberth.planning.moving.resilience import BY_NODE, failure_domains, resilience
from kuberth.pods.cache.usage import usage_of
from kuberth.reports.drain import resilience_data, resilience_page


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--by",
        metavar="WHAT",
        help="what fails at once: node, cluster, zone, region, provider, or the key of any label "
        "(default: node, or cluster for a fleet without nodes)",
    )
    add_cluster_arguments(parser)
    add_shared_arguments(parser, check="any loss would strand something")


def run(args: Namespace) -> int:
    question = Question(args)
    in_full = question.wide or not question.as_table
    is_implied = args.by in (BY_CLUSTER, "provider") and bool(fleets_in(question.world))
    if is_about_clusters(question, args, is_implied):
        return _lose_clusters(question, args, in_full)
    by = BY_NODE if args.by is None else args.by
    mover = Mover(question.world, question.settings, question.warn)
    domains = failure_domains(mover.cache.nodes, by, question.warn)
    with progress_bar("trying", "losses", len(domains)) as advance:
        result = resilience(mover, by, domains, advance)
    question.answer(
        lambda: resilience_page(result, usage_of(mover.cache), in_full),
        lambda: resilience_data(result),
    )
    return args.check and not result.resilient


def _lose_clusters(question: Question, args: Namespace, in_full: bool) -> int:
    from kuberth.planning.fleets import losses
    from kuberth.reports import fleet_plans as reports

    by, baseline = BY_CLUSTER if args.by is None else args.by, baseline_of(question, args)
    domains = cluster_domains(baseline.clusters, by, question.warn)
    with progress_bar("trying", "losses", len(domains)) as advance:
        result = losses.resilience(baseline, by, domains, advance)
    question.answer(
        lambda: reports.resilience_page(result, baseline, in_full),
        lambda: reports.resilience_data(result),
    )
    return args.check and not result.resilient
