"""The engine beside the real kube-scheduler. For a long run: `pytest --worlds 0:500`."""

import warnings

import pytest

import kuberth
from tests.differential.configs import config, feature_gates
from tests.differential.devices import with_devices
from tests.differential.dice import Dice
from tests.differential.oracle import rulings
from tests.differential.worlds import world

# After an early refusal the DRA plugin misses its state, and its error displaces preemption's word.
_DRA_FAULT = " not found"
_DRA_ERROR = 'running "DynamicResources" filter plugin'


def pytest_generate_tests(metafunc):
    first, _, end = metafunc.config.getoption("worlds").rpartition(":")
    metafunc.parametrize("seed", range(int(first or 0), int(end)))


def test_each_pod_is_judged_as_kube_scheduler_judges_it(plane, seed):
    settings = {"config": config(seed), "feature_gates": feature_gates(seed)}
    objects = with_devices(world(seed), Dice(f"devices {seed}")) if seed % 2 else world(seed)
    judged = list(rulings(plane, objects, **settings))
    disagreements = []
    for ruling in judged:
        with warnings.catch_warnings(action="ignore", category=kuberth.InputWarning):
            stored = kuberth.load(*ruling.objects)
            explanation = kuberth.explain(stored, f"Pod/{ruling.pod}", **settings)
        ours, theirs = _comparable(explanation, ruling)
        disagreements += [
            f"{ruling.pod}: {key}\n    ours:   {ours[key]}\n    theirs: {theirs[key]}"
            for key in ours
            if ours[key] != theirs[key]
        ]
    assert len(judged) >= 20
    if disagreements:
        pytest.fail("\n".join(disagreements), pytrace=False)


def _comparable(explanation, ruling):
    """Both answers in one shape, as far as the log shows kube-scheduler's."""
    decision = explanation.decision
    feasible = {name: each for name, each in explanation.candidates.items() if each.feasible}
    ours, theirs = _outcome(decision), _outcome(ruling)
    if ruling.message and ruling.message.endswith(_DRA_FAULT):
        ours["message"] = decision.message and decision.message.partition(" preemption: ")[0]
        theirs["message"] = ruling.message.removesuffix(_DRA_FAULT)
    for each in ours, theirs:
        if (each["message"] or "").startswith(_DRA_ERROR):
            each["message"] = _DRA_ERROR  # The rest names whichever node was filtered first.
    if ruling.scores:
        ours["scores"] = {name: _nonzero(each.scores) for name, each in feasible.items()}
        theirs["scores"] = {
            name: _nonzero(scores) for name, scores in sorted(ruling.scores.items())
        }
        # kube-scheduler draws lots between the best nodes.
        totals = {name: sum(scores.values()) for name, scores in ruling.scores.items()}
        if totals.get(decision.node) == totals[ruling.node]:
            theirs["node"] = decision.node
    elif ruling.node and not _is_nominated(ruling):
        ours["feasible"], theirs["feasible"] = list(feasible), [ruling.node]
    return ours, theirs


def _outcome(answer):
    return {
        "node": answer.node,
        "message": answer.message,
        "nominated": answer.nominated_node,
        "victims": sorted(answer.victims),
    }


def _nonzero(scores):
    return {plugin: score for plugin, score in sorted(scores.items()) if score}


def _is_nominated(ruling):
    """Whether it went to its nominated node, so that no other was tried."""
    pods = (obj for obj in ruling.objects if obj["kind"] == "Pod")
    pod = next(p for p in pods if "{namespace}/{name}".format(**p["metadata"]) == ruling.pod)
    return pod["status"].get("nominatedNodeName") == ruling.node
