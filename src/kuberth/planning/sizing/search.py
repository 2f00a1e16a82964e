"""Looks for the cheapest nodes with which the scheduler places as many pods as can be.

The scheduler does not pack as the model does. So each of the model's proposals is grown until the
pods fit, trimmed, and then varied. More nodes can also be worse, so only a trial is ever believed.
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np

from kuberth.framework.columns import Rows
from kuberth.planning.sizing.market import Market
from kuberth.planning.sizing.model import Model
from kuberth.planning.sizing.survey import survey
from kuberth.planning.sizing.trials import Counts, Trial, Trials

_WORK = 30_000
"""Placements to spend on bettering the first answer."""
_FEWEST_TRIALS = 10
_FURTHER_STARTS = 3
_MARKUP = 1.3
_CLOSE = 1.005
"""Within this of the model's cost, there is little left to gain."""
_PARTNERS = 18
_PER_CHECK, _PER_COEFFICIENT = 3, 0.005
"""What asking the model takes, in placements."""


class Search:
    def __init__(self, trials: Trials, model: Model, market: Market, start: Trial) -> None:
        self._trials = trials
        self._model = model
        self._market = market
        self._best = start
        self._ideal = model.cheapest(market.weights)
        self._budget = np.inf

    def run(self) -> Trial:
        self._follow(self._ideal, first=True)
        for counts in self._other_starts():
            self._follow(counts)
        while self._is_worth_more() and any(map(self._improves, self._variations())):
            self._trim()
        self._run(self._evened(self._best.counts))
        return self._best

    def _rank(self, trial: Trial) -> tuple[float, ...]:
        return len(trial.unplaced), *self._market.rank(trial.counts)

    def _run(self, counts: Counts) -> Trial:
        trial = self._trials.run(counts)
        self._best = min(self._best, trial, key=self._rank)
        return trial

    def _improves(self, counts: Counts) -> bool:
        before = self._best
        return self._run(counts) is self._best is not before

    def _is_complete(self, trial: Trial) -> bool:
        return len(trial.unplaced) <= self._model.unplaceable

    def _beats_best(self, counts: Counts) -> bool:
        """Whether it would, if the pods fitted."""
        rank = self._market.rank
        return not self._is_complete(self._best) or rank(counts) < rank(self._best.counts)

    def _is_worth_more(self) -> bool:
        best, weights = self._best, self._market.weights
        is_close = best.counts @ weights <= _CLOSE * self._ideal @ weights
        return self._trials.work < self._budget and not (is_close and self._is_complete(best))

    def _evened(self, counts: Counts) -> Counts:
        even = self._market.evened(counts)
        return even if (even != counts).any() and self._model.admits(even) else counts

    def _follow(self, start: Counts, first: bool = False) -> None:
        start, before = self._evened(start), self._trials.work
        trial = self._run(start)
        if first:
            self._budget = before + max(_WORK, _FEWEST_TRIALS * (self._trials.work - before))
        if grown := self._grown(trial, first):
            self._bisect(*grown)
        self._trim()

    def _grown(self, trial: Trial, at_any_cost: bool) -> tuple[Counts, Trial] | None:
        """Adds what the pods that are left need. Gives the counts before the last step too."""
        pods, short, boost = len(trial.placed) + len(trial.unplaced), trial.counts, 1
        while not self._is_complete(trial):
            counts = np.minimum(trial.counts + boost * self._remedy(trial), pods)
            if (counts == trial.counts).all():
                break
            if not at_any_cost and not (self._is_worth_more() and self._beats_best(counts)):
                return None
            left = len(trial.unplaced) - self._model.unplaceable
            short, trial = trial.counts, self._run(counts)
            # New nodes draw the earlier pods too, which can leave the later ones no better off.
            if len(trial.unplaced) - self._model.unplaceable > left / 2:
                boost *= 2
        return short, trial

    def _remedy(self, trial: Trial) -> Counts:
        trials, market = self._trials, self._market
        with trials.after(trial, probed=True) as probes:
            needs = survey(trials.scheduler, list(trial.unplaced), probes, strict=True)
        if not needs.groups:
            return 0 * trial.counts
        model = Model(needs, market.contenders)
        trials.work += 20 * self._check_work(model)
        return model.cheapest(market.weights)

    def _bisect(self, short: Counts, enough: Trial) -> None:
        while (gap := enough.counts - short).sum() > 1 and self._is_worth_more():
            middle = self._run(short + np.diff(np.cumsum(gap) // 2, prepend=0))
            if len(middle.unplaced) <= len(enough.unplaced):
                enough = middle
            else:
                short = middle.counts

    def _trim(self) -> None:
        """Takes nodes off the best answer, in steps that double while they succeed."""
        for offer in np.argsort(-self._market.weights, kind="stable"):
            step = 1
            while step and self._best.counts[offer] and self._is_worth_more():
                counts = self._best.counts.copy()
                counts[offer] = max(0, counts[offer] - step)
                step = 2 * step if self._may_fit(counts) and self._improves(counts) else step // 2

    def _other_starts(self) -> Iterator[Counts]:
        """The fewest nodes, which waste least, and then mixes that shun the shapes tried so far."""
        market, weights, counts = self._market, self._market.weights, self._ideal
        for number in range(_FURTHER_STARTS + 1):
            if not self._is_worth_more():
                return
            self._trials.work += 20 * self._check_work(self._model)
            if number:
                weights = weights * np.where(market.akin(counts), _MARKUP, 1)
                counts = start = self._model.cheapest(weights)
            else:
                start = self._model.cheapest(weights + 10 * weights.max())
            if self._beats_best(start):
                yield start

    def _variations(self) -> Iterator[Counts]:
        """The best answer with a few nodes swapped for others. The roomiest come first."""
        market, best = self._market, self._best
        partners = market.partners(best.counts, _PARTNERS)
        own, size = best.counts[partners], len(partners)
        gone, come = _handfuls(np.flatnonzero(own), size, 3), _handfuls(np.arange(size), size, 2)
        gone = gone[(gone <= own).all(axis=1)]
        if not self._is_complete(best):
            gone = gone[gone.sum(axis=1) <= 1]
        weights = market.weights[partners]
        costs = (own - gone) @ weights + (come @ weights)[:, None]
        keep = (costs >= self._ideal @ market.weights - 1e-9) & (come @ gone.T == 0)
        if self._is_complete(best):
            keep &= costs < own @ weights - 1e-9
        comings, goings = keep.nonzero()
        mixes = own - gone[goings] + come[comings]
        spare = self._model.spare(partners, mixes)
        for index in np.argsort(-spare, kind="stable"):
            if spare[index] < 0 or not self._is_worth_more():
                return
            counts = 0 * best.counts
            counts[partners] = mixes[index]
            if self._may_fit(counts):
                yield counts

    def _may_fit(self, counts: Counts) -> bool:
        if not self._is_complete(self._best):
            return True
        self._trials.work += self._check_work(self._model)
        return self._model.admits(counts)

    @staticmethod
    def _check_work(model: Model) -> float:
        return _PER_CHECK + _PER_COEFFICIENT * model.size


def _handfuls(offers: Rows, size: int, most: int) -> Rows:
    """Every way to take up to `most` nodes of these offers, as a row of counts."""
    ways = combinations_with_replacement([size, *offers.tolist()], most)
    return np.array([np.bincount(way, minlength=size + 1)[:size] for way in ways])
