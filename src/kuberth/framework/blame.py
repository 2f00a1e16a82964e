"""Words the failures of users' code."""

from collections.abc import Iterator
from contextlib import contextmanager

from kuberth.objects.errors import InputError

_MACHINERY = ("kuberth", "importlib", "contextlib", "numpy")


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Turn a failure of a user's code into one line that says where it is."""
    try:
        yield
    # A plugin's own exit status could pass for an answer.
    except (Exception, SystemExit) as error:
        raise InputError(f"{culprit}: {_place(error)}{type(error).__name__}: {error}") from error


def _place(error: BaseException) -> str:
    """The last line that ran in the first file of the user's that was entered."""
    from traceback import walk_tb

    lines = {
        frame.f_code.co_filename: line
        for frame, line in walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _MACHINERY
    }
    return next((f"{file}:{line}: " for file, line in lines.items()), "")
