"""`check` beside the real controller manager. For a long run: `pytest --rollouts 0:300`."""

import random

import pytest

import kuberth
from tests.differential.rollouts import case, roll_out

_AT_ONCE = 15
_TIE_ORDERS = 20


def pytest_generate_tests(metafunc):
    first, _, end = metafunc.config.getoption("rollouts").rpartition(":")
    seeds = range(int(first or 0), int(end))
    batches = [seeds[start : start + _AT_ONCE] for start in range(0, len(seeds), _AT_ONCE)]
    metafunc.parametrize("seeds", batches, ids=lambda batch: f"{batch.start}:{batch.stop}")


def test_each_rollout_ends_as_under_the_real_controllers(plane, seeds):
    cases, disagreements = [case(seed) for seed in seeds], []
    for each, (dump, theirs) in zip(cases, roll_out(plane, cases), strict=True):
        ours = [_predicted(dump, each.after, None)]
        # The real ones draw lots between equal nodes, and between equal pods to delete.
        if theirs not in ours:
            ours += (_predicted(dump, each.after, order) for order in range(_TIE_ORDERS))
        if theirs not in ours:
            disagreements.append(f"{each.namespace}: ours {sorted(set(ours))}, theirs {theirs}")
    if disagreements:
        pytest.fail("\n".join(disagreements), pytrace=False)


def _predicted(dump, change, seed):
    if seed is not None:
        dump = random.Random(seed).sample([_ageless(obj) for obj in dump], len(dump))
    [workload] = kuberth.check(*dump, change, seed=seed).workloads
    return workload.outcome, workload.updated


def _ageless(obj):
    if obj["kind"] != "Pod":
        return obj
    return obj | {"metadata": obj["metadata"] | {"creationTimestamp": None}}
