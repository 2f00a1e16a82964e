"""Decides one placement: what its PlacementDecisions and its status should hold."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from kuberth.cel import names
from kuberth.framework.columns import Rows
from kuberth.ocm import conditions
from kuberth.ocm.attempt import Attempt, PlacementError, Stopwatch, untimed
from kuberth.ocm.conditions import Condition
from kuberth.ocm.groups import Group, as_published, clusters_of, divide
from kuberth.ocm.hub import Hub
from kuberth.ocm.kinds import PlacementDecision
from kuberth.ocm.placement import Placement
from kuberth.ocm.score_order import by_score
from kuberth.ocm.settings import KEEP_LAST_GOOD, SORT_BY_SCORE, Settings
from kuberth.ocm.verdict import Judge, Verdict


class Status(NamedTuple):
    """What a placement's status should say."""

    groups: list[Group]
    selected: int
    conditions: tuple[Condition, ...]
    is_rescored: bool


class Outcome(NamedTuple):
    verdict: Verdict
    groups: list[Group]
    selected: int
    misconfigured: Condition
    satisfied: Condition
    fault: PlacementError | None = None
    is_kept: bool = False
    """Whether its decisions stay as they are, because of the fault."""
    scores: dict[str, int] = {}
    """To record in the decisions."""
    is_rescored: bool = False

    @property
    def status(self) -> Status:
        both = self.misconfigured, self.satisfied
        return Status(self.groups, self.selected, both, self.is_rescored)


class Scheduler:
    def __init__(self, hub: Hub, settings: Settings) -> None:
        self.hub = hub
        self.settings = settings
        self.judge = Judge(settings)

    def decide(
        self,
        placement: Placement,
        now: datetime,
        published: Collection[PlacementDecision] | None = None,
        stopwatch: Stopwatch = untimed,
    ) -> Outcome:
        """It changes nothing. `published` is for a caller who knows better than the hub."""
        attempt = Attempt(placement, self.hub, now.timestamp(), stopwatch)
        published = self.hub.decisions(attempt.key) if published is None else published
        verdict = self.judge(attempt)
        rows, scores, is_rescored = self._ordered(verdict, published)
        groups, fault = divide(attempt, rows)
        # A fault in the groups hides an earlier one, as upstream, unless that would cost clusters.
        if verdict.fault and not (fault and verdict.fault.empties):
            fault = verdict.fault
        if names.label_value(placement.name):
            groups = []  # No decision could carry it as a label.
        misconfigured = conditions.misconfigured(fault)
        if fault and published and (self.settings.gates.get(KEEP_LAST_GOOD) or not fault.empties):
            groups, satisfied = as_published(published), conditions.satisfied(verdict, fault)
            selected = len(set(clusters_of(groups)))
            return Outcome(verdict, groups, selected, misconfigured, satisfied, fault, is_kept=True)
        satisfied = conditions.satisfied(verdict, kept_after=None)
        outcome = Outcome(verdict, groups, len(rows), misconfigured, satisfied, fault)
        return outcome._replace(scores=scores, is_rescored=is_rescored) if scores else outcome

    def assume(self, outcome: Outcome) -> None:
        """Later decisions count it as written."""
        hub, verdict = self.hub, outcome.verdict
        if outcome.fault:
            ids = hub.tally.ids(clusters_of(outcome.groups))
        else:
            ids = hub.ids.take(verdict.selected)
        hub.tally.hold(verdict.attempt.key, ids)

    def _ordered(
        self, verdict: Verdict, published: Collection[PlacementDecision]
    ) -> tuple[Rows, dict[str, int], bool]:
        is_by_score = verdict.attempt.placement.spec.sort_by == "Score"
        if is_by_score and self.settings.gates.get(SORT_BY_SCORE) and not verdict.fault:
            try:
                return by_score(verdict, published)
            except PlacementError as error:
                verdict.fault, verdict.selected = error, verdict.selected[:0]
        return verdict.selected, {}, False
