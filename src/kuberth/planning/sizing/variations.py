"""Sets of nodes that are near a good one, and may be better."""

import math
from itertools import combinations_with_replacement

import numpy as np

from kuberth.framework.columns import Column, Rows
from kuberth.planning.sizing.market import Market
from kuberth.planning.sizing.trials import Counts

_PARTNERS = 18
_HANDFULS = 250
FEW = 12
"""Up to this many nodes, swaps do better than blends."""


def dealt(shares: Column) -> Counts:
    """Whole nodes, whose sum is as near to that of the shares as can be."""
    counts: Counts = np.diff(np.floor(np.cumsum(shares) + 1e-9), prepend=0).astype(np.intp)
    return counts


def blend(counts: Counts, heading: Column, share: float, saving: float, market: Market) -> Counts:
    """Moves a share of the cost to the proportions of the heading, and saves a share of it all."""
    if heading.any():
        moved = heading * (counts @ market.weights) / (heading @ market.weights)
        return dealt((1 - saving) * ((1 - share) * counts + share * moved))
    return counts


def swaps(counts: Counts, market: Market) -> tuple[Rows, Rows]:
    """Some offers, and a row of their counts for each way to swap a few nodes for a few others."""
    partners = market.partners(counts, _PARTNERS)
    own, size = counts[partners], len(partners)
    gone, come = _handfuls(np.flatnonzero(own)[:FEW], size), _handfuls(np.arange(size), size)
    gone = gone[(gone <= own).all(axis=1)]
    comings, goings = (come @ gone.T == 0).nonzero()
    return partners, own - gone[goings] + come[comings]


def _handfuls(offers: Rows, size: int) -> Rows:
    """The fewer the offers, the more nodes a handful may have."""
    most = max(n for n in range(1, 6) if n == 1 or math.comb(len(offers) + n, n) <= _HANDFULS)
    ways = combinations_with_replacement([size, *offers.tolist()], most)
    return np.array([np.bincount(way, minlength=size + 1)[:size] for way in ways])
