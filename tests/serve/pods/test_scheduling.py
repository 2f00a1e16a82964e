"""What the scheduler writes when all goes well."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import kuberth
from kuberth.objects.storage import SELECTED_NODE
from tests import builders as b
from tests.builders import node, pod
from tests.controlplane.client import ApiError
from tests.controlplane.processes import free_ports

URGENT = b.resource("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1000)


def test_it_binds_refuses_and_tries_again_as_kube_scheduler_does(live):
    live.create(node("small", "2"), pod("fits", "1"), pod("large", "3"))
    live.create(pod("theirs", schedulerName="other"))
    live.create(pod("gated", schedulingGates=[{"name": "example.com/wait"}]))
    live.start()

    assert live.node_of("fits") == "small"
    event = live.event("fits", "Scheduled")
    assert event["note"] == "Successfully assigned default/fits to small"
    assert (event["type"], event["action"]) == ("Normal", "Binding")
    assert event["reportingController"] == "default-scheduler"
    condition = live.condition("large")
    assert (condition["status"], condition["reason"]) == ("False", "Unschedulable")
    assert condition["message"].startswith("0/1 nodes are available: 1 Insufficient cpu.")
    assert condition["lastTransitionTime"]
    assert live.event("large", "FailedScheduling")["note"] == condition["message"]
    assert live.condition("gated")["reason"] == "SchedulingGated"

    live.create(node("large", "3"))
    assert live.node_of("large") == "large"
    assert live.condition("large")["status"] == "True"
    live.api.patch(pod("gated"), {"spec": {"schedulingGates": None}})
    assert live.node_of("gated")
    assert "theirs" not in live.bound()


def test_it_decides_as_the_offline_engine_does_with_each_profile(live):
    packing = {"NodeResourcesFit": {"scoringStrategy": {"type": "MostAllocated"}}}
    config = b.config(b.profile("spreads"), b.profile("packs", packing))
    objects = live.create(*(node(f"n{i}", zone=f"z{i % 3}") for i in range(7)))
    for i in range(30):
        spec = {"topologySpreadConstraints": [b.spread(b.ZONE, "web")]} if i % 3 else {}
        name = "packs" if i % 2 else "spreads"
        wanted = pod(
            f"p{i:02}", f"{200 + 30 * i}m", labels={"app": "web"}, schedulerName=name, **spec
        )
        objects += live.create(wanted)
    live.start("--seed=7", config=config)
    live.settles_on(30)
    offline = kuberth.schedule(kuberth.load(*objects), config=config, seed=7)
    assert live.bound() == {each.name: each.node for each in offline.decisions}


def test_it_preempts_and_keeps_the_room(live):
    live.create(URGENT, node("a"), pod("victim", "3", on="a"), pod("spared", "1", on="a"))
    live.start()
    [urgent] = live.create(pod("urgent", "3", priorityClassName="urgent"))

    target = live.condition("victim", "DisruptionTarget")
    assert (target["status"], target["reason"]) == ("True", "PreemptionByScheduler")
    note = live.event("victim", "Preempted")["note"]
    assert note == f"Preempted by pod {urgent['metadata']['uid']} on node a"
    assert "deletionTimestamp" in live.pod("victim")["metadata"]
    live.condition("urgent")
    assert live.pod("urgent")["status"]["nominatedNodeName"] == "a"

    live.create(pod("lesser", "3"))
    live.api.delete(pod("victim"))
    assert live.node_of("urgent") == "a"
    assert live.bound() == {"urgent": "a", "spared": "a"}
    assert "deletionTimestamp" not in live.pod("spared")["metadata"]


def test_it_binds_volumes_with_the_real_volume_controller(live):
    live.plane.start_controllers("persistentvolume-binder")
    local = b.storage_class("local", "kubernetes.io/no-provisioner")
    live.create(node("a"), node("b"), local, b.storage_class())
    live.create(b.volume("disk-b", on="b", storageClassName="local"))
    live.create(b.claim("static", storageClassName="local"), b.claim("dynamic"))
    live.create(pod("p", claims=["static", "dynamic"]))
    live.start()

    def marked():
        claim = live.api.get(b.claim("dynamic"))
        return SELECTED_NODE in claim["metadata"].get("annotations", {}) and claim

    claim = live.until(marked, "the claim was given a node")
    assert claim["metadata"]["annotations"][SELECTED_NODE] == "b"
    assert live.bound() == {}
    # This is the provisioner's part.
    ref = {key: claim["metadata"][key] for key in ("namespace", "name", "uid")}
    live.create(b.volume("made", on="b", claimRef=ref))
    assert live.node_of("p") == "b"
    assert live.api.get(b.claim("static"))["spec"]["volumeName"] == "disk-b"


def test_a_dry_run_writes_nothing(live, proxy):
    live.create(URGENT, node("a"), pod("victim", "3", on="a"), pod("fits", "1"), pod("huge", "9"))
    live.start("--dry-run", "--leader-elect", kubeconfig=proxy.kubeconfig())
    live.logged("would bind.*default/fits")
    live.logged("cannot place.*Insufficient cpu")
    live.create(pod("urgent", "3", priorityClassName="urgent"))
    live.logged("would preempt.*default/victim")
    live.process.terminate()
    assert live.process.wait(30) == 0
    assert {request.method for request in proxy.requests} == {"GET"}


def test_it_explains_a_pod_to_those_who_may_read_it_and_counts_its_work(live):
    rbac, [port] = "rbac.authorization.k8s.io", free_ports(1)
    rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}
    grant = {
        "roleRef": {"apiGroup": rbac, "kind": "Role", "name": "reader"},
        "subjects": [{"apiGroup": rbac, "kind": "User", "name": "alice"}],
    }
    live.create(
        b.resource(f"{rbac}/v1", "Role", "reader", "default", rules=[rule]),
        b.resource(f"{rbac}/v1", "RoleBinding", "reader", "default", **grant),
    )
    live.create(node("a"), pod("fits", "1"), pod("large", "4"))
    pair = live.plane.authority.issue("scheduler")
    tls = f"--tls-cert-file={pair.certificate}", f"--tls-private-key-file={pair.key}"
    live.start(f"--secure-port={port}", *tls)
    live.settles_on(1, refused=1)

    def get(user, path):
        try:
            return live.plane.client(user, port).request("GET", path)
        except ApiError as error:
            return error.status

    entry = get("alice", "/debug/pods/default/large")
    assert entry["candidates"] == {"a": {"feasible": False, "reasons": ["Insufficient cpu"]}}
    assert entry["suggestions"][0]["changes"] == ["request 3 cpu instead of 4"]
    assert entry["queue"] == {"stage": "unschedulable", "attempts": 1}
    assert get("alice", "/debug/pods/default/fits")["currentNode"] == "a"
    assert get("alice", "/debug/pods/default/absent") == 404
    assert get("alice", "/debug/pods/kube-system/large") == 403
    assert get("bob", "/debug/pods/default/large") == 403

    metrics = get("admin", "/metrics").splitlines()
    for sample in (
        'schedule_attempts_total{profile="default-scheduler",result="scheduled"} 1.0',
        'schedule_attempts_total{profile="default-scheduler",result="unschedulable"} 1.0',
        'pending_pods{queue="unschedulable"} 1.0',
        'unschedulable_pods{plugin="NodeResourcesFit",profile="default-scheduler"} 1.0',
        "scheduling_algorithm_duration_seconds_count 2.0",
    ):
        assert f"scheduler_{sample}" in metrics


def test_an_extender_binds_the_pods_that_it_manages(live):
    api, calls = live.plane.client(), []

    class Extender(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(asked := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if len(calls) > 1:
                binding = {
                    "metadata": {"name": asked["PodName"]},
                    "target": {"name": asked["Node"]},
                }
                api.request("POST", f"{api.path(pod(asked['PodName']))}/binding", binding)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"Error": "not yet"}' if len(calls) == 1 else b"{}")

    with ThreadingHTTPServer(("127.0.0.1", 0), Extender) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        extender = {
            "urlPrefix": f"http://127.0.0.1:{server.server_port}",
            "bindVerb": "bind",
            "managedResources": [{"name": "example.com/gpu", "ignoredByScheduler": True}],
        }
        managed, *_ = live.create(pod("managed", asks={"example.com/gpu": "1"}), pod("plain"))
        live.create(node("a"))
        live.start(config=b.config(extenders=[extender]))
        assert (live.node_of("managed"), live.node_of("plain")) == ("a", "a")
        server.shutdown()
    uid = managed["metadata"]["uid"]
    assert (
        calls == [{"PodName": "managed", "PodNamespace": "default", "PodUID": uid, "Node": "a"}] * 2
    )
    assert "not yet" in live.event("managed", "FailedScheduling")["note"]


PLUGIN = """
import kuberth

class Permitted(kuberth.PodPlugin):
    kinds = ["ConfigMap"]

    def filter(self, pod, nodes):
        names = [each["metadata"]["name"] for each in nodes.objects("ConfigMap")]
        yield kuberth.Reject("permit" not in names, "node(s) had no permit")

    def say(hook):
        return lambda self, pod, node: print(hook, pod.name, node, flush=True)

    reserve, pre_bind, bind, post_bind = map(say, ("reserve", "pre_bind", "bind", "post_bind"))
"""


@pytest.mark.parametrize("flags", [[], ["--leader-elect"]])
def test_a_plugins_kinds_are_watched_and_its_hooks_are_called(live, flags):
    live.create(node("a"), pod("p"))
    config = b.config(delayCacheUntilActive=bool(flags))
    live.start(f"--plugin={live.plane.write('p.py', PLUGIN)}:Permitted", *flags, config=config)
    live.condition("p", saying="1 node(s) had no permit")
    live.create(b.resource("v1", "ConfigMap", "permit", "default"))
    assert live.node_of("p") == "a"
    live.logged(r"(?s)reserve p a.*pre_bind p a.*\nbind p a.*post_bind p a")
