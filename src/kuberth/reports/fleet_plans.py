"""`drain` and `resilience` for fleets, for a person and as data."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import msgspec

from kuberth.planning.fleets.answers import (
    FleetBlocker,
    FleetGroup,
    FleetMove,
    FleetPlan,
    FleetResilience,
    FleetSubject,
)
from kuberth.planning.fleets.baseline import Baseline
from kuberth.planning.fleets.differences import Outlook
from kuberth.planning.fleets.domains import BY_CLUSTER
from kuberth.planning.fleets.losses import replicas_of
from kuberth.reports.fleet import load_table, node_count_table, spread_text
from kuberth.reports.fleet_map import Holdings, by_kind
from kuberth.reports.page import Map, Mark, Page, Table
from kuberth.reports.text import counted, some

_LOSSES_SHOWN = 20
GROUPS_HEADER = "REGROUPED", "GROUP", "BEFORE", "AFTER"


def plan_data(plan: FleetPlan) -> dict[str, Any]:
    return {"feasible": plan.feasible, **msgspec.to_builtins(plan)}


def passes(plan: FleetPlan, strict: bool) -> bool:
    """Whether --check passes."""
    return plan.feasible and not (strict and plan.overloaded)


def drain_page(
    now: Baseline, found: Outlook, first: Sequence[str], is_good: bool, wide: bool
) -> Page:
    """`first` names the changes that come before the drain."""
    plan, after, names = found.plan, found.after, some(found.drained, wide)
    opening = f"After {' and '.join(first)}, " if first else ""
    if plan.blockers:
        moved = f", and moves {amount(plan.moves)}" if plan.moves else ""
        verb = "draining" if first else "Draining"
        answer = [f"{opening}{verb} {names} strands {_stranding(plan.blockers)}{moved}."]
    else:
        answer = [f"{opening}{names} can be drained: {_moving(plan.moves)}."]
    if reduced := {each.subject for each in plan.dropped}:
        verb = "runs" if len(reduced) == 1 else "run"
        answer.append(f"{by_kind(reduced)} merely {verb} on fewer clusters.")
    if plan.regrouped:
        answer.append(
            f"The decision groups of {by_kind(r.subject for r in plan.regrouped)} change."
        )
    answer += [*_overloading(plan.overloaded, wide), *starting_point(now, wide)]
    holdings, blocked = holdings_of(plan), {each.subject for each in plan.blockers}
    ends = [
        (each.subject, spread_text(each.start, wide), end_text(each, each.subject in blocked, wide))
        for each in plan.subjects
        if wide or each.start != each.end or each.subject in blocked
    ]
    moves = [(m.subject, m.source or "-", m.target, m.replicas or "-") for m in plan.moves]
    dropped = [(each.subject, each.source, each.replicas or "-") for each in plan.dropped]
    blockers = [(b.subject, spread_text(b.clusters, wide), b.reason) for b in plan.blockers]
    tables = [
        Table("Where things go", ["SUBJECT", "STARTS ON", "ENDS ON"], ends, "subject"),
        Table("Moves", ["MOVES", "FROM", "TO", "REPLICAS"], moves, "move"),
        Table(
            "Copies that need no replacement", ["LOSES A COPY", "ON", "REPLICAS"], dropped, "row"
        ),
        Table("Stranded", ["STRANDED", "WAS ON", "REASON"], blockers, "blocker", leads=True),
        Table("Decision groups", GROUPS_HEADER, list(group_rows(plan, wide)), "group"),
        *([holdings.table()] if wide else []),
        node_count_table(after.decisions),
        load_table(after.clusters),
    ]
    return Page("Drain", answer, is_good, tables, [plan_map(now, found, holdings)])


def end_text(subject: FleetSubject, is_blocked: bool, wide: bool) -> str:
    text = "the same" if subject.end == subject.start else spread_text(subject.end, wide)
    return text + " (not placed)" * is_blocked


def group_rows(plan: FleetPlan, wide: bool) -> Iterator[tuple[str, int, str, str]]:
    """Yield a row under GROUPS_HEADER for each decision group that changes."""

    def text(group: FleetGroup | None) -> str:
        if group is None:
            return "-"
        return f"{group.name}: " * bool(group.name) + (some(group.clusters, wide) or "empty")

    for each in plan.regrouped:
        for index, (old, new) in enumerate(zip_longest(each.before, each.after)):
            if old != new:
                yield each.subject, index, text(old), text(new)


def _stranding(blockers: Collection[FleetBlocker]) -> str:
    return _amount({each.subject for each in blockers}, sum(map(replicas_of, blockers)))


def _moving(moves: Collection[FleetMove]) -> str:
    verb = "moves" if len({each.subject for each in moves}) == 1 else "move"
    return f"{amount(moves)} {verb}" if moves else "nothing has to move"


def amount(moves: Collection[FleetMove]) -> str:
    return _amount({each.subject for each in moves}, sum(each.replicas or 0 for each in moves))


def _amount(subjects: Collection[str], replicas: int) -> str:
    return by_kind(subjects) + (f" ({counted(replicas, 'replica')})" if replicas else "")


def _overloading(clusters: Sequence[str], wide: bool) -> Iterator[str]:
    if clusters:
        yield f"More replicas than fit are sent to {some(clusters, wide)}, and would stay Pending."


def starting_point(baseline: Baseline, wide: bool) -> Iterator[str]:
    if due := [each.subject for each in baseline.decisions if each.clusters != each.previous]:
        yield f"This starts after placing what was due anyway: {by_kind(due)}."
    if baseline.start_differs:
        yield (
            f"The start differs from the single pass of schedule for "
            f"{some(baseline.start_differs, wide, 2)}, as it takes more passes to settle."
        )
    if baseline.unplaced:
        yield f"Not placed even now: {some(baseline.unplaced, wide, 2)}."


def holdings_of(plan: FleetPlan) -> Holdings:
    return Holdings(
        {each.subject: each.start for each in plan.subjects},
        {each.subject: each.end for each in plan.subjects},
    )


def plan_map(now: Baseline, found: Outlook, holdings: Holdings) -> Map:
    plan = found.plan
    troubles = dict.fromkeys(plan.overloaded, "Is sent more replicas than fit")
    for name in {name for each in plan.blockers for name in each.clusters}:
        troubles[name] = (
            f"Strands {by_kind(b.subject for b in plan.blockers if name in b.clusters)}"
        )
    return _marked(holdings.map(now.loads, found.after.clusters), troubles)


def _marked(shown: Map, troubles: Mapping[str, str], mark: Mark = "blocked") -> Map:
    tiles = [
        replace(tile, mark=mark, note=f"{troubles[tile.name]}. {tile.note}")
        if tile.name in troubles
        else tile
        for tile in shown.tiles
    ]
    return replace(shown, tiles=tiles)


def resilience_data(resilience: FleetResilience) -> dict[str, Any]:
    return {"resilient": resilience.resilient, **msgspec.to_builtins(resilience)}


def resilience_page(
    resilience: FleetResilience, baseline: Baseline, is_good: bool, wide: bool
) -> Page:
    losses, noun = resilience.losses, resilience.by.rpartition("/")[2]
    harmful = [loss for loss in losses if loss.stranded]
    if harmful:
        worst = f"{harmful[0].name}, which strands {_stranding(harmful[0].stranded)}"
        answer = [
            f"Losing {len(harmful):,} of {counted(len(losses), noun)} would strand something."
        ]
        answer[0] += f" The worst is {worst}."
    else:
        answer = [f"Any one {noun} of {len(losses):,} can be lost: nothing is stranded."]
    if crowding := [loss.name for loss in losses if loss.overloaded]:
        answer.append(f"Some cluster is sent more than fits on the loss of {some(crowding, wide)}.")
    answer += starting_point(baseline, wide)
    header = ["LOSS", "CLUSTERS", "DISPLACED", "STRANDED", *["OVERLOADS"] * bool(crowding)]
    ranking = [
        (
            loss.name,
            len(loss.clusters),
            loss.displaced,
            len(loss.stranded),
            some(loss.overloaded, wide) or "-",
        )[: len(header)]
        for loss in losses
        if wide or len(losses) <= _LOSSES_SHOWN or loss.stranded or loss.overloaded
    ]
    stranded = [
        (loss.name, b.subject, spread_text(s.start, wide), spread_text(s.end, wide), b.reason)
        for loss in harmful
        for b, s in zip(loss.stranded, loss.subjects, strict=True)
    ]
    holdings = Holdings(resilience.start, resilience.start)
    tables = [
        Table("Losses", header, ranking, noun, leads=bool(harmful)),
        Table(
            "Stranded",
            ["LOSS", "STRANDED", "STARTS ON", "ENDS ON", "REASON"],
            stranded,
            "row",
            leads=True,
        ),
        *([holdings.table()] if wide else []),
    ]
    risks = {
        name: f"Losing {'it' if resilience.by == BY_CLUSTER else loss.name} strands "
        + _stranding(loss.stranded)
        for loss in harmful
        for name in loss.clusters
    }
    shown = _marked(holdings.map(baseline.loads, baseline.loads), risks, "at risk")
    return Page("Resilience", answer, is_good, tables, [replace(shown, stages=("Now", "At risk"))])
