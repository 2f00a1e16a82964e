"""Filtering, scoring and selecting for one placement, with all that was found on the way."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from kuberth.cel import names
from kuberth.framework.columns import Column, Mask, Rows, count
from kuberth.ocm.attempt import FilterResult, PlacementAttempt, PlacementError, PrioritizerResult
from kuberth.ocm.cel.expressions import ExpressionCache
from kuberth.ocm.plugins import cluster_sets, predicate, taint_toleration
from kuberth.ocm.plugins.custom import custom_filter
from kuberth.ocm.plugins.spread import spread
from kuberth.ocm.prioritizers import Prioritizers
from kuberth.ocm.selectors import ClusterRequirements
from kuberth.ocm.settings import SPREAD_POLICY, Settings

_NO_ROWS: Rows = np.zeros(0, np.intp)


class Scored(NamedTuple):
    """The scores of one prioritizer, with its name and weight."""

    name: str
    weight: int
    scores: PrioritizerResult


class Evaluation:
    """What each stage found for one placement. Decisions and explanations are both made from it.

    After a `fault`, it holds what the stages before the fault found.
    """

    def __init__(self, attempt: PlacementAttempt) -> None:
        hub, placement = attempt.hub, attempt.placement
        self.attempt = attempt
        self.names = hub.columns.names
        self.bound = cluster_sets.bound_sets(hub, placement.namespace)
        named = placement.spec.cluster_sets
        self.sets = tuple(name for name in self.bound if not named or name in named)
        self.selectors: tuple[ClusterRequirements, ...] = ()
        self.filters: dict[str, FilterResult] = {}
        """Each filter's result by its name, in the order that they ran."""
        self.feasible = _NO_ROWS
        self.scored: list[Scored] = []
        self.totals: Column = _NO_ROWS
        """The weighted sum of the scores, for each row in `feasible`."""
        self.selected = _NO_ROWS
        """The rows of the selected clusters, in the order of their names."""
        self.fault: PlacementError | None = None

    @property
    def ranking(self) -> Rows:
        """The positions in `feasible`, ordered by falling total and then by name."""
        return np.argsort(-self.totals, kind="stable")


class Evaluator:
    """Call it with an attempt to filter, score and select. A PlacementError becomes the `fault`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._prioritizers = Prioritizers(settings.plugins)
        self._expressions = ExpressionCache(settings.rations_cel)

    def __call__(self, attempt: PlacementAttempt) -> Evaluation:
        evaluation = Evaluation(attempt)
        try:
            _check(attempt)
            self._score(evaluation, self._filter(evaluation).nonzero()[0])
            evaluation.selected = self._select(evaluation)
        except PlacementError as fault:
            evaluation.fault = fault.with_traceback(None)
        return evaluation

    def _filter(self, evaluation: Evaluation) -> Mask:
        def matching(attempt: PlacementAttempt, among: Mask) -> FilterResult:
            predicates = predicate.compile_predicates(attempt, self._expressions)
            evaluation.selectors = tuple(selection.requirements for selection, _ in predicates)
            return predicate.matching(attempt, among, predicates)

        attempt, plugins = evaluation.attempt, self._settings.plugins
        last = evaluation.filters[cluster_sets.NAME] = cluster_sets.available(
            attempt, evaluation.sets
        )
        filters: list[tuple[str, Callable[[PlacementAttempt, Mask], FilterResult]]] = [
            (predicate.NAME, matching),
            (taint_toleration.NAME, taint_toleration.tolerated),
            *((rule.name, partial(custom_filter, rule)) for rule in plugins if rule.filters),
        ]
        for name, run in filters:
            with attempt.stopwatch("filter", name):
                # A filter that no cluster reaches does not even check its part of the placement.
                last = (
                    run(attempt, last.passing)
                    if count(last.passing)
                    else FilterResult(last.passing)
                )
            evaluation.filters[name] = last
        return last.passing

    def _score(self, evaluation: Evaluation, rows: Rows) -> None:
        attempt, totals = evaluation.attempt, np.zeros(len(rows), np.int64)
        for name, weight, score in self._prioritizers.of(attempt.placement.spec.prioritizer_policy):
            with attempt.stopwatch("prioritizer", name):
                scores = score(attempt, rows)
            evaluation.scored.append(Scored(name, weight, scores))
            totals += scores.values if weight == 1 else weight * scores.values
        evaluation.feasible, evaluation.totals = rows, totals

    def _select(self, evaluation: Evaluation) -> Rows:
        spec, rows, totals = (
            evaluation.attempt.placement.spec,
            evaluation.feasible,
            evaluation.totals,
        )
        wanted = len(rows) if spec.number_of_clusters is None else spec.number_of_clusters
        if spec.spread_policy.spread_constraints and self._settings.gates.get(SPREAD_POLICY):
            return np.sort(spread(evaluation.attempt, rows.take(evaluation.ranking), wanted))
        if not 0 < wanted < len(rows):
            return rows[:wanted]
        best: Rows = (totals >= np.partition(totals, -wanted)[-wanted]).nonzero()[0]
        if len(best) > wanted:  # Ties go by name.
            best = np.sort(best[(-totals[best]).argsort(kind="stable")[:wanted]])
        return rows.take(best)


def _check(attempt: PlacementAttempt) -> None:
    """Raise for the faults after which upstream writes nothing, and so takes no cluster away."""
    placement = attempt.placement
    problem = placement.source.problem
    if (placement.spec.number_of_clusters or 0) < 0:
        problem = "numberOfClusters must not be negative"
    if unfit := names.label_value(placement.name):
        problem = f"the name labels the decisions, so it {unfit}"
    if problem:
        raise PlacementError("", problem, empties=False)
