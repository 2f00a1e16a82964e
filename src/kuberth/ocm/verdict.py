"""Filtering, scoring and selecting for one placement, with all that was found on the way."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from kuberth.cel import names
from kuberth.framework.columns import Column, Mask, Rows, count
from kuberth.ocm.attempt import Attempt, Filtered, PlacementError, Scores
from kuberth.ocm.cel.expressions import ExpressionCache
from kuberth.ocm.plugins import cluster_sets, predicate, taint_toleration
from kuberth.ocm.plugins.custom import custom_filter
from kuberth.ocm.plugins.spread import spread
from kuberth.ocm.prioritizers import Prioritizers
from kuberth.ocm.selectors import Requirements
from kuberth.ocm.settings import SPREAD_POLICY, Settings

_NO_ROWS: Rows = np.zeros(0, np.intp)


class Scored(NamedTuple):
    name: str
    weight: int
    scores: Scores


class Verdict:
    """After a fault, it holds what the stages before it found."""

    def __init__(self, attempt: Attempt) -> None:
        hub, placement = attempt.hub, attempt.placement
        self.attempt = attempt
        self.names = hub.columns.names
        self.bound = cluster_sets.bound_sets(hub, placement.namespace)
        named = placement.spec.cluster_sets
        self.sets = tuple(name for name in self.bound if not named or name in named)
        self.selectors: tuple[Requirements, ...] = ()
        self.filters: dict[str, Filtered] = {}
        """In order, from the cluster sets on."""
        self.feasible = _NO_ROWS
        self.scored: list[Scored] = []
        self.totals: Column = _NO_ROWS
        """One for each feasible cluster."""
        self.selected = _NO_ROWS
        """In the order of their names."""
        self.fault: PlacementError | None = None

    @property
    def ranking(self) -> Rows:
        """Places in `feasible`: the highest total first, and then by name."""
        return np.argsort(-self.totals, kind="stable")


class Judge:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._prioritizers = Prioritizers(settings.plugins)
        self._expressions = ExpressionCache(settings.rations_cel)

    def __call__(self, attempt: Attempt) -> Verdict:
        verdict = Verdict(attempt)
        try:
            _check(attempt)
            self._score(verdict, self._filter(verdict).nonzero()[0])
            verdict.selected = self._select(verdict)
        except PlacementError as fault:
            verdict.fault = fault.with_traceback(None)
        return verdict

    def _filter(self, verdict: Verdict) -> Mask:
        def matching(attempt: Attempt, among: Mask) -> Filtered:
            predicates = predicate.compile_predicates(attempt, self._expressions)
            verdict.selectors = tuple(selection.requirements for selection, _ in predicates)
            return predicate.matching(attempt, among, predicates)

        attempt, plugins = verdict.attempt, self._settings.plugins
        last = verdict.filters[cluster_sets.NAME] = cluster_sets.available(attempt, verdict.sets)
        filters: list[tuple[str, Callable[[Attempt, Mask], Filtered]]] = [
            (predicate.NAME, matching),
            (taint_toleration.NAME, taint_toleration.tolerated),
            *((rule.name, partial(custom_filter, rule)) for rule in plugins if rule.filters),
        ]
        for name, run in filters:
            with attempt.stopwatch("filter", name):
                # A filter that no cluster reaches does not even check its part of the placement.
                last = run(attempt, last.passing) if count(last.passing) else Filtered(last.passing)
            verdict.filters[name] = last
        return last.passing

    def _score(self, verdict: Verdict, rows: Rows) -> None:
        attempt, totals = verdict.attempt, np.zeros(len(rows), np.int64)
        for name, weight, score in self._prioritizers.of(attempt.placement.spec.prioritizer_policy):
            with attempt.stopwatch("prioritizer", name):
                scores = score(attempt, rows)
            verdict.scored.append(Scored(name, weight, scores))
            totals += scores.values if weight == 1 else weight * scores.values
        verdict.feasible, verdict.totals = rows, totals

    def _select(self, verdict: Verdict) -> Rows:
        spec, rows, totals = verdict.attempt.placement.spec, verdict.feasible, verdict.totals
        wanted = len(rows) if spec.number_of_clusters is None else spec.number_of_clusters
        if spec.spread_policy.spread_constraints and self._settings.gates.get(SPREAD_POLICY):
            return np.sort(spread(verdict.attempt, rows.take(verdict.ranking), wanted))
        if not 0 < wanted < len(rows):
            return rows[:wanted]
        best: Rows = (totals >= np.partition(totals, -wanted)[-wanted]).nonzero()[0]
        if len(best) > wanted:  # Ties go by name.
            best = np.sort(best[(-totals[best]).argsort(kind="stable")[:wanted]])
        return rows.take(best)


def _check(attempt: Attempt) -> None:
    """Upstream writes nothing at all after these faults, so they take no cluster away."""
    placement = attempt.placement
    problem = placement.source.problem
    if (placement.spec.number_of_clusters or 0) < 0:
        problem = "numberOfClusters must not be negative"
    if unfit := names.label_value(placement.name):
        problem = f"the name labels the decisions, so it {unfit}"
    if problem:
        raise PlacementError("", problem, empties=False)
