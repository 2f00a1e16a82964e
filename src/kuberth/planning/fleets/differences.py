"""Compares where subjects start with where they end, to give moves, drops and blockers."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kuberth.framework.fleet.answers import FleetDecision
from kuberth.framework.fleet.scheduler import Aftermath, ClusterLoad, Placements
from kuberth.objects.world import World
from kuberth.planning.fleets.answers import (
    FleetBlocker,
    FleetGroup,
    FleetMove,
    FleetPlan,
    FleetRegrouping,
    FleetSubject,
)
from kuberth.planning.fleets.baseline import Baseline

Holding = Mapping[str, int | None]
"""The replicas by cluster."""


class Ending(NamedTuple):
    """Where a change, a loss or both leave the fleet."""

    placements: Placements
    blocking: Mapping[str, FleetDecision]
    """The refusals that are blamed on it, by subject."""
    after: Aftermath
    overloaded: tuple[str, ...]


class Outlook(NamedTuple):
    """A plan, with what its reports and `--save` need beside it."""

    plan: FleetPlan
    after: Aftermath
    world: Callable[[], World]
    drained: tuple[str, ...] = ()


def plan_of(now: Baseline, ending: Ending) -> FleetPlan:
    """Return the plan that leads from the baseline to the ending."""
    moves, dropped, blockers, subjects = list[FleetMove](), list[FleetMove](), [], []
    for subject in sorted(now.placements | ending.placements):
        start, end = now.placements.get(subject, {}), ending.placements.get(subject, {})
        subjects.append(FleetSubject(subject=subject, start=start, end=end))
        own = list(_moves(subject, start, end)) if start != end else []
        moves += (each for each in own if each.target)
        if refusal := ending.blocking.get(subject):
            blockers.append(blocker_of(refusal, start, end))
        else:
            dropped += (each for each in own if not each.target)
    return FleetPlan(
        moves=tuple(moves),
        dropped=tuple(dropped),
        blockers=tuple(blockers),
        overloaded=ending.overloaded,
        already_unplaced=now.unplaced,
        regrouped=tuple(_regrouped(now.decisions, ending.after.decisions)),
        subjects=tuple(subjects),
        start_differs=now.start_differs,
    )


def shortfall(before: Holding, after: Holding) -> dict[str, int | None]:
    """Return the replicas, by cluster, that a subject had and gets nowhere else."""
    return {m.source or "": m.replicas for m in _moves("", before, after) if not m.target}


def blocker_of(refusal: FleetDecision, before: Holding, after: Holding) -> FleetBlocker:
    return FleetBlocker(
        subject=refusal.subject,
        clusters=shortfall(before, after),
        cause=refusal.reason,
        reason=refusal.why,
    )


def _regrouped(
    before: Iterable[FleetDecision], after: Iterable[FleetDecision]
) -> Iterator[FleetRegrouping]:
    """Yield the Placements whose groups change. Of one unnamed group, the moves tell all."""
    first, last = ({d.subject: d.details.get("groups") for d in own} for own in (before, after))
    for subject in sorted(first.keys() & last.keys()):
        both = first[subject] or [], last[subject] or []
        if any(len(groups) > 1 or (groups and groups[0]["name"]) for groups in both):
            old, new = (tuple(map(_group, groups)) for groups in both)
            if old != new:
                yield FleetRegrouping(subject=subject, before=old, after=new)


def _group(group: Mapping[str, Any]) -> FleetGroup:
    clusters = sorted(name for page in group["decisions"].values() for name in page)
    return FleetGroup(index=group["index"], name=group["name"], clusters=tuple(clusters))


def _moves(subject: str, before: Holding, after: Holding) -> Iterator[FleetMove]:
    """Pair what leaves with what arrives. Any pairing is true, so emptied clusters give first."""

    def move(source: str | None, target: str | None, number: int) -> FleetMove:
        is_counted = (before[source] if source else after[target or ""]) is not None
        replicas = number if is_counted else None
        return FleetMove(subject=subject, source=source, target=target, replicas=replicas)

    arriving = deque(surplus(after, before))
    for source, number in sorted(surplus(before, after), key=lambda each: each[0] in after):
        left = number
        while left and arriving:
            target, wanted = arriving.popleft()
            if wanted > left:
                arriving.appendleft((target, wanted - left))
            yield move(source, target, min(left, wanted))
            left -= min(left, wanted)
        if left:
            yield move(source, None, left)
    for target, number in arriving:
        yield move(None, target, number)


def surplus(first: Holding, second: Holding) -> list[tuple[str, int]]:
    """List by how much `first` exceeds `second` in each cluster. A copy without replicas is 1."""

    def units(replicas: int | None) -> int:
        return 1 if replicas is None else replicas

    more = ((name, units(n) - units(second.get(name, 0))) for name, n in first.items())
    return sorted(each for each in more if each[1] > 0)


def overloaded(before: Sequence[ClusterLoad], after: Aftermath) -> tuple[str, ...]:
    """Return the clusters that get more than their totals, or their nodes, leave room for."""
    return tuple(sorted({*_beyond_totals(before, after.clusters), *_beyond_nodes(after.decisions)}))


def _beyond_totals(before: Iterable[ClusterLoad], after: Iterable[ClusterLoad]) -> Iterator[str]:
    earlier = {each.name: each.requested for each in before}
    for each in after:
        for resource, amount in each.requested.items():
            if amount > max(
                each.allocatable.get(resource, 0), earlier.get(each.name, {}).get(resource, 0)
            ):
                yield each.name


def _beyond_nodes(decisions: Collection[FleetDecision]) -> Iterator[str]:
    for each in decisions:
        for name, count in each.node_counts.items():
            if (each.clusters.get(name) or 0) - (each.previous.get(name) or 0) > count.counted:
                yield name
