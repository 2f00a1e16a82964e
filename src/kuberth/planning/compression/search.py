"""Finds a set of nodes that can all go: a solver proposes one, and the scheduler tests it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows, count
from kuberth.planning.compression.covering import Needs
from kuberth.planning.compression.protection import Reason
from kuberth.planning.compression.rehearsal import Rehearsal
from kuberth.planning.compression.survey import no_room, survey
from kuberth.planning.moving.mover import Step
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.usage import Usage, usage_of

# Refining stops after this many decisions, or as many as there are pods if that is more.
_REFINING = 20_000
_SMALL = _REFINING // 10
"""A plan with no more moves than this can be played again for the sake of one node."""
_LARGE = _REFINING // 2
"""A plan with more moves than this is played again only to save `_WORTHWHILE` of its nodes."""
_WORTHWHILE = 0.01
_STAND_INS = 20
_PATIENCE = 3


@dataclass
class Plan:
    """One that has been played through."""

    closed: Mask
    steps: list[tuple[int, Step]]
    after: Usage
    spare: list[int]
    """Further nodes that look as if they could go."""
    reasons: dict[int, Reason]


class Search:
    def __init__(
        self, rehearsal: Rehearsal, candidates: Mask, costs: Column, merits: Column, limit: int
    ) -> None:
        self._rehearsal = rehearsal
        self._mover = rehearsal.mover
        self._cache = rehearsal.mover.cache
        self._costs = costs
        self._limit = limit
        rows = np.flatnonzero(candidates)
        # From the least room for its cost to the most.
        worth = (merits[rows] + 1e-3) / np.maximum(costs[rows], 1e-9)
        self._candidates: Rows = rows[np.argsort(worth, kind="stable")]
        self._refuted: dict[int, Reason] = {}

    def workable(self, closed: Mask) -> Plan:
        """Open as many of these nodes again as it takes for all the moves to succeed."""
        cache, failures, rounds = self._cache, Counter[PodInfo](), 0
        while True:
            with cache.trial():
                steps = list(self._rehearsal.steps(closed, lambda s: self._rescue(s, failures)))
                if all(step.result.row is not None for _, step in steps):
                    return self._plan(steps)
                reopened = count(closed & ~cache.closed)
                closed, rounds = cache.closed.copy(), rounds + 1
            # A repair shifts every later decision, so small ones alone could go on for long.
            margin = 2**rounds >> _PATIENCE
            if len(steps) > _LARGE:
                margin = max(margin, 1 + reopened // 3)
            margin = min(margin, count(closed) // 20)
            closed[self._best(closed)[:margin]] = False

    def _rescue(self, step: Step, failures: Counter[PodInfo]) -> None:
        """Open the best node that takes the pod, or its own if that has not helped before."""
        cache, mover, closed = self._cache, self._mover, self._cache.closed
        if mover.place(step.pod):
            return
        failures[step.pod] += 1
        cache.close(cache.nodes.none)
        fitting = self._best(mover.scheduler.run_filters(step.pod).feasible & closed)
        row = fitting[0] if len(fitting) and failures[step.pod] < _PATIENCE else step.source
        cache.close(closed & ~cache.nodes.mask([row]))
        mover.place(step.pod)

    def _best(self, among: Mask) -> Rows:
        return self._candidates[among[self._candidates]][::-1]

    def refined(self, plan: Plan) -> Plan:
        """Close more nodes: first those that look spare, and then any, while the work is small."""
        allowance = self._rehearsal.decisions + max(_REFINING, len(self._cache.row_of))
        at_once = len(self._candidates)
        while count(plan.closed) < self._limit:
            rows = plan.spare[:at_once] or self._untried(plan)[:1]
            if not rows or self._rehearsal.decisions + len(plan.steps) > allowance:
                break
            if not plan.spare and len(plan.steps) > _SMALL:
                break
            if len(plan.steps) > _LARGE and len(rows) < _WORTHWHILE * count(~plan.closed):
                break
            match self._attempt(plan.closed | self._cache.nodes.mask(rows)):
                case Plan() as better:
                    plan = better
                case Step() as failed if len(rows) == 1:
                    self._refuted[rows[0]] = no_room(failed, rows[0])
                    plan.spare = [row for row in plan.spare if row not in rows]
                case _:
                    at_once = len(rows) // 2
        plan.reasons = self._refuted | plan.reasons
        return plan

    def cheapened(self, plan: Plan, needs: Needs) -> Plan:
        """Swap nodes that stay for cheaper ones, which the proposal's rules of thumb can miss."""
        allowance = self._rehearsal.decisions + _REFINING
        swaps = self._swaps(plan, needs)
        while self._rehearsal.decisions + 2 * len(plan.steps) < allowance:
            if (closed := next(swaps, None)) is None:
                break
            allowance -= len(plan.steps) // 4 + 1  # Even one that fails at once orders the pods.
            if isinstance(cheaper := self._attempt(closed), Plan):
                self._refuted.clear()
                plan = self.refined(cheaper)
                swaps = self._swaps(plan, needs)
        return plan

    def _swaps(self, plan: Plan, needs: Needs) -> Iterator[Mask]:
        """What would be closed after each swap that the sums allow, the largest saving first."""
        costs, kept = self._costs, ~plan.closed
        pairs = [
            (row, int(other))
            for row in (self._open(plan.closed) if len(plan.steps) <= _SMALL else ())
            for other in self._best(needs.stand_ins(kept, row) & (costs < costs[row]))[:_STAND_INS]
        ]
        pairs.sort(key=lambda pair: costs[pair[1]] - costs[pair[0]])
        return (plan.closed ^ self._cache.nodes.mask(pair) for pair in pairs)

    def _untried(self, plan: Plan) -> list[int]:
        return [row for row in self._open(plan.closed) if row not in self._refuted]

    def _open(self, closed: Mask) -> Iterable[int]:
        return map(int, self._candidates[~closed[self._candidates]])

    def _attempt(self, closed: Mask) -> Plan | Step:
        """The plan, or the first step that fails."""
        steps = []
        with self._cache.trial():
            for wave, step in self._rehearsal.steps(closed):
                if step.result.row is None:
                    return step
                steps.append((wave, step))
            return self._plan(steps)

    def _plan(self, steps: list[tuple[int, Step]]) -> Plan:
        closed, after = self._cache.closed, usage_of(self._cache)
        spare, reasons = survey(self._rehearsal, self._open(closed), self._limit)
        return Plan(closed, steps, after, [r for r in spare if r not in self._refuted], reasons)
