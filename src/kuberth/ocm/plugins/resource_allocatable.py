"""Prefers the clusters with the most of a resource, from -100 for the least to 100."""

import math

import numpy as np

from kuberth.framework.columns import Column, Rows
from kuberth.ocm.amounts import amount_of
from kuberth.ocm.attempt import MAX_SCORE, Attempt, Scores
from kuberth.ocm.hub import Hub
from kuberth.ocm.kinds import ManagedCluster


def allocatable(cluster: ManagedCluster, resource: str) -> float | None:
    status = cluster.status
    if resource not in status.allocatable or resource not in status.capacity:
        return None
    return float(amount_of(str(status.allocatable[resource])))


def most_allocatable(resource: str, attempt: Attempt, rows: Rows) -> Scores:
    hub, part = attempt.hub, ("resource", resource)
    attempt.reads.add(part)
    amounts = hub.shared(part, "resources", lambda: _column(hub, resource)).take(rows)
    given = np.isfinite(amounts)
    known = amounts if given.all() else amounts[given]
    least, most = known.min(initial=math.inf), known.max(initial=-math.inf)
    if most <= least:
        return Scores(given * MAX_SCORE, given)
    scores = ((amounts - least) / (most - least) - 0.5) * 2.0 * MAX_SCORE
    scores[~given] = 0
    return Scores(scores.astype(np.int64), given)


def _column(hub: Hub, resource: str) -> Column:
    return np.array([allocatable(cluster, resource) for cluster in hub.clusters], float)
