"""NodeUnschedulable, NodeName, SchedulingGates, TaintToleration, NodePorts and ImageLocality."""

import pytest

from tests.builders import container, deployment, disable, enable, node, pod
from tests.pods.plugins.judging import feasible, message, placements, reasons, scores

MI = 2**20


@pytest.mark.parametrize(
    ("tolerations", "expected"),
    [
        ([], "b"),
        ([{"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}], "ab"),
        ([{"operator": "Exists", "effect": "NoExecute"}], "b"),
    ],
)
def test_a_cordoned_node_takes_only_pods_that_tolerate_it(tolerations, expected):
    nodes = node("a", unschedulable=True), node("b")
    assert feasible(pod("p", tolerations=tolerations), *nodes) == expected


@pytest.mark.parametrize(("named", "expected"), [("b", "b"), ("gone", None)])
def test_a_template_that_names_its_node_goes_nowhere_else(named, expected):
    placed = placements(node("a", "64"), node("b"), deployment("web", 1, "1", on=named))
    assert list(placed.values()) == [expected]


def test_a_gated_pod_waits():
    gated = pod("p", schedulingGates=[{"name": "quota"}, {"name": "review"}])
    assert message(gated, node("a")) == "waiting for scheduling gates: [quota review]"


def test_a_node_gives_the_reasons_of_its_first_failing_plugin():
    nodes = (
        node("a", "1", taints=["gpu:NoSchedule"], unschedulable=True),
        node("b", "1", taints=["gpu:NoSchedule"]),
        node("c", "1", "1Gi"),
    )
    assert reasons(pod("p", "2", "2Gi"), *nodes) == {
        "a": ["node(s) were unschedulable"],
        "b": ["node(s) had untolerated taint(s)"],
        "c": ["Insufficient cpu", "Insufficient memory"],
    }


def test_the_message_sorts_its_counts_as_text():
    small = [node(f"small-{n}", "1") for n in range(12)]
    cordoned = [node(name, unschedulable=True) for name in "ab"]
    assert message(pod("p", "2"), *small, *cordoned) == (
        "0/14 nodes are available: 12 Insufficient cpu, 2 node(s) were unschedulable."
    )


@pytest.mark.parametrize(
    ("toleration", "expected"),
    [
        ({"key": "other", "operator": "Exists"}, "c"),
        ({"key": "gpu", "value": "big"}, "abc"),
        ({"key": "gpu", "value": "small"}, "c"),
        ({"key": "gpu"}, "c"),
        ({"key": "gpu", "operator": "Exists", "effect": "NoSchedule"}, "ac"),
        ({"operator": "Exists", "effect": "NoExecute"}, "bc"),
        ({"operator": "Exists"}, "abcd"),
    ],
)
def test_every_hard_taint_must_be_tolerated(toleration, expected):
    nodes = (
        node("a", taints=["gpu=big:NoSchedule"]),
        node("b", taints=["gpu=big:NoExecute"]),
        node("c", taints=["gpu=big:PreferNoSchedule"]),
        node("d", taints=["gpu=big:NoSchedule", "spot:NoSchedule"]),
    )
    assert feasible(pod("p", tolerations=[toleration]), *nodes) == expected


@pytest.mark.parametrize(
    ("tolerated", "points", "expected"),
    [
        ("", {}, [300, 201, 0]),
        ("x", {}, [300, 300, 0]),
        ("xyz", {}, [300, 300, 300]),
        ("", {"score": enable(TaintToleration=5)}, [500, 335, 0]),
        ("", {"score": enable("TaintToleration")}, [100, 67, 0]),
        ("", {"score": disable("TaintToleration")}, [0, 0, 0]),
    ],
)
def test_soft_taints_lower_the_score(tolerated, points, expected):
    soft = [f"{key}:PreferNoSchedule" for key in "xyz"]
    nodes = node("a"), node("b", taints=soft[:1]), node("c", taints=soft)
    subject = pod("p", tolerations=[{"key": key, "operator": "Exists"} for key in tolerated])
    assert scores("TaintToleration", subject, *nodes, points=points) == expected


def listener(name="main", port=None, **fields):
    return (
        container(name=name, ports=[{"containerPort": 1, "hostPort": 80} | (port or {})]) | fields
    )


@pytest.mark.parametrize(
    ("theirs", "ours", "expected"),
    [
        ({}, {}, ""),
        ({}, {"hostPort": 81}, "a"),
        ({"hostPort": 0}, {"hostPort": 0}, "a"),
        ({}, {"protocol": "TCP"}, ""),
        ({}, {"protocol": "UDP"}, "a"),
        ({"hostIP": "192.0.2.1"}, {"hostIP": "192.0.2.2"}, "a"),
        ({"hostIP": "192.0.2.1"}, {"hostIP": "192.0.2.1"}, ""),
        ({"hostIP": "192.0.2.1"}, {}, ""),
        ({"hostIP": "0.0.0.0"}, {"hostIP": "192.0.2.1"}, ""),
        ({"hostIP": "::"}, {"hostIP": "192.0.2.1"}, "a"),
    ],
)
def test_host_ports_collide_by_protocol_number_and_address(theirs, ours, expected):
    running = pod("running", on="a", containers=[listener(port=theirs)])
    assert feasible(pod("p", containers=[listener(port=ours)]), node("a"), running) == expected


@pytest.mark.parametrize(("fields", "expected"), [({}, "a"), ({"restartPolicy": "Always"}, "")])
def test_of_init_containers_only_a_sidecar_keeps_its_port(fields, expected):
    running = pod("running", on="a", initContainers=[listener("init", **fields)])
    assert feasible(pod("p", containers=[listener()]), node("a"), running) == expected


@pytest.mark.parametrize(
    ("images", "expected"),
    [
        (["everywhere:1"], [48, 48]),
        (["rare"], [23, 0]),
        (["docker.io/library/rare"], [0, 0]),
        (["tiny:1"], [0, 0]),
        (["huge:1"], [100, 0]),
        (["everywhere:1", "rare:latest"], [36, 24]),
    ],
)
def test_an_image_counts_by_its_size_and_its_share_of_the_nodes(images, expected):
    common = {"everywhere:1": 500 * MI}
    own = {"rare:latest": 500 * MI, "tiny:1": 40 * MI, "huge:1": 3000 * MI}
    subject = pod("p", containers=[container(name=f"c{n}", image=i) for n, i in enumerate(images)])
    nodes = node("a", images=common | own), node("b", images=common)
    assert scores("ImageLocality", subject, *nodes) == expected
