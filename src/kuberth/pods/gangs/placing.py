"""Places the pending pods of a gang together, or none of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from kuberth.pods.catalog import PodInfo
from kuberth.pods.outcome import Outcome, Reach
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.traits import Gang

RULE = "PodGroup"

_AS_IT_IS = Reach(evicts=False, borrows=False)

Placement = list[tuple[PodInfo, Outcome]]


class _Failure(NamedTuple):
    placed: int
    outcomes: list[Outcome]


def too_few(scheduler: Scheduler, gang: Gang, pending: int) -> Outcome | None:
    """The refusal for a gang that cannot be tried yet."""
    gangs = scheduler.cluster.gangs
    least, pods = gangs.least(gang), len(gangs.placed(gang)) + pending
    if gang in gangs.faults:
        message = gangs.faults[gang].message
    elif least is None:
        message = f"there is no PodGroup {gang}, which the pod's label names"
    elif pods < least:
        message = f"the PodGroup {gang} needs {least} pods, and has only {pods}"
    else:
        return None
    return Outcome(message=message, rejected_by=frozenset([RULE]))


def lacks_pods(refusal: Outcome | None) -> bool:
    """Whether it came from `too_few`."""
    return refusal is not None and RULE in refusal.rejected_by and not refusal.awaits_room


def place_gang(
    scheduler: Scheduler, gang: Gang, pending: Sequence[PodInfo], busy: frozenset[str] = frozenset()
) -> Placement | Outcome:
    """Decisions for as many pods as the gang lacks, or one refusal for all.

    Changes nothing, unless the gang has to queue for a lender. Then its room at home is kept for
    that while, or the pods that came after it would have taken it.

    A gang either evicts or borrows. If it could do both, two gangs that each need a part of the
    other's pool would evict each other for ever.
    """
    if refusal := too_few(scheduler, gang, len(pending)):
        return refusal
    cluster = scheduler.cluster
    least = cluster.gangs.least(gang) or 0
    lacking = least - len(cluster.gangs.placed(gang))
    is_waiting = any(map(scheduler.preemptor.awaits_victims, pending))
    failures = list[_Failure]()

    def search(reach: Reach) -> Placement:
        for members in _orders(pending, lacking):
            with cluster.trial():
                for pod in members if reach is not _AS_IT_IS else ():
                    cluster.nominate(pod, None)
                found = _attempt(scheduler, members, lacking, reach)
            if not isinstance(found, _Failure):
                return found
            failures.append(found)
        return []

    reaches = [_AS_IT_IS]
    if not is_waiting:
        busy = frozenset() if cluster.gangs.is_half_placed(gang) else busy
        reaches += [Reach(borrows=False), *[Reach(evicts=False, busy=busy)] * bool(cluster.pools)]
    if placement := next(filter(None, map(search, reaches)), None):
        return placement
    queued = next((o for failure in failures for o in failure.outcomes if o.awaits_lender), None)
    if queued and (placement := search(Reach(evicts=False))):
        for pod, outcome in placement:
            if outcome.row is not None and not cluster.pools.is_borrower(pod.traits, outcome.row):
                cluster.nominate(pod, outcome.row)
        return queued

    failures = [each for each in failures if not any(o.awaits_lender for o in each.outcomes)]
    outcomes = [outcome for failure in failures for outcome in failure.outcomes]
    best = max(reversed(failures), key=lambda failure: failure.placed)
    fit = least - lacking + best.placed
    return replace(
        best.outcomes[0],
        message=f"only {fit} of the {least} pods that the PodGroup {gang} needs would fit. "
        f"For the next: {best.outcomes[0].message}",
        keeps_nomination=is_waiting,
        awaits=frozenset().union(*(each.awaits for each in outcomes)),
        awaits_room=True,
        rejected_by=frozenset([RULE]).union(*(each.rejected_by for each in outcomes)),
        cause="SchedulerError" if best.outcomes[0].cause == "SchedulerError" else "Unschedulable",
    )


def _orders(pending: Sequence[PodInfo], lacking: int) -> Iterator[list[PodInfo]]:
    """The largest first, as they are the hardest to fit. With pods to spare, also the smallest."""
    members = sorted(pending, key=lambda pod: (-pod.traits.priority, pod.demand.largest_first))
    yield members
    if lacking < len(members) and members[0].demand is not members[-1].demand:
        yield members[::-1]


def _attempt(
    scheduler: Scheduler, members: list[PodInfo], lacking: int, reach: Reach
) -> Placement | _Failure:
    """A pod that is refused is tried again after the others, which it may need to be near."""
    placed: Placement = []
    while True:
        refused = {}
        for pod in members:
            outcome = scheduler.decide(pod, reach)
            if outcome.row is None:
                refused[pod] = outcome
                continue
            scheduler.carry_out(pod, outcome)
            placed.append((pod, outcome))
            if len(placed) == lacking:
                return placed
        if len(refused) == len(members) or not any(each.awaits for each in refused.values()):
            return _Failure(len(placed), list(refused.values()))
        members = list(refused)
