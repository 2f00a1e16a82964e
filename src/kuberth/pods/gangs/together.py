"""Places a set of pods that are of no use unless enough of them fit."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kuberth.objects.gangs import task_of
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.result import Fallbacks, ScheduleResult
from kuberth.pods.preemption.budgets import draw_on_budgets
from kuberth.pods.scheduler import Scheduler

Placement = list[tuple[PodInfo, ScheduleResult]]
"""Some pods, each with the node that it gets, in the order in which they were decided."""


class Incomplete(NamedTuple):
    """Fewer pods fitted than were needed."""

    placed: int
    refused: dict[PodInfo, ScheduleResult]


def place_together(
    scheduler: Scheduler,
    pods: Sequence[PodInfo],
    needed: int,
    fallbacks: Fallbacks,
    owed: Counter[str] | None = None,
) -> Placement | Incomplete:
    """Assume pods, in order, until `needed` of them fit. Any victims are taken off their nodes.

    The cache keeps what was placed even if that is too few, so call this inside a trial. A pod that
    is refused is tried again after the others, which it may need to be near.

    `owed` says how many of the `needed` must be of each task. `pods` must have that many.
    """
    cache, placed, owed = scheduler.cache, Placement(), Counter(owed)
    while True:
        refused = {}
        for pod in pods:
            task = task_of(pod.signature.metadata) if owed else ""
            if task not in owed and owed.total() == needed - len(placed):
                continue
            result = scheduler.schedule_one(pod, fallbacks)
            if result.row is None:
                refused[pod] = result
                continue
            for victim in result.victims:
                draw_on_budgets(cache, victim)
                cache.unbind(victim)
            if result.victims:
                scheduler.outrank(pod, result.row)
            scheduler.assume(pod, result.row)
            placed.append((pod, result))
            if task in owed:
                owed -= Counter([task])
            if len(placed) == needed:
                return placed
        if len(refused) == len(pods) or not any(each.awaits for each in refused.values()):
            return Incomplete(len(placed), refused)
        pods = list(refused)
