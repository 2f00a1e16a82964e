"""Find the fewest or cheapest nodes to add, so that every pending pod and new workload fits."""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from kuberth.api.prices import prices_of
from kuberth.api.size import plan_nodes, read_shapes, replaced_by
from kuberth.cli.go_flags import comma_separated
from kuberth.cli.offline import CommandQuestion, add_shared_arguments
from kuberth.cli.plan_flags import add_price_and_margin_arguments, add_save_argument, save_as_asked
from kuberth.files.write import write_objects
from kuberth.objects.errors import InputError
from kuberth.planning.margins import Margins
from kuberth.planning.sizing.shapes import Choice
from kuberth.planning.sizing.size import Goal
from kuberth.planning.stored_plan import execution_data
from kuberth.reports.page import Page
from kuberth.reports.size import is_worth_reordering, sizing_data, sizing_page


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "new nodes", "Without --shapes or --like, they may copy any worker node of the cluster."
    )
    group.add_argument(
        "--shapes",
        action="append",
        default=[],
        metavar="PATH",
        help="a file or folder of Node manifests to choose from; repeatable",
    )
    for flag, metavar, text in (
        ("--like", "NODE,...", "choose from the shapes of these existing nodes"),
        ("--zones", "ZONE,...", "add nodes in these zones (default: those of the cluster)"),
    ):
        group.add_argument(
            flag, type=comma_separated, action="extend", default=[], metavar=metavar, help=text
        )
    group.add_argument(
        "--replace",
        metavar="LABELS",
        help="also make room for the pods of the nodes that match, and plan their moves",
    )
    group.add_argument(
        "--largest-first",
        action="store_true",
        help="suppose that the largest pods of each priority are created first, which packs better",
    )
    group.add_argument(
        "--save-nodes",
        metavar="FILE",
        help="write the new nodes and their DaemonSet pods, for another command's -f; "
        "with -, they take standard output and the answer goes to standard error",
    )
    add_save_argument(parser)
    add_price_and_margin_arguments(parser)
    add_shared_arguments(parser, check="a pod cannot be placed or moved even with new nodes")


def run(args: Namespace) -> int:
    if args.save == args.save_nodes == "-":
        raise InputError("standard output can take --save or --save-nodes, but not both")
    goal = Goal(Margins(args.survive, args.headroom), replaced_by(args.replace, "--replace"))
    question = CommandQuestion(args, needs_nodes=False)
    prices = prices_of(args.prices, args.price_column, question.warn)
    choice = Choice(list(read_shapes(args.shapes, question.warn)), args.like, args.zones)
    sized = plan_nodes(question, choice, goal, prices, args.largest_first)
    if args.save_nodes is not None:
        write_objects(args.save_nodes, sized.objects)

    def page() -> Page:
        reordered = sized.answer if args.largest_first else None
        if not (reordered or goal.margins or goal.replace) and is_worth_reordering(sized.answer):
            reordered = plan_nodes(question, choice, goal, prices, largest_first=True).answer
        return sizing_page(sized, reordered, every_pod=args.output != "table")

    def data() -> dict[str, Any]:
        plan = sized.answer
        if not plan.replaced:
            return sizing_data(plan)
        refusal = "the drain is blocked" if plan.blockers else ""
        if plan.safety and not plan.safety.holds:
            refusal = refusal or "it misses --survive or --headroom"
        stored = execution_data(
            question.world, question.settings.now, plan.replaced, plan.moves, refusal=refusal
        )
        return sizing_data(plan) | stored

    stream = save_as_asked(args, question, sized.world)
    stream = sys.stderr if args.save_nodes == "-" else stream
    question.answer(page, data, stream)
    return question.status(is_no=not sized.answer.feasible)
