"""Lower bounds on the moves that make room, from each node's own pods. They also rank the nodes."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

import numpy as np

from kuberth.framework.columns import Rows
from kuberth.planning.room.demand import Need
from kuberth.planning.room.gpus import Supply, gpu_supply
from kuberth.planning.room.movable import Unit
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo

UnitOf = Callable[[PodInfo], Unit | None]
"""Gives the pods that move with one, or None if it is taken to stay."""

_SLACK = 1e-9
_PODS_IN_A_SHORTLIST = 600
_SPARE_NODES = 8


class Bounds:
    """Bounds for these needs, if just those pods move that `unit_of` gives."""

    def __init__(self, cache: Cache, unit_of: UnitOf, needs: Sequence[Need]) -> None:
        self._cache, self.unit_of, self.needs = cache, unit_of, needs
        self._total = sum(need.count for need in needs)
        self._curves: dict[tuple[Need, int], list[float]] = {}
        self._shares: dict[PodInfo, float] = {}

    def least(self, rows: Rows) -> float:
        """No fewer moves make room for all the pods on these nodes."""
        return max(self._cheapest(need, rows)[0] for need in self.needs)

    def shortlist(self, rows: Rows) -> list[int]:
        """All these nodes if they have few pods, and otherwise the most promising."""
        size = sum(1 + len(self._cache.pods_on[row]) for row in rows)
        if len(rows) == 1 or size <= _PODS_IN_A_SHORTLIST:
            return [int(row) for row in rows]
        chosen = set[int]()
        for need in self.needs:
            chosen.update(self._cheapest(need, rows)[1])
            curves = ((row, self.curve(need, row)) for row in rows.tolist())
            prices = {row: min(c / n for n, c in enumerate(cs, 1)) for row, cs in curves if cs}
            ranked = sorted(prices, key=prices.__getitem__)
            # The pods of other needs may take some of the cheapest.
            spare = _SPARE_NODES + min(need.count, self._total - need.count)
            chosen.update([row for row in ranked if row not in chosen][:spare])
            for limit in need.limits:
                firsts = np.unique(need.codes(limit.key)[ranked], return_index=True)[1]
                chosen.update(ranked[first] for first in sorted(firsts)[: need.count])
        return sorted(chosen)

    def _cheapest(self, need: Need, rows: Rows) -> tuple[float, dict[int, int]]:
        """The fewest moves for all the need's pods, and how many pods each node then gets."""
        curves = {row: curve for row in rows.tolist() if (curve := self.curve(need, row))}
        free = {row: curve.count(0) for row, curve in curves.items()}
        short, taken = need.count, {}
        for row in sorted(free, key=lambda row: -free[row]):
            if short and free[row]:
                taken[row] = min(free[row], short)
                short -= taken[row]
        if not short:
            return 0, taken
        # At most `short` nodes get more, so only that many of the cheapest matter for each number.
        offers = defaultdict[int, list[tuple[float, int]]](list)
        for row, curve in curves.items():
            for more, cost in enumerate(curve[free[row] :][:short], 1):
                offers[more].append((cost, row))
        useful = sorted({row for each in offers.values() for _, row in sorted(each)[:short]})
        costs, choices = np.array([0] + [math.inf] * short), []
        for row in useful:
            before, choice = costs.copy(), np.zeros(short + 1, int)
            for more, cost in enumerate(curves[row][free[row] :][:short], 1):
                better = np.flatnonzero(before[:-more] + cost < costs[more:]) + more
                costs[better], choice[better] = before[better - more] + cost, more
            choices.append(choice)
        if math.isinf(total := costs[short]):
            return math.inf, {}
        for row, choice in zip(useful[::-1], choices[::-1], strict=True):
            if more := int(choice[short]):
                taken[row], short = free[row] + more, short - more
        return math.ceil(total - 1e-6), taken

    def curve(self, need: Need, row: int) -> list[float]:
        """The fewest moves for one of the pods on a node, for two, and so on while any will do."""
        if (need, row) not in self._curves:
            self._curves[need, row] = self._curve(need, row) if need.allowed[row] else []
        return self._curves[need, row]

    def _curve(self, need: Need, row: int) -> list[float]:
        cache, rivals = self._cache, need.rivals(row)
        if not all(map(self.unit_of, rivals)):
            return []
        is_lone = any(need.codes(limit.key)[row] >= 0 for limit in need.limits)
        most = min(
            [need.count, *(cache.nodes.allocatable(r)[row] // n for r, n in need.amounts.items())]
        )
        here = {self.unit_of(p) for p in rivals if self._total == 1 or cache.row_of[p] == row}
        curve = [sum(self._share(unit) for unit in here if unit)] * int(
            min(most, 1) if is_lone else most
        )
        for has, each, gain_of in self._supplies(need, row):
            if has >= each * len(curve):
                continue
            gains = defaultdict[Unit, float](float)
            for pod in cache.pods_on[row]:
                if (gain := gain_of(pod)) and (unit := self.unit_of(pod)):
                    gains[unit] += gain
            items = [(gain, self._share(unit)) for unit, gain in gains.items()]
            lacks = [each * copies - has for copies in range(1, len(curve) + 1)]
            curve = list(map(max, curve, _covering(items, lacks)))
        return curve

    def _supplies(self, need: Need, row: int) -> Iterator[Supply]:
        for resource, amount in need.amounts.items():
            yield float(self._cache.free[resource][row]), amount, _held(resource)
        if supply := gpu_supply(self._cache, need, row):
            yield supply

    def _share(self, unit: Unit) -> float:
        """A gang's moves are shared among those of its nodes that the demand could use."""
        if len(unit) > 1 and unit[0] not in self._shares:
            nodes = len({self._cache.row_of[pod] for pod in unit})
            self._shares[unit[0]] = len(unit) / min(nodes, self._total)
        return self._shares.get(unit[0], 1)


def _held(resource: str) -> Callable[[PodInfo], float]:
    return lambda pod: pod.requests.held.get(resource, 0)


def _covering(items: list[tuple[float, float]], lacks: list[float]) -> Iterator[float]:
    """For each lack in turn, a bound on the cost of items, as (gain, cost), that make it up."""
    largest = list(accumulate(sorted((gain for gain, _ in items), reverse=True), initial=0.0))
    cheapest = list(accumulate(sorted(cost for _, cost in items), initial=0.0))
    items = sorted(items, key=lambda item: item[1] / item[0])
    gained = list(accumulate((gain for gain, _ in items), initial=0.0))
    spent = list(accumulate((cost for _, cost in items), initial=0.0))
    for lack in lacks:
        if (number := bisect_left(largest, lack * (1 - _SLACK))) == len(largest):
            return
        if number:
            last = min(bisect_left(gained, lack), len(items)) - 1
            gain, cost = items[last]
            yield max(cheapest[number], spent[last] + (lack - gained[last]) / gain * cost)
        else:
            yield 0
