"""Finds each node's victims from resources alone, where no other rule can bear on them."""

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows, count
from kuberth.pods.cache.view import View
from kuberth.pods.framework.diagnosis import Diagnosis
from kuberth.pods.framework.status import without
from kuberth.pods.preemption.candidates import Evicted, VictimCandidates, Victims


def victims_by_resources(
    diagnosis: Diagnosis,
    candidates: VictimCandidates,
    evicted: Evicted,
    views: list[View],
    fits: Mask,
) -> Victims | None:
    """The nodes that can be the cheapest, with their victims. None if it cannot tell.

    The pod must fit on the nodes in `fits` in `views`, where all candidates are `evicted`.
    """
    if diagnosis.rules.supply or not _only_resources_matter(diagnosis, evicted, views, fits):
        return None
    rows, needs = fits.nonzero()[0], diagnosis.rules.needs(diagnosis.pod.requests)
    scarce: list[tuple[str, Column, Column]] = []
    for resource, amount in needs.items():
        matrix, room = candidates.shares(resource), views[0].free(resource)[rows] - amount
        if matrix and count(room < matrix.totals[rows]):
            scarce.append((resource, matrix.cells, room))
    if not scarce:
        return None

    # A node's first victim is the candidate with which the running sum first exceeds the room.
    first = length = candidates.length[rows]
    for resource, _, room in scarce:
        first = _first_above(candidates.running_sums(resource), rows, room, first)
    # It is also the most important one, and if it breaks no budget, no later victim does.
    kept = (first < length).nonzero()[0]
    if len(harmless := kept[first[kept] >= candidates.violators[rows[kept]]]):
        top = candidates.priorities()[rows[harmless], first[harmless]]
        kept = harmless[top == top.min()]
    rows, first, length = rows[kept], first[kept], length[kept]

    left, suffices = [], np.ones(len(rows), bool)
    for resource, cells, room in scarce:
        sums = candidates.running_sums(resource)
        up_to_first = sums[rows, first]
        left.append(room[kept] - up_to_first + cells[rows, first])
        suffices &= sums[rows, length - 1] - up_to_first <= left[-1]
    # With the same top victim, a node that needs no second one is cheaper than any that does.
    if len(harmless) and count(suffices) and candidates.broken_gangs() is None:
        return Victims(rows, first[:, None], suffices[:, None]).only(suffices)

    places = first[:, None] + np.arange((length - first).max())
    found = Victims(rows, np.minimum(places, candidates.depth - 1), places < length[:, None])
    sizes = [np.ascontiguousarray(found.values(cells).T) for _, cells, _ in scarce]
    for step in range(1, places.shape[1]):
        stays = sizes[0][step] <= left[0]
        for size, room in zip(sizes[1:], left[1:], strict=True):
            stays &= size[step] <= room
        for size, room in zip(sizes, left, strict=True):
            room -= size[step] * stays
        found.gone[:, step] &= ~stays
    return found


def _first_above(sums: Column, rows: Rows, limits: Column, ends: Rows) -> Rows:
    """For each of the ascending rows: the first place before its end with more than its limit.

    It is the end if there is none. This is a binary search in all the rows at once.
    """
    starts = rows * sums.shape[1]
    last, within = starts + ends - 1, starts - 1
    for bit in reversed(range(int(ends.max()).bit_length())):
        tried = np.minimum(within + (1 << bit), last)
        np.copyto(within, tried, where=sums.take(tried) <= limits)
    first: Rows = within + 1 - starts
    return first


def _only_resources_matter(
    diagnosis: Diagnosis, evicted: Evicted, views: list[View], fits: Mask
) -> bool:
    """Whether every other filter says the same of these nodes, whichever candidates are spared."""
    requests = diagnosis.pod.requests
    for each in diagnosis.rules.filters:
        if callable(each.filter) and not each.is_resource_rule:
            reads = evicted.reads
            list(each.filter(requests, views[-1]))
            if evicted.reads == reads:
                continue
            if each.couples_nodes:
                return False
            # Fewer pods never make such a filter reject a node, so passing with all is enough.
            found = (r for view in diagnosis.views for r in each.filter(requests, view))
            if count(without(fits, found)) < count(fits):
                return False
    return True
