"""`explain --make-room`, for a person and as data."""

from collections import Counter
from dataclasses import replace
from typing import Any

import msgspec

from kuberth.planning.moving.answers import Room
from kuberth.pods.cache.usage import Usage
from kuberth.reports.drain import arrivals, moves_table
from kuberth.reports.nodes import node_map
from kuberth.reports.page import Mark, Page, Table
from kuberth.reports.plans import blockers_table, pod_notes
from kuberth.reports.text import counted, some


def room_data(room: Room) -> dict[str, Any]:
    """Return the keys that an explanation's entry gains."""
    rest = msgspec.to_builtins(room)
    verdict = {"feasible": room.feasible, "provenFewest": room.proven_fewest}
    return {"moves": rest.pop("moves"), "room": verdict | rest}


def room_page(subject: str, room: Room, before: Usage, after: Usage, wide: bool) -> Page:
    blocked = Counter(each.node for each in room.blockers)
    marks: dict[str, Mark] = dict.fromkeys(blocked, "blocked")
    gets = Counter(room.placements.values())
    notes = arrivals(room.moves) | {
        n: f"Blocked by {counted(k, 'pod')}" for n, k in blocked.items()
    }
    notes |= {node: f"Takes {counted(pods, 'waiting pod')}" for node, pods in gets.items()}
    tables = [
        replace(moves_table(room.moves), leads=True),  # The answer says "these pods".
        Table("Waiting pods", ["WAITING POD", "GOES TO"], list(room.placements.items()), "pod"),
        blockers_table(room.blockers, wide),
    ]
    maps = [node_map(before, after, marks, notes, lambda: pod_notes(room.moves, room.blockers))]
    return Page("Make room", _answer(subject, room, wide), room.feasible, tables, maps)


def _answer(subject: str, room: Room, wide: bool) -> list[str]:
    reason = room.reason.removesuffix(".")
    match room.outcome:
        case "fits":
            why = "fits as things are" if room.pods else "has no waiting pod"
            return [f"Nothing has to move: {subject} {why}."]
        case "impossible":
            return [f"No moves make room for {subject}: {reason}."]
        case "notFound":
            return [f"The search found no moves that make room for {subject}: {reason}."]
        case "unknown":
            return [f"Whether moves make room for {subject} is unknown: {reason}."]
    count, waves = len(room.moves), max(move.wave for move in room.moves)
    pods = "this pod" if count == 1 else f"these {count:,} pods"
    lead = f"{room.domain} is closest to having room: move" if room.domain else "Move"
    pace = f" in {waves:,} waves" if waves > 1 else ""
    lines = [
        f"{lead} {pods}{pace}, and {subject} fits.",
        "That is proven to be the fewest moves."
        if room.proven_fewest
        else f"That is not proven to be the fewest. Any plan needs at least {room.at_least:,}.",
        f"Keep {some(room.cordoned, wide)} cordoned during the moves, as `kuberth execute` does.",
    ]
    if room.reopened:
        nodes = some(room.reopened, wide)
        lines.append(f"Uncordon {nodes} after wave {room.reopened_after}, for the later moves.")
    if room.restarted:
        lines.append(f"Jobs lose the progress of {counted(len(room.restarted), 'pod')}.")
    return lines
