import pytest

from tests.builders import node, node_affinity, node_term, pod
from tests.pods.plugins.judging import feasible, message, reasons, scores

NODES = (
    node("a", labels={"disk": "ssd", "rack": "2"}),
    node("b", labels={"disk": "hdd", "rack": "10"}),
    node("c", labels={"rack": "top"}),
)
SSD, HDD = node_term("disk", "In", "ssd"), node_term("disk", "In", "hdd")
MISMATCH = "node(s) didn't match Pod's node affinity/selector"
UNNAMED = "node(s) didn't satisfy plugin(s) [NodeAffinity]"


def named(*names, operator="In"):
    fields = [{"key": "metadata.name", "operator": operator, "values": [name]} for name in names]
    return {"matchFields": fields}


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ([SSD], "a"),
        ([SSD, HDD], "ab"),
        ([{"matchExpressions": SSD["matchExpressions"] + HDD["matchExpressions"]}], ""),
        ([node_term("disk", "NotIn", "ssd")], "bc"),
        ([node_term("disk", "Exists")], "ab"),
        ([node_term("disk", "DoesNotExist")], "c"),
        ([node_term("rack", "Gt", "2")], "b"),
        ([node_term("rack", "Lt", "10")], "a"),
        ([{}], ""),
        ([named("b"), SSD], "ab"),
        ([named("b") | SSD], ""),
        ([named("b", operator="NotIn")], "ac"),
    ],
)
def test_a_node_must_meet_all_of_any_one_term(terms, expected):
    assert feasible(pod("p", affinity=node_affinity(*terms)), *NODES) == expected


def test_the_selector_and_the_affinity_both_hold():
    subject = pod("p", nodeSelector={"rack": "10"}, affinity=node_affinity(SSD, HDD))
    assert reasons(subject, *NODES) == {"a": [MISMATCH], "c": [MISMATCH]}


def test_a_term_that_names_two_nodes_is_refused_outright():
    subject = pod("p", affinity=node_affinity(named("a", "b")))
    assert message(subject, *NODES) == "0/3 nodes are available: pod affinity terms conflict."


@pytest.mark.parametrize(("nominated", "reason"), [("", UNNAMED), ("b", MISMATCH)])
def test_filters_see_no_unnamed_node_but_the_nominated_one(nominated, reason):
    status = {"nominatedNodeName": nominated}
    subject = pod("p", affinity=node_affinity(named("a")), status=status)
    assert reasons(subject, *NODES) == {"b": [reason], "c": [UNNAMED]}


def test_the_plugin_that_rejects_the_nominated_node_is_blamed_for_the_unnamed_ones():
    subject = pod("p", "5", affinity=node_affinity(named("a")), status={"nominatedNodeName": "a"})
    assert message(subject, *NODES) == (
        "0/3 nodes are available: 1 Insufficient cpu, "
        "2 node(s) didn't satisfy plugin(s) [NodeAffinity NodeResourcesFit]."
    )


@pytest.mark.parametrize(
    ("required", "expected"), [([], [200, 66, 0]), ([node_term("disk", "NotIn", "ssd")], [200, 0])]
)
def test_preferences_are_summed_and_scaled_by_the_best_feasible_node(required, expected):
    preferred = [(20, SSD), (10, node_term("disk", "Exists"))]
    subject = pod("p", affinity=node_affinity(*required, preferred=preferred))
    assert scores("NodeAffinity", subject, *NODES) == expected


def test_a_profile_adds_its_own_affinity():
    added = node_affinity(node_term("disk", "Exists"), preferred=[(40, HDD)])["nodeAffinity"]
    args = {"NodeAffinity": {"addedAffinity": added}}
    subject = pod("p", affinity=node_affinity(preferred=[(10, SSD)]))
    assert scores("NodeAffinity", subject, *NODES, args=args) == [50, 200]
    assert reasons(subject, *NODES, args=args) == {
        "c": ["node(s) didn't match scheduler-enforced node affinity"]
    }
