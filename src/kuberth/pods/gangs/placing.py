"""Decides for the pending pods of a gang together: enough of them get a node, or none does."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from kuberth.objects.gangs import Gang, task_of
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.result import Fallbacks, ScheduleResult
from kuberth.pods.gangs.domains import Domains
from kuberth.pods.gangs.table import InGang
from kuberth.pods.gangs.together import Incomplete, Placement, place_together
from kuberth.pods.preemption.reclaim import leaves_fair_shares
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
    return _awaiting_pods(gang, message)


def short_task(scheduler: Scheduler, gang: Gang, pending: Sequence[PodInfo]) -> str | None:
    """A message, if one of the gang's tasks has too few pods for the gang to start."""
    if owed := scheduler.gangs.owed(gang):
        for task, pods in (owed - Counter(task_of(p.signature.metadata) for p in pending)).items():
            return f"the {gang.kind.kind} {gang} lacks {pods} pod(s) of the task {task!r}"
    return None


def _awaiting_pods(gang: Gang, message: str) -> ScheduleResult:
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

    A gang either evicts at home or borrows. If it could do both, two gangs that each need a part
    of the other's pool would evict each other for ever.
    """
    if refusal := too_few(scheduler, gang, len(pending)):
        return refusal
    if message := short_task(scheduler, gang, pending):
        return _awaiting_pods(gang, message)
    cache, gangs, pools = scheduler.cache, scheduler.gangs, scheduler.pools
    least = gangs.needed(gang, len(pending)) or 0
    lacking, owed = least - gangs.running(gang), gangs.owed(gang)
    is_waiting = any(map(scheduler.preemptor.awaits_victims, pending))
    failures = list[Incomplete]()
    domains = Domains(scheduler, gang, pending, lacking)

    kept = [(pod.signature, cache.nominated[pod]) for pod in pending if pod in cache.nominated]
    has_reclaimed = any(pools.is_borrower(*each) for each in kept)

    def search(way: Fallbacks) -> Placement:
        keeps_room = way is _AS_IT_IS or (has_reclaimed and way.borrows and not way.reclaims)
        for domain in domains.to_try(way):
            for members in _orders(pending, lacking):
                with cache.trial():
                    for pod in () if keeps_room else members:
                        cache.nominate(pod, None)
                    within = replace(way, within=domain)
                    found = place_together(scheduler, members, lacking, within, owed)
                    if way.reclaims and not (
                        isinstance(found, Incomplete) or _is_fair(scheduler, found)
                    ):
                        continue
                if not isinstance(found, Incomplete):
                    return found
                failures.append(found)
        return []

    ways = [_AS_IT_IS]
    # Without victims, trying every domain again would only cost time.
    if not is_waiting and (
        not domains.keys or any(map(scheduler.preemptor.has_candidates, pending))
    ):
        ways.append(Fallbacks(borrows=False))
    if placement := next(filter(None, map(search, ways)), None):
        return placement
    busy = frozenset() if gangs.is_half_placed(gang) else busy
    borrowing = [Fallbacks(evicts=False)] if pools and not is_waiting else []
    if borrowing and all(map(scheduler.may_reclaim, pending)):
        borrowing.append(Fallbacks(evicts=False, reclaims=True))
    for way in borrowing:
        if placement := search(replace(way, busy=busy)):
            return placement
        awaited = {n for each in failures for r in each.refused.values() for n in r.awaits_lenders}
        if awaited and (placement := search(way)):
            return _wait_to_borrow(scheduler, placement, busy, frozenset(awaited))
    failures = [f for f in failures if not any(r.awaits_lenders for r in f.refused.values())]
    return replace(_refusal(gang, least, lacking, failures), keeps_nomination=is_waiting)


def _wait_to_borrow(
    scheduler: Scheduler, placement: Placement, busy: frozenset[str], awaited: frozenset[str]
) -> Placement | ScheduleResult:
    """Keep the gang's room at home, unless the placement turns out to need no busy pool."""
    pools, rows = scheduler.pools, {pod: result.row or 0 for pod, result in placement}
    away = {pod: row for pod, row in rows.items() if pools.is_borrower(pod.signature, row)}
    needed = frozenset(pools.names[pools.of_node[row]] for row in away.values())
    if needed.isdisjoint(busy):
        return placement
    for pod in (pod for pod in rows if pod not in away):
        scheduler.cache.nominate(pod, rows[pod])
    return ScheduleResult(awaits_lenders=awaited, needs_lenders=needed, keeps_nomination=True)


def _is_fair(scheduler: Scheduler, placed: Placement) -> bool:
    """Each pod's victims were chosen before the gang's later pods had added to its pool's share."""
    evictions = ((pod, r.row or 0, victim) for pod, r in placed for victim in r.victims)
    return leaves_fair_shares(scheduler.shares, evictions)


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
