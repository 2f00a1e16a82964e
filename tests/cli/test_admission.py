"""The flags about admission, on files, on a live cluster and on its snapshot."""

from copy import deepcopy

from tests.admission.test_autoscalers import hpa, scaled_object
from tests.admission.test_refusals import SELECTOR, namespace, quota
from tests.admission.worlds import bare_pod, workload
from tests.builders import new, node
from tests.kube.helpers import WIDGETS


def homes(result):
    return [each["decision"]["node"] for each in result.data["decisions"]]


def test_a_plugin_is_turned_off_by_its_name(run):
    world = node("a"), quota({"pods": "0"}), bare_pod()
    assert run("schedule", "--check", *world).status == 1
    assert "exceeded quota: team" in run("explain", "pod/solo", *world).out
    off = "--disable-admission-plugins=LimitRanger,ResourceQuota"
    assert run("schedule", "--check", off, *world).status == 0
    both = run("schedule", off, "--enable-admission-plugins=ResourceQuota", *world)
    assert (both.status, "is both enabled and disabled" in both.err) == (2, True)


def test_a_snapshot_keeps_what_admission_reads(plane, run, tmp_path):
    keda = deepcopy(WIDGETS) | {"metadata": {"name": "scaledobjects.keda.sh"}}
    names = {"kind": "ScaledObject", "plural": "scaledobjects"}
    keda["spec"] |= {"group": "keda.sh", "scope": "Namespaced", "names": names}
    keda["spec"]["versions"][0]["name"] = "v1alpha1"
    triggers = [{"type": "redis", "metadata": {"password": "hunter2"}}]
    scaler = scaled_object(scaleTargetRef={"name": "queue"}, triggers=triggers)
    queue = workload("Deployment", 1, "queue")
    nodes = new(node("a")), new(node("b", labels={"pool": "team"}))
    for each in (keda, *nodes, namespace({SELECTOR: "pool=team"}, "team")):
        plane.api.create(each)
    for each in (workload("Deployment", 3), hpa(), queue, scaler):
        plane.api.create(each | {"metadata": each["metadata"] | {"namespace": "team"}})

    live, saved = ("--kubeconfig", plane.kubeconfig()), tmp_path / "saved.json"
    assert run("snapshot", saved, *live).status == 0
    assert "hunter2" not in saved.read_text()
    for source in (live, ("-f", saved)):
        assert homes(run("schedule", "-o=json", "--hpa=max", *source)) == ["b"] * (6 + 5)
