"""Parses sums of money as people write them, such as $1,234.50, 1.234,50 € and 0,107."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from kuberth.objects.errors import InputError

_HIGHEST = 1e12
_AMOUNT = re.compile(r"([A-Z]{0,3}¤?) ?([\d.,][\d.,' ]*?)([eE][-+]?\d+)? ?(¤|[A-Z]{3}|)", re.ASCII)
_BY_MARK = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+)([{mark}]\d*)?")
    for mark, group in (".,", ",.")
}
_PERIODS = {
    "hour": r"hour(?:ly|s)?|hrs?|(?<=/)h",
    "day": "day|daily",
    "month": r"month(?:ly)?|(?<=/)mo",
    "year": r"(?<=per )year|(?<=/)year|yearly|annual(?:ly)?",
}
_PER = re.compile(rf"\s*(/\s*(?:1 )?|per )?({'|'.join(_PERIODS.values())})$", re.IGNORECASE)
_CURRENCY = re.compile(r"(?<![A-Z])(USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL)(?![A-Z])|[$€£¥₹]")


class PriceCell(NamedTuple):
    """The text of one price, and its place in the file for error messages."""

    where: str
    text: str
    unit: str = ""
    """Its heading, and any cells that give its currency and period."""


class _Amount(NamedTuple):
    currency: str
    by_mark: dict[str, float]
    """What it means under each decimal mark with which it is a number."""


def read_amounts(column: Sequence[PriceCell], usual_mark: str) -> list[float]:
    """Return the value of each cell of a column, which must use one currency and decimal mark.

    An ambiguous amount such as 1,234 is read like the rest of its column. If that does not settle
    it, `usual_mark` is the decimal mark when the cell has it, and otherwise it is an InputError.
    """
    amounts = [_parse(cell) for cell in column]
    marks, currencies = {".", ","}, set[str]()
    for cell, amount in zip(column, amounts, strict=True):
        marks &= amount.by_mark.keys()
        currencies |= {amount.currency} - {""}
        if not marks or len(currencies) > 1:
            what = "currency" if marks else "decimal mark"
            raise InputError(f"{cell.where}: {cell.text!r} has another {what} than those above it")
    values = []
    for cell, amount in zip(column, amounts, strict=True):
        readings = {amount.by_mark[mark] for mark in marks}
        if len(readings) > 1 and not (usual_mark and usual_mark in cell.text):
            raise InputError(
                f"{cell.where}: {cell.text!r} may be {min(readings):g} or {max(readings):g}; "
                "leave out the thousands separator, or add a fourth decimal"
            )
        values.append(amount.by_mark[usual_mark] if len(readings) > 1 else readings.pop())
        if values[-1] > _HIGHEST:
            raise InputError(f"{cell.where}: a price must be at most {_HIGHEST:g}")
    return values


def unit_of(column: Sequence[PriceCell]) -> str:
    """Return what the cells say of their unit, such as `USD per hour`. Two periods are an error."""
    currency, periods, seen = "", set[str](), set[str]()
    for cell in column:
        if (text := re.sub(r"[\d_]+", " ", f"{cell.text} {cell.unit}")) in seen:
            continue
        seen.add(text)
        currency = currency or (found[0] if (found := _CURRENCY.search(text.upper())) else "")
        named = (p for p, forms in _PERIODS.items() if re.search(rf"\b({forms})\b", text.lower()))
        periods |= {next(named, "")} - {""}
        if len(periods) > 1:
            raise InputError(f"{cell.where}: prices are per {' and per '.join(sorted(periods))}")
    return " ".join([currency, *(f"per {each}" for each in periods)]).strip()


def _parse(cell: PriceCell) -> _Amount:
    text = unicodedata.normalize("NFKC", cell.text).strip().lstrip("+'").replace("\u2019", "'")
    text = _PER.sub("", text) if len(text) < 80 else text
    signs = [c for c in text if unicodedata.category(c) == "Sc"]
    if re.match(r"\D{0,4}[-\u2212(]\D{0,4}\d", text):
        raise InputError(f"{cell.where}: a price cannot be negative, got {cell.text[:60]!r}")
    found = len(text) < 60 and _AMOUNT.fullmatch(text.replace(signs[0], "¤") if signs else text)
    if found and re.search(r"\d", found[2]):
        before, digits, exponent, after = found.groups("")
        by_mark = {
            mark: float(re.sub(rf"[^\d{mark}]", "", digits).replace(mark, ".") + exponent)
            for mark, number in _BY_MARK.items()
            if number.fullmatch(digits)
        }
        if by_mark:
            return _Amount("".join(signs) or before + after, by_mark)
    raise InputError(f"{cell.where}: expected a price such as 0.107, got {cell.text[:60]!r}")
