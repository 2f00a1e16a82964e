"""Maps and tables as the JSON that the page's script reads. Every string in it is printable.

A cell is an index into one list of texts, since names recur. Large JSON is gzipped, in base64.
"""

import gzip
from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import msgspec

from kuberth.reports.page import Lines, Map, PodRow, Table
from kuberth.reports.text import counted, printable

MOST_BYTES = 9_000_000
"""It leaves a page under 10 MB."""
_MOST_PLAIN_BYTES = 4_000_000
_FEWEST_ROWS = 60


class Payload(NamedTuple):
    text: str
    left_out: list[str]
    """What did not fit, as in "1,200 pods of the table Moves"."""


def payload(maps: Sequence[Map], tables: Sequence[Table]) -> Payload:
    """Encode the maps and tables. If that takes too much room, the longest lists are cut."""
    # The pods that nothing happens to are the first to be cut.
    pods = [sorted(each.pods(), key=_is_unchanged) if each.pods else [] for each in maps]
    limit = max(map(len, [*pods, *(each.rows for each in tables)]), default=0)
    while len(text := _encoded(maps, pods, tables, limit)) > MOST_BYTES and limit > _FEWEST_ROWS:
        limit = max(_FEWEST_ROWS, int(0.9 * limit * MOST_BYTES / len(text)))
    left_out = [
        f"{counted(rest, each.noun)} of the table {each.title}"
        for each in tables
        if (rest := len(each.rows) - each.has_total - limit) > 0
    ]
    if (rest := max(map(len, pods), default=0) - limit) > 0:
        left_out.append(f"{counted(rest, 'pod')} of the nodes' lists")
    return Payload(text, left_out)


def _is_unchanged(pod: PodRow) -> bool:
    return pod.source == pod.target and not pod.note


class _Texts:
    """Numbers the distinct cells in the order in which they come."""

    def __init__(self) -> None:
        self._numbers = defaultdict[str, int](count().__next__)

    def columns(self, rows: Sequence[Sequence[object]]) -> list[list[int]]:
        return [[self._numbers[_cell(c)] for c in column] for column in zip(*rows, strict=True)]

    def listed(self) -> list[str]:
        return list(self._numbers)


def _encoded(
    maps: Sequence[Map], pods: Sequence[Sequence[PodRow]], tables: Sequence[Table], limit: int
) -> str:
    texts = _Texts()
    data = {
        "maps": [_map(each, own, texts, limit) for each, own in zip(maps, pods, strict=True)],
        "tables": [_table(each, texts, limit) for each in tables],
    }
    # With no "<", nothing can end the script element that holds this, or open a comment in it.
    plain = msgspec.json.encode(data | {"texts": texts.listed()}).replace(b"<", b"\\u003c")
    if len(plain) <= min(_MOST_PLAIN_BYTES, MOST_BYTES):
        return plain.decode()
    return f'"{b64encode(gzip.compress(plain, 5, mtime=0)).decode()}"'


def _map(shown: Map, pods: Sequence[PodRow], texts: _Texts, limit: int) -> dict[str, Any]:
    stages = (loads for tile in shown.tiles for loads in (tile.before, tile.after) if loads)
    resources = list(dict.fromkeys(resource for loads in stages for resource in loads))

    def listed(loads: Mapping[str, float] | None) -> list[float | None] | None:
        if loads is None:
            return None
        return [_rounded(loads[r]) if r in loads else None for r in resources]

    cut = {printable(node) for pod in pods[limit:] for node in (pod.source, pod.target)}
    return {
        "noun": printable(shown.noun),
        "groupedBy": printable(shown.grouped_by),
        "stages": list(map(printable, shown.stages)),
        "isComparison": shown.is_comparison,
        "resources": list(map(printable, resources)),
        "tiles": [
            {
                "name": printable(tile.name),
                "group": printable(tile.group),
                "loads": [listed(tile.before), listed(tile.after)],
                "mark": tile.mark,
                "note": printable(tile.note),
            }
            | ({"holds": [list(map(printable, each)) for each in tile.holds]} if tile.holds else {})
            for tile in shown.tiles
        ],
        "pods": texts.columns(pods[:limit]) if shown.pods else None,
        "incomplete": sorted(cut),
    }


def _rounded(load: float) -> float:
    """Round to a whole percentage as the tables do, but keep an overload above 1."""
    whole = round(float(load) * 100) / 100
    return max(whole, 1.001) if load > 1 else whole


def _table(table: Table, texts: _Texts, limit: int) -> dict[str, Any]:
    rows = table.rows[:-1] if table.has_total else table.rows
    return {
        "title": printable(table.title),
        "noun": printable(table.noun),
        "header": list(map(printable, table.header)),
        "columns": texts.columns(rows[:limit]),
        "leftOut": max(0, len(rows) - limit),
        "total": list(map(_cell, table.rows[-1])) if table.has_total else None,
        "legend": [list(map(printable, entry)) for entry in table.legend.items()],
        "leads": table.leads,
    }


def _cell(cell: object) -> str:
    return "\n".join(map(printable, cell)) if isinstance(cell, Lines) else printable(str(cell))
