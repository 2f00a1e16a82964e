"""Say where all that runs on some nodes or clusters would go, or what blocks it.

Nothing is changed.
"""

from argparse import ArgumentParser, Namespace

from kuberth.api.moving import plan_drain
from kuberth.cli.fleet_plans import (
    add_cluster_arguments,
    add_strict_argument,
    baseline_of,
    is_about_clusters,
    read_change,
    refuse,
    require_totals,
)
from kuberth.cli.go_flags import SWITCH
from kuberth.cli.offline import CommandQuestion, add_shared_arguments
from kuberth.cli.plan_flags import add_save_argument, save_as_asked
from kuberth.objects.selector_text import parse_selector
from kuberth.objects.selectors import Selector
from kuberth.planning.fleets.domains import kind_in
from kuberth.planning.moving.drain import DrainRules
from kuberth.planning.moving.eviction import Overrides
from kuberth.planning.stored_plan import execution_data
from kuberth.reports.drain import drain_data, drain_page

_SWITCHES = {
    "--force": "evict pods that have no controller, which are then gone for good",
    "--delete-emptydir-data": "evict pods that have emptyDir volumes",
    "--disable-eviction": "delete the pods, which bypasses disruption budgets",
    "--evict-annotated": "evict pods that are annotated as not to be disrupted, as kubectl does",
    "--ignore-daemonsets": "leave DaemonSet pods where they are; if false, they block "
    "(default: true)",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="the nodes to drain together, or the clusters, as Cluster/NAME or ManagedCluster/NAME",
    )
    parser.add_argument(
        "-l", "--selector", metavar="LABELS", help="drain the nodes or clusters that match"
    )
    parser.add_argument("--pod-selector", metavar="LABELS", help="evict only the pods that match")
    parser.add_argument(
        "--change",
        action="append",
        default=[],
        metavar="PATH",
        help="for a fleet: first apply this file or folder, such as a new cluster; repeatable",
    )
    parser.add_argument(
        "--afresh",
        action="store_true",
        help="for a fleet: first decide every subject without regard to where it is",
    )
    add_strict_argument(parser)
    add_cluster_arguments(parser)
    overrides = parser.add_argument_group("overrides, for nodes")
    for flag, text in _SWITCHES.items():
        overrides.add_argument(flag, **SWITCH, help=text)
    add_save_argument(parser)
    add_shared_arguments(parser, check="anything blocks the drain")


def run(args: Namespace) -> int:
    selector = parse_selector(args.selector, "--selector")
    rules = DrainRules(
        Overrides(bool(args.force), bool(args.delete_emptydir_data), bool(args.evict_annotated)),
        args.ignore_daemonsets is not False,
        budgets=not args.disable_eviction,
        pods=parse_selector(args.pod_selector, "--pod-selector"),
    )
    question = CommandQuestion(args)
    if is_about_clusters(question, args, is_implied=any(map(kind_in, args.names))):
        return _drain_clusters(question, args, selector)
    plan, before, after, outcome = plan_drain(question, args.names, selector, rules)
    refusal = "" if plan.feasible else "the drain is blocked"
    if args.disable_eviction:
        refusal = "--disable-eviction bypasses disruption budgets"
    stored = plan.nodes, plan.moves, plan.deleted, args.pod_selector or "", refusal
    stream, wide = save_as_asked(args, question, outcome.world), args.output != "table"
    question.answer(
        lambda: drain_page(plan, before, after, wide),
        lambda: drain_data(plan) | execution_data(question.world, question.settings.now, *stored),
        stream,
    )
    return question.status(is_no=not plan.feasible)


def _drain_clusters(question: CommandQuestion, args: Namespace, selector: Selector | None) -> int:
    from kuberth.api.fleet_plans import try_drain
    from kuberth.reports import fleet_plans as reports

    flags = "--pod-selector", *_SWITCHES
    given = {flag: getattr(args, flag[2:].replace("-", "_")) is not None for flag in flags}
    refuse(given, "is for nodes, and this question is about clusters")
    manifests = [obj for path in args.change for obj in read_change(path, question, args)]
    now = baseline_of(question, args)
    found = try_drain(now, args.names, selector, manifests, args.afresh, question.warn)
    require_totals(args, now, found.after.clusters)
    is_good = reports.passes(found.plan, args.strict)
    first = [*args.change, *["--afresh"] * args.afresh]
    in_full = question.wide or not question.as_table
    question.answer(
        lambda: reports.drain_page(now, found, first, is_good, in_full),
        lambda: {"clusters": found.drained, **reports.plan_data(found.plan)},
        save_as_asked(args, question, found.world),
    )
    return question.status(is_no=not is_good)
