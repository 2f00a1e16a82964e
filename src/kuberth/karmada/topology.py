"""Spreading by any mix of region, zone, provider and labels, which Karmada cannot do."""

from collections.abc import Iterator

from kuberth.karmada.candidates import Candidates
from kuberth.karmada.placement import ClusterSpreadConstraint
from kuberth.karmada.plugin import BindingAttempt

_MOST_STEPS = 2000


def by_topology(attempt: BindingAttempt, candidates: Candidates, needed: int) -> list[int] | str:
    """Return the positions of the chosen candidates, or a message if no choice is found.

    The chosen clusters have room for `needed` replicas, and span as many groups as each constraint
    asks. The best clusters that reach every minimum are taken first, and then all that break no
    maximum.
    """
    spreads = attempt.placement.spread_constraints
    groups = [_groups(attempt, spread, candidates) for spread in spreads]
    for spread, own in zip(spreads, groups, strict=True):
        if len(set(own)) < spread.min_groups:
            name = spread.spread_by_field or spread.spread_by_label
            return f"the number of feasible {name} is less than spreadConstraint.MinGroups"
    search = _SpreadSearch(spreads, groups)
    capacity = candidates.capacity[candidates.rows].tolist()
    best_first = list(range(len(capacity)))
    for order in (best_first, sorted(best_first, key=lambda position: -capacity[position])):
        for chosen in search.choices(order):
            if sum(capacity[position] for position in chosen) >= needed:
                return sorted(chosen)
    room = f", with room for {needed} replicas" if needed else ""
    return f"found no clusters that meet all of the spread constraints{room}"


def _groups(
    attempt: BindingAttempt, spread: ClusterSpreadConstraint, candidates: Candidates
) -> list[int]:
    """A number for the group of each candidate."""
    clusters, rows = attempt.clusters, candidates.rows
    if spread.spread_by_label:
        rows = clusters.labels[spread.spread_by_label].codes[rows]
    elif spread.spread_by_field not in ("cluster", ""):
        rows = clusters.fields[spread.spread_by_field].codes[rows]
    numbers: list[int] = rows.tolist()
    return numbers


class _SpreadSearch:
    """A depth-first search, of at most _MOST_STEPS, for clusters that meet all constraints."""

    def __init__(
        self, spreads: tuple[ClusterSpreadConstraint, ...], groups: list[list[int]]
    ) -> None:
        self._rules = list(zip(spreads, groups, strict=True))
        # The count of clusters is left to the filling, as any cluster adds to it.
        self._topology = [rule for rule in self._rules if rule[0].spread_by_field != "cluster"]
        self._steps = 0

    def choices(self, order: list[int]) -> Iterator[list[int]]:
        """Yield sets of positions that meet every constraint, preferring those early in `order`."""
        cells: dict[tuple[int, ...], int] = {}
        for position in order:
            cells.setdefault(tuple(groups[position] for _, groups in self._topology), position)
        self._steps = 0
        for seed in self._seeds([], list(cells.values())):
            chosen = self._filled(seed, order)
            if all(len({groups[n] for n in chosen}) >= s.min_groups for s, groups in self._rules):
                yield chosen

    def _seeds(self, chosen: list[int], rest: list[int]) -> Iterator[list[int]]:
        """Ways to reach each minimum, and then the same ways with more groups settled."""
        self._steps += 1
        spanned = [(s, groups, {groups[n] for n in chosen}) for s, groups in self._topology]
        short = [(groups, seen) for s, groups, seen in spanned if len(seen) < s.min_groups]
        if not short:
            yield chosen
        useful = short or [(groups, seen) for s, groups, seen in spanned if s.max_groups]
        for position in rest:
            if self._steps >= _MOST_STEPS:
                return
            if any(groups[position] not in seen for groups, seen in useful):
                grown = [*chosen, position]
                if all(_allows(s, len({groups[n] for n in grown})) for s, groups in self._rules):
                    yield from self._seeds(grown, rest[rest.index(position) + 1 :])

    def _filled(self, seed: list[int], order: list[int]) -> list[int]:
        chosen = list(seed)
        spanned = [(s, groups, {groups[n] for n in seed}) for s, groups in self._rules]
        for position in order:
            if position not in seed and all(
                _allows(s, len(seen) + (groups[position] not in seen))
                for s, groups, seen in spanned
            ):
                chosen.append(position)
                for _, groups, seen in spanned:
                    seen.add(groups[position])
        return chosen


def _allows(spread: ClusterSpreadConstraint, count: int) -> bool:
    return not spread.max_groups or count <= spread.max_groups
