"""Finds each node's victims from resources alone, where no other rule can bear on them."""

import numpy as np

from kuberth.framework.columns import Mask, Rows, count
from kuberth.pods.cache.view import View
from kuberth.pods.framework.diagnosis import Diagnosis
from kuberth.pods.framework.status import without
from kuberth.pods.preemption.candidates import Evicted, VictimCandidates


def victims_by_resources(
    diagnosis: Diagnosis,
    candidates: VictimCandidates,
    evicted: Evicted,
    views: list[View],
    fits: Mask,
) -> tuple[Rows, Mask] | None:
    """The nodes that can be the cheapest, with a matrix of their victims. None if it cannot tell.

    The pod must fit on the nodes in `fits` in `views`, where all candidates are `evicted`.
    """
    if not _only_resources_matter(diagnosis, evicted, views, fits):
        return None
    rows, sizes, slack = fits.nonzero()[0], [], []
    for resource, amount in diagnosis.rules.needs(diagnosis.pod.requests).items():
        matrix, room = candidates.shares(resource), views[0].free(resource)[rows] - amount
        if matrix and count(room < matrix.totals[rows]):
            sizes.append(matrix.cells[rows])
            slack.append(room)
    if not sizes:
        return None

    # A node's first victim is where the running sum of the pods before it first overflows.
    overflows = sizes[0].cumsum(axis=1) > slack[0][:, None]
    for size, room in zip(sizes[1:], slack[1:], strict=True):
        overflows |= size.cumsum(axis=1) > room[:, None]
    first = overflows.argmax(axis=1)
    # It is also the most important one, and if it breaks no budget, no later victim does.
    harmless = overflows[:, -1] & (first >= candidates.violators[rows])
    if count(harmless):
        top = np.where(harmless, candidates.priorities()[rows, first], np.inf)
        kept = (top == top.min()).nonzero()[0]
        rows, first = rows[kept], first[kept]
        sizes, slack = [size[kept] for size in sizes], [room[kept] for room in slack]

    start = int(first.min())
    by_place = np.array(sizes).transpose(2, 0, 1)
    left = np.array(slack) - by_place[:start].sum(axis=0)
    gone = np.zeros((len(rows), candidates.depth), bool)
    for place in range(start, int(candidates.length[rows].max())):
        after = left - by_place[place]
        stays = after[0] >= 0 if len(after) == 1 else np.minimum.reduce(after) >= 0
        np.copyto(left, after, where=stays)
        gone[:, place] = ~stays
    return rows, gone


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
