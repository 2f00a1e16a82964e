"""Answers as JSON and YAML. Scripts rely on these keys: add more, and change none."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from kuberth.framework.answers import Candidate, Decision, Explanation
from kuberth.framework.fleet.answers import ClusterCandidate, FleetDecision, FleetExplanation

_AT_ONCE = 256


def render(document: object, output: str) -> Iterator[bytes]:
    """In pieces, as the text of a long list can be many times the size of its data."""
    if output == "yaml":
        from kuberth.files.yaml_text import dump_yaml

        yield dump_yaml(msgspec.to_builtins(document)).encode()
    elif not isinstance(document, dict):
        yield _json(document) + b"\n"
    else:
        for number, (key, value) in enumerate(document.items()):
            yield b",\n" if number else b"{\n"
            yield from _member(key, value)
        yield b"\n}\n"


def _member(key: str, value: object) -> Iterator[bytes]:
    if not isinstance(value, list) or not value:
        yield _json({key: value}).removeprefix(b"{\n").removesuffix(b"\n}")
        return
    for start in range(0, len(value), _AT_ONCE):
        _, opening, items = _json({key: value[start : start + _AT_ONCE]}).split(b"\n", 2)
        yield (b"," if start else opening) + b"\n" + items.removesuffix(b"\n  ]\n}")
    yield b"\n  ]"


def _json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value))


def decision_entries(decisions: Iterable[Decision]) -> list[dict[str, Any]]:
    return [_entry(decision) for decision in decisions]


def explanation_entry(explanation: Explanation) -> dict[str, Any]:
    entry = _entry(explanation.decision)
    if explanation.current_node:
        entry["currentNode"] = explanation.current_node
    if explanation.pools:
        entry["pools"] = explanation.pools
    return entry | {
        "candidates": {name: _candidate(each) for name, each in explanation.candidates.items()},
        "rejected": explanation.rejected,
        "suggestions": explanation.suggestions,
    }


def fleet_entry(decision: FleetDecision) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "kind": decision.kind,
        "namespace": decision.namespace,
        "name": decision.name,
        "decision": decision.details,
    }
    if decision.message:
        entry["message"] = decision.message
    if decision.node_counts:
        entry["nodeCounts"] = decision.node_counts
    return entry


def fleet_explanation_entry(explanation: FleetExplanation) -> dict[str, Any]:
    candidates = {name: _cluster(each) for name, each in explanation.candidates.items()}
    return fleet_entry(explanation.decision) | {
        "candidates": candidates,
        "notes": explanation.notes,
    }


def _cluster(candidate: ClusterCandidate) -> dict[str, Any]:
    if not candidate.feasible:
        reasons = list(dict.fromkeys(each.reason for each in candidate.obstacles))
        return {"feasible": False, "reasons": reasons, "obstacles": candidate.obstacles}
    room = {} if candidate.room is None else {"room": candidate.room}
    return {"feasible": True, "scores": candidate.scores, "total": candidate.total} | room


def _entry(decision: Decision) -> dict[str, Any]:
    made: dict[str, Any] = {
        "node": decision.node,
        "nominatedNode": decision.nominated_node,
        "victims": decision.victims,
    }
    if decision.gpus:
        made["gpus"] = decision.gpus
    if decision.pool:
        made |= {"pool": decision.pool, "lender": decision.lender}
    entry = {
        "kind": decision.kind,
        "namespace": decision.namespace,
        "name": decision.name,
        "decision": made,
    }
    if decision.message:
        entry["message"] = decision.message
    return entry


def _candidate(candidate: Candidate) -> dict[str, Any]:
    if candidate.feasible:
        return {"feasible": True, "scores": candidate.scores, "total": candidate.total}
    return {"feasible": False, "reasons": candidate.reasons}
