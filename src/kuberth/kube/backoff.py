"""How long to wait: after failures, and under a rate limit."""

import random
import time


def backoff(failures: int, first: float, most: float) -> float:
    """Return the seconds to wait after some failures in a row.

    They double from `first` up to `most`, less a random part of up to half to keep clients apart.
    """
    doublings = min(max(failures - 1, 0), 64)
    return min(first * 2.0**doublings, most) * random.uniform(0.5, 1)


class TokenBucket:
    """Allows `burst` turns at once and `rate` a second, in order. A rate of 0 is no limit."""

    def __init__(self, rate: float, burst: int) -> None:
        self._rate = rate
        self._tokens = self._burst = float(max(burst, 1))
        self._filled = time.monotonic()

    def reserve(self) -> float:
        """Take the next turn, and return the seconds until it comes."""
        if self._rate <= 0:
            return 0
        now = time.monotonic()
        self._tokens = min(self._tokens + (now - self._filled) * self._rate, self._burst) - 1
        self._filled = now
        return max(-self._tokens / self._rate, 0)

    def give_back(self) -> None:
        """Undo a `reserve` whose turn was not used."""
        self._tokens += 1
