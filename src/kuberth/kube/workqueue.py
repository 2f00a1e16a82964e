"""Keys that need reconciling."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, NoReturn, TypeVar

from kuberth.kube.backoff import TokenBucket, backoff
from kuberth.kube.errors import KubeError

log = logging.getLogger(__name__)

K = TypeVar("K", bound=Hashable)

_FIRST_RETRY, _LATEST_RETRY = 0.01, 300.0
_RETRIES_PER_SECOND, _RETRY_BURST = 10, 100


class WorkQueue(Generic[K]):
    """A key waits here at most once, and no two workers have it at the same time."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.adds = self.retries = 0
        """Totals, for metrics."""
        self._ready = asyncio.Queue[K]()
        self._due: set[K] = set()
        """What is ready, and what will be once its worker is done."""
        self._busy: set[K] = set()
        self._timers: dict[K, asyncio.TimerHandle] = {}
        self._failures: dict[K, int] = {}
        self._retry_limit = TokenBucket(_RETRIES_PER_SECOND, _RETRY_BURST)

    def __len__(self) -> int:
        """The keys that are due."""
        return len(self._due)

    def add(self, key: K, after: float = 0) -> None:
        """Of several delays for one key, the one that ends first counts."""
        if after > 0:
            self._add_later(key, after)
        elif key not in self._due:
            self.adds += 1
            self._due.add(key)
            if key not in self._busy:
                self._ready.put_nowait(key)

    async def run(self, reconcile: Callable[[K], Awaitable[None]], workers: int) -> NoReturn:
        """A key whose `reconcile` raises is tried again, later each time."""
        async with asyncio.TaskGroup() as tasks:
            for _ in range(workers - 1):
                tasks.create_task(self._work(reconcile))
            await self._work(reconcile)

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
            key = await self._ready.get()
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
                    self._ready.put_nowait(key)
            await asyncio.sleep(0)  # Neither a full queue nor `reconcile` need ever yield.

    def _retry(self, key: K, error: Exception) -> None:
        self.retries += 1
        failures = self._failures[key] = self._failures.get(key, 0) + 1
        details = {"queue": self.name, "key": str(key), "error": str(error)}
        is_bug = not isinstance(error, KubeError)
        log.error("Cannot reconcile, and will try again", exc_info=is_bug, extra=details)
        pause = backoff(failures, _FIRST_RETRY, _LATEST_RETRY)
        self.add(key, max(pause, self._retry_limit.reserve()))
