"""The offers side by side: what each costs, and which are worth a look."""

from collections.abc import Sequence

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.planning.prices import instance_type
from kuberth.planning.sizing.limits import DomainLimit
from kuberth.planning.sizing.shapes import Offer
from kuberth.planning.sizing.survey import Survey
from kuberth.planning.sizing.trials import Counts

_TIE_BREAK = 0.02
_NEARLY_FREE = 1e-5


class Market:
    """With prices the cheapest nodes win, then the fewest. Otherwise the fewest, then the smallest.

    `keys` are the labels by which the pods seek or shun one another.
    """

    def __init__(
        self, offers: Sequence[Offer], prices: Column | None, survey: Survey, keys: Sequence[str]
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
        rooms = survey.as_scheduled().room[survey.probes, :2]
        self._yields = (rooms / np.maximum(rooms.max(axis=0), 1)).sum(axis=1) / self.generous
        self._zones = _codes([offer.zone for offer in offers])
        kinds = [(instance_type(each.template), each.template.spec) for each in offers]
        self._families = _codes([*zip(kinds, self.weights.round(3), strict=True)])
        places = [tuple(map(offer.template.metadata.labels.get, keys)) for offer in offers]
        self.contenders = self._unbeaten(survey, _codes(places))

    def rank(self, counts: Counts) -> tuple[float, ...]:
        """Among equals, the more even over the zones is better."""
        by_zone = np.bincount(self._zones, counts)
        cost, ties = float(counts @ self.costs), float(counts @ self._ties)
        return round(cost, 9), round(ties, 3), float(by_zone @ by_zone)

    def levelled(self, counts: Counts) -> Column:
        """Weights that shun nodes smaller than the average of these: early pods would fill them."""
        usual = counts @ self.generous / max(counts.sum(), 1)
        weights: Column = np.maximum(self.generous, usual + (usual - self.generous) / 100)
        return weights

    def evened(self, counts: Counts) -> Counts:
        """The same shapes, dealt out over the zones that have them."""
        even, by_zone = 0 * counts, np.zeros(len(counts))
        for offer in np.flatnonzero(counts):
            twins = np.flatnonzero(self._family(self._families[offer]))
            for _ in range(counts[offer]):
                emptiest = twins[by_zone[self._zones[twins]].argmin()]
                even[emptiest] += 1
                by_zone[self._zones[emptiest]] += 1
        return even

    def thriftiest(self, most: int) -> list[Mask]:
        """The offers of each shape that gives much room for its cost. The best comes first."""
        order = np.argsort(-self._yields, kind="stable")
        families = dict.fromkeys(self._families[order[self.contenders[order]]].tolist())
        return [self._family(each) for each in list(families)[:most]]

    def _family(self, family: int) -> Mask:
        twins: Mask = (self._families == family) & self.contenders
        return twins

    def partners(self, counts: Counts, most: int) -> Rows:
        """The offers in use, and then those that are nearest to them in cost."""
        used = counts > 0
        ratios = np.log(self.weights[:, None] / self.weights[used if used.any() else ~used])
        distance = np.where(used, -1, np.abs(ratios).min(axis=1))
        order = np.argsort(distance, kind="stable")
        return order[self.contenders[order]][: max(most, used.sum())]

    def _unbeaten(self, survey: Survey, places: Rows) -> Mask:
        """An offer is beaten by one in the same place that takes all that it does, for no more."""
        probes = survey.probes
        fits = np.array([group.fits[probes] for group in survey.groups])
        rooms = [each.room[probes] for each in survey.limits if not isinstance(each, DomainLimit)]
        merits = np.vstack([-self.weights, survey.room[probes].T, fits, *rooms]).T
        domains = [each.domain[probes] for each in survey.limits if isinstance(each, DomainLimit)]
        places = _codes([*zip(self._zones, places, *domains, strict=True)])
        unbeaten: Mask = fits.sum(axis=0) > 0
        for offer in np.flatnonzero(unbeaten)[::-1]:
            rivals = unbeaten & (places == places[offer])
            unbeaten[offer] = (merits[rivals] >= merits[offer]).all(axis=1).sum() == 1
        return unbeaten


def _codes(values: Sequence[object]) -> Rows:
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(value, len(codes)) for value in values], np.intp)
