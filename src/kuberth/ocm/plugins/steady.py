"""Prefers the clusters that the placement has already."""

from kuberth.framework.columns import Rows
from kuberth.ocm.attempt import MAX_SCORE, Attempt, Scores


def steady(attempt: Attempt, rows: Rows) -> Scores:
    return Scores(attempt.held.take(rows) * MAX_SCORE)
