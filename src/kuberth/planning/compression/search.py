"""Finds a set of nodes that can all go: a solver proposes one, and the scheduler tests it.

Nodes are put back until every move succeeds. Then each node that stays is tried alone, and with
prices against cheaper ones. Work is counted and not timed, so every run gives the same plan.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows, count
from kuberth.planning.compression.covering import Constraints
from kuberth.planning.compression.dry_run import DryRun
from kuberth.planning.compression.protection import Reason
from kuberth.planning.compression.spare import no_room, spare_nodes
from kuberth.planning.margins import Margins, Reserve
from kuberth.planning.moving.mover import Relocation
from kuberth.planning.outcome import Outcome
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.usage import Usage, usage_of

# Refining stops after this many decisions, or as many as there are pods if that is more.
_REFINING = 20_000
_SMALL = _REFINING // 10
"""A plan with no more moves than this can be played again for the sake of one node."""
_LARGE = _REFINING // 2
"""A plan with more moves than this is played again only to save `_WORTHWHILE` of its nodes."""
_WORTHWHILE = 0.02
_SUBSTITUTES = 20
_PER_CHECK = 20
"""What a check of the margins takes beside its moves, in decisions."""
_PATIENCE = 3
RESERVED = "Reserve", "is kept as room for failure or growth"


@dataclass
class RemovalPlan:
    """A removal that has been played through, and in which every moved pod found a node."""

    closed: Mask
    steps: list[tuple[int, Relocation]]
    after: Usage
    outcome: Outcome
    spare: list[int]
    """Further nodes that look as if they could go."""
    reasons: dict[int, Reason]


class RemovalSearch:
    """Turns a proposed set of nodes into a plan that works, and then improves that plan.

    Only `candidates` are removed, at most `limit`, and none that the `margins` need. Every method
    leaves the cache as it was.
    """

    def __init__(
        self,
        dry_run: DryRun,
        candidates: Mask,
        costs: Column,
        scores: Column,
        limit: int,
        margins: Margins,
    ) -> None:
        self._dry_run = dry_run
        self._mover = dry_run.mover
        self._cache = dry_run.mover.cache
        self._costs = costs
        self._limit = limit
        rows = np.flatnonzero(candidates)
        # From the least room for its cost to the most.
        worth = (scores[rows] + 1e-3) / np.maximum(costs[rows], 1e-9)
        self._candidates: Rows = rows[np.argsort(worth, kind="stable")]
        self._ruled_out: dict[int, Reason] = {}
        self._reserve = Reserve(self._mover, margins, self._candidates[::-1]) if margins else None

    def workable(self, closed: Mask) -> RemovalPlan:
        """A plan that removes the `closed` nodes, less those that the moves turn out to need."""
        cache, failures, rounds, moves = self._cache, Counter[PodInfo](), 0, 0
        reopen = partial(self._reopen_for, failures=failures)
        while True:
            with cache.trial():
                steps, is_doomed = list[tuple[int, Relocation]](), False
                for wave, step in self._dry_run.steps(closed, reopen):
                    # After a repair the plan is played again anyway. If that comes early in a large
                    # plan, and a whole round has shown what the rest needs, start over at once.
                    if is_doomed and moves > max(_LARGE, 3 * len(steps)) and wave > steps[-1][0]:
                        break
                    steps.append((wave, step))
                    is_doomed |= step.result.row is None
                if not is_doomed:
                    if not (needed := self._reserved(None)):
                        return self._plan(steps)
                    cache.close(cache.closed & ~cache.nodes.mask(needed))
                elif not (closed & ~cache.closed).any():
                    # The pods fit singly, but not as a gang, so another round would be the same.
                    failed = next(step for _, step in steps if step.result.row is None)
                    cache.close(closed & ~cache.nodes.mask([failed.source]))
                reopened, moves = count(closed & ~cache.closed), max(moves, len(steps))
                closed = cache.closed.copy()
            if len(steps) < moves // 3 and moves > _LARGE:
                continue  # Early moves lack particular nodes, which a margin would not open.
            rounds += 1
            # A repair shifts every later decision, so small ones alone could go on for long.
            margin = 2**rounds >> _PATIENCE
            if len(steps) > _LARGE:
                margin = max(margin, 1 + reopened // 4)
            margin = min(margin, count(closed) // 20)
            closed[self._best(closed)[:margin]] = False

    def _reserved(self, most: int | None) -> list[int]:
        """Up to `most` of the closed nodes that the margins need, once the moves are made."""
        if self._reserve is None or not self._cache.closed.any():
            return []
        before = self._reserve.decisions
        with closing(self._reserve.needed()) as needed:
            rows = list(islice(needed, most))
        self._dry_run.decisions += self._reserve.decisions - before + _PER_CHECK
        return rows

    def _reopen_for(self, step: Relocation, failures: Counter[PodInfo]) -> None:
        """Reopen the best node that takes a stranded pod, or its own after repeated failures."""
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

    def refined(self, plan: RemovalPlan) -> RemovalPlan:
        """A plan that removes at least as much. It tries spare nodes, and in small plans all."""
        allowance = self._dry_run.decisions + max(_REFINING, len(self._cache.row_of))
        at_once = len(self._candidates)
        while count(plan.closed) < self._limit:
            rows = plan.spare[:at_once] or self._untried(plan)[:1]
            if not rows or self._dry_run.decisions + len(plan.steps) > allowance:
                break
            if not plan.spare and len(plan.steps) > _SMALL:
                break
            if len(plan.steps) > _LARGE and len(rows) < _WORTHWHILE * count(~plan.closed):
                break
            match self._attempt(plan.closed | self._cache.nodes.mask(rows)):
                case RemovalPlan() as better:
                    plan = better
                case Relocation() as failed if len(rows) == 1:
                    self._ruled_out[rows[0]] = no_room(failed, rows[0])
                    plan.spare = [row for row in plan.spare if row not in rows]
                case None if len(rows) == 1:
                    self._ruled_out[rows[0]] = RESERVED
                case _:
                    at_once = len(rows) // 2
        plan.reasons = self._ruled_out | plan.reasons
        return plan

    def cheapened(self, plan: RemovalPlan, constraints: Constraints) -> RemovalPlan:
        """A plan that costs no more, found by swapping kept nodes for cheaper removed ones."""
        allowance = self._dry_run.decisions + _REFINING
        swaps = self._swaps(plan, constraints)
        while self._dry_run.decisions + 2 * len(plan.steps) < allowance:
            if (closed := next(swaps, None)) is None:
                break
            allowance -= len(plan.steps) // 4 + 1  # Even one that fails at once orders the pods.
            if isinstance(cheaper := self._attempt(closed), RemovalPlan):
                self._ruled_out.clear()
                plan = self.refined(cheaper)
                swaps = self._swaps(plan, constraints)
        return plan

    def _swaps(self, plan: RemovalPlan, constraints: Constraints) -> Iterator[Mask]:
        """What would be closed after each swap that the sums allow, the largest saving first."""
        costs, kept = self._costs, ~plan.closed
        pairs = [
            (row, int(other))
            for row in (self._open(plan.closed) if len(plan.steps) <= _SMALL else ())
            for other in self._best(constraints.substitutes(kept, row) & (costs < costs[row]))[
                :_SUBSTITUTES
            ]
        ]
        pairs.sort(key=lambda pair: costs[pair[1]] - costs[pair[0]])
        return (plan.closed ^ self._cache.nodes.mask(pair) for pair in pairs)

    def _untried(self, plan: RemovalPlan) -> list[int]:
        return [row for row in self._open(plan.closed) if row not in self._ruled_out]

    def _open(self, closed: Mask) -> Iterable[int]:
        return map(int, self._candidates[~closed[self._candidates]])

    def _attempt(self, closed: Mask) -> RemovalPlan | Relocation | None:
        """The plan, the first step that fails, or None if the margins are not kept."""
        steps = []
        with self._cache.trial():
            for wave, step in self._dry_run.steps(closed):
                if step.result.row is None:
                    return step
                steps.append((wave, step))
            return None if self._reserved(1) else self._plan(steps)

    def _plan(self, steps: list[tuple[int, Relocation]]) -> RemovalPlan:
        closed, after = self._cache.closed, usage_of(self._cache)
        outcome = Outcome(self._cache)
        if self._reserve:  # Its nodes would all look spare.
            return RemovalPlan(closed, steps, after, outcome, [], {})
        spare, reasons = spare_nodes(self._dry_run, self._open(closed), self._limit)
        return RemovalPlan(
            closed, steps, after, outcome, [r for r in spare if r not in self._ruled_out], reasons
        )
