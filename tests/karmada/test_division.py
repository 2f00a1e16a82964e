import pytest

from tests.karmada.dice import FRESH, SCHEDULED
from tests.karmada.fleets import (
    AGGREGATED,
    DUPLICATED,
    DYNAMIC,
    EVEN,
    binding,
    cluster,
    decide,
    modelled,
    only,
    scheduler,
    spread,
    typed,
    weighted,
)

FLEET = [cluster("a", 2), cluster("b", 6), cluster("c", 12)]


@pytest.mark.parametrize(
    ("replicas", "scheduling", "on", "expected"),
    [
        (7, DUPLICATED, None, {"a": 7, "b": 7, "c": 7}),
        (7, None, None, {"a": 7, "b": 7, "c": 7}),
        (7, EVEN, {"c": 7}, {"a": 3, "b": 2, "c": 2}),
        (9, weighted(a=2, b=1), None, {"a": 6, "b": 3}),
        (3, weighted(gone=1), None, {"a": 1, "b": 1, "c": 1}),
        (10, DYNAMIC, None, {"a": 1, "b": 3, "c": 6}),
        (15, DYNAMIC, {"a": 5}, {"a": 6, "b": 3, "c": 6}),
        (3, DYNAMIC, {"a": 4, "b": 2}, {"a": 2, "b": 1}),
        (0, DYNAMIC, {"a": 4}, {}),
        (12, AGGREGATED, None, {"c": 12}),
        (15, AGGREGATED, None, {"b": 5, "c": 10}),
        (3, AGGREGATED, {"a": 1}, {"a": 3}),
        (4, AGGREGATED, {"a": 3, "b": 5}, {"b": 4}),
        (4, AGGREGATED, {"gone": 4}, {"c": 4}),
    ],
)
def test_strategies(replicas, scheduling, on, expected):
    assert decide(FLEET, binding(replicas, scheduling, on=on)).targets == expected


def test_the_uid_chooses_which_way_ties_go():
    def winner(uid):
        wanted = binding(1, EVEN)
        wanted["spec"]["resource"]["uid"] = uid
        return list(decide(FLEET, wanted).targets)

    # FNV-1a of "a" is 0xe40c292c, and of "b" 0xe70c2de5.
    assert [winner(""), winner("a"), winner("b")] == [["a"], ["a"], ["c"]]


def test_a_fresh_start_counts_held_replicas_as_room():
    wanted = binding(4, AGGREGATED, on={"a": 2, "b": 2}, spec=FRESH, status=SCHEDULED)
    assert decide(FLEET, wanted).targets == {"c": 4}


def test_too_little_room_keeps_the_targets():
    outcome = decide(FLEET, binding(30, on={"a": 2}))
    assert (outcome.reason, outcome.targets) == ("Unschedulable", {"a": 2})
    assert outcome.message == (
        "failed to assign replicas: failed to scale up: "
        "Clusters available replicas 20 are not enough to schedule."
    )


def test_empty_propagation_keeps_clusters_without_replicas():
    outcome = decide(FLEET, binding(2, AGGREGATED), empty_workload_propagation=True)
    assert outcome.targets == {"c": 2, "b": 0, "a": 0}


def test_terms_are_tried_onward_and_the_first_failure_stands():
    def outcome(replicas, observed=""):
        terms = [only(name) | {"affinityName": name} for name in "abc"]
        status = {"schedulerObservingAffinityName": observed}
        return decide(FLEET, binding(replicas, clusterAffinities=terms, status=status))

    assert (outcome(5).affinity_name, outcome(5).targets) == ("b", {"b": 5})
    assert outcome(1, "c").targets == {"c": 1}
    assert (outcome(50, "b").affinity_name, len(outcome(50, "b").refused_terms)) == ("b", 2)
    assert "replicas 6 are" in outcome(50, "b").message


def test_overflow_fills_tiers_in_order():
    tiers = [only(name) | {"affinityName": name} for name in "bc"]
    terms = [only("a") | {"affinityName": "home", "overflowAffinities": tiers}]
    assert decide(FLEET, binding(9, clusterAffinities=terms)).targets == {"a": 2, "b": 6, "c": 1}
    assert decide(FLEET, binding(21, clusterAffinities=terms)).reason == "Unschedulable"


def test_static_weights_can_respect_room():
    def outcome(replicas, **fields):
        wanted = binding(replicas, weighted(a=5, b=1), **fields)
        return decide(FLEET, wanted, "StaticWeightsRespectRoom")

    assert outcome(6).targets == {"a": 2, "b": 4}
    assert outcome(6, on={"a": 3}).targets == {"a": 5, "b": 1}
    assert outcome(9).reason == "Unschedulable"


def room(member, *gates, **fields):
    return scheduler([member], *gates).room(typed(binding(**fields))).tolist()


def test_room_from_totals():
    busy = cluster(
        "a", summary={"allocated": {"cpu": "2500m"}, "allocating": {"cpu": 1, "pods": 990}}
    )
    gpu = {"replicaRequirements": {"resourceRequest": {"example.com/gpu": 1}}}
    assert room(busy) + room(busy, cpu="100m") + room(busy, cpu=None) == [6, 10, 10]
    assert room(busy, spec=gpu) == [0]


def test_room_from_models():
    member = modelled("a", {1: 5, 4: 2})
    assert room(member, cpu="3") + room(member, cpu="1m") == [2, 770]
    assert room(member, "-CustomizedClusterResourceModeling", cpu="3") == [333]


def test_components_are_counted_in_sets_only_for_one_cluster():
    parts = [
        {"name": name, "replicas": n, "replicaRequirements": {"resourceRequest": {"cpu": cpu}}}
        for name, n, cpu in (("leader", 1, "3"), ("worker", 2, "1"))
    ]
    fields = {"replicas": 0, "cpu": None, "spec": {"components": parts}}
    single = fields | {"spreadConstraints": [spread("cluster", 1, 1)]}
    gate = "MultiplePodTemplatesScheduling"
    assert room(cluster("a", 12), gate, **single) == [2]
    assert room(modelled("a", {1: 9, 4: 1}), gate, **single) == [1]
    assert decide(FLEET, binding(**single), gate).targets == {"c": 0}
    assert decide(FLEET, binding(**fields), gate).targets.keys() == {"a", "b", "c"}
