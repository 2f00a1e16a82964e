import pytest

from kuberth.karmada.explain import explain
from kuberth.karmada.scheduler import KarmadaScheduler
from kuberth.karmada.settings import Settings
from tests.karmada.fleets import (
    DUPLICATED,
    binding,
    cluster,
    decide,
    only,
    scheduler,
    spread,
    typed,
)

TAINT = {"key": "repair", "value": "disks", "effect": "NoSchedule"}
FLEET = [
    cluster("a", labels={"env": "prod"}, region="eu", provider="aws", zones=["eu-1", "eu-2"]),
    cluster("b", labels={"env": "test"}, region="us", zones=["us-1"]),
    cluster("c"),
]


def used(clusters, *gates, **fields):
    return "".join(sorted(decide(clusters, binding(1, DUPLICATED, **fields), *gates).targets))


def expression(selector, key, operator, *values):
    return {selector: {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}}


@pytest.mark.parametrize(
    ("affinity", "expected"),
    [
        ({}, "abc"),
        (only("a", "b", "gone") | {"exclude": ["b"]}, "a"),
        ({"labelSelector": {"matchLabels": {"env": "prod"}}}, "a"),
        (expression("labelSelector", "env", "NotIn", "prod"), "bc"),
        (expression("labelSelector", "env", "NotIn"), ""),
        (expression("labelSelector", "env", "NotIn", "not a value"), ""),
        (expression("labelSelector", "env", "Near", "prod"), ""),
        (expression("fieldSelector", "region", "In", "us"), "b"),
        (expression("fieldSelector", "provider", "NotIn", "aws"), "bc"),
        (expression("fieldSelector", "zone", "In", "eu-2"), "a"),
        (expression("fieldSelector", "zone", "NotIn", "eu-2"), "bc"),
        (expression("fieldSelector", "zone", "DoesNotExist"), "c"),
    ],
)
def test_affinity(affinity, expected):
    assert used(FLEET, clusterAffinity=affinity) == expected


@pytest.mark.parametrize(
    ("taint", "toleration", "expected"),
    [
        (TAINT, {"key": "other"}, ""),
        (TAINT, {"key": "repair", "value": "disks"}, "a"),
        (TAINT, {"value": "disks"}, "a"),
        (TAINT, {"operator": "Exists", "effect": "NoExecute"}, ""),
        (TAINT | {"effect": "PreferNoSchedule"}, {"key": "other"}, "a"),
    ],
)
def test_taints(taint, toleration, expected):
    assert used([cluster("a", taints=[taint])], clusterTolerations=[toleration]) == expected


def test_a_target_outlasts_a_taint_and_a_missing_api_but_not_an_eviction():
    clusters = [cluster(name, taints=[TAINT]) for name in "abc"]
    widget = {"apiVersion": "example.com/v1", "kind": "Widget", "name": "web"}
    spec = {"resource": widget, "gracefulEvictionTasks": [{"fromCluster": "b"}]}
    assert used(clusters, on={"a": 1, "b": 1}, spec=spec) == "a"


def test_readiness_counts_only_with_failover():
    clusters = [cluster("a", ready="False"), cluster("b", ready="Unknown")]
    assert used(clusters, on={"a": 1}) == "ab"
    assert used(clusters, "Failover", on={"a": 1}) == "b"


@pytest.mark.parametrize(
    ("allowed", "kept"), [("ab", {"a": 1}), ("b", {"a": 1}), ("nowhere", {}), ("c", {"c": 1})]
)
def test_readiness_alone_never_takes_the_last_clusters(allowed, kept):
    clusters = [cluster("a", ready="False"), cluster("b", ready="False"), cluster("c")]
    web = binding(1, DUPLICATED, on={"a": 1}, clusterAffinity=only(*allowed))
    result = decide(clusters, web, "Failover")
    assert result.targets == kept
    assert result.is_final == ("a" not in kept)


def test_no_fit_clears_the_targets_and_counts_each_cluster_once():
    going = cluster("d", meta={"deletionTimestamp": "2026-01-01T00:00:00Z"})
    clusters = [cluster("a", taints=[TAINT]), cluster("b"), cluster("c"), going]
    wanted = binding(on={"d": 4}, spreadConstraints=[spread("zone", 1, 1)])
    outcome = decide(clusters, wanted)
    assert (outcome.reason, outcome.targets) == ("NoClusterFit", {})
    assert outcome.message == (
        "0/4 clusters are available: 1 cluster(s) had untolerated taint {repair=disks:NoSchedule}, "
        "2 cluster(s) did not have zones property."
    )
    obstacles = explain(scheduler(clusters), typed(wanted)).candidates["a"].obstacles
    assert [each.plugin for each in obstacles] == ["TaintToleration", "SpreadConstraint"]
    assert decide([], wanted).message == "0/0 clusters are available: no cluster exists."


@pytest.mark.parametrize(
    ("side", "expected"), [("affinityGroup", ["b"]), ("antiAffinityGroup", ["d"])]
)
def test_groups(side, expected):
    def member(name, **on):
        spec = {"workloadAffinityGroups": {side: "app=shop"}}
        return typed(binding(1, DUPLICATED, name=name, on=on, spec=spec))

    made = scheduler(map(cluster, "abcd"), "WorkloadAffinity")
    others = member("one", a=1, b=1), member("two", b=1, c=1), member("waiting")
    for each in (*others, member("web", d=1)):
        made.cache.set_binding(each)
    assert list(made.decide(member("web")).targets) == expected
    for each in others:
        made.cache.remove_binding(each)
    assert list(made.decide(member("web")).targets) == list("abcd")


@pytest.mark.parametrize(
    ("items", "expected", "warned"),
    [
        ("TaintToleration,ClusterLocality", ["TaintToleration", "ClusterLocality"], 0),
        ("-APIEnablement,APIEnablement,Typo,WorkloadAffinity", ["APIEnablement"], 2),
        (
            "-APIEnablement,*,-TaintToleration,-ClusterAffinity,-SpreadConstraint",
            ["ClusterEviction", "ClusterLocality"],
            0,
        ),
    ],
)
def test_choosing_plugins(items, expected, warned):
    warnings = []
    made = KarmadaScheduler(Settings(enabled_plugins=items.split(",")), warnings.append)
    assert ([each.name for each in made.plugins], len(warnings)) == (expected, warned)


def test_the_older_field_zone_stands_for_zones():
    clusters = cluster("a", zone="x"), cluster("b", zone="x", zones=["y"])
    assert used(clusters, clusterAffinity=expression("fieldSelector", "zone", "In", "x")) == "a"
