import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import kuberth
from kuberth.objects.kinds import VIEWS
from tests.admission.worlds import workload
from tests.builders import container, deployment, new, node, pod, resource, write
from tests.controlplane.processes import eventually, free_ports
from tests.kube.helpers import WIDGETS

NOW = "--now=2026-01-01T00:00:00Z"
MANUAL = Path(__file__).parents[2] / "docs/reference/input.md"


def create(plane, *manifests):
    for each in manifests:
        plane.api.create(new(each))


def grant(plane, user, rules):
    group = "rbac.authorization.k8s.io"
    binding = {
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": user},
        "subjects": [{"kind": "User", "name": user}],
    }
    create(
        plane,
        resource(f"{group}/v1", "ClusterRole", user, rules=rules),
        resource(f"{group}/v1", "ClusterRoleBinding", user, **binding),
    )
    client = plane.client(user)
    review = {"spec": {"resourceAttributes": {"verb": "list", "resource": "nodes"}}}
    path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    eventually(lambda: client.request("POST", path, review)["status"]["allowed"], "the role")


def nodes_chosen(result):
    assert result.status == 0, result.err
    return {each["name"]: each["decision"]["node"] for each in result.data["decisions"]}


def test_where_the_input_comes_from(plane, proxy, run, monkeypatch):
    create(plane, node("live"), pod("waiting", "1"))
    grant(
        plane,
        "alice",
        yaml.safe_load(re.search("```yaml(.*?)```", MANUAL.read_text(), re.S)[1])["rules"],
    )
    monkeypatch.setenv("KUBECONFIG", str(proxy.kubeconfig("alice")))
    mine = new(pod("mine", "1"))

    assert nodes_chosen(run("schedule", "-o=json", node("file"), mine)) == {"mine": "file"}
    assert not proxy.requests
    by_default = run("schedule", "-o=json")
    assert nodes_chosen(by_default) == {"waiting": "live"}
    assert by_default.err == f"note: reading the cluster at {proxy.url}\n"
    answers = [(each.method, each.status) for each in proxy.requests]
    lists = [each for each in answers if each != ("GET", 404)]  # It also looks for optional kinds.
    assert set(lists) == {("GET", 200)}
    laid_over = run("schedule", "-o=json", "--context=test", mine)
    assert (nodes_chosen(laid_over), laid_over.err) == ({"waiting": "live", "mine": "live"}, "")
    assert run("explain", "--context=test", "Pod/default/waiting").status == 0

    in_shop = (
        plane.kubeconfig().read_text().replace('"context": {', '"context": {"namespace": "shop", ')
    )
    homeless = mine | {"metadata": {"name": "mine"}}
    result = run("schedule", "--kubeconfig", plane.write("kubeconfig", in_shop), homeless)
    assert "go into default, not into shop" in result.err

    async def in_a_notebook():
        return kuberth.load_cluster(context="test")

    for cluster in (
        asyncio.run(in_a_notebook()),
        kuberth.load_cluster(kubeconfig=plane.kubeconfig()),
    ):
        assert [each.node for each in kuberth.schedule(cluster).decisions] == ["live"]


def test_forbidden_kinds(plane, run, tmp_path):
    create(plane, node("live"), pod("waiting"))
    grant(plane, "alice", [{"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list"]}])
    grant(plane, "bob", [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}])

    result = run("schedule", "-o=json", "--kubeconfig", plane.kubeconfig("alice"))
    assert nodes_chosen(result) == {"waiting": "live"}
    warnings = result.data["warnings"]
    assert len(warnings) == len(VIEWS) - 4  # DeviceTaintRules and ScaledObjects are not served.
    assert not any(each.endswith("ignores them") for each in warnings)
    assert any(re.match("PodDisruptionBudget.*ignores disruption budgets", w) for w in warnings)

    change = new(deployment("web", 1))
    checked = run("check", "-o=json", "--kubeconfig", plane.kubeconfig("alice"), change)
    assert (checked.status, checked.data["workloads"][0]["outcome"]) == (1, "unknown")

    saved = run("snapshot", tmp_path / "partial.json", "--kubeconfig", plane.kubeconfig("alice"))
    assert (saved.status, saved.err) == (0, result.err)
    assert run("schedule", "-o=json", "-f", tmp_path / "partial.json") == result

    status, out, err = run("schedule", "--kubeconfig", plane.kubeconfig("bob"))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert 'User "bob" cannot list resource "pods"' in err


def test_failures_give_one_message(plane, proxy, run):
    config = proxy.kubeconfig().read_text()
    proxy.fail("GET", "/storageclasses", 500, 1)
    cases = {
        config: "500 InternalServerError",
        config.replace(plane.tokens["admin"], "stale"): "refused the credentials",
        config.replace(proxy.url, f"https://127.0.0.1:{free_ports(1)[0]}"): "Connection refused",
        config.replace(proxy.url, plane.url.replace("https", "http")): "HTTP request to an HTTPS",
    }
    for text, message in cases.items():
        status, out, err = run("schedule", "--kubeconfig", plane.write("kubeconfig", text))
        assert (status, out) == (2, "")
        assert re.fullmatch(f"error: cannot read the cluster at http.*({message}).*\n", err)


def test_plugins_kinds_and_undecodable_objects(plane, proxy):
    create(plane, WIDGETS, pod("odd", "7"), pod("fine"))
    eventually(lambda: ("example.com/v2", "Widget") in plane.api.kinds(), "the definition")
    create(plane, resource("example.com/v2", "Widget", "w"))
    proxy.rewrite(b'"cpu":"7"', b'"cpu":"lots"')
    with pytest.warns(kuberth.InputWarning) as caught:
        cluster = kuberth.load_cluster(
            kubeconfig=proxy.kubeconfig(), kinds=["Widget.example.com", "Gadget.example.com"]
        )
    odd, missing = (str(each.message) for each in caught)
    assert re.search("Pod default/odd: .*ignores this object", odd)
    assert missing.startswith("Gadget.example.com objects are not served by this cluster")
    assert [len(cluster.objects(kind)) for kind in ("Pod", "Widget")] == [1, 1]


def test_a_snapshot_answers_as_its_cluster(plane, run, tmp_path):
    def manifests(secret="hunter2", size=2):
        spec = {"containers": [container("1", env=[{"name": "PASSWORD", "value": secret}])]}
        kinds = "Deployment", "StatefulSet", "DaemonSet", "Job"
        return [workload(kind, size, kind.lower(), spec) for kind in kinds]

    create(plane, node("a", "8"), node("b", "8"), *manifests())
    controllers = plane.start_controllers(
        "deployment", "replicaset", "statefulset", "daemonset", "job"
    )
    # The StatefulSet waits for its first pod to be ready.
    controllers.until(lambda: len(plane.api.list("v1", "Pod")) == 7, "the pods were made")
    controllers.stop()
    for number, each in enumerate(plane.api.list("v1", "Pod")):
        if "affinity" not in each["spec"]:
            binding = {"metadata": each["metadata"], "target": {"name": "ab"[number % 2]}}
            plane.api.request("POST", f"{plane.api.path(each)}/binding", binding)

    live, path = ("--kubeconfig", plane.kubeconfig()), tmp_path / "snapshot.json"
    assert run("snapshot", path, *live) == (0, "", "")
    assert "hunter2" not in path.read_text()
    stamp = json.loads(path.read_text())["kuberthSnapshot"]
    server = plane.api.request("GET", "/version")["gitVersion"]
    assert stamp == {"version": 1, "kubernetesVersion": server}
    pending = []
    for overlay in (
        [],
        manifests(),
        manifests(size=3),
        manifests("other"),
        [deployment("x", 9, "1")],
    ):
        expected = run("schedule", NOW, "-o=json", *live, *overlay)
        assert run("schedule", NOW, "-o=json", "-f", path, *overlay) == expected
        pending.append(len(nodes_chosen(expected)))
    assert pending == [3, 3, 6, 8, 12]


def test_commands_on_files_load_no_network_code(tmp_path):
    path = write(tmp_path / "input.json", node("a"), pod("web"))
    script = (
        "import sys; from kuberth.cli.main import main; "
        f"main(['schedule', '-f', {str(path)!r}]); sys.exit('aiohttp' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
