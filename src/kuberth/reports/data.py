"""Answers as JSON and YAML. Scripts rely on these keys: add more, and change none."""

from collections.abc import Iterable
from typing import Any

import msgspec

from kuberth.framework.answers import Candidate, Decision, Explanation
from kuberth.framework.fleet_answers import ClusterCandidate, FleetDecision, FleetExplanation


def render(document: object, output: str) -> bytes:
    if output == "yaml":
        from kuberth.files.yaml_text import dump_yaml

        return dump_yaml(msgspec.to_builtins(document)).encode()
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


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
