"""Prices, from a file or as Python data."""

import os
from collections.abc import Mapping, Sequence

from kuberth.api.options import Path
from kuberth.files.prices import prices_in, read_prices
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError, Warn
from kuberth.planning.prices import Prices

PriceSource = Path | Mapping[str, float | Mapping[str, float]] | None


def prices_of(given: PriceSource, columns: Sequence[str], warn: Warn) -> Prices | None:
    """Return the checked prices, or None if none are given. `columns` are a table's headings."""
    columns = convert(columns, list[str], "price_columns")
    if isinstance(given, str | os.PathLike):
        return read_prices(given, columns, warn)
    if columns:
        raise InputError("a price column is named, but no table of prices is given")
    if given is None:
        return None
    if isinstance(given, Mapping):
        return prices_in(given, "prices")
    raise InputError(f"prices: expected a path or a mapping, got {type(given).__name__}")
