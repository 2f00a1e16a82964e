"""The Helm chart, rendered by Helm, and the scheduler under the rights that it grants."""

import json
import os
import ssl
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import yaml

import kuberth
from tests import builders as b
from tests.controlplane.binaries import helm
from tests.controlplane.client import ApiError, Client
from tests.controlplane.processes import free_ports

CHART = Path(__file__).parents[2] / "deploy/helm/kuberth"
NAMESPACE = "scheduling"
ACCOUNT = f"system:serviceaccount:{NAMESPACE}:kuberth"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"


def run_helm(*arguments, **values):
    argv = [helm(), *arguments, CHART, f"--namespace={NAMESPACE}", "--values=-"]
    environment = os.environ | {"KUBECONFIG": os.devnull}
    return subprocess.run(
        argv, input=json.dumps(values), capture_output=True, text=True, env=environment
    )


def render(**values):
    done = run_helm("template", "kuberth", **values)
    assert done.returncode == 0, done.stderr
    return [each for each in yaml.safe_load_all(done.stdout) if each]


def only(kind, objects):
    (found,) = (each for each in objects if each["kind"] == kind)
    return found


def template(objects):
    return only("Deployment", objects)["spec"]["template"]


class Release:
    """The chart's objects on a real server, and its container's command run as its account."""

    def __init__(self, plane, **values):
        self.plane, (self.port,) = plane, free_ports(1)
        self.objects = render(securePort=self.port, **values)
        self.add(b.resource("v1", "Namespace", NAMESPACE))
        for each in self.objects:
            path = plane.api.path(each).rpartition("/")[0]
            plane.api.request("POST", f"{path}?fieldValidation=Strict", each)
        path = plane.api.path(only("ServiceAccount", self.objects))
        answer = plane.api.request("POST", f"{path}/token", {"spec": {}})
        plane.tokens[ACCOUNT] = answer["status"]["token"]
        self.client = plane.client(ACCOUNT)

    def add(self, *objects):
        return [self.plane.api.create(b.new(each)) for each in objects]

    def start(self):
        (container,) = template(self.objects)["spec"]["containers"]
        ((name, text),) = only("ConfigMap", self.objects)["data"].items()
        mounted = f"{container['volumeMounts'][0]['mountPath']}/{name}"
        config = str(self.plane.write(name, text))
        self.process = self.plane.spawn(
            *(sys.executable, "-m", "kuberth"),
            *(each.replace(mounted, config) for each in container["args"]),
            f"--kubeconfig={self.plane.kubeconfig(ACCOUNT)}",
            "--bind-address=127.0.0.1",
            env=os.environ | {"POD_NAME": "kuberth-0"},
        )
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            path = container[probe]["httpGet"]["path"]
            self.process.until(lambda path=path: self.status(path) == 200, probe)

    def get(self, path, user=None):
        # Like a kubelet, it takes the self-signed certificate on trust.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        with closing(Client(self.port, context, self.plane.tokens.get(user))) as client:
            return client.request("GET", path)

    def status(self, path, user=None):
        try:
            self.get(path, user)
        except ApiError as error:
            return error.status
        return 200

    def wait(self, what, obj, probe):
        return self.process.until(lambda: probe(self.plane.api.get(obj)), what)

    def stop(self):
        """It must end cleanly, and never have been refused."""
        self.process.terminate()
        assert self.process.wait(30) == 0, self.process.output()
        log = self.process.output()
        assert "kuberth-0" in log
        assert "forbidden" not in log.lower()
        assert "403" not in log.replace(":", " ").replace("=", " ").split()

    def may(self, verb, resource, group="", **attributes):
        attributes |= {"verb": verb, "resource": resource, "group": group}
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        review = self.client.request("POST", path, {"spec": {"resourceAttributes": attributes}})
        return review["status"]["allowed"]


def ours(name, *arguments, **spec):
    return b.pod(name, *arguments, schedulerName="kuberth", **spec)


def node_of(pod):
    return pod["spec"].get("nodeName")


def test_it_passes_helms_lint_and_has_the_packages_version():
    done = run_helm("lint", "--strict")
    assert done.returncode == 0, done.stdout
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == kuberth.__version__


@pytest.mark.parametrize(
    "values",
    [
        {"replica": 3},
        {"dryRun": "false"},
        {"securePort": 0},
        {"config": {"leaderElection": {"resourceName": "other"}}},
        {"config": {"leaderElection": {"leaderElect": False}}},
    ],
)
def test_the_schema_refuses_bad_values(values):
    done = run_helm("template", "kuberth", **values)
    assert done.returncode != 0
    assert "schema" in done.stderr


def test_a_change_of_config_restarts_the_pods():
    tuned = render(config={"podMaxBackoffSeconds": 20})
    assert template(tuned)["metadata"] != template(render())["metadata"]


def test_values_reach_the_command(tmp_path):
    objects = render(
        config={"profiles": [b.profile("a"), b.profile("b")]},
        lease={"name": "ab"},
        featureGates={"PodLevelResources": False},
        extraArgs=["--kube-api-qps=7"],
    )
    (config := tmp_path / "config.yaml").write_text(
        only("ConfigMap", objects)["data"]["config.yaml"]
    )
    args = template(objects)["spec"]["containers"][0]["args"]
    assert "--feature-gates=PodLevelResources=false" in args
    argv = [sys.executable, "-m", "kuberth", *args, f"--config={config}", "--write-config-to=-"]
    written = yaml.safe_load(subprocess.run(argv, capture_output=True, check=True).stdout)
    assert [each["schedulerName"] for each in written["profiles"]] == ["a", "b"]
    assert written["clientConnection"]["qps"] == 7
    assert only("Role", objects)["rules"][1]["resourceNames"] == ["ab"]
    assert written["leaderElection"]["resourceName"] == "ab"


def test_the_account_has_no_more_than_it_needs(plane):
    rule = {"apiGroups": ["example.com"], "resources": ["racks"], "verbs": ["list"]}
    release = Release(plane, rbac={"extraRules": [rule]})
    for method, path, body in [
        ("GET", "/api/v1/secrets", None),
        ("GET", "/api/v1/namespaces/kube-system/configmaps", None),
        ("POST", "/api/v1/namespaces/default/pods", b.new(b.pod("mine"))),
        ("GET", f"{LEASES}/kube-scheduler", None),
    ]:
        with pytest.raises(ApiError, match=r"^403"):
            release.client.request(method, path, body)
    assert release.may("list", "racks", "example.com")
    assert not release.may("patch", "pods")
    assert not release.may("patch", "nodes")
    assert not release.may("create", "pods", subresource="exec")
    assert not release.may("create", "leases", "coordination.k8s.io", namespace="default")


def test_its_pods_meet_the_restricted_security_standard(plane):
    release = Release(plane)
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    release.add(b.resource("v1", "Namespace", "strict", labels=labels))
    (pod,) = release.add(
        b.resource("v1", "Pod", "replica", "strict", spec=template(release.objects)["spec"])
    )
    assert pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"]


def test_the_scheduler_does_all_its_work_under_the_charts_rights(plane):
    unasked = {"urlPrefix": "http://me:secret@127.0.0.1:1"}  # It has no verbs.
    release, api = Release(plane, config={"extenders": [unasked]}), plane.api
    release.add(
        b.node("only"),
        b.resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=100),
        b.storage_class(),
    )
    release.start()

    (low,) = release.add(ours("low", "3", terminationGracePeriodSeconds=0))
    assert release.wait("a binding", low, node_of) == "only"
    assert api.request("GET", f"{LEASES}/kuberth")["spec"]["holderIdentity"]

    (high,) = release.add(ours("high", "3", priorityClassName="high"))
    release.wait("a preemption", high, node_of)
    assert [pod["metadata"]["name"] for pod in api.list("v1", "Pod")] == ["high"]

    volume, static, dynamic, user = release.add(
        b.volume("disk", on="only"),
        b.claim("static"),
        b.claim("dynamic", "9Gi"),
        ours("user", claims=["static", "dynamic"]),
    )
    release.wait("a volume's binding", volume, lambda found: found["spec"].get("claimRef"))
    release.wait("a selected node", dynamic, lambda found: found["metadata"].get("annotations"))
    # No provisioner or volume controller runs here.
    reference = {key: dynamic["metadata"][key] for key in ("namespace", "name", "uid")}
    release.add(b.volume("made", "9Gi", claimRef=reference))
    for claim, name in (static, "disk"), (dynamic, "made"):
        bound = b.claim("any", bound_to=name)
        annotations = {"annotations": bound["metadata"]["annotations"]}
        api.patch(claim, {"metadata": annotations, "spec": {"volumeName": name}})
        api.patch(claim, {"status": bound["status"]}, "status")
    release.wait("a binding with volumes", user, node_of)

    (huge,) = release.add(ours("huge", "99"))
    release.wait("a condition", huge, lambda found: found["status"].get("conditions"))
    reasons = {"Scheduled", "Preempted", "FailedScheduling"}
    release.process.until(
        lambda: reasons <= {e["reason"] for e in api.list("v1", "Event")}, "events"
    )

    assert "scheduler_schedule_attempts_total" in release.get("/metrics", "admin")
    shown = release.get("/configz", "admin")["componentconfig"]
    assert shown["leaderElection"]["resourceName"] == "kuberth"
    assert shown["extenders"][0]["urlPrefix"] == "http://127.0.0.1:1"
    assert release.status("/metrics") == 401
    release.stop()
    assert not api.request("GET", f"{LEASES}/kuberth")["spec"].get("holderIdentity")


def test_a_dry_run_needs_and_has_no_right_to_write(plane):
    release = Release(plane, dryRun=True)
    verbs = {
        verb
        for rule in only("ClusterRole", release.objects)["rules"]
        for verb in rule["verbs"]
        if not rule["resources"][0].endswith("reviews")
    }
    assert verbs == {"get", "list", "watch"}
    assert not release.may("create", "leases", "coordination.k8s.io", namespace="kube-system")
    _, pod = release.add(b.node("only"), ours("trial"))
    release.start()
    release.process.until(lambda: "trial" in release.process.output(), "a decision")
    assert release.status("/metrics", "bob") == 403
    release.stop()
    assert plane.api.get(pod) == pod
