"""Turns the scheduler's results into the public FleetDecision and FleetExplanation."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np

from kuberth.framework.answers import Obstacle
from kuberth.framework.columns import Column
from kuberth.framework.fleet.answers import ClusterCandidate, FleetDecision, FleetExplanation
from kuberth.ocm.evaluation import Evaluation
from kuberth.ocm.groups import LARGE, clusters_of
from kuberth.ocm.placement import why_ignored
from kuberth.ocm.scheduler import PlacementResult

_GROUPS_SHOWN = 10
_LAST_TIME = 253_402_300_799
"""The latest time that a datetime can hold."""


def decision_of(outcome: PlacementResult, previous: dict[str, int | None]) -> FleetDecision:
    """Describe a result. `previous` holds the clusters that the placement had before."""
    placement, satisfied = outcome.evaluation.attempt.placement, outcome.satisfied
    cause = outcome.misconfigured if satisfied.holds and outcome.fault else satisfied
    is_placed = satisfied.holds and not outcome.fault
    details: dict[str, Any] = {
        "groups": [
            {"index": group.number, "name": group.name, "decisions": group.decisions}
            for group in outcome.groups
        ],
        "numberOfSelectedClusters": outcome.selected,
        "conditions": {each.type: each.fields() for each in (outcome.misconfigured, satisfied)},
    }
    return FleetDecision(
        kind="Placement",
        namespace=placement.namespace,
        name=placement.name,
        placed=is_placed,
        clusters=_clusters(outcome),
        previous=previous,
        reason=cause.reason,
        message=None if is_placed else cause.message,
        details=details | ({"scores": outcome.scores} if outcome.scores else {}),
    )


def explain(outcome: PlacementResult, previous: dict[str, int | None]) -> FleetExplanation:
    """Describe a result, with how each cluster fared and notes on the placement as a whole."""
    return FleetExplanation(
        decision=decision_of(outcome, previous),
        candidates=_candidates(outcome.evaluation),
        notes=tuple(_notes(outcome)),
    )


def _clusters(outcome: PlacementResult) -> dict[str, int | None]:
    """Return the selected clusters. Placements with the same large selection share one dict."""
    evaluation = outcome.evaluation
    if outcome.fault or outcome.selected <= LARGE:
        return dict.fromkeys(sorted(clusters_of(outcome.groups)))
    return evaluation.attempt.hub.shared(
        ("selection", evaluation.selected.tobytes()),
        None,
        lambda: dict.fromkeys(sorted(clusters_of(outcome.groups))),
    )


def _candidates(evaluation: Evaluation) -> dict[str, ClusterCandidate]:
    obstacles: list[list[Obstacle]] = [[] for _ in evaluation.names]
    for plugin, filtered in evaluation.filters.items():
        for where, reason, detail in filtered.rejections():
            obstacle = Obstacle(plugin=plugin, reason=reason, detail=detail or reason)
            for row in np.flatnonzero(where).tolist():
                obstacles[row].append(obstacle)
    weighted: dict[str, Column] = {}
    for name, weight, scores in evaluation.scored:
        weighted[name] = weighted.get(name, 0) + weight * scores.values
    places = {row: place for place, row in enumerate(evaluation.feasible.tolist())}
    unjudged = [
        Obstacle(plugin="Placement", reason="cluster is not judged", detail=str(evaluation.fault))
    ]

    def candidate(row: int) -> ClusterCandidate:
        if (place := places.get(row)) is None:
            return ClusterCandidate(feasible=False, obstacles=tuple(obstacles[row] or unjudged))
        own = {name: int(column[place]) for name, column in weighted.items()}
        return ClusterCandidate(feasible=True, scores=own, total=int(evaluation.totals[place]))

    return {name: candidate(row) for row, name in enumerate(evaluation.names)}


def _notes(outcome: PlacementResult) -> Iterator[str]:
    attempt = outcome.evaluation.attempt
    if why := why_ignored(attempt.placement):
        yield f"The controller leaves it as it is, since {why}."
    if outcome.misconfigured.holds:
        yield f"It is misconfigured: {outcome.misconfigured.message.lstrip(':')}"
    if attempt.warning:
        yield f"{attempt.warning}."
    if attempt.valid_until < _LAST_TIME:
        when = datetime.fromtimestamp(attempt.valid_until, UTC)
        yield f"A toleration or a score runs out at {when:%Y-%m-%dT%H:%M:%SZ}."
    if len(groups := outcome.groups) > 1:
        sizes = [
            f"{each.name} {len(clusters_of([each]))}".strip() for each in groups[:_GROUPS_SHOWN]
        ]
        more = ", ..." * (len(groups) > _GROUPS_SHOWN)
        yield f"It has {len(groups)} decision groups, of these sizes: {', '.join(sizes)}{more}."
