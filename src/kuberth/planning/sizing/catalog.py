"""The offers side by side: what each costs, and which are worth a look."""

from collections.abc import Sequence

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.planning.prices import instance_type
from kuberth.planning.sizing.limits import DomainLimit
from kuberth.planning.sizing.problem import PackingProblem
from kuberth.planning.sizing.shapes import Offer
from kuberth.planning.sizing.trials import Counts

_TIE_BREAK = 0.02
_NEARLY_FREE = 1e-5


class OfferCatalog:
    """Ranks sets of new nodes: by price and then number, or without prices by number and then size.

    `keys` are the topology keys of the pods' required affinity and anti-affinity.
    """

    def __init__(
        self,
        offers: Sequence[Offer],
        prices: Column | None,
        problem: PackingProblem,
        keys: Sequence[str],
    ) -> None:
        bulk, ones = np.array([offer.bulk for offer in offers]), np.ones(len(offers))
        bulk = (bulk / np.maximum(bulk.max(axis=0), 1)).mean(axis=1)
        self.costs = ones if prices is None else prices
        self.has_prices = prices is not None
        self._ties = bulk if prices is None else ones
        step = _TIE_BREAK if prices is None else _NEARLY_FREE * (prices.max() or 1)
        self.weights: Column = self.costs + step * self._ties
        """Both in one number, for the model."""
        self.generous = self.weights if prices is not None else self.costs - step * bulk
        """For where the model has proved too hopeful: a larger node is then the safer one."""
        rooms = problem.as_scheduled().room[problem.probes, :2]
        self._yields = (rooms / np.maximum(rooms.max(axis=0), 1)).sum(axis=1) / self.generous
        self._zones = _codes([offer.zone for offer in offers])
        kinds = [(instance_type(each.template), each.template.spec) for each in offers]
        self._families = _codes([*zip(kinds, self.weights.round(3), strict=True)])
        places = [tuple(map(offer.template.metadata.labels.get, keys)) for offer in offers]
        self.undominated = self._undominated(problem, _codes(places))

    def rank(self, counts: Counts) -> tuple[float, ...]:
        """A sort key for a set of nodes, the best being least. Ties go to the more even zones."""
        by_zone = np.bincount(self._zones, counts)
        cost, ties = float(counts @ self.costs), float(counts @ self._ties)
        return round(cost, 9), round(ties, 3), float(by_zone @ by_zone)

    def levelled(self, counts: Counts) -> Column:
        """Weights that shun nodes smaller than the average of these: early pods would fill them."""
        usual = counts @ self.generous / max(counts.sum(), 1)
        weights: Column = np.maximum(self.generous, usual + (usual - self.generous) / 100)
        return weights

    def evened(self, counts: Counts) -> Counts:
        """The same number of each shape, spread evenly over the zones that offer it."""
        even, by_zone = 0 * counts, np.zeros(len(counts))
        for offer in np.flatnonzero(counts):
            twins = np.flatnonzero(self._family(self._families[offer]))
            for _ in range(counts[offer]):
                emptiest = twins[by_zone[self._zones[twins]].argmin()]
                even[emptiest] += 1
                by_zone[self._zones[emptiest]] += 1
        return even

    def best_value(self, most: int) -> list[Mask]:
        """The offers of the `most` shapes that give the most room for their cost, best first."""
        order = np.argsort(-self._yields, kind="stable")
        families = dict.fromkeys(self._families[order[self.undominated[order]]].tolist())
        return [self._family(each) for each in list(families)[:most]]

    def _family(self, family: int) -> Mask:
        twins: Mask = (self._families == family) & self.undominated
        return twins

    def partners(self, counts: Counts, most: int) -> Rows:
        """The offers in use, and then those that are nearest to them in cost."""
        used = counts > 0
        ratios = np.log(self.weights[:, None] / self.weights[used if used.any() else ~used])
        distance = np.where(used, -1, np.abs(ratios).min(axis=1))
        order = np.argsort(distance, kind="stable")
        return order[self.undominated[order]][: max(most, used.sum())]

    def _undominated(self, problem: PackingProblem, places: Rows) -> Mask:
        """An offer is dominated by one in the same place that takes as much and costs no more."""
        probes = problem.probes
        fits = np.array([group.fits[probes] for group in problem.groups])
        rooms = [each.room[probes] for each in problem.limits if not isinstance(each, DomainLimit)]
        qualities = np.vstack([-self.weights, problem.room[probes].T, fits, *rooms]).T
        domains = [each.domain[probes] for each in problem.limits if isinstance(each, DomainLimit)]
        places = _codes([*zip(self._zones, places, *domains, strict=True)])
        undominated: Mask = fits.sum(axis=0) > 0
        for offer in np.flatnonzero(undominated)[::-1]:
            rivals = undominated & (places == places[offer])
            undominated[offer] = (qualities[rivals] >= qualities[offer]).all(axis=1).sum() == 1
        return undominated


def _codes(values: Sequence[object]) -> Rows:
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(value, len(codes)) for value in values], np.intp)
