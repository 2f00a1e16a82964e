"""`drain` and `resilience`, for a person and as data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from msgspec.structs import asdict

from kuberth.planning.moving.answers import Drain, Loss, Move, Resilience
from kuberth.planning.moving.resilience import BY_NODE
from kuberth.pods.cache.usage import Usage
from kuberth.reports.nodes import node_map
from kuberth.reports.page import Map, Mark, Page, Table
from kuberth.reports.plans import blockers_table, pod_notes
from kuberth.reports.text import counted, some


def drain_data(drain: Drain) -> dict[str, Any]:
    return {"feasible": drain.feasible, **_fields(drain)}


def _fields(answer: Drain | Resilience) -> dict[str, Any]:
    """Every command adds the key `unknown` in the same way, and only if there is any."""
    return {key: value for key, value in asdict(answer).items() if key != "unknown"}


def drain_page(drain: Drain, before: Usage, after: Usage, wide: bool) -> Page:
    subject, moves = some(drain.nodes, False), drain.moves
    if drain.blockers:
        answer = f"Draining {subject} is blocked by {counted(len(drain.blockers), 'pod')}."
        answer += f" {counted(len(moves), 'other')} can move." if moves else ""
    else:
        answer = f"{subject} can be drained: {moving(moves)}."
    if drain.deleted:
        answer += f" {counted(len(drain.deleted), 'pod')} would be deleted for good."
    if drain.restarted:
        answer += f" Jobs lose the progress of {counted(len(drain.restarted), 'pod')}."
    blocked = Counter(each.node for each in drain.blockers)
    marks: dict[str, Mark] = {n: "blocked" if n in blocked else "drained" for n in drain.nodes}
    notes = arrivals(moves) | {n: f"Blocked by {counted(k, 'pod')}" for n, k in blocked.items()}
    tables = [
        moves_table(moves),
        Table("Deleted for good", ["DELETED"], [[pod] for pod in drain.deleted], "pod", leads=True),
        blockers_table(drain.blockers, wide),
    ]
    deleted = dict.fromkeys(drain.deleted, "deleted for good")
    nodes = node_map(
        before, after, marks, notes, lambda: pod_notes(moves, drain.blockers) | deleted
    )
    return Page("Drain", [answer, *drain.caveats], drain.feasible, tables, [nodes])


def moving(moves: Sequence[Move]) -> str:
    if not moves:
        return "no pod has to move"
    verb = "moves" if len(moves) == 1 else "move"
    waves = max(move.wave for move in moves)
    return f"{counted(len(moves), 'pod')} {verb} in {counted(waves, 'wave')}"


def moves_table(moves: Sequence[Move]) -> Table:
    rows = [(move.wave, move.pod, move.source, move.target) for move in moves]
    return Table("Moves", ["WAVE", "POD", "FROM", "TO"], rows, "move")


def arrivals(moves: Sequence[Move]) -> dict[str, str]:
    received = Counter(move.target for move in moves)
    return {node: f"Receives {counted(pods, 'pod')}" for node, pods in received.items()}


def resilience_data(resilience: Resilience) -> dict[str, Any]:
    return {"resilient": resilience.resilient, **_fields(resilience)}


def resilience_page(resilience: Resilience, usage: Usage, wide: bool) -> Page:
    losses = resilience.losses
    harmful = [loss for loss in losses if loss.stranded]
    noun = resilience.by.rpartition("/")[2]
    if harmful:
        worst = f"{harmful[0].name}, which strands {counted(len(harmful[0].stranded), 'pod')}"
        answer = [f"Losing {len(harmful):,} of {counted(len(losses), noun)} would strand pods."]
        answer[0] += f" The worst is {worst}."
    elif resilience.unplaced:
        answer = [f"Losing any one {noun} of {len(losses):,} strands no pod that has a node."]
    elif any(loss.waiting for loss in losses):
        answer = [f"Any one {noun} of {len(losses):,} can be lost, though some pods would wait."]
    else:
        answer = [f"Any one {noun} of {len(losses):,} can be lost: every pod finds another node."]
    if resilience.unplaced:
        answer.insert(0, f"New pods have no node even now: {some(resilience.unplaced, wide)}.")
    if bare := [pod for loss in losses for pod in loss.uncontrolled]:
        answer.append(f"No controller would make these again: {some(bare, wide)}.")
    ranking = [
        (loss.name, len(loss.nodes), loss.displaced, len(loss.stranded))
        for loss in (losses if wide or len(losses) <= 20 else harmful)
    ]
    stranded = [(loss.name, each.pod, each.reason) for loss in harmful for each in loss.stranded]
    workloads = [
        (
            loss.name,
            f"{each.kind} {each.namespace}/{each.name}",
            f"{each.running:,} of {each.replicas:,}",
            each.stranded,
            each.nodes_needed or "-",
            each.reason,
        )
        for loss in losses
        for each in loss.workloads
    ]
    columns = ["LOSS", "WORKLOAD", "RUNNING", "STRANDED", "NODES TO ADD", "REASON"]
    victims = [(loss.name, pod) for loss in losses for pod in loss.preempted]
    tables = [
        Table(
            "Losses", ["LOSS", "NODES", "DISPLACED", "STRANDED"], ranking, noun, leads=bool(harmful)
        ),
        Table("Workloads", columns, workloads, "workload", leads=bool(harmful)),
        Table("Preempted pods", ["LOSS", "PREEMPTED POD"], victims, "preempted pod"),
    ]
    if wide:
        columns = ["LOSS", "STRANDED POD", "REASON"]
        tables.append(Table("Stranded pods", columns, stranded, "stranded pod"))
    maps = [_risk_map(resilience, harmful, usage)]
    return Page("Resilience", [*answer, *resilience.caveats], resilience.resilient, tables, maps)


def _risk_map(resilience: Resilience, harmful: Sequence[Loss], usage: Usage) -> Map:
    notes = {
        node: f"Losing {'it' if resilience.by == BY_NODE else loss.name} strands "
        + counted(len(loss.stranded), "pod")
        for loss in harmful
        for node in loss.nodes
    }

    def stranded() -> dict[str, str]:
        return {
            p.pod: f"stranded if {loss.name} is lost" for loss in harmful for p in loss.stranded
        }

    nodes = node_map(usage, usage, dict.fromkeys(notes, "at risk"), notes, stranded)
    return replace(nodes, stages=("Now", "At risk"))
