"""Making room for waiting pods, by moving running ones."""

from typing import Unpack

from msgspec.structs import replace

from kuberth.api.options import Options
from kuberth.api.public import World, after_plan, question_of
from kuberth.api.question import Question
from kuberth.api.subjects import find_pods
from kuberth.objects.selector_text import parse_selector
from kuberth.planning.fleets.hub import own_pods_only
from kuberth.planning.moving.answers import Room
from kuberth.planning.moving.doubts import unknown_among
from kuberth.planning.moving.drain import DrainRules
from kuberth.planning.moving.eviction import Overrides
from kuberth.planning.moving.mover import Mover
from kuberth.planning.outcome import Outcome
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.usage import Usage, usage_of


def make_room(
    world: World,
    subject: str,
    *,
    pod_selector: str | None = None,
    delete_emptydir_data: bool = False,
    disable_eviction: bool = False,
    evict_annotated: bool = False,
    **options: Unpack[Options],
) -> Room:
    """Find the fewest moves after which a pod, its gang, or a workload's waiting pods fit."""
    rules = DrainRules(
        Overrides(False, delete_emptydir_data, evict_annotated),
        budgets=not disable_eviction,
        pods=parse_selector(pod_selector, "pod_selector"),
    )
    plan, _, _, outcome = plan_room(question_of(world, options), subject, rules)
    return plan._leading_to(after_plan(world, outcome.world))


def plan_room(
    question: Question, subject: str, rules: DrainRules
) -> tuple[Room, Usage, Usage, Outcome]:
    """Return the plan, the usage before and after it, and its end."""
    # Imported here, so that `import kuberth` and a plain `explain` start without the search.
    from kuberth.planning.room import plan as planning

    named = {pod.key for pod in find_pods(question.world, subject)}
    mover = Mover(own_pods_only(question.world), question.settings, question.warn, as_is=True)
    before, waiting = usage_of(mover.cache), waiting_pods(mover, named)
    plan = planning.make_room(mover, waiting, rules)
    if moved := {move.pod for move in plan.moves}:
        question.unknown += unknown_among(mover, (p for p in mover.running if p.pod.key in moved))
        for kind, _, name, reason in question.doubts()[:1]:
            plan = replace(plan, outcome="unknown", reason=f"{kind} {name}: {reason}")
        if others := [pod for pod in mover.scheduler.pending if pod not in mover.cache.row_of]:
            question.warn(
                f"{len(others)} other pending pod(s) may take the room first, such as "
                f"{others[0].pod.key}"
            )
    return plan, before, usage_of(mover.cache), Outcome(mover.cache)


def waiting_pods(mover: Mover, keys: set[str]) -> list[PodInfo]:
    """Return those of these pods that are pending, and the rest of any gang that they wait for."""
    pending, gangs = mover.scheduler.pending, mover.scheduler.gangs
    short = {pod.signature.gang for pod in pending if pod.pod.key in keys}
    short = set(filter(gangs.is_short, short))
    return [pod for pod in pending if pod.pod.key in keys or pod.signature.gang in short]
