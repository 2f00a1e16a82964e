"""Prefers the clusters that the fewest other decisions have, in any namespace."""

import numpy as np

from kuberth.framework.columns import Rows
from kuberth.ocm.attempt import MAX_SCORE, Attempt, Scores


def balance(attempt: Attempt, rows: Rows) -> Scores:
    ids = attempt.hub.ids.take(rows)
    counts = attempt.hub.tally.others(attempt.key)
    usage = counts.take(ids) / max(counts.max(), 1)
    return Scores(2 * (MAX_SCORE * (0.5 - usage)).astype(np.int64))
