"""Reads price tables: CSV as spreadsheets save it, or a YAML or JSON mapping."""

import csv
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from kuberth.files.amounts import PriceCell, read_amounts, unit_of
from kuberth.files.content import name_of, read_text
from kuberth.files.price_azure import FIELDS, azure_prices, field_of
from kuberth.files.price_columns import Layout, capacity_in, layout_of, os_in, words
from kuberth.files.read import only_mapping
from kuberth.objects.errors import InputError, Warn
from kuberth.planning.prices import PriceKey, Prices

_DELIMITERS = "\t;,|"
_MAPPING = re.compile(r"\s*(#.*\n\s*)*([{\[]|---|[^\s,;|]+:\s)")
_NOT_OFFERED = ("unavailable", "not available", "n/a", "na", "-")
_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", re.ASCII)
_TITLES = 20
"""How many rows are searched for the header of Azure's list."""
_TOTAL = re.compile(r"((grand|sub) ?)?totals?:?|sum", re.IGNORECASE)


class _Row(NamedTuple):
    line: int
    cells: Sequence[str]


def read_prices(path: str | os.PathLike[str], columns: Sequence[str], warn: Warn) -> Prices:
    """Return the prices in a file. `columns` are the headings of those to use, or else empty."""
    data, name = read_text(os.fspath(path)), name_of(os.fspath(path))
    # Instance types and digits are ASCII, so a legacy encoding shows only in currency signs.
    try:
        text = data.decode()
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    suffix = name.lower().removesuffix(".gz").rpartition(".")[2]
    if suffix in ("json", "yaml", "yml") or (suffix not in ("csv", "tsv") and _MAPPING.match(text)):
        if columns:
            raise InputError(f"{name}: is a mapping, and so has no column {columns[0]!r}")
        return prices_in(only_mapping(data, name), name)
    splits = {delimiter: list(_rows(text, delimiter, name)) for delimiter in _DELIMITERS}
    # A comma may be a decimal mark, so it is the delimiter only if no other splits as many rows.
    delimiter = max(splits, key=lambda d: sum(len(row.cells) > 1 for row in splits[d]))
    mark = "." if delimiter == "," else ""
    if items := _azure_items(splits[delimiter], columns, name):
        return _collect(list(azure_prices(items)), name, mark)
    header, layout = _layout(splits[delimiter], columns, name)
    if layout.has_choice:
        used = ", ".join(repr(each.heading) for each in layout.prices)
        warn(f"{name}: nodes are priced by {used}; --price-column chooses otherwise")
    cells = list(_priced(splits[delimiter], header, layout, name))
    return _collect(cells, name, mark)


def _azure_items(
    rows: Sequence[_Row], columns: Sequence[str], name: str
) -> list[tuple[str, dict[str, str]]]:
    """Return the rows as items if they are Azure's, with any wanted column as the price."""
    header = next((r for r in rows[:_TITLES] if set(FIELDS) <= set(map(field_of, r.cells))), None)
    if header is None:
        return []
    fields, wanted = list(map(field_of, header.cells)), list(map(field_of, columns))
    if wanted[1:] or not set(wanted) <= set(fields):
        raise InputError(f"{name}: --price-column must name one column, such as retailPrice")
    items, price = [], wanted[0] if wanted else "retailPrice"
    for line, cells in rows:
        if line > header.line and cells[1:] and cells != header.cells:
            item = dict(zip_longest(fields, cells, fillvalue=""))
            if cells[len(header.cells) :]:
                raise InputError(f"{name}:{line}: has {len(cells)} cells, not {len(header.cells)}")
            items.append((f"{name}:{line}", item | {"retailPrice": item[price]}))
    return items


def prices_in(mapping: Mapping[str, object], where: str) -> Prices:
    """Return the prices in a mapping by instance type, and within that by any capacity type."""
    if isinstance(items := mapping.get("Items"), list):
        placed = ((f"{where}: Items[{number}]", item) for number, item in enumerate(items))
        return _collect(list(azure_prices(placed)), where, ".")
    cells = []
    for kind, given in mapping.items():
        for terms, price in given.items() if isinstance(given, Mapping) else [("", given)]:
            if not (capacity := capacity_in(str(terms)) or "") and terms:
                raise InputError(f"{where}: {kind}: expected spot or on-demand, got {terms!r}")
            if price is not None:
                cell = PriceCell(f"{where}: {kind}", str(price))
                cells.append((PriceKey(str(kind), capacity), cell))
    return _collect(cells, where, ".")


def _collect(cells: Sequence[tuple[PriceKey, PriceCell]], where: str, mark: str) -> Prices:
    if not cells:
        raise InputError(f"{where}: holds no prices; expected rows such as m6i.large,0.107")
    prices: dict[PriceKey, float] = {}
    column = [cell for _, cell in cells]
    for (key, cell), price in zip(cells, read_amounts(column, mark), strict=True):
        if prices.setdefault(key, price) != price:
            raise InputError(f"{cell.where}: already has the price {prices[key]:g}; keep one")
    return Prices(prices, unit_of(column))


def _rows(text: str, delimiter: str, name: str) -> Iterator[_Row]:
    lines = re.sub("[\u200b\ufeff\x1a]", "", text).splitlines(keepends=True)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for written in reader:
            cells = [cell.strip() for cell in written]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not cells[0].startswith(("#", "sep=")):
                yield _Row(reader.line_num, cells)
    except csv.Error as error:
        raise InputError(f"{name}:{reader.line_num}: {error}") from None


def _priced(
    rows: Sequence[_Row], header: _Row, layout: Layout, name: str
) -> Iterator[tuple[PriceKey, PriceCell]]:
    """Yield each price, skipping titles, units, totals, notes and empty prices."""
    width, is_export = max(len(header.cells), 2), layout.has_choice or bool(layout.required)
    for line, written in rows:
        if line <= header.line or written == header.cells:
            continue
        if len(written) > width:
            raise InputError(
                f"{name}:{line}: has {len(written)} cells, not {width}; "
                "quote a price that has a comma, and name further columns in a header"
            )
        cells = [*written, *[""] * (width - len(written))]
        kind, traits = cells[layout.kind], {key: cells[n] for key, n in layout.traits.items()}
        capacity, system = capacity_in(traits.get("capacity", "")), os_in(traits.get("os", ""))
        if capacity is None or system is None or _TOTAL.fullmatch(kind):
            continue
        if any(words(cells[n]) not in ("", plain) for n, plain in layout.required.items()):
            continue
        is_type = _LABEL_VALUE.fullmatch(kind)
        if not is_type and (layout.required or not header.cells):
            continue
        for column in layout.prices:
            text = cells[column.number]
            if text.lower() in ("", *_NOT_OFFERED[: None if is_export else 1]):
                continue
            if not (kind or re.search(r"\d", text)):
                continue
            if not is_type:
                raise InputError(f"{name}:{line}: {kind[:60]!r} cannot be an instance type")
            if traits.get("capacity") and not capacity:
                raise InputError(
                    f"{name}:{line}: expected spot or on-demand, got {traits['capacity'][:60]!r}"
                )
            place = traits.get("place", "").lower()
            key = PriceKey(kind, capacity or column.capacity_type, place, system or column.os)
            unit = f"{column.heading} {traits.get('currency', '')} {traits.get('period', '')}"
            yield key, PriceCell(f"{name}:{line}: {kind}", text, unit)


def _layout(rows: Sequence[_Row], columns: Sequence[str], name: str) -> tuple[_Row, Layout]:
    """Return the header and what it says. Two columns need no header."""
    for row in rows:
        if layout := layout_of(row.cells, columns, f"{name}:{row.line}"):
            return row, layout
    if columns:
        wanted = " and ".join(map(repr, columns))
        raise InputError(f"{name}: has no header with the instance type and {wanted}")
    for row in rows:
        if len(row.cells) > 1 and re.search(r"\d", "".join(row.cells)):
            return _Row(row.line - 1, ()), Layout()
    return _Row(0, ()), Layout()
