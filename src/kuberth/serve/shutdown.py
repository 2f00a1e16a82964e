"""Ends the process on time, whatever is stuck."""

import os
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue


class Shutdown:
    """Safe to call from any thread and from a signal handler: it takes no lock."""

    def __init__(self) -> None:
        self.status: int | None = None
        """The first that was given."""
        self._deadlines: SimpleQueue[float] = SimpleQueue()
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def begin(self, status: int, within: float) -> None:
        """Unless the process has ended by itself `within` seconds, it is ended by force."""
        if self.status is None:
            self.status = status
        self._deadlines.put(time.monotonic() + within)

    def _watch(self) -> None:
        deadline = self._deadlines.get()
        with suppress(Empty):
            while (left := deadline - time.monotonic()) > 0:
                deadline = min(deadline, self._deadlines.get(timeout=left))
        os._exit(self.status or 0)  # With no last word, as a full log pipe would block it.
