import pytest

from tests.builders import HOSTNAME, ZONE, apart, near, node, pod, pod_term, resource, selector
from tests.pods.plugins.judging import feasible, placements, reasons, scores

NODES = node("a", zone="east"), node("b", zone="east"), node("c", zone="west"), node("d")
PLUGIN = "InterPodAffinity"


def app(name, on=None, **spec):
    return pod(f"{name}-{on or 'new'}", labels={"app": name}, on=on, **spec)


@pytest.mark.parametrize(
    ("affinity", "expected"),
    [
        (near(pod_term(HOSTNAME, "db")), "a"),
        (near(pod_term(ZONE, "db")), "ab"),
        (near(pod_term(ZONE, "absent")), ""),
        (near(pod_term(ZONE, "db"), pod_term(HOSTNAME, "db")), "a"),
        pytest.param(near(pod_term(ZONE, "db"), pod_term(ZONE, "cache")), "", id="two pods"),
        pytest.param(near(pod_term(ZONE, "web")), "abc", id="the first of its kind"),
        (apart(pod_term(HOSTNAME, "db")), "bcd"),
        (apart(pod_term(ZONE, "db")), "cd"),
        (apart(pod_term(HOSTNAME, "db"), pod_term(HOSTNAME, "cache")), "cd"),
        (apart({"topologyKey": HOSTNAME}), "abcd"),
        (apart({"topologyKey": HOSTNAME, "labelSelector": {}}), "cd"),
        (near(pod_term(ZONE, "db")) | apart(pod_term(HOSTNAME, "db")), "b"),
    ],
)
def test_required_terms(affinity, expected):
    world = *NODES, app("db", "a"), app("cache", "b")
    assert feasible(app("web", affinity=affinity), *world) == expected


def test_the_second_of_a_kind_joins_the_first():
    subject = app("web", affinity=near(pod_term(ZONE, "web")))
    assert feasible(subject, *NODES, app("web", "c")) == "c"


def test_each_rule_has_its_own_reason():
    subject = app("web", affinity=near(pod_term(ZONE, "db")) | apart(pod_term(HOSTNAME, "db")))
    loner = app("loner", "b", affinity=apart(pod_term(HOSTNAME, "web")))
    assert reasons(subject, *NODES[:3], app("db", "a"), loner) == {
        "a": ["node(s) didn't match pod anti-affinity rules"],
        "b": ["node(s) didn't satisfy existing pods anti-affinity rules"],
        "c": ["node(s) didn't match pod affinity rules"],
    }


NOT_RED = {"matchExpressions": [{"key": "team", "operator": "NotIn", "values": ["red"]}]}


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        ({}, "a"),
        ({"namespaces": ["red"]}, "b"),
        ({"namespaceSelector": selector(team="blue")}, "c"),
        ({"namespaces": ["red"], "namespaceSelector": selector(team="blue")}, "bc"),
        ({"namespaceSelector": {}}, "abc"),
        pytest.param({"namespaceSelector": NOT_RED}, "abc", id="NotIn matches everywhere"),
    ],
)
def test_a_term_looks_in_its_namespaces(scope, expected):
    teams = [resource("v1", "Namespace", team, labels={"team": team}) for team in ("red", "blue")]
    pods = app("db", "a"), app("db", "b", namespace="red"), app("db", "c", namespace="blue")
    subject = app("web", affinity=near(pod_term(HOSTNAME, "db", **scope)))
    assert feasible(subject, *NODES, *teams, *pods) == expected


@pytest.mark.parametrize(
    ("affinity", "expected"),
    [
        (near(preferred=[(10, pod_term(ZONE, "db"))]), [200, 200, 100, 0]),
        (apart(preferred=[(10, pod_term(HOSTNAME, "db"))]), [0, 200, 100, 200]),
        (near(preferred=[(10, pod_term(ZONE, "absent"))]), [0, 0, 0, 0]),
        (
            near(preferred=[(10, pod_term(ZONE, "db"))])
            | apart(preferred=[(15, pod_term(HOSTNAME, "db"))]),
            [0, 200, 32, 66],
        ),
    ],
)
def test_preferred_terms_count_every_matching_pod(affinity, expected):
    pods = app("db", "a"), pod("replica", on="a", labels={"app": "db"}), app("db", "c")
    assert scores(PLUGIN, app("web", affinity=affinity), *NODES, *pods) == expected


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({}, [120, 200, 0, 100]),
        ({"hardPodAffinityWeight": 0}, [100, 200, 0, 100]),
        ({"hardPodAffinityWeight": 15}, [200, 100, 0, 50]),
        ({"ignorePreferredTermsOfExistingPods": True}, [0, 0, 0, 0]),
    ],
)
def test_the_terms_of_bound_pods_pull_and_push(args, expected):
    term = pod_term(HOSTNAME, "web")
    pods = (
        app("needs", "a", affinity=near(term)),
        app("likes", "b", affinity=near(preferred=[(5, term)])),
        app("shuns", "c", affinity=apart(preferred=[(5, term)])),
    )
    assert scores(PLUGIN, app("web"), *NODES, *pods, args={PLUGIN: args}) == expected


def test_a_pod_is_tried_again_once_its_company_is_placed():
    web = app("web", affinity=near(pod_term(HOSTNAME, "db")))
    db = app("db", nodeSelector={ZONE: "west"})
    assert list(placements(*NODES, web, db).values()) == ["c", "c"]
