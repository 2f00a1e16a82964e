"""Gangs that have lost pods, as to a failed node, can each hold the room that the other lacks."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from kuberth.objects.gangs import Gang
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.result import ALL_FALLBACKS, ScheduleResult
from kuberth.pods.gangs.placing import place_gang
from kuberth.pods.gangs.together import Placement
from kuberth.pods.scheduler import Scheduler

PendingPods = Callable[[Gang], Sequence[PodInfo]]


def place_or_unlock(
    scheduler: Scheduler, gang: Gang, pending_of: PendingPods, busy: frozenset[str]
) -> Placement | ScheduleResult:
    """As `place_gang`, but a half-placed gang may also evict gangs that are as stuck as it is."""
    cache, gangs, pending = scheduler.cache, scheduler.gangs, pending_of(gang)
    found = place_gang(scheduler, gang, pending, busy)
    if not (_lacks_room(found) and gangs.is_half_placed(gang)):
        return found
    if not all(_may_evict(scheduler, pod) for pod in pending):
        return found
    stuck = [
        gangs.placed(other)
        for other in gangs.half_placed()
        if other != gang and _is_stuck_beneath(scheduler, other, pending_of(other), pending[0])
    ]
    victims = list[PodInfo]()
    with cache.trial():
        for members in sorted(stuck, key=len):
            for pod in members:
                cache.unbind(pod)
            victims += members
            if isinstance(freed := place_gang(scheduler, gang, pending), list):
                (first, result), *rest = freed
                return [(first, replace(result, victims=[*victims, *result.victims])), *rest]
    return found


def _lacks_room(found: Placement | ScheduleResult) -> bool:
    """False also for a gang that lacks pods, or that already waits for evictions."""
    return isinstance(found, ScheduleResult) and found.awaits_room and not found.keeps_nomination


def _may_evict(scheduler: Scheduler, pod: PodInfo) -> bool:
    policy = pod.signature.spec.preemption_policy
    return policy != "Never" and scheduler.may_preempt(pod, ALL_FALLBACKS)


def _is_stuck_beneath(
    scheduler: Scheduler, gang: Gang, pending: Sequence[PodInfo], rival: PodInfo
) -> bool:
    """A gang without its replacements may only be finishing, so it is left alone."""
    gangs, home = scheduler.gangs, scheduler.pools.home
    if gangs.top_priority(gang) > rival.signature.priority:
        return False
    if any(home(pod.signature) != home(rival.signature) for pod in gangs.placed(gang)):
        return False
    return _lacks_room(place_gang(scheduler, gang, pending))
