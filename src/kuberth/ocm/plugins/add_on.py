"""Takes a score from each cluster's AddOnPlacementScore, while that is valid."""

import math

import numpy as np

from kuberth.framework.columns import Column, Rows
from kuberth.ocm.attempt import PlacementAttempt, PrioritizerResult
from kuberth.ocm.hub import Hub
from kuberth.ocm.placement import AddOnScore

_MOST_NAMED = 50


def name_of(source: AddOnScore) -> str:
    """Return the name under which upstream reports this prioritizer."""
    return f"AddOn/{source.resource_name}/{source.score_name}"


def add_on(source: AddOnScore, attempt: PlacementAttempt, rows: Rows) -> PrioritizerResult:
    """Score the rows. A missing score is 0, and so is an expired one, which also sets a warning."""
    hub, part = attempt.hub, ("scores", source.resource_name)
    attempt.reads.add(part)
    values, ends, ever_ends = hub.shared(source, part, lambda: _read(hub, source))
    if not ever_ends:
        return PrioritizerResult(values[rows])
    values, ends = values[rows], ends[rows]
    expired = attempt.now > ends
    if expired.any():
        values, ends = values * ~expired, ends[~expired]
        names = hub.columns.names
        which = (f"{names[row]}/{source.resource_name}" for row in rows[expired][:_MOST_NAMED])
        attempt.warning = (
            f"AddOnPlacementScores {' '.join(which)} expired in plugin {name_of(source)}"
        )
    attempt.expires(ends)
    return PrioritizerResult(values)


def _read(hub: Hub, source: AddOnScore) -> tuple[Column, Column, bool]:
    """Return each cluster's score, when each expires, and whether any ever does."""
    names = hub.columns.names
    values, ends = np.zeros(len(names), np.int64), np.full(len(names), math.inf)
    for row, cluster in enumerate(names):
        if found := hub.scores.get(cluster, {}).get(source.resource_name):
            status = found.status
            values[row] = {s.name: s.value for s in status.scores}.get(source.score_name, 0)
            ends[row] = status.valid_until.timestamp() if status.valid_until else math.inf
    return values, ends, bool(np.isfinite(ends).any())
