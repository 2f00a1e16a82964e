"""Gangs that have lost pods, as to a failed node, can each hold the room that the other lacks."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from kuberth.pods.catalog import PodInfo
from kuberth.pods.gangs.placing import Placement, lacks_pods, place_gang
from kuberth.pods.outcome import FULL_REACH, Outcome
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.traits import Gang

Pending = Callable[[Gang], Sequence[PodInfo]]


def place_or_unlock(
    scheduler: Scheduler, gang: Gang, pending_of: Pending, busy: frozenset[str]
) -> Placement | Outcome:
    """As `place_gang`. A half-placed gang may also evict gangs that are stuck as it is."""
    cluster, pending = scheduler.cluster, pending_of(gang)
    found = place_gang(scheduler, gang, pending, busy)
    if not (
        isinstance(found, Outcome) and found.awaits_room and cluster.gangs.is_half_placed(gang)
    ):
        return found
    if found.keeps_nomination or not all(_may_evict(scheduler, pod) for pod in pending):
        return found
    stuck = [
        list(cluster.gangs.placed(other))
        for other in cluster.gangs.half_placed()
        if other != gang and _is_stuck_beneath(scheduler, other, pending_of(other), pending[0])
    ]
    victims = list[PodInfo]()
    with cluster.trial():
        for members in sorted(stuck, key=len):
            for pod in members:
                cluster.unbind(pod)
            victims += members
            if isinstance(freed := place_gang(scheduler, gang, pending), list):
                (first, outcome), *rest = freed
                return [(first, replace(outcome, victims=[*victims, *outcome.victims])), *rest]
    return found


def _may_evict(scheduler: Scheduler, pod: PodInfo) -> bool:
    return pod.traits.spec.preemption_policy != "Never" and scheduler.may_preempt(pod, FULL_REACH)


def _is_stuck_beneath(
    scheduler: Scheduler, gang: Gang, pending: Sequence[PodInfo], rival: PodInfo
) -> bool:
    """A gang without its replacements may only be finishing, so it is left alone."""
    gangs, home = scheduler.cluster.gangs, scheduler.cluster.pools.home
    if gangs.top_priority(gang) > rival.traits.priority:
        return False
    if any(home(pod.traits) != home(rival.traits) for pod in gangs.placed(gang)):
        return False
    found = place_gang(scheduler, gang, pending)
    return isinstance(found, Outcome) and not (lacks_pods(found) or found.keeps_nomination)
