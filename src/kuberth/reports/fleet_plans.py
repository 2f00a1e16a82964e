"""`drain` and `resilience` for fleets, for a person and as data."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from kuberth.framework.fleet.scheduler import Aftermath, ClusterLoad
from kuberth.planning.fleets.answers import FleetBlocker, FleetMove, FleetPlan, FleetResilience
from kuberth.planning.fleets.baseline import Baseline
from kuberth.planning.fleets.domains import BY_CLUSTER
from kuberth.planning.fleets.losses import replicas_of
from kuberth.reports.fleet import cluster_map, load_table, node_count_table, spread_text
from kuberth.reports.page import Map, Page, Table
from kuberth.reports.text import counted, some

_LOSSES_SHOWN = 20


def plan_data(plan: FleetPlan) -> dict[str, Any]:
    return {"feasible": plan.feasible, **msgspec.to_builtins(plan)}


def drain_page(
    clusters: Sequence[str], plan: FleetPlan, baseline: Baseline, after: Aftermath, wide: bool
) -> Page:
    names = some(clusters, wide)
    if plan.blockers:
        moved = f", and moves {amount(plan.moves)}" if plan.moves else ""
        answer = [f"Draining {names} strands {_stranding(plan.blockers)}{moved}."]
    else:
        answer = [f"{names} can be drained: {_moving(plan.moves)}."]
    if reduced := {each.subject for each in plan.dropped}:
        verb = "runs" if len(reduced) == 1 else "run"
        answer.append(f"{by_kind(reduced)} merely {verb} on fewer clusters.")
    answer += [*_overloading(plan.overloaded, wide), *starting_point(baseline, wide)]
    moves = [(m.subject, m.source or "-", m.target, m.replicas or "-") for m in plan.moves]
    dropped = [(each.subject, each.source, each.replicas or "-") for each in plan.dropped]
    blockers = [(b.subject, spread_text(b.clusters, wide), b.reason) for b in plan.blockers]
    tables = [
        Table("Moves", ["MOVES", "FROM", "TO", "REPLICAS"], moves, "move"),
        Table(
            "Copies that need no replacement", ["LOSES A COPY", "ON", "REPLICAS"], dropped, "row"
        ),
        Table("Stranded", ["STRANDED", "WAS ON", "REASON"], blockers, "blocker"),
        node_count_table(after.decisions),
        load_table(after.clusters),
    ]
    return Page("Drain", answer, plan.feasible, tables, [plan_map(plan, baseline.loads, after)])


def by_kind(subjects: Iterable[str]) -> str:
    """Count the subjects by kind, as in `2 ResourceBindings and 1 Placement`."""
    kinds = Counter(each.partition("/")[0].removeprefix("Cluster") for each in subjects)
    return " and ".join(counted(number, kind) for kind, number in sorted(kinds.items()))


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
        yield f"Decided first, being due anyway: {by_kind(due)}."
    if baseline.unplaced:
        yield f"Not placed even now: {some(baseline.unplaced, wide, 2)}."


def plan_map(plan: FleetPlan, before: Sequence[ClusterLoad], after: Aftermath) -> Map:
    arriving = defaultdict[str | None, set[str]](set)
    for each in plan.moves:
        arriving[each.target].add(each.subject)
    notes = {name: f"Receives {by_kind(own)}" for name, own in arriving.items() if name}
    troubles = dict.fromkeys(plan.overloaded, "Is sent more replicas than fit")
    for name in {name for each in plan.blockers for name in each.clusters}:
        troubles[name] = (
            f"Strands {by_kind(b.subject for b in plan.blockers if name in b.clusters)}"
        )
    return _marked(cluster_map(before, after.clusters), notes, troubles)


def _marked(shown: Map, notes: Mapping[str, str], troubles: Mapping[str, str]) -> Map:
    tiles = [
        replace(tile, mark="blocked", note=troubles[tile.name])
        if tile.name in troubles
        else replace(tile, note=notes.get(tile.name, ""))
        for tile in shown.tiles
    ]
    return replace(shown, tiles=tiles)


def resilience_data(resilience: FleetResilience) -> dict[str, Any]:
    return {"resilient": resilience.resilient, **msgspec.to_builtins(resilience)}


def resilience_page(resilience: FleetResilience, baseline: Baseline, wide: bool) -> Page:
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
        (loss.name, each.subject, spread_text(each.clusters, wide), each.reason)
        for loss in harmful
        for each in loss.stranded
    ]
    tables = [
        Table("Losses", header, ranking, noun),
        Table("Stranded", ["LOSS", "STRANDED", "WAS ON", "REASON"], stranded, "row"),
    ]
    risks = {
        name: f"Losing {'it' if resilience.by == BY_CLUSTER else loss.name} strands "
        + _stranding(loss.stranded)
        for loss in harmful
        for name in loss.clusters
    }
    shown = _marked(cluster_map(baseline.loads, baseline.loads), {}, risks)
    return Page(
        "Resilience", answer, not harmful, tables, [replace(shown, stages=("Now", "At risk"))]
    )
