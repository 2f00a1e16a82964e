import random
from collections import Counter
from datetime import timedelta

import pytest

from tests.ocm import hubs
from tests.ocm.deciding import NOW, chosen, decide
from tests.ocm.hubs import cluster, policy

SPREAD = ["SpreadPolicy"]
ZONED = [cluster(name, {"zone": name[0]}) for name in ("a1", "a2", "a3", "a4", "b1")] + [
    cluster("0")
]


def spread(*keys, when="DoNotSchedule", skew=1):
    terms = {"topologyKeyType": "Label", "whenUnsatisfiable": when, "maxSkew": skew}
    return {"spreadConstraints": [terms | {"topologyKey": key} for key in keys]}


@pytest.mark.parametrize(
    ("wanted", "constraints", "expected"),
    [
        (2, spread("zone"), "a1 b1"),
        (2, spread("zone", skew=2), "a1 a2"),
        (5, spread("zone"), "a1 a2 b1"),
        (None, spread("zone"), "a1 a2 b1"),
        (5, spread("zone", when="ScheduleAnyway"), "a1 a2 a3 a4 b1"),
        (6, spread("zone", when="ScheduleAnyway"), "0 a1 a2 a3 a4 b1"),
        (2, spread("absent", "zone", when="ScheduleAnyway"), "a1 b1"),
        (2, spread("absent"), ""),
        (2, spread("zone", skew=0), ""),
    ],
)
def test_spreading(wanted, constraints, expected):
    spec = {"numberOfClusters": wanted, "spreadPolicy": constraints}
    assert chosen(*ZONED, gates=SPREAD, **spec) == expected
    assert chosen(*ZONED, **spec) == chosen(*ZONED, numberOfClusters=wanted)


@pytest.mark.parametrize("seed", range(20))
def test_no_hard_constraint_is_broken_and_no_pick_is_left(seed):
    dice = random.Random(seed)
    labels = {f"c{n}": {key: str(dice.randrange(3)) for key in "xy"} for n in range(12)}
    skew, wanted = dice.randint(1, 2), dice.randint(1, 12)
    spec = {"numberOfClusters": wanted, "spreadPolicy": spread("x", "y", skew=skew)}
    picked = chosen(*map(cluster, labels, labels.values()), gates=SPREAD, **spec).split()

    def is_even(names):
        counts = {key: Counter(labels[name][key] for name in names) for key in "xy"}
        sizes = [[counts[key][each[key]] for each in labels.values()] for key in "xy"]
        return all(max(each) - min(each) <= skew for each in sizes)

    assert is_even(picked)
    assert len(picked) == wanted or not any(is_even([*picked, n]) for n in labels.keys() - picked)


def test_new_scores_wait_for_the_limit_but_new_clusters_do_not():
    world = [cluster("a", cpu=1), cluster("b", cpu=2), hubs.decision("app", "a", "b")]
    world[-1]["status"]["decisions"][0]["score"] = 5
    spec = {"sortBy": "Score", "prioritizerPolicy": policy("Exact", ResourceAllocatableCPU=1)}
    assert (chosen(*world, **spec), decide(*world, **spec).scores) == ("a b", {})

    spec |= {"gates": ["SortByScore"], "status": {"lastScoreUpdateTime": hubs.NOW}}
    early, late = (decide(*world, **spec, now=NOW + timedelta(seconds=s)) for s in (59, 60))
    assert (early.scores, early.is_rescored) == ({"a": 5, "b": 0}, False)
    assert early.evaluation.attempt.valid_until == NOW.timestamp() + 60
    assert (late.scores, late.is_rescored) == ({"a": -100, "b": 100}, True)
    assert chosen(*world, cluster("c", cpu=3), **spec) == "c b a"
