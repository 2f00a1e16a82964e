"""Keeps costly CEL from holding up other placements."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SLICE_SECONDS = 0.03


class OutOfTimeError(Exception):
    """The attempt has had its slice. The next one goes on from there."""


class TimeSlice:
    """A Stopwatch for one attempt. `observe` hears each stage, its name and its seconds."""

    def __init__(self, observe: Callable[[str, str, float], None] | None = None) -> None:
        self.spent = 0.0
        """On CEL."""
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
    """Attempts that ran out of time take turns, and have half of the time between them."""

    def __init__(self) -> None:
        self._free = 0.0

    def next_turn(self, used: TimeSlice) -> float:
        """By the monotonic clock."""
        self._free = max(self._free, time.monotonic() - used.spent) + 2 * used.spent
        return self._free
