import pytest

from tests.builders import HOSTNAME, ZONE, node, pod, resource, selector, service, spread
from tests.pods.plugins.judging import feasible, reasons, scores

NODES = node("a", zone="east"), node("b", zone="east"), node("c", zone="west"), node("d")
PLUGIN = "PodTopologySpread"
SKEWED = "node(s) didn't match pod topology spread constraints"
WEB = {"app": "web"}


def peers(nodes, **fields):
    """One pod for each letter."""
    return [pod(f"web-{n}", on=name, labels=WEB, **fields) for n, name in enumerate(nodes)]


def web(*constraints, labels=WEB, **fields):
    return pod("web", labels=labels, topologySpreadConstraints=list(constraints), **fields)


@pytest.mark.parametrize(
    ("subject", "bound", "expected"),
    [
        (web(spread(ZONE, "web")), peers(""), "abc"),
        (web(spread(ZONE, "web")), peers("a"), "c"),
        (web(spread(ZONE, "web")), peers("acdd"), "abc"),
        (web(spread(ZONE, "web", 2)), peers("a"), "abc"),
        (web(spread(ZONE, "web", 2)), peers("ab"), "c"),
        (web(spread(ZONE, "web"), labels={}), peers("a"), "abc"),
        (web(spread(ZONE, "web", minDomains=2)), peers("ac"), "abc"),
        (web(spread(ZONE, "web", minDomains=3)), peers("ac"), ""),
        (web(spread(ZONE, "web", when="ScheduleAnyway")), peers("aaa"), "abcd"),
        (web(spread(ZONE, "web"), spread(HOSTNAME, "web")), peers("ac"), "b"),
        (web(spread(ZONE, "web", labelSelector={})), peers("aa"), "abc"),
        (web(spread(ZONE, "web")), peers("a", namespace="other"), "abc"),
        (
            web(spread(ZONE, "web")),
            peers("a", meta={"deletionTimestamp": "2025-01-01T00:00:00Z"}),
            "abc",
        ),
        (
            web(spread(ZONE, "web", matchLabelKeys=["revision"]), labels=WEB | {"revision": "2"}),
            peers("a"),
            "abc",
        ),
    ],
)
def test_no_domain_may_get_too_far_ahead(subject, bound, expected):
    assert feasible(subject, *NODES, *bound) == expected


def test_a_missing_label_has_its_own_reason():
    found = reasons(web(spread(ZONE, "web")), *NODES[1:], *peers("b"))
    assert found == {"b": [SKEWED], "d": [f"{SKEWED} (missing required label)"]}


@pytest.mark.parametrize(
    ("policy", "node_selector", "expected"),
    [
        ({}, {ZONE: "east"}, "a"),
        ({"nodeAffinityPolicy": "Ignore"}, {ZONE: "east"}, ""),
        ({}, {}, ""),
        ({"nodeTaintsPolicy": "Honor"}, {}, "a"),
    ],
)
def test_policies_say_whether_a_barred_domain_counts(policy, node_selector, expected):
    nodes = node("a", zone="east"), node("c", zone="west", taints=["gpu:NoSchedule"])
    subject = web(spread(ZONE, "web", **policy), nodeSelector=node_selector)
    assert feasible(subject, *nodes, *peers("a")) == expected


@pytest.mark.parametrize(
    ("key", "skew", "bound", "expected"),
    [
        (ZONE, 1, "", [200, 200, 200, 0]),
        (ZONE, 1, "aabc", [50, 50, 200, 0]),
        (ZONE, 5, "aabc", [124, 124, 200, 0]),
        (HOSTNAME, 1, "aaab", [0, 120, 200, 200]),
    ],
)
def test_soft_constraints_favour_emptier_domains(key, skew, bound, expected):
    subject = web(spread(key, "web", skew, "ScheduleAnyway"))
    assert scores(PLUGIN, subject, *NODES, *peers(bound)) == expected


TEMPLATE = {"metadata": {"labels": WEB}, "spec": pod("web")["spec"]}
SPEC = {"replicas": 0, "selector": selector(app="web"), "template": TEMPLATE}
REPLICA_SET = resource("apps/v1", "ReplicaSet", "web", "default", spec=SPEC)
OWNER = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "controller": True}


@pytest.mark.parametrize(
    ("group", "expected"),
    [
        ([], [0, 0, 0, 0]),
        ([service("other")], [0, 0, 0, 0]),
        ([service("web")], [30, 92, 138, 200]),
        ([REPLICA_SET], [30, 92, 138, 200]),
    ],
)
def test_by_default_pods_spread_within_their_service_or_controller(group, expected):
    subject = web(meta={"ownerReferences": [OWNER | {"uid": REPLICA_SET["metadata"]["uid"]}]})
    assert scores(PLUGIN, subject, *NODES, *peers("aa"), *group) == expected


@pytest.mark.parametrize(("own", "expected"), [([], "c"), ([spread(HOSTNAME, "web")], "bcd")])
def test_a_profiles_defaults_yield_to_the_pods_own(own, expected):
    default = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    args = {PLUGIN: {"defaultingType": "List", "defaultConstraints": [default]}}
    assert feasible(web(*own), *NODES, *peers("a"), service("web"), args=args) == expected
