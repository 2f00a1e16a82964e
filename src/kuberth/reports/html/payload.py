"""Maps and tables as the JSON that the page's script reads. Every string in it is printable."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from kuberth.reports.page import Lines, Map, Table
from kuberth.reports.text import printable


def payload(maps: Sequence[Map], tables: Sequence[Table]) -> str:
    data = {"maps": list(map(_map, maps)), "tables": list(map(_table, tables))}
    # With no "<", nothing can end the script element that holds this, or open a comment in it.
    return msgspec.json.encode(data).decode().replace("<", "\\u003c")


def _map(shown: Map) -> dict[str, Any]:
    stages = (loads for tile in shown.tiles for loads in (tile.before, tile.after) if loads)
    resources = list(dict.fromkeys(resource for loads in stages for resource in loads))

    def listed(loads: Mapping[str, float] | None) -> list[float | None] | None:
        if loads is None:
            return None
        return [round(float(loads[r]), 6) if r in loads else None for r in resources]

    return {
        "noun": printable(shown.noun),
        "groupedBy": printable(shown.grouped_by),
        "stages": list(map(printable, shown.stages)),
        "resources": list(map(printable, resources)),
        "tiles": [
            {
                "name": printable(tile.name),
                "group": printable(tile.group),
                "loads": [listed(tile.before), listed(tile.after)],
                "mark": tile.mark,
                "note": printable(tile.note),
            }
            for tile in shown.tiles
        ],
    }


def _table(table: Table) -> dict[str, Any]:
    rows = [list(map(_cell, row)) for row in table.rows]
    total = rows.pop() if table.has_total else None
    return {
        "title": printable(table.title),
        "noun": printable(table.noun),
        "header": list(map(printable, table.header)),
        "rows": rows,
        "total": total,
        "legend": [list(map(printable, entry)) for entry in table.legend.items()],
    }


def _cell(cell: object) -> str:
    return "\n".join(map(printable, cell)) if isinstance(cell, Lines) else printable(str(cell))
