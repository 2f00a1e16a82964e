"""Divides the selected clusters into decision groups, and those into PlacementDecisions."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from kuberth.cel import names
from kuberth.framework.columns import Rows
from kuberth.ocm.attempt import PlacementAttempt, PlacementError
from kuberth.ocm.hub import Hub
from kuberth.ocm.kinds import GROUP_INDEX_LABEL, GROUP_NAME_LABEL, PlacementDecision
from kuberth.ocm.selectors import select

T = TypeVar("T", Rows, list[str])

DECISION_SIZE = 100
LARGE = 500
_PERCENTAGE = re.compile(r"[+-]?(\d{1,99}\.?\d*|\.\d+)%", re.A)


class DecisionGroup(NamedTuple):
    """Selected clusters that are rolled out to together. `number` is its decisionGroupIndex."""

    number: int
    name: str
    decisions: dict[str, list[str]]
    """The clusters of each PlacementDecision."""


def divide(
    attempt: PlacementAttempt, rows: Rows
) -> tuple[list[DecisionGroup], PlacementError | None]:
    """Divide the selected rows into groups, keeping their order.

    If the group strategy is invalid, it returns the groups made so far and the fault.
    """
    groups: list[DecisionGroup] = []
    hub, placement, made = attempt.hub, attempt.placement.name, 0
    try:
        for name, members in _members(attempt, rows):
            pages = _pages(hub, members)
            decisions = {
                decision_name(placement, n): page for n, page in enumerate(pages, made + 1)
            }
            groups.append(DecisionGroup(len(groups), name, decisions))
            made += len(pages)
    except ValueError as error:
        return groups, PlacementError("", error)
    return groups, None


def decision_name(placement: str, number: int) -> str:
    return f"{placement}-decision-{number}"


def as_published(decisions: Iterable[PlacementDecision]) -> list[DecisionGroup]:
    """Read the groups back from the labels of existing PlacementDecisions."""
    groups: dict[tuple[int, str], dict[str, list[str]]] = {}
    for each in sorted(decisions, key=lambda each: (len(each.name), each.name)):
        labels = each.metadata.labels
        index = labels.get(GROUP_INDEX_LABEL, "")
        number = int(index) if re.fullmatch("[0-9]{1,9}", index) else 0
        groups.setdefault((number, labels.get(GROUP_NAME_LABEL, "")), {})[each.name] = each.clusters
    return [DecisionGroup(*group, groups[group]) for group in sorted(groups)]


def clusters_of(groups: Sequence[DecisionGroup]) -> list[str]:
    """Return the names of all the groups' clusters, in order."""
    return [name for group in groups for page in group.decisions.values() for name in page]


def _pages(hub: Hub, rows: Rows) -> list[list[str]]:
    def cut() -> list[list[str]]:
        return _cut(hub.names[rows].tolist(), DECISION_SIZE) or [[]]

    # Many placements take the same whole fleet, and a copy for each would fill the memory.
    return hub.shared(("pages", rows.tobytes()), None, cut) if len(rows) > LARGE else cut()


def _members(attempt: PlacementAttempt, rows: Rows) -> Iterator[tuple[str, Rows]]:
    strategy = attempt.placement.spec.decision_strategy.group_strategy
    size, is_empty = _size(strategy.clusters_per_decision_group, len(rows)), not len(rows)
    for group in strategy.decision_groups:
        if problem := names.label_value(group.group_name):
            raise ValueError(f"groupName {problem}")
        is_in = select(group.group_cluster_selector, attempt).passing[rows]
        yield from ((group.group_name, part) for part in _cut(rows[is_in], size))
        rows = rows[~is_in]
    yield from (("", part) for part in ([rows] if is_empty else _cut(rows, size)))


def _size(written: int | str, selected: int) -> int:
    if isinstance(written, str):
        if not _PERCENTAGE.fullmatch(written):
            raise ValueError(f"{written} invalid type: string is not a percentage")
        written = math.ceil(float(written[:-1]) / 100 * selected)
    return written if written > 0 else max(selected, 1)


def _cut(items: T, size: int) -> list[T]:
    if 0 < len(items) <= size:
        return [items]
    return [items[start : start + size] for start in range(0, len(items), size)]
