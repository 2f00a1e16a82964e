"""Chooses clusters under a spread constraint by region, as Karmada does."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from kuberth.karmada.candidates import Candidates
from kuberth.karmada.placement import ClusterSpreadConstraint, Strategy
from kuberth.karmada.plugin import BindingAttempt

_ROOM_BEFORE_SCORE = 1000


class Region(NamedTuple):
    """A region, with the number of its feasible clusters as `size`."""

    size: int
    score: int
    name: str


def by_region(
    attempt: BindingAttempt,
    candidates: Candidates,
    regions: ClusterSpreadConstraint,
    clusters: ClusterSpreadConstraint,
) -> list[int] | str:
    """Return the positions of the chosen candidates, or Karmada's message if there is no choice.

    The best cluster of each chosen region comes first, and then the best of their other clusters.
    """
    column, rows = attempt.clusters.fields["region"], candidates.rows
    members = defaultdict[str, list[int]](list)
    for position, code in enumerate(column.codes[rows].tolist()):
        if code < len(column.values):
            members[column.values[code]].append(position)
    if len(members) < regions.min_groups:
        return "the number of feasible region is less than spreadConstraint.MinGroups"

    rated = list(
        zip(candidates.capacity[rows].tolist(), candidates.score[rows].tolist(), strict=True)
    )
    scored = [
        Region(len(own), _score(attempt, [rated[n] for n in own], regions, clusters), name)
        for name, own in members.items()
    ]
    chosen = [members[each.name] for each in best_regions(scored, regions, clusters.min_groups)]
    if not chosen:
        return "the number of clusters is less than the cluster spreadConstraint.MinGroups"
    others = sorted(position for own in chosen for position in own[1:])
    return [own[0] for own in chosen] + others[: max(clusters.max_groups - len(chosen), 0)]


def _score(
    attempt: BindingAttempt,
    rated: Sequence[tuple[int, int]],
    regions: ClusterSpreadConstraint,
    clusters: ClusterSpreadConstraint,
) -> int:
    """Score a region from the capacity and the score of each of its clusters, the best first."""
    replicas = attempt.binding.spec.replicas
    if attempt.placement.strategy is Strategy.DUPLICATED:
        scores = [score for capacity, score in rated if capacity >= replicas]
        return len(scores) * _ROOM_BEFORE_SCORE + sum(scores) // max(len(scores), 1)
    share = -(-replicas // regions.min_groups) if regions.min_groups else 0
    fewest = max(regions.min_groups, clusters.min_groups)
    room = total = used = 0
    for capacity, score in rated:
        room, total, used = room + capacity, total + score, used + 1
        if used >= fewest and room >= share:
            break
    return min(room, share) * _ROOM_BEFORE_SCORE + total // used


def best_regions(
    regions: Sequence[Region], spread: ClusterSpreadConstraint, clusters: int
) -> list[Region]:
    """Choose the regions to use, or return none if no set of them is enough.

    A set is enough if it has `minGroups` regions and `clusters` clusters. Of the sets that are
    enough, and would not be without their largest region, the one with the highest score and then
    the most clusters wins. If its best few regions are enough too, only those are returned.

    Karmada lists every such set. Keeping the best one for each size finds the same winner.
    """

    def is_enough(count: int, size: int) -> bool:
        return count >= spread.min_groups and size >= clusters

    if is_enough(0, 0):
        return []
    ordered = sorted(regions, key=lambda each: (each.size, -each.score, each.name))
    # By the numbers of regions and of clusters: the negated score, and the positions.
    partial: dict[tuple[int, int], tuple[int, tuple[int, ...]]] = {(0, 0): (0, ())}
    complete = []
    for position, region in enumerate(ordered):
        for (count, size), (cost, picks) in list(partial.items()):
            if count >= spread.max_groups:
                continue
            key, grown = (count + 1, size + region.size), (cost - region.score, (*picks, position))
            if is_enough(*key):
                complete.append((grown[0], -key[1], grown[1]))
            else:
                partial[key] = min(partial.get(key, grown), grown)
    if not complete:
        return []
    best = sorted((ordered[n] for n in min(complete)[2]), key=lambda each: (-each.score, each.name))
    for count in range(1, len(best)):
        sizes = [each.size for each in best[:count]]
        if is_enough(count, sum(sizes)) and not is_enough(count - 1, sum(sizes) - max(sizes)):
            return best[:count]
    return best
