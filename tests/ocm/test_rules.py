from datetime import timedelta

import pytest

from kuberth.cel.go_quantity import canonical, parse_quantity
from tests.ocm import hubs
from tests.ocm.deciding import NOW, chosen, decide, totals
from tests.ocm.hubs import GROUP, cluster, decision, policy, predicate, prioritizer, taint

A, B, C = (cluster(name, {"name": name}) for name in "abc")
BAD_SELECTOR = {"matchExpressions": [{"key": "a", "operator": "Gt", "values": ["1"]}]}
BAD_GROUP = {"groupName": "bad", "groupClusterSelector": {"labelSelector": BAD_SELECTOR}}


def test_sets():
    member, leaving = (cluster(name, {f"{GROUP}/clusterset": "team"}) for name in ("in", "gone"))
    leaving["metadata"]["deletionTimestamp"] = hubs.NOW
    nobody = hubs.cluster_set("nobody", {})
    del nobody["spec"]["clusterSelector"]["labelSelector"]
    world = A, member, leaving, hubs.cluster_set("team"), nobody, hubs.cluster_set("unbound", {})
    world += hubs.binding("team"), hubs.binding("nobody"), hubs.binding("missing")
    assert chosen(*world) == "a in"
    assert chosen(*world, clusterSets=["team", "unbound"]) == "in"
    assert decide(*world, clusterSets=["nobody"]).satisfied.reason == "AllManagedClusterSetsEmpty"
    message = "None of ManagedClusterSets [unbound,missing] is bound to placement namespace"
    assert decide(*world, clusterSets=["unbound", "missing"]).satisfied.message == message


def test_a_bad_set_takes_no_cluster_away():
    outcome = decide(A, decision("app", "a"), hubs.cluster_set("all", BAD_SELECTOR))
    assert (outcome.is_kept, outcome.selected, outcome.misconfigured.holds) == (True, 1, False)
    assert "ManagedClusterSet all has a bad selector" in outcome.satisfied.message


def test_any_predicate_will_do_but_only_whole():
    world = cluster("a", {"x": "1"}, {"y": "1"}), cluster("b", {"x": "1"}), C
    both = predicate({"x": "1"}, {"y": ["1"]})
    assert chosen(*world, predicates=[both]) == "a"
    assert chosen(*world, predicates=[both, predicate({"name": "c"})]) == "a c"


@pytest.mark.parametrize(
    ("toleration", "seconds", "expected"),
    [
        ({"key": "other"}, 0, "old soft"),
        ({"key": "k", "value": "v"}, 0, "hard new old soft"),
        ({"key": "k"}, 0, "old soft"),
        ({"key": "k", "operator": "exists"}, 0, "old soft"),
        ({"operator": "Exists", "effect": "NoSelect"}, 0, "hard old soft"),
        ({"operator": "Exists", "tolerationSeconds": 60}, 59, "hard new old soft"),
        ({"operator": "Exists", "tolerationSeconds": 60}, 60, "old soft"),
        ({"operator": "Exists", "tolerationSeconds": 9_999_999_999}, 0, "old soft"),
    ],
)
def test_taints(toleration, seconds, expected):
    effects = {"hard": "NoSelect", "soft": "PreferNoSelect"} | dict.fromkeys(
        ["new", "old"], "NoSelectIfNew"
    )
    world = [cluster(name, taints=[taint("k", effects[name], value="v")]) for name in effects]
    now = NOW + timedelta(seconds=seconds)
    assert (
        chosen(*world, decision("app", "old", "hard"), tolerations=[toleration], now=now)
        == expected
    )


def test_balance_counts_every_namespace_and_departed_clusters_but_not_itself():
    others = [decision(f"p{n}", "gone", *"aab"[n], namespace=f"n{n}") for n in range(3)]
    world = A, B, C, *others, decision("app", "c")
    assert totals(*world, prioritizerPolicy=policy("Exact", Balance=1)) == {
        "a": -32,
        "b": 32,
        "c": 100,
    }
    assert totals(*world)["c"] == 200


def test_resources_are_scaled_over_the_feasible_clusters():
    sized = [cluster(name, cpu=cpu) for name, cpu in {"a": "500m", "b": 1, "c": 2}.items()]
    no_capacity = cluster("d", cpu=9)
    del no_capacity["status"]["capacity"]
    huge = cluster("e", cpu=99, taints=[taint("k")])
    by_cpu = policy("Exact", ResourceAllocatableCPU=-1)
    assert totals(*sized, no_capacity, huge, prioritizerPolicy=by_cpu) == {
        "a": 100,
        "b": 33,
        "c": -100,
        "d": 0,
    }
    assert totals(sized[0], prioritizerPolicy=by_cpu) == {"a": -100}


def test_a_score_holds_up_to_its_time_and_a_repeated_add_on_counts_twice():
    world = A, B, hubs.score("a", "load", hubs.NOW, free=7)
    repeats = [prioritizer(*each) for each in [("load/free", 1), ("load/free", 2), ("Balance", 5)]]
    weights = {"configurations": [*repeats, prioritizer("Balance", 0), prioritizer("Unknown", 0)]}
    assert totals(*world, prioritizerPolicy=weights) == {"a": 21, "b": 0}
    assert totals(*world, prioritizerPolicy=weights, now=NOW + timedelta(seconds=1))["a"] == 0


def test_ties_go_by_name_and_a_shortfall_is_counted():
    assert chosen(C, B, A, decision("app", "c"), numberOfClusters=2) == "a c"
    assert decide(A, numberOfClusters=3).satisfied.message == "2 cluster decisions unscheduled"
    assert decide(A, numberOfClusters=0).satisfied.reason == "NoManagedClusterMatched"


def test_groups_are_cut_and_their_decisions_numbered_throughout():
    world = [cluster(f"c{n:03}", {"ring": str(min(n, 1))}) for n in range(250)]
    strategy = hubs.groups("50%", hubs.group("none", ring="9"), hubs.group("canary", ring="0"))
    groups = decide(*world, decisionStrategy=strategy).groups
    sizes = [(g.number, g.name, {k[-1]: len(v) for k, v in g.decisions.items()}) for g in groups]
    assert sizes == [
        (0, "canary", {"1": 1}),
        (1, "", {"2": 100, "3": 25}),
        (2, "", {"4": 100, "5": 24}),
    ]


@pytest.mark.parametrize(
    ("spec", "message", "left"),
    [
        ({"predicates": [predicate({"a b": "c"})]}, "Predicate:'a b' is not a label's key", []),
        ({"predicates": [predicate(cel=["1 + 'a'"])]}, "Predicate:compilation failed", []),
        ({"tolerations": [{"value": "x"}]}, "TaintToleration:If the key is empty", []),
        ({"prioritizerPolicy": policy(Spread=1)}, ":incorrect builtin prioritizer: Spread", []),
        ({"prioritizerPolicy": policy("All")}, ":incorrect prioritizer policy mode: All", []),
        ({"decisionStrategy": hubs.groups("half")}, ":half invalid type", []),
        (
            {"decisionStrategy": hubs.groups(1, hubs.group("ok", name="b"), BAD_GROUP)},
            ":'Gt'",
            ["b"],
        ),
        ({"numberOfClusters": -1}, ":numberOfClusters must not be negative", ["a"]),
    ],
)
def test_misconfiguration(spec, message, left):
    world = A, B, decision("app", "a")
    assert decide(*world, **spec).misconfigured.message.startswith(message)
    assert chosen(*world, **spec).split() == left
    assert chosen(*world, gates=["KeepLastGoodDecision"], **spec) == "a"


def test_a_filter_that_no_cluster_reaches_checks_nothing():
    spec = {"predicates": [predicate({"name": "z"})], "tolerations": [{"value": "x"}]}
    assert not decide(A, **spec).misconfigured.holds
    assert not decide(predicates=[predicate(cel=["("])]).misconfigured.holds


@pytest.mark.parametrize(
    ("text", "again", "approximately"),
    [("0.3", "300m", 0.30000000000000004), ("2048Mi", "2Gi", 2.0**31), ("12e6", "12e6", 12e6)],
)
def test_quantities_are_gos(text, again, approximately):
    assert (canonical(text), float(parse_quantity(text))) == (again, approximately)
