"""`kuberth serve estimator` as a process, on a real API server, called over gRPC."""

import sys
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import grpc
import pytest

from kuberth.estimators import wire
from tests import builders
from tests.builders import new, node, node_term, pod
from tests.controlplane.processes import free_ports
from tests.serve.running import call, logged

HASH = "pod-template-hash"


class Estimator(ExitStack):
    def start(self, plane, *flags):
        self.port, self.plain_port = free_ports(2)
        self.process = plane.spawn(
            *(sys.executable, "-m", "kuberth", "serve", "estimator", "--cluster-name=m"),
            *(f"--kubeconfig={plane.kubeconfig()}", "--server-address=127.0.0.1"),
            *(f"--server-port={self.port}", "--bind-address=127.0.0.1"),
            *(f"--secure-port={self.plain_port}", *flags),
        )
        logged(self.process, "Estimating")
        self.connect()

    def connect(self, *files):
        target, pems = f"127.0.0.1:{self.port}", [each.read_bytes() for each in files]
        if files:
            channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(*pems))
        else:
            channel = grpc.insecure_channel(target)
        self.channel = self.enter_context(channel)

    def ask(self, method, **request):
        data = wire.encode_request(method, {"cluster": "m"} | request)
        return wire.decode_answer(self.channel.unary_unary(method.path)(data, timeout=30))

    def fit(self, cpu="1", assumed=(), **fields):
        needs = {"resourceRequest": {"cpu": cpu}, **fields}
        return self.ask(wire.REPLICAS, replicaRequirements=needs, assumedWorkloads=assumed)

    def comes_to(self, count, **fields):
        self.process.until(lambda: self.fit(**fields) == count, f"{count} fitted")

    def refusal(self, method, **request):
        with pytest.raises(grpc.RpcError) as caught:
            self.ask(method, **request)
        return f"{caught.value.code().name}: {caught.value.details()}"


@pytest.fixture
def estimator():
    with Estimator() as estimator:
        yield estimator


def component(replicas, cpu):
    return {"replicas": replicas, "replicaRequirements": {"resourceRequest": {"cpu": cpu}}}


def test_answers_follow_nodes_pods_and_quotas(plane, estimator):
    api = plane.api
    a = api.create(new(node("a", "4", labels={"disk": "ssd"})))
    api.create(new(node("b", "4")))
    api.create(new(node("gpu", "4", taints=["gpu=yes:NoSchedule"])))
    running = api.create(new(pod("running", "1", on="a")))
    api.create(new(pod("pending", "1")))
    estimator.start(plane)

    assert (estimator.fit("1"), estimator.fit("2500m"), estimator.fit("5")) == (7, 2, 0)
    assert estimator.ask(wire.REPLICAS) == 219
    assert estimator.fit(nodeClaim={"nodeSelector": {"disk": "ssd"}}) == 3
    assert estimator.fit(nodeClaim={"tolerations": [{"operator": "Exists"}]}) == 11
    elsewhere = {"nodeSelectorTerms": [node_term("disk", "DoesNotExist")]}
    assert estimator.fit(nodeClaim={"hardNodeAffinity": elsewhere}) == 4
    assert estimator.fit(assumed=[{"components": [component(2, "2")]}]) == 3
    assert estimator.ask(wire.SETS, components=[component(1, "2"), component(2, "500m")]) == 2

    api.patch(running, {"status": {"phase": "Succeeded"}}, "status")
    estimator.comes_to(8)
    api.create(new(pod("early", "3", on="late")))
    api.create(new(node("late", "4")))
    estimator.comes_to(9)
    api.delete(a)
    estimator.comes_to(5)

    status = {"hard": {"cpu": "3"}, "used": {"cpu": "1"}}
    quota = builders.resource("v1", "ResourceQuota", "q", "default", spec={"hard": {"cpu": "3"}})
    quota = api.create(new(quota) | {"status": status})
    estimator.comes_to(2, namespace="default")
    assert estimator.fit(namespace="other") == estimator.fit() == 5
    assert estimator.ask(wire.SETS, components=[component(2, "1")], namespace="default") == 1
    api.delete(quota)
    estimator.comes_to(5, namespace="default")
    sidecar = builders.container("1") | {"name": "sidecar", "restartPolicy": "Always"}
    api.create(new(pod("meshed", "1", on="b", initContainers=[sidecar])))
    estimator.comes_to(3)

    wrong = estimator.refusal(wire.REPLICAS, cluster="x")
    assert wrong == "INVALID_ARGUMENT: cluster: this is the estimator of 'm', not of 'x'"
    lots = {"resourceRequest": {"cpu": "lots"}}
    assert "'lots' is not a quantity" in estimator.refusal(wire.REPLICAS, replicaRequirements=lots)
    assert "at least 0" in estimator.refusal(wire.SETS, components=[component(-1, "1")])
    counted = 'estimating_request_total{result="error",type="MaxAvailableReplicas"} 2'
    assert counted in call(estimator.plain_port, "/metrics").text
    estimator.process.terminate()
    assert estimator.process.wait(20) == 0


def test_only_the_current_pods_that_have_waited_long_are_unschedulable(plane, estimator):
    api = plane.api
    web = api.create(builders.deployment("web", 3, "1"))

    def owned(manifest, owner):
        reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
        reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
        manifest["metadata"]["ownerReferences"] = [reference]
        return api.create(new(manifest))

    def replica_set(name, cpu):
        made = builders.deployment("web", 3, cpu) | {"kind": "ReplicaSet"}
        made["metadata"]["name"] = made["spec"]["template"]["metadata"]["labels"][HASH] = name
        return owned(made, web)

    def refused(name, owner, minutes, reason="Unschedulable"):
        since = (datetime.now(UTC) - timedelta(minutes=minutes)).isoformat()
        condition = {"type": "PodScheduled", "status": "False", "reason": reason}
        status = {"conditions": [condition | {"lastTransitionTime": since}]}
        return owned(pod(name, status=status), owner)

    current, former = replica_set("current", "1"), replica_set("former", "2")
    long = refused("long", current, 10)
    refused("brief", current, 1)
    refused("gated", current, 10, "SchedulingGated")
    refused("outdated", former, 10)
    estimator.start(plane)
    named = {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "default", "name": "web"}

    def count(seconds):
        threshold = seconds * 10**9
        return estimator.ask(wire.UNSCHEDULABLE, resource=named, unschedulableThreshold=threshold)

    assert (count(0), count(300), count(3600)) == (2, 1, 0)
    api.delete(long)
    estimator.process.until(lambda: count(300) == 0, "the pod was forgotten")
    assert "NOT_FOUND" in estimator.refusal(wire.UNSCHEDULABLE, resource=named | {"name": "x"})
    assert "'Job'" in estimator.refusal(wire.UNSCHEDULABLE, resource=named | {"kind": "Job"})


def test_with_an_authority_only_its_callers_are_answered(plane, estimator):
    root, own, callers = plane.authority.certificate, *map(plane.authority.issue, "ab")
    plane.api.create(new(node("a", "4")))
    estimator.start(
        plane,
        *(f"--grpc-auth-cert-file={own.certificate}", f"--grpc-auth-key-file={own.key}"),
        *(f"--grpc-client-ca-file={root}", "--feature-gates=SchedulingOvercommitProtection=false"),
    )
    assert estimator.refusal(wire.REPLICAS).startswith("UNAVAILABLE")
    estimator.connect(root)
    assert estimator.refusal(wire.REPLICAS).startswith("UNAVAILABLE")
    estimator.connect(root, callers.key, callers.certificate)
    assert estimator.fit(assumed=[{"components": [component(1, "1")]}]) == 4
