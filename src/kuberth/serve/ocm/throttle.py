"""Keeps costly CEL from holding up other placements."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SLICE_SECONDS = 0.03


class OutOfTimeError(Exception):
    """An attempt has used up its time for CEL. The next attempt goes on from there."""


class TimeSlice:
    """The Stopwatch of one attempt, which raises OutOfTimeError once CEL has run for too long.

    `observe` is called with each stage, its plugin's name and its seconds.
    """

    def __init__(self, observe: Callable[[str, str, float], None] | None = None) -> None:
        self.spent = 0.0
        """The seconds spent on CEL."""
        self._observe = observe

    @contextmanager
    def __call__(self, stage: str, name: str) -> Iterator[None]:
        is_cel = stage in ("cel", "prepare")
        if is_cel and self.spent > _SLICE_SECONDS:
            raise OutOfTimeError
        start = time.perf_counter()
        yield
        seconds = time.perf_counter() - start
        self.spent += seconds * is_cel
        if self._observe:
            self._observe(stage, name, seconds)


class Throttle:
    """Spaces out the attempts that ran out of time, so that together they take half of the time."""

    def __init__(self) -> None:
        self._free = 0.0

    def next_turn(self, used: TimeSlice) -> float:
        """Return when the attempt that `used` this slice may go on, by the monotonic clock."""
        self._free = max(self._free, time.monotonic() - used.spent) + 2 * used.spent
        return self._free
