"""Answers as JSON and YAML. Scripts rely on these keys: add more, and change none."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from kuberth.framework.answers import AllocatedDevice, Candidate, Decision, Explanation
from kuberth.framework.fleet.answers import ClusterCandidate, FleetDecision, FleetExplanation

_AT_ONCE = 256


class Outcome(Struct, rename="camel", gc=False):
    """The `decision` of a pod's entry. An unset field is left out, whereas None is null."""

    node: str | None
    nominated_node: str | None
    victims: tuple[str, ...]
    gpus: tuple[int, ...] | UnsetType = UNSET
    pool: str | UnsetType = UNSET
    lender: str | UnsetType | None = UNSET
    devices: tuple[AllocatedDevice, ...] | UnsetType = UNSET


class PodEntry(Struct, rename="camel", gc=False):
    """One pod among `decisions`. There can be very many, and a struct costs less than a dict."""

    kind: str
    namespace: str
    name: str
    decision: Outcome
    message: str | UnsetType = UNSET
    current_node: str | UnsetType = UNSET


def render(document: object, output: str) -> Iterator[bytes]:
    """Yield the document as `json` or `yaml` text.

    JSON comes in pieces, as the text of a long list can be many times the size of its data.
    """
    if output == "yaml":
        from kuberth.files.yaml_text import dump_yaml

        yield dump_yaml(document).encode()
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


def decision_entries(decisions: Iterable[Decision]) -> list[PodEntry]:
    return list(map(_entry, decisions))


def explanation_entry(explanation: Explanation) -> dict[str, Any]:
    entry: dict[str, Any] = msgspec.to_builtins(_entry(explanation.decision))
    if explanation.current_node:
        entry["currentNode"] = explanation.current_node
    if explanation.pools:
        entry["pools"] = explanation.pools
    if explanation.domains:
        entry["domains"] = explanation.domains
    if explanation.scattered:
        entry["scattered"] = True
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
    if decision.refused_affinities:
        entry["refusedAffinities"] = decision.refused_affinities
    if decision.node_counts:
        entry["nodeCounts"] = decision.node_counts
    return entry


def fleet_explanation_entry(explanation: FleetExplanation) -> dict[str, Any]:
    candidates = {name: _cluster(each) for name, each in explanation.candidates.items()}
    affinities = {
        term: {name: _cluster(each) for name, each in judged.items()}
        for term, judged in explanation.affinities.items()
    }
    return fleet_entry(explanation.decision) | {
        "candidates": candidates,
        **({"affinities": affinities} if affinities else {}),
        "notes": explanation.notes,
    }


def _cluster(candidate: ClusterCandidate) -> dict[str, Any]:
    if not candidate.feasible:
        reasons = list(dict.fromkeys(each.reason for each in candidate.obstacles))
        return {"feasible": False, "reasons": reasons, "obstacles": candidate.obstacles}
    room = {} if candidate.room is None else {"room": candidate.room}
    return {"feasible": True, "scores": candidate.scores, "total": candidate.total} | room


def _entry(decision: Decision) -> PodEntry:
    made = Outcome(decision.node, decision.nominated_node, decision.victims, decision.gpus or UNSET)
    if decision.pool:
        made.pool, made.lender = decision.pool, decision.lender
    if decision.devices:
        made.devices = decision.devices
    message = decision.message or UNSET
    return PodEntry(decision.kind, decision.namespace, decision.name, made, message)


def _candidate(candidate: Candidate) -> dict[str, Any]:
    if candidate.feasible:
        return {"feasible": True, "scores": candidate.scores, "total": candidate.total}
    return {"feasible": False, "reasons": candidate.reasons}
