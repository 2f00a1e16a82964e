"""Prefers the clusters that the placement has already."""

import numpy as np

from kuberth.framework.columns import Rows
from kuberth.ocm.attempt import MAX_SCORE, PlacementAttempt, PrioritizerResult


def steady(attempt: PlacementAttempt, rows: Rows) -> PrioritizerResult:
    """Score 100 for the rows that are in the placement's decisions, and 0 for the others."""
    if attempt.key not in attempt.hub.decision_counts:
        return PrioritizerResult(np.zeros(len(rows), np.int64))
    return PrioritizerResult(attempt.held.take(rows) * MAX_SCORE)
