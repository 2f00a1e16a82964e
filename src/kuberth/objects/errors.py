"""The error and the warning callback through which bad input is reported."""

from collections.abc import Callable

Warn = Callable[[str], None]
"""Receives one sentence about input that is usable, but may not mean what its author thinks."""


class InputError(ValueError):
    """Input that cannot be used. The message names the file, the object and the field."""
