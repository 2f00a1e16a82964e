"""What a fragment, the free part of a shared GPU, is worth.

The best way to cut devices into the mix's fractions is a linear program, whose dual gives each size
a price. A fragment is worth the dearest fractions that it can hold. So a size that only fills what
others leave costs next to nothing, and one whose remainder nothing fills costs a whole device.

The program is smoothed. Then its prices are unique, and a fragment that can be filled in many
likely ways is worth more than one that waits for a single rare size.
"""

from functools import lru_cache

import numpy as np

from kuberth.framework.columns import Column
from kuberth.pods.plugins.gpu.mix import STEPS, Mix

# In devices: ways to fill one whose prices differ by less count as about as good. The prices settle
# quickly where it is wide, so it narrows from round to round.
_SMOOTHING = np.geomspace(0.05, 0.01, 300)


def fragment_values(mix: Mix) -> Column:
    """For each number of free steps: from 0 for a full device to 1 for an empty one."""
    shared = mix.part < STEPS
    parts = mix.part[shared].astype(np.intp)
    unit = int(np.gcd.reduce(parts, initial=STEPS))
    worths = np.linspace(0, 1, STEPS // unit + 1)
    if len(parts):
        worths = _priced(tuple(np.bincount(parts // unit, mix.of_pods[shared], len(worths))))
    return worths.repeat(unit)[: STEPS + 1]


@lru_cache(maxsize=4)  # A plan asks again for every cluster that it tries.
def _priced(shares: tuple[float, ...]) -> Column:
    """Iterative scaling: raise the price of each size that the dearest fillings use too little."""
    full, sizes = len(shares) - 1, np.flatnonzero(shares)
    wanted, length = np.take(shares, sizes), sizes / full
    prices, weights = length.copy(), np.zeros(full + 1)
    for smoothing in _SMOOTHING:
        weights[sizes] = np.exp(prices / smoothing)
        exactly = _fillings(weights, sizes[0])
        within = exactly.cumsum()
        worths: Column = smoothing * np.log(within)
        used = weights[sizes] * np.convolve(exactly, within)[full - sizes]
        gap = wanted / (wanted @ length) / (used / (used @ length))
        # The last term keeps an empty device at a worth of one.
        prices += length * (smoothing * np.log(gap) + 1 - worths[full])
    return worths / float(worths[full])


def _fillings(weights: Column, smallest: int) -> Column:
    """For each total size, the sum over all sequences of fractions of their weights' product."""
    size = len(weights)
    total: Column = np.eye(1, size)[0] + weights
    # 1 + w + w² + w³ + ... = (1 + w)(1 + w²)(1 + w⁴)...
    while (smallest := 2 * smallest) < size:
        weights = np.convolve(weights, weights)[:size]
        total = total + np.convolve(total, weights)[:size]
    return total
