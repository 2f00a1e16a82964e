"""Sets of nodes that are near a good one, and may be better."""

import math
from itertools import combinations_with_replacement

import numpy as np

from kuberth.framework.columns import Column, Rows
from kuberth.planning.sizing.catalog import OfferCatalog
from kuberth.planning.sizing.trials import Counts

_PARTNERS = 18
_MULTISETS = 250
FEW = 12
"""Up to this many nodes, swaps do better than blends."""


def rounded(shares: Column) -> Counts:
    """Round fractions of nodes to whole nodes, keeping their sum as far as possible."""
    counts: Counts = np.diff(np.floor(np.cumsum(shares) + 1e-9), prepend=0).astype(np.intp)
    return counts


def blend(
    counts: Counts, heading: Column, share: float, saving: float, catalog: OfferCatalog
) -> Counts:
    """Move a `share` of the cost to the proportions of `heading`, and cut the whole by `saving`."""
    if heading.any():
        moved = heading * (counts @ catalog.weights) / (heading @ catalog.weights)
        return rounded((1 - saving) * ((1 - share) * counts + share * moved))
    return counts


def swaps(counts: Counts, catalog: OfferCatalog) -> tuple[Rows, Rows]:
    """Some offers, and a row of their counts for each way to swap a few nodes for a few others."""
    partners = catalog.partners(counts, _PARTNERS)
    own, size = counts[partners], len(partners)
    gone, come = _multisets(np.flatnonzero(own)[:FEW], size), _multisets(np.arange(size), size)
    gone = gone[(gone <= own).all(axis=1)]
    comings, goings = (come @ gone.T == 0).nonzero()
    return partners, own - gone[goings] + come[comings]


def _multisets(offers: Rows, size: int) -> Rows:
    """The fewer the offers, the more nodes a multiset may have."""
    most = max(n for n in range(1, 6) if n == 1 or math.comb(len(offers) + n, n) <= _MULTISETS)
    ways = combinations_with_replacement([size, *offers.tolist()], most)
    return np.array([np.bincount(way, minlength=size + 1)[:size] for way in ways])
