"""Decides for the pending pods of a gang together: enough of them get a node, or none does."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from kuberth.objects.gangs import Gang
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.result import Fallbacks, ScheduleResult
from kuberth.pods.gangs.domains import Domains
from kuberth.pods.gangs.table import InGang
from kuberth.pods.gangs.together import Incomplete, Placement, place_together
from kuberth.pods.scheduler import Scheduler

RULE = "PodGroup"
"""Stands for a plugin's name in the refusals that are made here."""

_AS_IT_IS = Fallbacks(evicts=False, borrows=False)


def too_few(scheduler: Scheduler, gang: Gang, pending: int) -> ScheduleResult | None:
    """The refusal for a gang that lacks its PodGroup or some pods, and so cannot be tried yet."""
    gangs = scheduler.gangs
    least, pods = gangs.needed(gang, pending), gangs.running(gang) + pending
    if fault := gangs.faults.get(gang.whole_object):
        message = fault.message
    elif least is None:
        message = f"there is no {gang.kind.kind} {gang}, which the pod names"
    elif pods < least:
        message = f"the {gang.kind.kind} {gang} needs {least} pods, and has only {pods}"
    else:
        return None
    return ScheduleResult(
        message=message,
        awaits=frozenset([InGang(gang)]),
        events=frozenset([gang.whole_object]),
        rejected_by=frozenset([RULE]),
    )


def place_gang(
    scheduler: Scheduler, gang: Gang, pending: Sequence[PodInfo], busy: frozenset[str] = frozenset()
) -> Placement | ScheduleResult:
    """Nodes for as many pods as the gang lacks, or one refusal for all of them.

    This changes nothing, unless the gang has to queue for a lender. Its room at home is then kept
    by nominations, or the pods that come after it would take that room.

    A gang either evicts or borrows. If it could do both, two gangs that each need a part of the
    other's pool would evict each other for ever.
    """
    if refusal := too_few(scheduler, gang, len(pending)):
        return refusal
    cache, gangs, pools = scheduler.cache, scheduler.gangs, scheduler.pools
    least = gangs.needed(gang, len(pending)) or 0
    lacking = least - gangs.running(gang)
    is_waiting = any(map(scheduler.preemptor.awaits_victims, pending))
    failures = list[Incomplete]()
    domains = Domains(scheduler, gang, pending, lacking)

    def search(way: Fallbacks) -> Placement:
        for domain in domains.to_try(way):
            for members in _orders(pending, lacking):
                with cache.trial():
                    for pod in members if way is not _AS_IT_IS else ():
                        cache.nominate(pod, None)
                    found = place_together(scheduler, members, lacking, replace(way, within=domain))
                if not isinstance(found, Incomplete):
                    return found
                failures.append(found)
        return []

    ways = [_AS_IT_IS]
    if not is_waiting:
        # Without victims, trying every domain again would only cost time.
        if not domains.keys or any(map(scheduler.preemptor.has_candidates, pending)):
            ways.append(Fallbacks(borrows=False))
        if pools:
            busy = frozenset() if gangs.is_half_placed(gang) else busy
            ways.append(Fallbacks(evicts=False, busy=busy))
    if placement := next(filter(None, map(search, ways)), None):
        return placement
    queued = next((r for each in failures for r in each.refused.values() if r.awaits_lender), None)
    if queued and (placement := search(Fallbacks(evicts=False))):
        for pod, result in placement:
            if result.row is not None and not pools.is_borrower(pod.signature, result.row):
                cache.nominate(pod, result.row)
        return queued
    failures = [f for f in failures if not any(r.awaits_lender for r in f.refused.values())]
    return replace(_refusal(gang, least, lacking, failures), keeps_nomination=is_waiting)


def _orders(pending: Sequence[PodInfo], lacking: int) -> Iterator[list[PodInfo]]:
    """The largest first, as they are the hardest to fit. With pods to spare, also the smallest."""
    members = sorted(pending, key=lambda pod: (-pod.signature.priority, pod.requests.largest_first))
    yield members
    if lacking < len(members) and members[0].requests is not members[-1].requests:
        yield members[::-1]


def _refusal(gang: Gang, least: int, lacking: int, failures: list[Incomplete]) -> ScheduleResult:
    """Word the attempt that came closest, and wait for whatever could help any attempt."""
    results = [result for failure in failures for result in failure.refused.values()]
    best = max(reversed(failures), key=lambda failure: failure.placed)
    first = next(iter(best.refused.values()))
    return ScheduleResult(
        message=f"only {least - lacking + best.placed} of the {least} pods that the "
        f"{gang.kind.kind} {gang} needs would fit. For the next: {first.message}",
        awaits=frozenset().union(*(each.awaits for each in results)),
        awaits_room=True,
        events=frozenset([gang.whole_object]).union(*(each.events for each in results)),
        rejected_by=frozenset([RULE]).union(*(each.rejected_by for each in results)),
        cause="SchedulerError" if first.cause == "SchedulerError" else "Unschedulable",
    )
