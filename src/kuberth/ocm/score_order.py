"""`sortBy: Score`: decisions in the order of their scores, which change at a limited rate."""

import re
from collections.abc import Collection

import numpy as np

from kuberth.framework.columns import Rows
from kuberth.ocm.attempt import PlacementError
from kuberth.ocm.evaluation import Evaluation
from kuberth.ocm.kinds import PlacementDecision

_UNITS = {"s": 1, "m": 60, "h": 3600}


def by_score(
    evaluation: Evaluation, published: Collection[PlacementDecision]
) -> tuple[Rows, dict[str, int], bool]:
    """Return the selected rows by falling score, the scores to record, and whether those are new.

    While the selection is the same, the recorded scores stand until `scoreRateLimit` has passed.
    """
    attempt, rows = evaluation.attempt, evaluation.selected
    limit = _seconds(attempt.placement.spec.score_rate_limit or "1m")
    totals = evaluation.totals.take(np.searchsorted(evaluation.feasible, rows))
    scores = dict(zip((evaluation.names[row] for row in rows), totals.tolist(), strict=True))
    recorded = {c.cluster_name: c.score for each in published for c in each.status.decisions}
    last = attempt.placement.status.last_score_update_time
    is_same_selection = scores.keys() == recorded.keys()
    if last and is_same_selection and scores != recorded and attempt.now < last.timestamp() + limit:
        attempt.valid_until = min(attempt.valid_until, last.timestamp() + limit)
        scores = {name: recorded[name] for name in scores}
    order = np.argsort(-np.array(list(scores.values()), float), kind="stable")
    return rows.take(order), scores, scores != recorded or last is None


def _seconds(text: str) -> int:
    if not (parts := re.fullmatch("([0-9]{1,12})([hms])", text)):
        raise PlacementError(
            "", f"scoreRateLimit: {text[:40]!r} is not a time such as 30s, 5m or 1h"
        )
    return int(parts[1]) * _UNITS[parts[2]]
