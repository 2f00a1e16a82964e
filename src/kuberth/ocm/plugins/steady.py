"""Prefers the clusters that the placement has already."""

import numpy as np

from kuberth.framework.columns import Rows
from kuberth.ocm.attempt import MAX_SCORE, Attempt, Scores


def steady(attempt: Attempt, rows: Rows) -> Scores:
    if attempt.key not in attempt.hub.tally:
        return Scores(np.zeros(len(rows), np.int64))
    return Scores(attempt.held.take(rows) * MAX_SCORE)
