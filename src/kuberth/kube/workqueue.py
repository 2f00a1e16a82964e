"""A queue of keys that need reconciling, like client-go's rate-limited work queue.

Each key is in one of these states:

    idle      `add`                -> ready
    ready     a worker takes it    -> running
    running   `add`                -> dirty
    running   `reconcile` ends     -> idle
    dirty     `reconcile` ends     -> ready

Adding a ready or dirty key does nothing. In any state a key may also have one timer, which calls
`add`. A delayed `add` sets it, and so does a `reconcile` that raises.
"""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, NamedTuple, NoReturn, TypeVar

from kuberth.kube.backoff import TokenBucket, backoff
from kuberth.kube.errors import KubeError

log = logging.getLogger(__name__)

K = TypeVar("K", bound=Hashable)


class Retries(NamedTuple):
    """A key's pause doubles from `first` to `most` seconds. All keys share the `rate`."""

    first: float = 0.01
    most: float = 300
    rate: float = 10
    burst: int = 100


class NotYetError(Exception):
    """Raise it from `reconcile` to be retried with backoff, without an error in the log."""


class WorkQueue(Generic[K]):
    """Holds each key at most once, and never gives one key to two workers at the same time."""

    def __init__(
        self, name: str, retries: Retries | None = None, priority: Callable[[K], int] | None = None
    ) -> None:
        """Keys go first by `priority`, highest first, and then in the order that they came."""
        self.name = name
        self.adds = self.retries = 0
        """Totals, for metrics."""
        self._pace = retries or Retries()
        self._priority = priority
        self._arrivals = itertools.count()
        self._ready = asyncio.PriorityQueue[tuple[int, int, K]]()
        self._due: set[K] = set()
        """The keys that are ready or dirty."""
        self._busy: set[K] = set()
        self._timers: dict[K, asyncio.TimerHandle] = {}
        self._failures: dict[K, int] = {}
        self._retry_limit = TokenBucket(self._pace.rate, self._pace.burst)

    def __len__(self) -> int:
        """The number of keys that are ready or dirty."""
        return len(self._due)

    def add(self, key: K, after: float = 0) -> None:
        """Queue a key, now or `after` some seconds. Of several delays, the first to end counts."""
        if after > 0:
            self._add_later(key, after)
        elif key not in self._due:
            self.adds += 1
            self._due.add(key)
            if key not in self._busy:
                self._line_up(key)

    async def run(self, reconcile: Callable[[K], Awaitable[None]], workers: int) -> NoReturn:
        """Reconcile keys until cancelled. One whose `reconcile` raises is retried with backoff."""
        async with asyncio.TaskGroup() as tasks:
            for _ in range(workers - 1):
                tasks.create_task(self._work(reconcile))
            await self._work(reconcile)

    def _line_up(self, key: K) -> None:
        rank = -self._priority(key) if self._priority else 0
        self._ready.put_nowait((rank, next(self._arrivals), key))

    def _add_later(self, key: K, after: float) -> None:
        loop = asyncio.get_running_loop()
        if timer := self._timers.get(key):
            if timer.when() <= loop.time() + after:
                return
            timer.cancel()
        self._timers[key] = loop.call_later(after, self._ring, key)

    def _ring(self, key: K) -> None:
        del self._timers[key]
        self.add(key)

    async def _work(self, reconcile: Callable[[K], Awaitable[None]]) -> NoReturn:
        while True:
            _, _, key = await self._ready.get()
            self._due.remove(key)
            self._busy.add(key)
            try:
                await reconcile(key)
                self._failures.pop(key, None)
            except Exception as error:
                self._retry(key, error)
            finally:
                self._busy.remove(key)
                if key in self._due:
                    self._line_up(key)
            await asyncio.sleep(0)  # Neither a full queue nor `reconcile` need ever yield.

    def _retry(self, key: K, error: Exception) -> None:
        self.retries += 1
        failures = self._failures[key] = self._failures.get(key, 0) + 1
        if not isinstance(error, NotYetError):
            details = {"queue": self.name, "key": str(key), "error": str(error)}
            is_bug = not isinstance(error, KubeError)
            log.error("Cannot reconcile, and will try again", exc_info=is_bug, extra=details)
        pause = backoff(failures, self._pace.first, self._pace.most)
        self.add(key, max(pause, self._retry_limit.reserve()))
