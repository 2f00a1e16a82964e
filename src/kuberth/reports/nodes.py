"""How full the nodes are, as a table and as a map."""

from collections.abc import Callable, Mapping

import numpy as np

from kuberth.objects.node import OLD_ZONE, ZONE, Node
from kuberth.objects.quantity import is_bytes
from kuberth.pods.cache.usage import Usage
from kuberth.reports.node_pods import pod_rows
from kuberth.reports.page import Map, Mark, Table, Tile
from kuberth.reports.text import counted


def usage_table(usage: Usage, each_node: bool) -> Table:
    """Tabulate how much of the nodes' allocatable resources is requested."""

    def line(name: str, rows: slice | list[int]) -> list[str]:
        sizes = usage.allocatable.items()
        return [name, *(share(r, usage.requested[r][rows].sum(), n[rows].sum()) for r, n in sizes)]

    named = sorted((node.name, row) for row, node in enumerate(usage.nodes)) if each_node else []
    rows = [line(name, [row]) for name, row in named]
    if several := len(usage.nodes) > 1:
        rows.append(line(counted(len(usage.nodes), "node"), slice(None)))
    header = ["REQUESTED ON", *map(str.upper, usage.allocatable)]
    return Table("Requests", header, rows, "node", has_total=several and each_node)


def share(resource: str, used: float, size: float) -> str:
    if not size:
        return "-"
    unit, suffix = (
        (1000, "") if resource == "cpu" else (2**30, "Gi") if is_bytes(resource) else (1, "")
    )
    amounts = (np.format_float_positional(n / unit, 1, trim="-") for n in (used, size))
    return f"{'/'.join(amounts)}{suffix} ({used / size:.0%})"


def node_map(
    before: Usage,
    after: Usage,
    marks: Mapping[str, Mark] | None = None,
    notes: Mapping[str, str] | None = None,
    pod_notes: Callable[[], Mapping[str, str]] = dict,
) -> Map:
    """Map each node's load before and after. `marks` and `notes` are keyed by its name.

    `pod_notes` gives what there is to say of some pods, by `namespace/name`.
    """
    first, last = _loads(before), _loads(after)
    for name in first.keys() & last.keys():
        # A Usage leaves out the resources that no pod asks for at its moment.
        idle = dict.fromkeys([*first[name], *last[name]], 0.0)
        first[name], last[name] = idle | first[name], idle | last[name]
    nodes = {node.name: node for node in (*before.nodes, *after.nodes)}
    marks, notes = marks or {}, notes or {}
    return Map(
        [
            Tile(n, _zone(node), first.get(n), last.get(n), marks.get(n, ""), notes.get(n, ""))
            for n, node in sorted(nodes.items())
        ],
        pods=lambda: pod_rows(before, after, pod_notes()),
    )


def _loads(usage: Usage) -> dict[str, dict[str, float]]:
    loads: list[dict[str, float]] = [{} for _ in usage.nodes]
    for resource, size in usage.allocatable.items():
        rows = np.flatnonzero(size)
        for row, load in zip(
            rows, (usage.requested[resource][rows] / size[rows]).tolist(), strict=True
        ):
            loads[row][resource] = load
    return {node.name: load for node, load in zip(usage.nodes, loads, strict=True)}


def _zone(node: Node) -> str:
    labels = node.metadata.labels
    return labels.get(ZONE) or labels.get(OLD_ZONE, "")
