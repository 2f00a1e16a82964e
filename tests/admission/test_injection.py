"""What new pods get because stored ones show that the cluster adds it."""

import pytest

import kuberth
from kuberth.objects.pod import Pod
from tests.admission.worlds import KINDS, admitted, bare_pod, of_kind, running, workload
from tests.builders import container, node, pod

pytestmark = pytest.mark.filterwarnings("ignore::kuberth.InputWarning")

GPU = "example.com/gpu"
ON_GPU = {"containers": [container(resources={"limits": {GPU: "1"}})]}
SPOT = {"key": "spot", "operator": "Exists"}


def injected(dump):
    for each in of_kind(dump, "Pod"):
        each["spec"]["containers"].append(container("1", name="proxy"))
        each["spec"]["tolerations"].append(SPOT)
        each["spec"]["nodeSelector"] = {"pool": "spot"}
    return dump


def added(*manifests):
    said = []
    pods = admitted(*manifests, warnings=said).all(Pod)
    return [each.spec for each in pods if each.source.generated], said


@pytest.mark.parametrize("kind", KINDS)
def test_new_pods_get_what_the_stored_ones_were_given(kind):
    dump = injected(running(node("a"), workload(kind, 1)))
    [spec], [note] = added(*dump, workload(kind, 1, pods={"cpu": "2"}))
    assert [each.resources.requests["cpu"] for each in spec.containers] == ["2", "1"]
    assert (spec.tolerations[-3 if kind != "DaemonSet" else -1].key, spec.node_selector) == (
        "spot",
        {"pool": "spot"},
    )
    assert note.endswith("the container proxy, a toleration of spot, the node selector pool=spot")


@pytest.mark.parametrize("kind", KINDS)
def test_what_a_manifest_drops_is_not_taken_for_injected(kind):
    more = {"containers": [container(), container(name="logs")], "tolerations": [SPOT]}
    dump = running(node("a"), workload(kind, 1, pods=more))
    [spec], said = added(*dump, workload(kind, 1))
    assert (len(spec.containers), said) == (1, [])
    assert "spot" not in [each.key for each in spec.tolerations]


def test_a_pod_of_an_older_revision_shows_nothing():
    dump = injected(running(workload("StatefulSet", 1)))
    of_kind(dump, "StatefulSet")[0]["status"] = {"updateRevision": "web-newer"}
    assert added(*dump, workload("StatefulSet", 2))[1] == []


def test_copies_get_the_sidecar_too():
    dump = injected(
        running(
            node("a", "9", labels={"pool": "spot"}), workload("Deployment", 1, pods={"cpu": "1"})
        )
    )
    [found] = kuberth.capacity(kuberth.load(*dump), from_cluster=["deploy/default/web"])
    assert found.count == 3


def test_resource_tolerations_are_inferred_or_stated():
    tainted = node("a", offers={GPU: "8"})
    tainted["spec"] = {"taints": [{"key": GPU, "effect": "NoSchedule"}]}
    plain, shown = (running(tainted, workload("Job", 1, pods=ON_GPU)) for _ in range(2))
    toleration = {"key": GPU, "operator": "Exists", "effect": "NoSchedule"}
    of_kind(shown, "Pod")[0]["spec"]["tolerations"].append(toleration)

    def is_placed(dump, **plugins):
        world = kuberth.load(kuberth.load(*dump, admission_plugins=plugins), bare_pod(**ON_GPU))
        return not kuberth.schedule(world).unplaced

    assert is_placed(shown)
    assert not is_placed(plain)
    assert not is_placed([*shown, pod("since", on="a", **ON_GPU)])
    assert is_placed(plain, ExtendedResourceToleration=True)
    assert not is_placed(shown, ExtendedResourceToleration=False)
