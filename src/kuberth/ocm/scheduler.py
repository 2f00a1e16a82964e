"""Decides one placement: what its PlacementDecisions and its status should hold."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from kuberth.cel import names
from kuberth.framework.columns import Rows
from kuberth.ocm import conditions
from kuberth.ocm.attempt import PlacementAttempt, PlacementError, Stopwatch, untimed
from kuberth.ocm.conditions import PlacementCondition
from kuberth.ocm.evaluation import Evaluation, Evaluator
from kuberth.ocm.groups import DecisionGroup, as_published, clusters_of, divide
from kuberth.ocm.hub import Hub
from kuberth.ocm.kinds import PlacementDecision
from kuberth.ocm.placement import Placement
from kuberth.ocm.score_order import by_score
from kuberth.ocm.settings import KEEP_LAST_GOOD, SORT_BY_SCORE, Settings


class DesiredStatus(NamedTuple):
    """What a placement's status should say."""

    groups: list[DecisionGroup]
    selected: int
    conditions: tuple[PlacementCondition, ...]
    is_rescored: bool


class PlacementResult(NamedTuple):
    """The decision for one placement: its groups, its conditions, and how they came about."""

    evaluation: Evaluation
    groups: list[DecisionGroup]
    selected: int
    """The number of selected clusters."""
    misconfigured: PlacementCondition
    satisfied: PlacementCondition
    fault: PlacementError | None = None
    is_kept: bool = False
    """Whether its decisions stay as they are, because of the fault."""
    scores: dict[str, int] = {}
    """The score to record for each cluster in the decisions, with `sortBy: Score`."""
    is_rescored: bool = False
    """Whether the status should get a new `lastScoreUpdateTime`."""

    @property
    def status(self) -> DesiredStatus:
        both = self.misconfigured, self.satisfied
        return DesiredStatus(self.groups, self.selected, both, self.is_rescored)


class PlacementScheduler:
    """Decides placements against a hub, which the caller keeps up to date."""

    def __init__(self, hub: Hub, settings: Settings) -> None:
        self.hub = hub
        self.settings = settings
        self.evaluate = Evaluator(settings)

    def decide(
        self,
        placement: Placement,
        now: datetime,
        published: Collection[PlacementDecision] | None = None,
        stopwatch: Stopwatch = untimed,
    ) -> PlacementResult:
        """Decide one placement, and change nothing. A fault in it is part of the result.

        `published` are its current decisions, for a caller that has newer ones than the hub.
        """
        attempt = PlacementAttempt(placement, self.hub, now.timestamp(), stopwatch)
        published = self.hub.decisions(attempt.key) if published is None else published
        evaluation = self.evaluate(attempt)
        rows, scores, is_rescored = self._ordered(evaluation, published)
        groups, fault = divide(attempt, rows)
        # A fault in the groups hides an earlier one, as upstream, unless that would cost clusters.
        if evaluation.fault and not (fault and evaluation.fault.empties):
            fault = evaluation.fault
        if names.label_value(placement.name):
            groups = []  # No decision could carry it as a label.
        misconfigured = conditions.misconfigured(fault)
        if fault and published and (self.settings.gates.get(KEEP_LAST_GOOD) or not fault.empties):
            groups, satisfied = as_published(published), conditions.satisfied(evaluation, fault)
            selected = len(set(clusters_of(groups)))
            return PlacementResult(
                evaluation, groups, selected, misconfigured, satisfied, fault, is_kept=True
            )
        satisfied = conditions.satisfied(evaluation, kept_after=None)
        outcome = PlacementResult(evaluation, groups, len(rows), misconfigured, satisfied, fault)
        return outcome._replace(scores=scores, is_rescored=is_rescored) if scores else outcome

    def assume(self, outcome: PlacementResult) -> None:
        """Let later decisions count this result as if it were already written."""
        hub, evaluation = self.hub, outcome.evaluation
        if outcome.fault:
            ids = hub.decision_counts.ids(clusters_of(outcome.groups))
        else:
            ids = hub.ids.take(evaluation.selected)
        hub.decision_counts.hold(evaluation.attempt.key, ids)

    def _ordered(
        self, evaluation: Evaluation, published: Collection[PlacementDecision]
    ) -> tuple[Rows, dict[str, int], bool]:
        is_by_score = evaluation.attempt.placement.spec.sort_by == "Score"
        if is_by_score and self.settings.gates.get(SORT_BY_SCORE) and not evaluation.fault:
            try:
                return by_score(evaluation, published)
            except PlacementError as error:
                evaluation.fault, evaluation.selected = error, evaluation.selected[:0]
        return evaluation.selected, {}, False
