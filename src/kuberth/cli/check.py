"""Play the rollout of every new or changed workload, and say whether it ends or stalls.

It exits 1 on a stall, on an unknown outcome, and if another workload's pods are evicted. Nothing is
changed.
"""

from argparse import ArgumentParser, Namespace

from kuberth.admission.rollouts.change import Change
from kuberth.api.check import check_change
from kuberth.cli.console import show
from kuberth.cli.offline import CommandQuestion, add_shared_arguments
from kuberth.objects.errors import InputError
from kuberth.reports.check import check_data, check_markdown, check_page, check_text


def add_arguments(parser: ArgumentParser) -> None:
    verdict = parser.add_argument_group("verdict")
    verdict.add_argument(
        "--allow-unknown", action="store_true", help="pass a workload whose outcome is unknown"
    )
    verdict.add_argument(
        "--allow-evictions", action="store_true", help="pass a change that preempts other pods"
    )
    add_shared_arguments(parser, check="the change does not pass, as it does anyway", markdown=True)


def run(args: Namespace) -> int:
    if not args.filename:
        raise InputError("name the manifests to check with -f PATH, or -f - for standard input")
    change = Change()
    question = CommandQuestion(args, needs_nodes=False, change=change)
    answer = check_change(
        question, change, question.versions.gaps, args.allow_unknown, args.allow_evictions
    )
    question.unknown, question.extenders = [], []  # The answer lists them among its workloads.
    if question.as_table:
        question.show_text(check_text(answer, question.wide))
    elif args.output == "markdown":
        show(check_markdown(answer, question.warnings, question.release_line()).encode())
    else:
        question.answer(lambda: check_page(answer), lambda: check_data(answer))
    return not answer.ok
