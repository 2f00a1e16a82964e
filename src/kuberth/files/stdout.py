"""Keeps standard output for the answer, whatever a plugin prints.

The descriptor itself is switched, so this holds for C libraries and child processes too.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_kept: list[int] = []
"""A copy of the real standard output, while descriptor 1 leads to standard error."""


def divert() -> None:
    """Send all that is printed from now on to standard error."""
    _switch_to(2)


@contextmanager
def reserved() -> Iterator[None]:
    """Send all that is printed in the block to standard error, except under `answering`."""
    _kept.append(os.dup(1))
    try:
        divert()
        yield
    finally:
        _switch_to(real := _kept.pop())
        os.close(real)


@contextmanager
def answering() -> Iterator[None]:
    """Let the block write to the real standard output."""
    if not _kept:
        yield
        return
    _switch_to(_kept[-1])
    try:
        yield
    finally:
        divert()


def _switch_to(descriptor: int) -> None:
    with suppress(OSError, ValueError):  # Whoever writes the answer reports a failure.
        sys.stdout.flush()
    os.dup2(descriptor, 1)
