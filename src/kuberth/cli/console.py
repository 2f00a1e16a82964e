"""Results go to standard output. Everything else goes to standard error."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kuberth.objects.errors import InputError
from kuberth.reports.text import printable

_BAR_AFTER_SECONDS = 0.5


def say(level: str, message: str) -> None:
    # On a terminal, first wipe any progress bar from the line.
    wipe = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(f"{wipe}{level}: {printable(message)}", file=sys.stderr)


def show(result: str | bytes) -> None:
    if isinstance(result, str):
        result = result.encode(sys.stdout.encoding, "backslashreplace")
    try:
        sys.stdout.buffer.write(result)
        sys.stdout.flush()
    except OSError as error:
        # Python flushes once more at exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # That one is only `| head`.
            raise InputError(f"standard output: {error.strerror}") from None


@contextmanager
def progress_bar(
    label: str, unit: str, total: int | None = None
) -> Iterator[Callable[[int], None] | None]:
    """Gives a function that takes how many are done, or None where there is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    with tqdm(
        desc=label, total=total, unit=f" {unit}", delay=_BAR_AFTER_SECONDS, leave=False
    ) as bar:

        def advance(done: int) -> None:
            bar.update(done - bar.n)

        yield advance
