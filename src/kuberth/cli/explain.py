"""Judge each pod alone: the nodes' scores, every rule that rejects one, and what would help."""

from argparse import ArgumentParser, Namespace

from kuberth.api.subjects import find_pod
from kuberth.cli.console import show
from kuberth.cli.offline import Question, add_shared_arguments
from kuberth.cli.schedule import place_all
from kuberth.objects.pod import Pod
from kuberth.objects.world import World
from kuberth.pods.explain import explain
from kuberth.reports.data import explanation_entry
from kuberth.reports.explanation import explanation_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "subjects",
        nargs="+",
        metavar="KIND/NAMESPACE/NAME",
        help="a pod, or a workload to stand for one of its pods; a unique name needs no namespace",
    )
    add_shared_arguments(parser, html=False)
    parser.add_argument(
        "--after-schedule",
        action="store_true",
        help="first place every pending pod as `schedule` does; otherwise they hold no room",
    )


def run(args: Namespace) -> int:
    question = Question(args)
    world = _after_schedule(question) if args.after_schedule else question.world
    pods = [find_pod(world, subject) for subject in args.subjects]
    scheduler = question.scheduler(world)
    explanations = [explain(scheduler, pod) for pod in pods]
    if question.as_table:
        show(explanation_text(explanations, question.wide))
    else:
        show(question.data(explanations=[explanation_entry(each) for each in explanations]))
    decisions = (each.decision for each in explanations)
    return args.check and any(not each.node and not each.nominated_node for each in decisions)


def _after_schedule(question: Question) -> World:
    scheduler = question.scheduler(question.world)
    world = place_all(scheduler)[0].world()
    # That leaves out the pods that a kubelet turned away, which are just the ones to ask about.
    for pod in (info.pod for info in scheduler.pending):
        if not world.get(Pod, pod.name, pod.namespace):
            world.add(pod)
    return world
