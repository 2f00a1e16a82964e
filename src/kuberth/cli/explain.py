"""Judge each pod or binding alone: the scores, every rule in the way, and what would help."""

from argparse import ArgumentParser, Namespace
from typing import Any

from kuberth.api.subjects import find_pod, find_subject
from kuberth.cli.console import show
from kuberth.cli.fleet_flags import add_fleet_arguments
from kuberth.cli.offline import Question, add_shared_arguments
from kuberth.cli.schedule import place_all, send_all
from kuberth.framework.answers import Explanation
from kuberth.framework.fleet.answers import FleetExplanation
from kuberth.objects.pod import Pod
from kuberth.objects.world import World
from kuberth.pods.explain.explain import explain
from kuberth.reports.data import explanation_entry, fleet_explanation_entry
from kuberth.reports.explanation import explanation_text
from kuberth.reports.fleet_explanation import fleet_explanation_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "subjects",
        nargs="+",
        metavar="KIND/NAMESPACE/NAME",
        help="a pod or a binding, or a workload to stand for its binding or one of its pods; "
        "a unique name needs no namespace",
    )
    add_shared_arguments(parser, check="any of them cannot be placed", html=False)
    add_fleet_arguments(parser)
    parser.add_argument(
        "--after-schedule",
        action="store_true",
        help="first place all that is pending as `schedule` does; otherwise it holds no room",
    )


def run(args: Namespace) -> int:
    question = Question(args)
    fleets, world = question.fleets(), question.world
    if args.after_schedule:
        world = _after_schedule(question)
        send_all(fleets)
    subjects = [find_subject(fleets, each) or find_pod(world, each) for each in args.subjects]
    scheduler = question.scheduler(world)
    explanations = [
        explain(scheduler, each) if isinstance(each, Pod) else each[0].explain(each[1])
        for each in subjects
    ]
    if question.as_table:
        show("\n".join(_text(each, question.wide) for each in explanations))
    else:
        question.show_data({"explanations": list(map(_entry, explanations))})
    return args.check and not all(map(_fits, explanations))


def _text(answer: Explanation | FleetExplanation, wide: bool) -> str:
    if isinstance(answer, Explanation):
        return explanation_text([answer], wide)
    return fleet_explanation_text(answer, wide)


def _entry(answer: Explanation | FleetExplanation) -> dict[str, Any]:
    if isinstance(answer, Explanation):
        return explanation_entry(answer)
    return fleet_explanation_entry(answer)


def _fits(answer: Explanation | FleetExplanation) -> bool:
    if isinstance(answer, Explanation):
        return bool(answer.decision.node or answer.decision.nominated_node)
    return answer.decision.placed


def _after_schedule(question: Question) -> World:
    scheduler = question.scheduler(question.world)
    world = place_all(scheduler)[0].world()
    # That leaves out the pods that a kubelet turned away, which are just the ones to ask about.
    for pod in (info.pod for info in scheduler.pending):
        if not world.get(Pod, pod.name, pod.namespace):
            world.add(pod)
    return world
