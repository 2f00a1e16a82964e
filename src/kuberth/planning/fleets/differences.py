"""Compares where subjects were with where they are, to give moves, drops and blockers."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from kuberth.framework.fleet.answers import FleetDecision
from kuberth.framework.fleet.scheduler import Aftermath, ClusterLoad
from kuberth.planning.fleets.answers import FleetBlocker, FleetMove, FleetPlan

Holding = Mapping[str, int | None]
"""The replicas by cluster."""


class Differences:
    """Collects the parts of a FleetPlan, one subject at a time."""

    def __init__(self) -> None:
        self.moves: list[FleetMove] = []
        self.dropped: list[FleetMove] = []
        self.blockers: list[FleetBlocker] = []

    def add(
        self,
        subject: str,
        before: Holding,
        after: Holding,
        refusal: FleetDecision | None = None,
        is_news: bool = False,
    ) -> None:
        """Record how one subject's clusters changed.

        A `refusal` is a blocker if the subject loses something by it, or if `is_news` says that it
        was not refused before. Otherwise what the subject loses counts as dropped.
        """
        moves = list(_moves(subject, before, after))
        self.moves += (each for each in moves if each.target)
        ended = [each for each in moves if not each.target]
        if refusal and (ended or is_news):
            short = {each.source or "": each.replicas for each in ended}
            cause, reason = refusal.reason, refusal.why
            self.blockers.append(
                FleetBlocker(subject=subject, clusters=short, cause=cause, reason=reason)
            )
        else:
            self.dropped += ended

    def plan(self, overloaded: tuple[str, ...], already_unplaced: tuple[str, ...]) -> FleetPlan:
        return FleetPlan(
            moves=tuple(self.moves),
            dropped=tuple(self.dropped),
            blockers=tuple(self.blockers),
            overloaded=overloaded,
            already_unplaced=already_unplaced,
        )


def _moves(subject: str, before: Holding, after: Holding) -> Iterator[FleetMove]:
    """Pair what leaves with what arrives. Any pairing is true, so emptied clusters give first."""

    def move(source: str | None, target: str | None, number: int) -> FleetMove:
        is_counted = (before[source] if source else after[target or ""]) is not None
        replicas = number if is_counted else None
        return FleetMove(subject=subject, source=source, target=target, replicas=replicas)

    arriving = deque(_surplus(after, before))
    for source, number in sorted(_surplus(before, after), key=lambda each: each[0] in after):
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


def _surplus(first: Holding, second: Holding) -> list[tuple[str, int]]:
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
                each.allocatable[resource], earlier.get(each.name, {}).get(resource, 0)
            ):
                yield each.name


def _beyond_nodes(decisions: Collection[FleetDecision]) -> Iterator[str]:
    for each in decisions:
        for name, count in each.node_counts.items():
            if (each.clusters.get(name) or 0) - (each.previous.get(name) or 0) > count.counted:
                yield name
