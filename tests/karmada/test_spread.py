import pytest

from tests.karmada.fleets import DUPLICATED, DYNAMIC, EVEN, binding, cluster, decide, spread

GATE = "ExtendedSpreadConstraints"
RACK = "example.com/rack"
FLEET = [
    cluster("a", 40, region="eu", provider="aws", zones=["eu-1"], labels={RACK: "1"}),
    cluster("b", 30, region="eu", provider="aws", zones=["eu-1"], labels={RACK: "1"}),
    cluster("c", 20, region="eu", provider="gcp", zones=["eu-2"], labels={RACK: "1"}),
    cluster("d", 10, region="us", provider="aws", zones=["us-1"], labels={RACK: "2"}),
    cluster("e", 5, region="ap", provider="gcp", zones=["ap-1"]),
]


def chosen(spreads, *gates, replicas=1, scheduling=DUPLICATED, **fields):
    constraints = [spread(*each) for each in spreads]
    wanted = binding(replicas, scheduling, spreadConstraints=constraints, **fields)
    outcome = decide(FLEET, wanted, *gates, empty_workload_propagation=True)
    return "".join(sorted(outcome.targets)) if outcome.succeeded else outcome.message.split(": ")[1]


@pytest.mark.parametrize(
    ("spreads", "expected"),
    [
        ([("cluster", 1, 2)], "ab"),
        ([("cluster", 1, 0)], "no clusters available to schedule"),
        (
            [("cluster", 6, 6)],
            "the number of feasible clusters is less than spreadConstraint.MinGroups",
        ),
        ([("region", 2, 2), ("cluster", 2, 3)], "abe"),
        ([("region", 1, 3), ("cluster", 4, 4)], "abce"),
        (
            [("region", 4, 4)],
            "the number of feasible region is less than spreadConstraint.MinGroups",
        ),
        ([("zone", 2, 2), ("cluster", 2, 2)], "ab"),
        ([(RACK, 2, 2)], "just support cluster and region spread constraint"),
    ],
)
def test_as_karmada(spreads, expected):
    assert chosen(spreads) == expected


def test_a_target_gives_way_only_for_room():
    fields = {"scheduling": DYNAMIC, "on": {"e": 1}}
    assert chosen([("cluster", 2, 2)], replicas=46, **fields) == "ae"
    assert chosen([("cluster", 2, 2)], replicas=47, **fields) == "ab"
    assert chosen([("cluster", 2, 2)], replicas=71, **fields).startswith("no enough resource")


def test_static_weights_override_the_constraints():
    assert chosen([("cluster", 1, 1)], scheduling=EVEN) == "abcde"


@pytest.mark.parametrize(
    ("spreads", "expected"),
    [
        ([("zone", 2, 2), ("cluster", 2, 2)], "ac"),
        ([("provider", 1, 1), ("cluster", 1, 0)], "abd"),
        ([(RACK, 2, 2), ("cluster", 2, 3)], "abd"),
        ([(RACK, 1, 1)], "abc"),
        ([("provider", 2, 2), ("region", 2, 2), ("cluster", 2, 2)], "ae"),
        ([("provider", 1, 1), ("region", 2, 2), ("zone", 3, 3)], "found no clusters that meet all"),
        ([("provider", 3, 3)], "the number of feasible provider is less"),
    ],
)
def test_extended(spreads, expected):
    found = chosen(spreads, GATE)
    assert found == expected or (" " in expected and found.startswith(expected))


def test_extended_spreading_leaves_a_target_that_has_too_little_room():
    spreads = [("provider", 1, 1), ("cluster", 1, 2)]
    assert chosen(spreads, GATE, replicas=20, scheduling=DYNAMIC, on={"e": 1}) == "ce"
    assert chosen(spreads, GATE, replicas=60, scheduling=DYNAMIC, on={"e": 1}) == "ab"
