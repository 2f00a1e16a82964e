"""Ends the process on time, whatever is stuck."""

import os
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue


class Shutdown:
    """Records that the process should stop, and kills it from a thread if it is late.

    It takes no lock, so any thread and any signal handler may call it.
    """

    def __init__(self) -> None:
        self.status: int | None = None
        """The exit status from the first call of `begin`. None while the process should run."""
        self._deadlines: SimpleQueue[float] = SimpleQueue()
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def begin(self, status: int, within: float) -> None:
        """Ask for a stop, and force it after `within` seconds. The earliest deadline counts."""
        if self.status is None:
            self.status = status
        self._deadlines.put(time.monotonic() + within)

    def _watch(self) -> None:
        deadline = self._deadlines.get()
        with suppress(Empty):
            while (left := deadline - time.monotonic()) > 0:
                deadline = min(deadline, self._deadlines.get(timeout=left))
        os._exit(self.status or 0)  # With no last word, as a full log pipe would block it.
