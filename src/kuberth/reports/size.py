"""`size`, for a person and as data."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from kuberth.planning.sizing.answers import Misfit, Sizing
from kuberth.planning.sizing.size import Sized
from kuberth.reports.data import decision_entries
from kuberth.reports.nodes import node_map, usage_table
from kuberth.reports.page import Lines, Mark, Page, Table
from kuberth.reports.text import counted, some

_WIDE_GAP = 1.1
_OBSTACLES_SHOWN = 4


def sizing_data(answer: Sizing) -> dict[str, Any]:
    """Scripts rely on these keys: add more, and change none."""
    return {
        "count": answer.count,
        "cost": answer.cost,
        "lowerBound": answer.lower_bound,
        "additions": answer.additions,
        "unplaced": answer.unplaced,
        "decisions": decision_entries(answer.placed),
    }


def sizing_page(sized: Sized, largest_first: bool, every_pod: bool) -> Page:
    answer = sized.answer
    marks: dict[str, Mark] = {name: "added" for each in answer.additions for name in each.nodes}
    arrivals: defaultdict[str, list[str]] = defaultdict(list)
    for each in answer.placed:
        arrivals[each.node or ""].append(f"{each.namespace}/{each.name}")
    notes = {node: f"Receives {some(pods, False)}" for node, pods in arrivals.items()}
    tables = [_additions(answer), _misfits(answer, every_pod), usage_table(sized.after, every_pod)]
    if every_pod:
        rows = sorted((each.namespace, each.name, each.node) for each in answer.placed)
        tables.append(Table("Placed pods", ["NAMESPACE", "POD", "NODE"], rows, "pod"))
    return Page(
        "Size",
        list(_sentences(answer, largest_first)),
        is_good=not (answer.additions or answer.unplaced),
        tables=tables,
        maps=[node_map(sized.before, sized.after, marks, notes)],
    )


def _money(amount: float) -> str:
    return np.format_float_positional(amount, 6, trim="-")


def _additions(answer: Sizing) -> Table:
    header = [
        "ADD",
        "SHAPE",
        "INSTANCE TYPE",
        "ZONE",
        *["PRICE", "COST"] * (answer.cost is not None),
    ]
    rows = [
        [each.count, each.shape, each.instance_type or "-", each.zone or "-"]
        + ([] if each.price is None else [_money(each.price), _money(each.price * each.count)])
        for each in answer.additions
    ]
    return Table("Nodes to add", header, rows, "row")


def _misfits(answer: Sizing, wide: bool) -> Table:
    alike: defaultdict[Lines, list[str]] = defaultdict(list)
    for each in answer.unplaced:
        alike[_why(each, wide)].append(each.pod)
    rows = [(Lines(pods if wide else [some(pods, False, 1)]), why) for why, pods in alike.items()]
    return Table("Not placed", ["NOT PLACED", "WHY NO NEW NODE HELPS"], rows, "group")


def _why(misfit: Misfit, wide: bool) -> Lines:
    shapes: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for shape, obstacles in misfit.shapes.items():
        shapes[obstacles].append(shape)
    if len(shapes) == 1 < len(misfit.shapes):
        shapes = defaultdict(list, dict.fromkeys(shapes, ["every shape"]))
    lines = [f"{some(names, wide, 2)}: {', and '.join(why)}" for why, names in shapes.items()]
    if not wide and len(lines) > _OBSTACLES_SHOWN:
        lines[_OBSTACLES_SHOWN:] = ["and more (-o wide lists all)"]
    return Lines(lines or [misfit.message])


def _sentences(answer: Sizing, largest_first: bool) -> Iterator[str]:
    placed, left = len(answer.placed), len(answer.unplaced)
    pods = counted(placed + left, "pending pod")
    fit = (
        f"{placed:,} of {pods} fit"
        if left
        else f"all {pods} fit"
        if placed > 1
        else "the pending pod fits"
    )
    if not answer.additions:
        yield (
            f"No new node helps: {fit}."
            if left
            else f"Add no node: {fit}."
            if placed
            else "Add no node: no pod is waiting for one."
        )
        return
    price = "" if answer.cost is None else f", at a cost of {_money(answer.cost)}"
    yield f"Add {counted(answer.count, 'node')}{price}, and {fit}."
    if largest_first:
        yield "That holds if the largest pods are created first."
    spent, bound = answer.count if answer.cost is None else answer.cost, answer.lower_bound
    if spent <= bound * (1 + 1e-6):
        yield f"No {'fewer' if answer.cost is None else 'cheaper'} nodes can hold them."
        return
    least = counted(int(bound), "node") if answer.cost is None else _money(bound)
    yield f"Even a perfect packing would {'need' if answer.cost is None else 'cost'} at least {least}."
    if spent > _WIDE_GAP * bound and not largest_first:
        yield "Small pods that come first split up the room for large ones: try --largest-first."
