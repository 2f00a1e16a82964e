"""Plan which nodes can go: what to cordon, and the moves in waves. Nothing is changed."""

from argparse import ArgumentParser, Namespace

from kuberth.api.moving import plan_compression
from kuberth.api.prices import prices_of
from kuberth.cli.go_flags import SWITCH
from kuberth.cli.kluster import add_kluster_arguments, kluster_question
from kuberth.cli.offline import add_shared_arguments
from kuberth.cli.plan_flags import add_price_and_margin_arguments, add_save_argument, save_as_asked
from kuberth.objects.selector_text import parse_selector
from kuberth.planning.compression.protection import Protections
from kuberth.planning.margins import Margins
from kuberth.planning.stored_plan import execution_data
from kuberth.reports.compress import compress_data, compress_page, is_good

# Each has kluster-capacity's name last.
_KEEPING = (
    ("--keep-tainted-nodes --exclude-taint-node", None, "a taint (default: true only for cc)"),
    ("--keep-not-ready-nodes --exclude-not-ready-node", True, "no Ready status (default: true)"),
    ("--keep-static-pod-nodes --ignore-mirror-pod --ignore-static-pod", False, "a static pod"),
    ("--keep-volume-pod-nodes --ignore-volume-pod", False, "a pod with an emptyDir or hostPath"),
    ("--keep-cloneset-nodes --ignore-cloneset", False, "a CloneSet's pod"),
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-l", "--selector", metavar="LABELS", help="remove only nodes that match")
    parser.add_argument(
        "--max-limit", type=int, default=0, metavar="N", help="remove at most N nodes; 0 is any"
    )
    add_save_argument(parser)
    add_price_and_margin_arguments(parser)
    group = parser.add_argument_group("nodes that stay")
    for flags, default, what in _KEEPING:
        group.add_argument(
            *flags.split(), **SWITCH, default=default, help=f"keep those with {what}"
        )
    group.add_argument(
        "--move-bare-pods",
        **SWITCH,
        default=False,
        help="also remove nodes with pods that have no controller, which you then make again",
    )
    add_kluster_arguments(parser)
    add_shared_arguments(parser, check="no node can go")


def run(args: Namespace) -> int:
    tainted = args.called == "cc" if args.keep_tainted_nodes is None else args.keep_tainted_nodes
    keep = Protections(
        tainted=tainted,
        not_ready=args.keep_not_ready_nodes,
        static_pods=args.keep_static_pod_nodes,
        volume_pods=args.keep_volume_pod_nodes,
        clone_sets=args.keep_cloneset_nodes,
        bare_pods=not args.move_bare_pods,
        selector=parse_selector(args.selector, "--selector"),
    )
    margins, question = Margins(args.survive, args.headroom), kluster_question(args)
    prices = prices_of(args.prices, args.price_column, question.warn)
    plan, before, after, outcome = plan_compression(question, keep, prices, args.max_limit, margins)
    refusal = (
        "" if plan.safety is None or plan.safety.holds else "it misses --survive or --headroom"
    )
    stored = question.world, question.settings.now, plan.removed, plan.moves, (), "", refusal
    question.answer(
        lambda: compress_page(plan, before, after),
        lambda: compress_data(plan, question.settings.now) | execution_data(*stored),
        save_as_asked(args, question, outcome.world),
    )
    return question.status(is_no=not is_good(plan))
