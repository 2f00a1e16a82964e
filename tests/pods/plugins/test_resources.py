"""NodeResourcesFit and NodeResourcesBalancedAllocation."""

import pytest

from tests.builders import container, node, pod
from tests.pods.plugins.judging import feasible, reasons, scores

GPU = "example.com/gpu"
FIT, BALANCE = "NodeResourcesFit", "NodeResourcesBalancedAllocation"


def init(cpu):
    return container(cpu, name=f"init-{cpu}")


def sidecar(cpu):
    return container(cpu, name=f"sidecar-{cpu}", restartPolicy="Always")


@pytest.mark.parametrize(
    ("spec", "millicores"),
    [
        ({"containers": [container("1"), container("500m", name="second")]}, 1500),
        ({"initContainers": [init("3"), init("2")]}, 3000),
        ({"initContainers": [sidecar("2")]}, 3000),
        ({"initContainers": [sidecar("1"), init("3")]}, 4000),
        ({"initContainers": [init("3"), sidecar("1")]}, 3000),
        ({"overhead": {"cpu": "250m"}}, 1250),
        ({"resources": {"requests": {"cpu": "2"}}, "overhead": {"cpu": "250m"}}, 2250),
        ({"resources": {"requests": {"memory": "1Gi"}}}, 1000),
    ],
)
def test_what_a_pod_requests(spec, millicores):
    nodes = node("a", f"{millicores - 1}m"), node("b", f"{millicores}m")
    assert feasible(pod("p", "1", **spec), *nodes) == "b"


def resizing(running, allocated, reason="Deferred"):
    report = {
        "name": "main",
        "resources": {"requests": {"cpu": running}},
        "allocatedResources": {"cpu": allocated},
    }
    condition = {"type": "PodResizePending", "status": "True", "reason": reason}
    return {"status": {"containerStatuses": [report], "conditions": [condition]}}


@pytest.mark.parametrize(
    ("state", "free"),
    [
        ({}, 2),
        ({"meta": {"deletionTimestamp": "2025-01-01T00:00:00Z"}}, 2),
        ({"status": {"phase": "Succeeded"}}, 4),
        ({"status": {"phase": "Failed"}}, 4),
        (resizing("3", "2"), 1),
        (resizing("1", "3"), 1),
        (resizing("1", "1"), 2),
        (resizing("1", "1", "Infeasible"), 3),
    ],
)
def test_what_a_bound_pod_holds(state, free):
    world = node("a"), pod("bound", "2", on="a", **state)
    assert feasible(pod("p", str(free)), *world) == "a"
    assert feasible(pod("p", f"{free}.001"), *world) == ""


def test_every_shortfall_is_named():
    world = node("a", offers={"pods": "1"}), pod("bound", on="a")
    [found] = reasons(pod("p", "5", "8Gi", asks={GPU: "1"}), *world).values()
    assert found == ["Too many pods", "Insufficient cpu", f"Insufficient {GPU}"]


@pytest.mark.parametrize(("cpu", "expected"), [(None, "a"), ("0", "a"), ("1m", "")])
def test_only_requested_resources_are_checked(cpu, expected):
    assert feasible(pod("p", cpu, "1Gi"), node("a"), pod("greedy", "9", on="a")) == expected


@pytest.mark.parametrize(
    ("ignored", "left"),
    [
        ({"ignoredResources": [GPU, "cpu"]}, ["cpu"]),
        ({"ignoredResourceGroups": ["example.com"]}, ["cpu"]),
        ({"ignoredResourceGroups": ["example"]}, ["cpu", GPU]),
    ],
)
def test_only_extended_resources_can_be_ignored(ignored, left):
    found = reasons(pod("p", "5", asks={GPU: "1"}), node("a"), args={FIT: ignored})
    assert found == {"a": [f"Insufficient {resource}" for resource in left]}


NODES = node("a", "4", "8Gi", offers={GPU: "4"}), node("b", "8", "8Gi")
WEIGHTS = [{"name": "cpu", "weight": 3}, {"name": "memory"}, {"name": GPU, "weight": 9}]


def curve(*points):
    shape = [{"utilization": used, "score": score} for used, score in points]
    return {"type": "RequestedToCapacityRatio", "requestedToCapacityRatio": {"shape": shape}}


@pytest.mark.parametrize(
    ("strategy", "subject", "expected"),
    [
        ({}, pod("p", "1", "4Gi"), [62, 68]),
        ({}, pod("p"), [97, 97]),
        ({}, pod("p", "0", "0"), [100, 100]),
        ({}, pod("p", resources={"requests": {"cpu": "2"}}), [97, 97]),
        ({"type": "MostAllocated"}, pod("p", "1", "4Gi"), [37, 31]),
        ({"resources": WEIGHTS}, pod("p", "1", "4Gi"), [68, 77]),
        ({"resources": WEIGHTS}, pod("p", "1", "4Gi", asks={GPU: "3"}), [38]),
        (curve((0, 0), (100, 10)), pod("p", "1", "4Gi"), [38, 31]),
        (curve((25, 0), (50, 8)), pod("p", "1", "6Gi"), [80, 80]),
    ],
)
def test_fit_scores_by_its_strategy(strategy, subject, expected):
    args = {FIT: {"scoringStrategy": {"type": "LeastAllocated"} | strategy}}
    assert scores(FIT, subject, *NODES, args=args) == expected


def test_bound_pods_without_requests_weigh_on_fit_but_not_on_balance():
    world = *NODES, *(pod(f"idle-{n}", on="a") for n in range(10))
    assert scores(FIT, pod("p", "1", "2Gi"), *world) == [50, 81]
    assert scores(BALANCE, pod("p", "1", "2Gi"), *world) == [100, 93]


@pytest.mark.parametrize(
    ("resources", "subject", "expected"),
    [
        ([], pod("p", "4", "4Gi"), [75, 100]),
        ([], pod("p"), [0, 0]),
        ([], pod("p", resources={"requests": {"cpu": "2"}}), [75, 87]),
        (["cpu", "memory", GPU], pod("p", "4", "4Gi"), [75, 100]),
        (["cpu", "memory", GPU], pod("p", "4", "4Gi", asks={GPU: "1"}), [68]),
    ],
)
def test_balance_scores_how_evenly_a_node_would_be_filled(resources, subject, expected):
    args = {BALANCE: {"resources": [{"name": name} for name in resources]}}
    assert scores(BALANCE, subject, *NODES, args=args) == expected
