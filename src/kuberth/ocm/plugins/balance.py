"""Prefers the clusters that the fewest other decisions have, in any namespace."""

from functools import lru_cache

import numpy as np

from kuberth.framework.columns import Column, Rows
from kuberth.ocm.attempt import MAX_SCORE, PlacementAttempt, PrioritizerResult


def balance(attempt: PlacementAttempt, rows: Rows) -> PrioritizerResult:
    """Score the rows from 100 for a cluster in no other decision to -100 for the most used."""
    counts = attempt.hub.decision_counts.others(attempt.key)
    by_count = _scores_up_to(int(counts[counts.argmax()]))
    return PrioritizerResult(by_count[counts.take(attempt.hub.ids[rows])])


@lru_cache(maxsize=8)
def _scores_up_to(most: int) -> Column:
    usage = np.arange(most + 1) / max(most, 1)
    return 2 * (MAX_SCORE * (0.5 - usage)).astype(np.int64)
