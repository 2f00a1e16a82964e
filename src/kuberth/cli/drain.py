"""Say where the pods of some nodes would go, or what blocks them. Nothing is changed."""

from argparse import ArgumentParser, Namespace

from kuberth.cli.go_flags import SWITCH
from kuberth.cli.offline import Question, add_shared_arguments
from kuberth.objects.selector_text import parse_selector
from kuberth.planning.moving.drain import DrainRules, chosen_nodes, drain
from kuberth.planning.moving.eviction import Overrides
from kuberth.planning.moving.mover import Mover
from kuberth.pods.usage import usage_of
from kuberth.reports.drain import drain_data, drain_page

_SWITCHES = {
    "--force": "evict pods that have no controller, which are then gone for good",
    "--delete-emptydir-data": "evict pods that have emptyDir volumes",
    "--disable-eviction": "delete the pods, which bypasses disruption budgets",
    "--evict-annotated": "evict pods that are annotated as not to be disrupted, as kubectl does",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("nodes", nargs="*", metavar="NODE", help="the nodes to drain together")
    parser.add_argument("-l", "--selector", metavar="LABELS", help="drain the nodes that match")
    parser.add_argument("--pod-selector", metavar="LABELS", help="evict only the pods that match")
    overrides = parser.add_argument_group("overrides")
    for flag, text in _SWITCHES.items():
        overrides.add_argument(flag, **SWITCH, default=False, help=text)
    overrides.add_argument(
        "--ignore-daemonsets",
        **SWITCH,
        default=True,
        help="leave DaemonSet pods where they are; if false, they block (default: true)",
    )
    add_shared_arguments(parser, check="anything blocks the drain")


def run(args: Namespace) -> int:
    selector = parse_selector(args.selector, "--selector")
    rules = DrainRules(
        Overrides(args.force, args.delete_emptydir_data, args.evict_annotated),
        args.ignore_daemonsets,
        budgets=not args.disable_eviction,
        pods=parse_selector(args.pod_selector, "--pod-selector"),
    )
    question = Question(args)
    mover = Mover(question.world, question.settings, question.warn)
    before = usage_of(mover.cluster)
    result = drain(mover, chosen_nodes(mover.cluster.nodes, args.nodes, selector), rules)
    question.answer(
        lambda: drain_page(result, before, usage_of(mover.cluster)), lambda: drain_data(result)
    )
    return args.check and not result.feasible
