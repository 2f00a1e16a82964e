"""`compress`, for a person and in kluster-capacity's shape."""

import shlex
from collections import Counter
from datetime import datetime
from typing import Any

from kuberth.planning.compression.answers import Compression
from kuberth.pods.cache.usage import Usage
from kuberth.reports.drain import arrivals, moves_table, moving
from kuberth.reports.kluster import creation_timestamp, stop_reason
from kuberth.reports.nodes import node_map
from kuberth.reports.page import Page, Table
from kuberth.reports.plans import money, pod_notes, safety_data, safety_lines
from kuberth.reports.text import counted, some

_NAMES_IN_A_COMMAND = 12


def is_good(plan: Compression) -> bool:
    """Whether a node can go, and any margins that were asked for are kept."""
    return bool(plan.removed) and (plan.safety is None or plan.safety.holds)


def compress_data(plan: Compression, now: datetime) -> dict[str, Any]:
    causes = Counter(each.cause for each in plan.kept)
    reasons = ", ".join(f"{nodes} {cause}" for cause, nodes in sorted(causes.items()))
    stop = "LimitReached" if causes["LimitReached"] else "FailedSelectNode"
    status = {
        "creationTimestamp": creation_timestamp(now),
        "stopReason": stop_reason(stop, f"{counted(len(plan.kept), 'node')} kept: {reasons}"),
        "scaleDownNodeNames": plan.removed,
        "SelectNodeCount": len(plan.removed) + causes["NoRoom"],
        "schedulerCount": len(plan.moves),
        "failedSchedulerCount": causes["NoRoom"],
        "moves": plan.moves,
        "kept": plan.kept,
        "lowerBound": plan.lower_bound,
        "groups": plan.groups,
        "safety": safety_data(plan.safety),
        "caveats": plan.caveats,
    }
    return {"status": status | ({"cost": plan.cost} if plan.cost else {})}


def compress_page(plan: Compression, before: Usage, after: Usage) -> Page:
    notes = {each.node: f"Stays: {each.reason}" for each in plan.kept}
    notes |= {node: f"{text}. {notes[node]}" for node, text in arrivals(plan.moves).items()}
    leaving = Counter(move.source for move in plan.moves)
    removed = [(node, leaving[node]) for node in plan.removed]
    tables = [
        Table("Nodes to cordon", ["CORDON", "PODS TO MOVE"], removed, "node"),
        moves_table(plan.moves),
        Table(
            "Nodes that stay",
            ["STAYS", "WHY"],
            [(k.node, k.reason) for k in plan.kept],
            "node",
            leads=not plan.removed,
        ),
        _groups(plan),
    ]
    gone = set(plan.removed)
    rest = after.only([row for row, node in enumerate(after.nodes) if node.name not in gone])
    nodes = node_map(
        before, rest, dict.fromkeys(plan.removed, "removed"), notes, lambda: pod_notes(plan.moves)
    )
    emptied = {tile.group for tile in nodes.tiles} - {t.group for t in nodes.tiles if t.after}
    return Page("Compress", _answer(plan, sorted(emptied - {""})), is_good(plan), tables, [nodes])


def _groups(plan: Compression) -> Table:
    header = ["NODE GROUP", "INSTANCE TYPE", "CAPACITY", "BEFORE", "AFTER"]
    rows = [
        [each.group or "-", each.instance_type or "-", each.capacity_type, each.before, each.after]
        + ([money(each.saving or 0, plan.cost.unit)] if plan.cost else [])
        for each in plan.groups
        if any(other.group or other.instance_type for other in plan.groups)
    ]
    title = "Savings by node group" if plan.cost else "Node groups"
    return Table(title, header + ["SAVING"] * bool(plan.cost), rows, "group")


def _answer(plan: Compression, emptied_zones: list[str]) -> list[str]:
    gone, kept, bound = len(plan.removed), len(plan.kept), plan.lower_bound
    if gone:
        lines = [f"{gone:,} of {counted(gone + kept, 'node')} can go: {moving(plan.moves)}."]
    else:
        lines = ["No node can go."]
    safety = plan.safety
    has_margins = safety is not None and bool(safety.survive or safety.headroom)
    if kept == bound:
        lines.append(f"No placement needs fewer than the {kept:,} that stay.")
    else:
        aside = ", even with no room to spare" * has_margins
        lines.append(f"It keeps {kept:,}, and no placement needs fewer than {bound:,}{aside}.")
    if cost := plan.cost:
        share = f" ({cost.saving / cost.before:.0%})" if cost.before else ""
        lines.append(
            f"The cost goes from {money(cost.before)} to {money(cost.after)}, saving "
            f"{money(cost.saving, cost.unit)}{share}. "
            f"No placement costs less than {money(cost.lower_bound)}."
        )
    if emptied_zones:
        lines.append(f"No node would be left in {some(emptied_zones, False)}.")
    if gone or has_margins:
        lines += safety_lines(safety)
    lines += plan.caveats
    if safety and not safety.holds:
        return lines  # `execute` refuses such a plan, so nobody is told to carry it out by hand.
    if gone:
        lines.append("Cordon them all, evict wave by wave, and delete the nodes last.")
    if 0 < gone <= _NAMES_IN_A_COMMAND:
        lines.append(f"  kubectl cordon {shlex.join(plan.removed)}")
    return lines
