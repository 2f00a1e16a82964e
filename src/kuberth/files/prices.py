"""Reads price tables: CSV as spreadsheets save it, or a YAML or JSON mapping."""

import csv
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kuberth.files.amounts import PriceCell, read_amounts
from kuberth.files.content import name_of, read_text
from kuberth.files.read import only_mapping
from kuberth.objects.errors import InputError

_DELIMITERS = "\t;,|"
_MAPPING = re.compile(r"\s*(#.*\n\s*)*([{\[]|---|[^\s,;|]+:\s)")
_TYPE_HEADINGS = (r"(instance|machine|vm|node)\W*(type|size)|api\W*name", "type|instance|sku|name")
_PRICE_HEADINGS = ("price|cost", "rate|usd|eur|hour|month")
_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", re.ASCII)
_TOTAL = re.compile(r"((grand|sub) ?)?totals?:?|sum", re.IGNORECASE)


class _Row(NamedTuple):
    line: int
    cells: Sequence[str]


def read_prices(path: str | os.PathLike[str]) -> dict[str, float]:
    """Return the price of each instance type, in whatever unit the file uses."""
    data, name = read_text(os.fspath(path)), name_of(os.fspath(path))
    # Instance types and digits are ASCII, so a legacy encoding shows only in currency signs.
    try:
        text = data.decode()
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    suffix = name.lower().removesuffix(".gz").rpartition(".")[2]
    if suffix in ("json", "yaml", "yml") or (suffix not in ("csv", "tsv") and _MAPPING.match(text)):
        return prices_in(only_mapping(data, name), name)
    return _read_table(text, name)


def prices_in(mapping: Mapping[str, object], where: str) -> dict[str, float]:
    """Return the prices in a mapping by instance type, leaving out types without a price."""
    given = ((str(key), price) for key, price in mapping.items() if price is not None)
    cells = [(key, PriceCell(f"{where}: {key}", str(price))) for key, price in given]
    return _collect(cells, where, ".")


def _collect(cells: Sequence[tuple[str, PriceCell]], where: str, mark: str) -> dict[str, float]:
    if not cells:
        raise InputError(f"{where}: holds no prices; expected rows such as m6i.large,0.107")
    prices: dict[str, float] = {}
    for (kind, cell), price in zip(cells, read_amounts([c for _, c in cells], mark), strict=True):
        if prices.setdefault(kind, price) != price:
            raise InputError(f"{cell.where}: already has the price {prices[kind]:g}; keep one")
    return prices


def _read_table(text: str, name: str) -> dict[str, float]:
    splits = {delimiter: list(_rows(text, delimiter, name)) for delimiter in _DELIMITERS}
    # A comma may be a decimal mark, so it is the delimiter only if no other splits as many rows.
    delimiter = max(splits, key=lambda d: sum(len(row.cells) > 1 for row in splits[d]))
    cells = list(_priced(splits[delimiter], name))
    return _collect(cells, name, "." if delimiter == "," else "")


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


def _priced(rows: Sequence[_Row], name: str) -> Iterator[tuple[str, PriceCell]]:
    """Yield each type and its price, skipping titles, units, totals, notes and empty prices."""
    header, kind, price = _layout(rows, name)
    width = max(len(header.cells), 2)
    for line, cells in rows:
        if line <= header.line or cells == header.cells or len(cells) <= max(kind, price):
            continue
        if len(cells) > width:
            raise InputError(
                f"{name}:{line}: has {len(cells)} cells, not {width}; "
                "quote a price that has a comma, and name further columns in a header"
            )
        if not cells[price] or (not header.cells and not _LABEL_VALUE.fullmatch(cells[kind])):
            continue
        if _TOTAL.fullmatch(cells[kind]) or not (cells[kind] or re.search(r"\d", cells[price])):
            continue
        if not _LABEL_VALUE.fullmatch(cells[kind]):
            raise InputError(f"{name}:{line}: {cells[kind][:60]!r} cannot be an instance type")
        yield cells[kind], PriceCell(f"{name}:{line}: {cells[kind]}", cells[price])


def _layout(rows: Sequence[_Row], name: str) -> tuple[_Row, int, int]:
    """Return the header and the columns of the type and the price. Two columns need no header."""
    for row in rows:
        kinds = _columns(row, _TYPE_HEADINGS)
        prices = [column for column in _columns(row, _PRICE_HEADINGS) if column not in kinds[:1]]
        if kinds and len(prices) > 1:
            found = " or ".join(repr(row.cells[column]) for column in prices)
            raise InputError(f"{name}:{row.line}: the price may be {found}; keep one of them")
        if kinds and prices:
            return row, kinds[0], prices[0]
    for row in rows:
        if len(row.cells) > 1 and re.search(r"\d", "".join(row.cells)):
            return _Row(row.line - 1, ()), 0, 1
    return _Row(0, ()), 0, 1


def _columns(row: _Row, headings: Sequence[str]) -> list[int]:
    """Return the columns that match a heading pattern, trying the patterns in order."""
    cells = [cell.lower().replace("_", " ") for cell in row.cells]
    found = ([n for n, cell in enumerate(cells) if re.search(each, cell)] for each in headings)
    return next(filter(None, found), [])
