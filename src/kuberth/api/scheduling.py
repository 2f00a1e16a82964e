"""Scheduling all that is pending, and explaining one decision."""

from collections.abc import Sequence

from kuberth.api.question import Question
from kuberth.api.subjects import find_pod, find_subject
from kuberth.framework.answers import Decision, Explanation, RootCause
from kuberth.framework.fleet.answers import FleetDecision, FleetExplanation
from kuberth.framework.fleet.scheduler import FleetScheduler
from kuberth.objects.pod import Pod
from kuberth.objects.world import World
from kuberth.planning.fleets.hub import joined
from kuberth.pods.batch import Batch
from kuberth.pods.explain.explain import explain
from kuberth.pods.scheduler import Scheduler


class ScheduleRun:
    """The schedulers of one world. They show it as it was until `run` is called."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self.fleets = question.fleets()
        self.scheduler = question.scheduler(question.world)
        self.unknown = question.unknown
        self.decisions: list[Decision] = []
        self.fleet_decisions: list[FleetDecision] = []

    def run(self) -> None:
        """Place the pending pods, and then the bindings and placements."""
        self._batch = place_pods(self._question, self.scheduler)
        self.decisions = list(self._batch.decisions.values())
        self.fleet_decisions = _place_on_clusters(self._question, self.fleets)
        self.unknown = self._question.doubts()

    def causes(self, briefly: bool = False) -> list[RootCause]:
        """Return why pods were left without a node. `briefly` gives fewer workloads advice."""
        made = self._batch.decisions.items()
        refused = [(pod, each.message or "") for pod, each in made if not each.node]
        if not refused:
            return []
        from kuberth.pods.explain.causes import root_causes

        return root_causes(self.scheduler, refused, advised=30 if briefly else 200)

    def world(self) -> World:
        """Return the objects as `run` has left them."""
        return joined(self._question.world, self._batch.world(), self.fleets)


def place_pods(question: Question, scheduler: Scheduler) -> Batch:
    """Place the scheduler's pending pods. They stay in its cache."""
    batch = Batch(scheduler)
    with question.progress("placing", "pods", len(scheduler.pending)) as advance:
        batch.run(progress=advance)
    return batch


def explain_pod(question: Question, subject: str) -> Explanation:
    """Judge one pod alone, even if the name also stands for a binding."""
    pod = find_pod(question.world, subject)
    return explain(question.scheduler(question.world), pod)


def explain_subjects(
    question: Question, subjects: Sequence[str], after_schedule: bool
) -> list[Explanation | FleetExplanation]:
    """Judge each binding, placement or pod alone, with `after_schedule` once all is placed."""
    fleets, world = question.fleets(), question.world
    if after_schedule:
        world = _with_pods_placed(question)
        _place_on_clusters(question, fleets)
    found = [find_subject(fleets, each) or find_pod(world, each) for each in subjects]
    scheduler = question.scheduler(world)
    return [
        explain(scheduler, each) if isinstance(each, Pod) else each[0].explain(each[1])
        for each in found
    ]


def _place_on_clusters(question: Question, fleets: Sequence[FleetScheduler]) -> list[FleetDecision]:
    decisions = []
    for fleet in fleets:
        with question.progress("placing on clusters", "decisions") as advance:
            decisions += fleet.schedule(advance)
    return decisions


def _with_pods_placed(question: Question) -> World:
    scheduler = question.scheduler(question.world)
    world = place_pods(question, scheduler).world()
    # That leaves out the pods that a kubelet turned away, which are just the ones to ask about.
    for pod in (info.pod for info in scheduler.pending):
        if not world.get(Pod, pod.name, pod.namespace):
            world.add(pod)
    return world
