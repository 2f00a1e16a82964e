"""Say why pods are pending, or judge each pod or binding alone: every score and obstacle."""

from argparse import ArgumentParser, Namespace
from typing import Any

from kuberth.api.scheduling import ScheduleRun, explain_subjects
from kuberth.cli.fleet_flags import add_fleet_arguments
from kuberth.cli.make_room import add_room_arguments, answer_make_room, check_room_arguments
from kuberth.cli.offline import SUBJECT_HELP, CommandQuestion, add_shared_arguments
from kuberth.framework.answers import Explanation
from kuberth.framework.fleet.answers import FleetExplanation
from kuberth.objects.errors import InputError
from kuberth.objects.node import Node
from kuberth.reports.causes import PendingReport
from kuberth.reports.data import explanation_entry, fleet_explanation_entry
from kuberth.reports.explanation import explanation_page, explanation_text
from kuberth.reports.fleet_explanation import fleet_explanation_page, fleet_explanation_text
from kuberth.reports.page import Page, together


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("subjects", nargs="*", metavar="SUBJECT", help=SUBJECT_HELP)
    parser.add_argument(
        "--pending",
        action="store_true",
        help="in place of names: group all that cannot be placed by root cause",
    )
    add_shared_arguments(parser, check="any of them cannot be placed")
    add_fleet_arguments(parser)
    parser.add_argument(
        "--after-schedule",
        action="store_true",
        help="first place all that is pending as `schedule` does; otherwise it holds no room",
    )
    add_room_arguments(parser)


def run(args: Namespace) -> int:
    if args.pending == bool(args.subjects):
        raise InputError("name a pod or workload, such as deploy/web, or else give --pending")
    check_room_arguments(args)
    question = CommandQuestion(args)
    if args.pending:
        return _answer_pending(question, args)
    if args.make_room:
        return answer_make_room(question, args)
    explanations = explain_subjects(question, args.subjects, args.after_schedule)
    fits = all(map(_fits, explanations))
    if question.as_table:
        question.show_text("\n".join(_text(each, question.wide) for each in explanations))
    else:
        question.answer(
            lambda: together(list(map(_page, explanations))),
            lambda: {"explanations": list(map(_entry, explanations))},
        )
    return question.status(is_no=not fits)


def _answer_pending(question: CommandQuestion, args: Namespace) -> int:
    scheduling = ScheduleRun(question)
    scheduling.run()
    causes = scheduling.causes(briefly=args.output == "table")
    report = PendingReport(causes, scheduling.decisions, question.world)
    if scheduling.fleets:
        return _answer_with_fleets(question, scheduling, report, bool(causes))
    if question.as_table:
        question.show_text(report.text(question.wide))
    else:
        question.answer(report.page, report.data)
    return question.status(is_no=bool(causes))


def _answer_with_fleets(
    question: CommandQuestion, scheduling: ScheduleRun, pods: PendingReport, is_no: bool
) -> int:
    from kuberth.reports.fleet_causes import FleetCauses

    fleet = FleetCauses(scheduling.fleet_decisions)
    # Of a hub whose pods were not read, nothing can be said about pods.
    has_pods = bool(scheduling.decisions or question.world.all(Node))
    if question.as_table:
        reports = (pods, fleet) if has_pods else (fleet,)
        question.show_text("\n".join(each.text(question.wide) for each in reports))
    else:
        question.answer(
            lambda: fleet.page(pods.page() if has_pods else None),
            lambda: pods.data() | fleet.data(),
        )
    return question.status(is_no=is_no or bool(fleet.groups))


def _text(answer: Explanation | FleetExplanation, wide: bool) -> str:
    if isinstance(answer, Explanation):
        return explanation_text([answer], wide)
    return fleet_explanation_text(answer, wide)


def _page(answer: Explanation | FleetExplanation) -> Page:
    if isinstance(answer, Explanation):
        return explanation_page(answer)
    return fleet_explanation_page(answer)


def _entry(answer: Explanation | FleetExplanation) -> dict[str, Any]:
    if isinstance(answer, Explanation):
        return explanation_entry(answer)
    return fleet_explanation_entry(answer)


def _fits(answer: Explanation | FleetExplanation) -> bool:
    if isinstance(answer, Explanation):
        return bool(answer.decision.node or answer.decision.nominated_node)
    return answer.decision.placed
