"""Looks for the cheapest nodes with which the scheduler places as many pods as can be.

The scheduler does not pack as the model does. So the model's proposal is grown until the pods fit,
and then varied while that saves anything. More nodes can be worse, so only a trial is believed.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from kuberth.framework.columns import Column
from kuberth.planning.sizing.catalog import OfferCatalog
from kuberth.planning.sizing.limits import NodeLimit
from kuberth.planning.sizing.model import PackingModel
from kuberth.planning.sizing.problem import PackingProblem, packing_problem
from kuberth.planning.sizing.trials import Counts, Trial, Trials
from kuberth.planning.sizing.variations import FEW, blend, rounded, swaps

_WORK = 30_000
"""Placements to spend on bettering the first answer."""
_FEWEST_TRIALS = 8
_CLOSE = 0.0005
"""A smaller share of the cost is not worth a trial."""
_STRIDES = (0.4, 0.025), (0.15, 0.01), (0.8, 0.01)
"""The share of the cost to move to other shapes, and the share to save."""
_HEADINGS = 3
_ROUGHLY = 0.04
"""How near the first answer is brought to one that fails. Strides do the rest."""
_AFTER_GROWING, _AFTER_PROPOSING = 0.05, 0.01
"""The same where no strides follow. Growing tends to end just past the best, and a proposal not."""
_PER_CHECK, _PER_COEFFICIENT, _CHECKS_PER_PROPOSAL = 3, 0.005, 20
"""What asking the model takes, in placements."""


class SizeSearch:
    """Runs trials within a budget of work. `start` is the best trial so far, if there is one."""

    def __init__(
        self,
        trials: Trials,
        problem: PackingProblem,
        model: PackingModel,
        catalog: OfferCatalog,
        start: Trial | None,
    ) -> None:
        self._trials = trials
        self._problem = problem
        self._model = model
        self._catalog = catalog
        self._ideal = self._evened(model.cheapest(catalog.weights), model)
        self._proposal: Counts | None = None
        self._budget = np.inf
        # Without prices the model takes the largest shapes, and another mix seldom needs fewer.
        self._only_grows = trials.are_costly and not catalog.has_prices and self._ideal.sum() > FEW
        self._best = start or trials.run(self._likely() if self._only_grows else self._ideal)

    def run(self) -> Trial:
        """Return the trial that places the most pods, and among those the cheapest."""
        trials, catalog = self._trials, self._catalog
        if self._only_grows:
            if self._is_complete(likely := self._run(self._likely())):
                if not self._is_complete(self._run(self._ideal)):
                    self._narrow(self._ideal, likely, _AFTER_PROPOSING)
            else:
                self._grow(likely)
            return self._best
        ideal = self._run(self._ideal)
        if not self._is_complete(ideal):
            budget = max(_WORK, _FEWEST_TRIALS * ideal.work)
            self._grow(self._run(self._likely()))
            self._budget = trials.work + budget
            if self._best.counts.sum() > FEW:
                gap = 1 - (self._ideal @ catalog.weights) / (self._best.counts @ catalog.weights)
                self._stride(self._ideal, 0.7, max(float(gap) / 3, 0))
            for share, saving in _STRIDES:
                self._shift(share, saving)
            self._grow(ideal)  # Among few nodes, this often ends cheaper.
            while self._try(self._swaps()):
                pass
            self._run(self._evened(self._best.counts, self._model))
        return self._best

    def _likely(self) -> Counts:
        """The model's proposal if nodes fill only as far as the scheduler tends to fill them."""
        if self._proposal is None:
            # Where pods need a node each, the model makes up the number with tiny ones.
            is_padded = any(isinstance(each, NodeLimit) for each in self._problem.limits)
            weights = self._catalog.levelled(self._ideal) if is_padded else self._catalog.generous
            self._proposal = self._propose(self._problem, weights)
        return self._proposal

    def _run(self, counts: Counts) -> Trial:
        trial, rank = self._trials.run(counts), self._catalog.rank
        self._best = min(self._best, trial, key=lambda t: (len(t.unplaced), rank(t.counts)))
        return trial

    def _try(self, candidates: Iterable[Counts]) -> bool:
        """Try the candidates until one betters the answer, and return whether one did."""
        before = self._best
        for counts in candidates:
            if not self._is_worth_more():
                break
            if not self._is_complete(before) or self._may_fit(counts):
                self._run(counts)
            if self._best is not before:
                return True
        return False

    def _shift(self, share: float, saving: float) -> None:
        """Try fewer nodes of every shape, then more of what that lacked, then other proportions."""
        if self._best.counts.sum() <= FEW:
            return
        failed = self._stride(self._best.counts, 0, saving)
        if self._is_worth_more():
            lacking = self._catalog.evened(3 * self._shortfall(self._run(failed)))
            self._stride(lacking, share / 2, saving)
        for heading in *self._catalog.best_value(_HEADINGS), self._ideal:
            self._stride(heading, share, saving)

    def _stride(self, heading: Column, share: float, saving: float) -> Counts:
        """Step towards the heading, saving ever more, and return the first counts that fail."""
        while self._try(
            [counts := blend(self._best.counts, heading, share, saving, self._catalog)]
        ):
            saving = min(1.5 * saving, 0.5)
        return counts

    def _is_complete(self, trial: Trial) -> bool:
        return len(trial.unplaced) <= self._model.unplaceable

    def _is_worth_more(self) -> bool:
        best, weights = self._best, self._catalog.weights
        is_close = best.counts @ weights <= (1 + _CLOSE) * self._ideal @ weights
        return self._trials.work < self._budget and not (is_close and self._is_complete(best))

    def _evened(self, counts: Counts, model: PackingModel) -> Counts:
        even = self._catalog.evened(counts)
        return even if (even != counts).any() and model.admits(even) else counts

    def _may_fit(self, counts: Counts) -> bool:
        """Among many nodes the model seldom objects, and takes as long as a trial to say so."""
        if counts.sum() > 4 * FEW:
            return True
        self._trials.work += _check_work(self._model)
        return self._model.admits(counts)

    def _propose(self, problem: PackingProblem, weights: Column) -> Counts:
        model = PackingModel(problem.as_scheduled(), self._catalog.undominated)
        self._trials.work += _CHECKS_PER_PROPOSAL * _check_work(model)
        counts = self._evened(model.cheapest(weights), model)
        if not counts.any() and model.unplaceable - problem.hopeless < problem.size:
            # The model sees room that the scheduler does not, such as scraps that no gang can use.
            fits = np.any([group.fits[problem.probes] for group in problem.groups], axis=0)
            counts[np.where(fits, weights, np.inf).argmin()] = fits.any()
        return counts

    def _grow(self, trial: Trial) -> None:
        """Add what the pods that are left need, and then give back some of the last step."""
        pods, short, boost = len(trial.placed) + len(trial.unplaced), trial.counts, 1
        rank = self._catalog.rank
        while not self._is_complete(trial) and self._is_worth_more():
            counts = np.minimum(trial.counts + boost * self._shortfall(trial), pods)
            if (counts == trial.counts).all():
                break
            if self._is_complete(self._best) and rank(counts) > rank(self._best.counts):
                return
            left = len(trial.unplaced) - self._model.unplaceable
            short, trial = trial.counts, self._run(counts)
            # New nodes draw the earlier pods too, which can leave the later ones no better off.
            if len(trial.unplaced) - self._model.unplaceable > left / 3:
                boost *= 2
            elif self._only_grows:  # The last few pods need more nodes than their sums say.
                boost = max(boost, 2)
        self._narrow(short, trial, _AFTER_GROWING if self._only_grows else _ROUGHLY)

    def _narrow(self, short: Counts, trial: Trial, within: float) -> None:
        """Bisect between too few nodes and a better trial, until they differ by that share."""
        while (gap := trial.counts - short).sum() > max(1, within * short.sum()):
            if not self._is_worth_more():
                return
            middle = self._run(short + rounded(gap / 2))
            if len(middle.unplaced) <= len(trial.unplaced):
                trial = middle
            else:
                short = middle.counts

    def _shortfall(self, trial: Trial) -> Counts:
        """The further nodes that the model proposes for the pods which a trial left out."""
        trials = self._trials
        with trials.after(trial, probed=True) as probes:
            left, costs = list(trial.unplaced), self._catalog.costs
            problem = packing_problem(trials.scheduler, left, probes, strict=True, costs=costs)
        if not problem.groups:
            return 0 * trial.counts
        return self._propose(problem, self._catalog.levelled(trial.counts))

    def _swaps(self) -> Iterator[Counts]:
        """The roomiest come first. While pods are left out, the nearest do, however dear."""
        best, weights = self._best.counts, self._catalog.weights
        offers, mixes = swaps(best, self._catalog)
        if self._is_complete(self._best):
            costs, spare = mixes @ weights[offers], self._model.spare(offers, mixes)
            worthy = (costs < best @ weights - 1e-9) & (costs > self._ideal @ weights * 0.99)
            order = np.argsort(-spare, kind="stable")
            order = order[(worthy & (spare >= 0))[order]]
        else:
            order = np.argsort(np.abs(mixes - best[offers]).sum(axis=1), kind="stable")
        for index in order:
            counts = 0 * best
            counts[offers] = mixes[index]
            yield counts


def _check_work(model: PackingModel) -> float:
    return _PER_CHECK + _PER_COEFFICIENT * model.size
