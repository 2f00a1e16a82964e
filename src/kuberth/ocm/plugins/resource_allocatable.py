"""Prefers the clusters with the most of a resource, from -100 for the least to 100."""

import numpy as np

from kuberth.cel.go_quantity import parse_quantity
from kuberth.framework.columns import Column, Rows
from kuberth.ocm.attempt import MAX_SCORE, PlacementAttempt, PrioritizerResult
from kuberth.ocm.hub import Hub
from kuberth.ocm.kinds import ManagedCluster


def allocatable(cluster: ManagedCluster, resource: str) -> float | None:
    """Return a cluster's allocatable amount, or None unless it reports that and its capacity."""
    status = cluster.status
    if resource not in status.allocatable or resource not in status.capacity:
        return None
    return float(parse_quantity(str(status.allocatable[resource])))


def most_allocatable(resource: str, attempt: PlacementAttempt, rows: Rows) -> PrioritizerResult:
    """Score the rows against each other. A cluster that reports no amount gets no score."""
    hub, part = attempt.hub, ("resource", resource)
    attempt.reads.add(part)
    column, is_complete = hub.shared(part, "resources", lambda: _column(hub, resource))
    amounts = column[rows]
    if is_complete:
        return PrioritizerResult(_scaled(amounts))
    given, scores = np.isfinite(amounts), np.zeros(len(rows), np.int64)
    scores[given] = _scaled(amounts[given])
    return PrioritizerResult(scores, given)


def _scaled(amounts: Column) -> Column:
    least, most = (amounts[amounts.argmin()], amounts[amounts.argmax()]) if len(amounts) else (0, 0)
    if most == least:
        return np.full(len(amounts), MAX_SCORE)
    scores: Column = ((amounts - least) / (most - least) - 0.5) * (2.0 * MAX_SCORE)
    return scores.astype(np.int64)


def _column(hub: Hub, resource: str) -> tuple[Column, bool]:
    """Return each cluster's amount, with NaN for none, and whether every cluster has one."""
    column = np.array([allocatable(cluster, resource) for cluster in hub.clusters], float)
    return column, bool(np.isfinite(column).all())
