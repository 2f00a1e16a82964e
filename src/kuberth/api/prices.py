"""Prices, from a file or as Python data."""

import os
from collections.abc import Mapping

from kuberth.api.options import Path
from kuberth.files.prices import prices_in, read_prices
from kuberth.objects.errors import InputError


def prices_of(given: Path | Mapping[str, float] | None) -> Mapping[str, float] | None:
    """Return the checked price of each instance type, or None if no prices are given."""
    if given is None:
        return None
    if isinstance(given, Mapping):
        return prices_in(given, "prices")
    if isinstance(given, str | os.PathLike):
        return read_prices(given)
    raise InputError(f"prices: expected a path or a mapping, got {type(given).__name__}")
