"""Stops the process when a file changes, so that it is started again with the new one."""

import logging
import os
import signal
import threading
import time
from collections.abc import Sequence
from pathlib import Path

log = logging.getLogger(__name__)

_POLL_SECONDS = 1


def terminate_on(paths: Sequence[str]) -> None:
    """Start a thread that sends this process SIGTERM when a file changes, appears or goes."""
    first = {path: _content(path) for path in paths}

    def watch() -> None:
        while not (changed := [path for path in first if _content(path) != first[path]]):
            time.sleep(_POLL_SECONDS)
        log.info("A file has changed", extra={"file": changed[0]})
        os.kill(os.getpid(), signal.SIGTERM)

    if first:
        threading.Thread(target=watch, name="files", daemon=True).start()


def _content(path: str) -> bytes | None:
    try:
        return Path(path).read_bytes()
    except OSError:
        return None
