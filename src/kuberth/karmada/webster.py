"""Webster's method of sharing out replicas by weight."""

from heapq import heapify, heapreplace

import numpy as np

from kuberth.framework.columns import Column, Rows


def apportion(replicas: int, rows: Rows, weights: Column, uid: str) -> dict[int, int]:
    """Share `replicas` among `rows` by weight, and return the shares in row order, without zeros.

    Each replica goes to the highest weight / (2 * assigned + 1). Ties go to the cluster with fewer
    assigned, and then by name, in a direction that depends on the workload's `uid`.
    """
    ranks = -rows if _prefers_last(uid) else rows
    # No cluster gets a replica before every heavier one has.
    best = np.lexsort((ranks, -weights))[:replicas]
    votes, ranked = weights[best].tolist(), ranks[best].tolist()
    total = sum(votes)
    if not total:
        return {}
    if len(votes) == replicas and 3 * votes[-1] >= votes[0]:  # Nobody gets a second.
        return dict.fromkeys(sorted(map(abs, ranked)), 1)
    # Each is sure of its share of all but a few, which leaves few to hand out singly.
    sure = replicas - len(votes)
    seats = [vote * sure // total for vote in votes]
    queue = [
        (-float(vote) / (2 * held + 1), held, rank, vote)
        for vote, held, rank in zip(votes, seats, ranked, strict=True)
    ]
    heapify(queue)
    for _ in range(replicas - sum(seats)):
        _, held, rank, vote = queue[0]
        heapreplace(queue, (-float(vote) / (2 * held + 3), held + 1, rank, vote))
    return dict(sorted([(abs(rank), held) for _, held, rank, _ in queue if held]))


def _prefers_last(uid: str) -> bool:
    """Whether the uid's FNV-1a hash is odd. The hash starts odd, and each odd byte flips it."""
    return bool(uid) and sum(uid.encode()) % 2 == 0
