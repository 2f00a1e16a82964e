"""Results go to standard output. Everything else goes to standard error."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from kuberth.files.stdout import answering
from kuberth.objects.errors import InputError
from kuberth.reports.text import printable

_BAR_AFTER_SECONDS = 0.5


def say(level: str, message: str) -> None:
    """Print a note, warning or error as one line on standard error."""
    # On a terminal, first wipe any progress bar from the line.
    wipe = "\r\x1b[K" if sys.stderr.isatty() else ""
    with suppress(OSError):  # The answer still counts if nobody reads the warnings.
        print(f"{wipe}{level}: {printable(message)}", file=sys.stderr)


def show(result: str | bytes, stream: TextIO | None = None) -> None:
    """Write part of the answer. A closed pipe is ignored, and other failures are InputErrors."""
    stream = stream or sys.stdout
    if isinstance(result, str):
        result = result.encode(stream.encoding, "backslashreplace")
    with answering():
        try:
            stream.flush()
            stream.buffer.write(result)
            stream.flush()
        except OSError as error:
            # Python flushes once more at exit, which would fail again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            if not isinstance(error, BrokenPipeError):  # That one is only `| head`.
                raise InputError(f"cannot write the answer: {error.strerror}") from None


@contextmanager
def progress_bar(
    label: str, unit: str, total: int | None = None
) -> Iterator[Callable[[int], None] | None]:
    """Show a bar, and give a function that takes how many are done. Off a terminal, give None."""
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
