"""The rules that differ between releases."""

import pytest

import kuberth
from tests.builders import container, deployment, new, node, pod, resource, spread
from tests.pods.plugins.judging import feasible, message, reasons, scores

COMPARING = {
    "kubernetes_version": "1.35",
    "feature_gates": {"TaintTolerationComparisonOperators": True},
}
RESTARTS = [container(restartPolicyRules=[{"action": "RestartAllContainers"}])]


def with_status(manifest, **status):
    return manifest | {"status": manifest.get("status", {}) | status}


@pytest.mark.parametrize(("version", "expected"), [("1.35", [87, 87]), ("1.36", [68, 81])])
def test_balance_is_scored_by_its_change_from_1_36(version, expected):
    world = pod("p", "1"), node("a"), node("b"), pod("there", None, "4Gi", on="b")
    plugin = "NodeResourcesBalancedAllocation"
    assert scores(plugin, *world, kubernetes_version=version) == expected


@pytest.mark.parametrize(("version", "score"), [("1.35", 0), ("1.36", 48), ("1.37", 24)])
@pytest.mark.filterwarnings("ignore:Kubernetes 1.37")
def test_image_volumes_count_as_the_release_counts_them(version, score):
    subject = pod("p", volumes=[{"name": "v", "image": {"reference": "model:1"}}])
    nodes = node("a", images={"model:1": 1000 * 2**20}), node("b")
    assert scores("ImageLocality", subject, *nodes, kubernetes_version=version) == [score, 0]


@pytest.mark.parametrize(
    ("operator", "bound", "expected"),
    [
        ("Gt", "9", "c"),
        ("Lt", "9", "a"),
        ("Gt", "-2", "abc"),
        ("Gt", "01", ""),
        ("Lt", "9" * 19, ""),
    ],
)
def test_lt_and_gt_compare_the_taints_number(operator, bound, expected):
    values = dict(zip("abcdef", ("-1", "9", "10", "010", "high", ""), strict=True))
    nodes = [node(name, taints=[f"sla={value}:NoSchedule"]) for name, value in values.items()]
    subject = pod("p", tolerations=[{"key": "sla", "operator": operator, "value": bound}])
    assert feasible(subject, *nodes, **COMPARING) == expected


def test_lt_and_gt_bear_on_spreading_and_on_daemon_sets():
    tolerations = [{"key": "sla", "operator": "Gt", "value": "5"}]
    nodes = (
        node("a", taints=["sla=9:NoSchedule"]),
        node("b"),
        node("c", taints=["sla=1:NoSchedule"]),
    )
    evenly = [spread("kubernetes.io/hostname", "web", nodeTaintsPolicy="Honor")]
    web = {"labels": {"app": "web"}, "tolerations": tolerations}
    subject = pod("p", topologySpreadConstraints=evenly, **web)
    assert feasible(subject, *nodes, pod("q", on="b", **web), **COMPARING) == "a"

    spec = deployment("agent", 1, tolerations=tolerations)["spec"]
    del spec["replicas"]
    daemons = new(resource("apps/v1", "DaemonSet", "agent", "default", spec=spec))
    placed = kuberth.schedule(kuberth.load(*nodes, daemons), **COMPARING).decisions
    assert sorted(each.node for each in placed) == ["a", "b"]


@pytest.mark.parametrize(
    ("spec", "feature"),
    [
        ({"containers": RESTARTS}, "RestartAllContainersOnContainerExits"),
        ({"initContainers": RESTARTS}, "RestartAllContainersOnContainerExits"),
        ({"hostNetwork": True, "hostUsers": False}, "UserNamespacesHostNetworkSupport"),
    ],
)
def test_a_pod_needs_the_features_that_it_uses_declared(spec, feature):
    world = pod("p", **spec), node("a"), with_status(node("b"), declaredFeatures=[feature])
    assert feasible(*world, kubernetes_version="1.35") == "ab"
    assert list(reasons(*world, kubernetes_version="1.36")) == ["a"]
    assert "didn't match Pod's required features" in message(*world[:2], kubernetes_version="1.36")
    off = {"NodeDeclaredFeatures": False}
    assert feasible(*world, kubernetes_version="1.36", feature_gates=off) == "ab"


@pytest.mark.parametrize(
    ("version", "wants", "has", "reason", "fits"),
    [
        ("1.35", "1", "3", "", "a"),
        ("1.36", "1", "3", "", ""),
        ("1.36", "3", "1", "Deferred", ""),
        ("1.36", "3", "1", "Infeasible", "a"),
    ],
)
def test_a_resize_of_pod_level_requests_holds_room(version, wants, has, reason, fits):
    resizing = with_status(
        pod("there", on="a", resources={"requests": {"cpu": wants}}),
        resources={"requests": {"cpu": has}},
        conditions=[{"type": "PodResizePending", "status": "True", "reason": reason}],
    )
    assert feasible(pod("p", "2"), node("a"), resizing, kubernetes_version=version) == fits


@pytest.mark.parametrize("key", ["workloadRef", "schedulingGroup", "somethingNew"])
def test_a_pod_with_an_unknown_key_is_never_placed_or_moved(key):
    extra = {key: {"name": "x"}}
    pending = pod("stored", **extra), new(pod("new", **extra)), new(deployment("web", 1, **extra))
    others = pod("plain"), pod("running", on="a", **extra), node("a"), node("b")
    world = kuberth.load(*pending, *others)
    with pytest.warns(kuberth.InputWarning, match=f"spec.{key}"):
        assert [each.name for each in kuberth.schedule(world).decisions if each.node] == ["plain"]
    with pytest.warns(kuberth.InputWarning, match=f"spec.{key}"):
        assert "running" in [each.name for each in kuberth.simulate(world).unplaced]
