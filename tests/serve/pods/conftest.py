import json
import re
import sys
from collections import Counter

import pytest

from kuberth.objects.quantity import milli
from tests import builders
from tests.controlplane.processes import eventually


class Live:
    """`kuberth serve pods` as a process, on a real API server."""

    def __init__(self, plane):
        self.plane, self.api = plane, plane.api

    def start(self, *flags, kubeconfig=None, config=None, wait="caches are synced"):
        if not (config and config["profiles"]):
            flags = ("--scheduler-name=default-scheduler", *flags)
        if config:
            flags = (*flags, f"--config={self.plane.write('config.json', json.dumps(config))}")
        self.process = self.plane.spawn(
            *(sys.executable, "-m", "kuberth", "serve", "pods"),
            f"--kubeconfig={kubeconfig or self.plane.kubeconfig()}",
            *("--leader-elect=false", "--secure-port=0"),
            *("--bind-address=127.0.0.1", "--kube-api-qps=1000", *flags),
        )
        self.logged(wait)
        return self.process

    def logged(self, pattern):
        return self.until(
            lambda: re.search(pattern, self.process.output()), f"{pattern} in the log"
        )

    def until(self, probe, what):
        return self.process.until(probe, what, pause=0.05)

    def create(self, *manifests):
        # The server learns of a new PriorityClass a moment after it has stored it.
        return [eventually(lambda m=m: self._create(builders.new(m)), "a class") for m in manifests]

    def _create(self, manifest):
        try:
            return self.api.create(manifest)
        except Exception as error:
            if "no PriorityClass" not in str(error):
                raise

    def pod(self, name):
        return self.api.get(builders.pod(name))

    def node_of(self, name):
        return self.until(lambda: self.pod(name)["spec"].get("nodeName"), f"{name} was bound")

    def condition(self, name, kind="PodScheduled", saying=""):
        def find():
            conditions = self.pod(name)["status"].get("conditions", ())
            found = (c for c in conditions if c["type"] == kind and saying in c.get("message", ""))
            return next(found, None)

        return self.until(find, f"{name} had the condition {kind} {saying}")

    def event(self, name, reason):
        def find():
            events = self.api.list("events.k8s.io/v1", "Event", "default")
            about = (e for e in events if (e["regarding"]["name"], e["reason"]) == (name, reason))
            return next(about, None)

        return self.until(find, f"{name} had the event {reason}")

    def bound(self):
        pods = self.api.list("v1", "Pod")
        return {
            p["metadata"]["name"]: p["spec"]["nodeName"] for p in pods if "nodeName" in p["spec"]
        }

    def fill(self, nodes, spare=0):
        """Pods that take up the nodes exactly, and some more. Returns how many fit."""
        self.create(*(builders.node(f"n{i}", "8") for i in range(nodes)))
        self.create(*(builders.pod(f"p{i}", "1") for i in range(8 * nodes + spare)))
        return 8 * nodes

    def settles_on(self, pods, refused=0):
        """That many are bound, the rest are called unschedulable, and no node is overcommitted."""

        def settled():
            listed = self.api.list("v1", "Pod")
            reasons = [c.get("reason") for p in listed for c in p["status"].get("conditions", ())]
            on_nodes = [pod for pod in listed if "nodeName" in pod["spec"]]
            return len(on_nodes) >= pods and reasons.count("Unschedulable") >= refused and on_nodes

        used, on_nodes = Counter(), self.until(settled, f"{pods} pods were bound")
        for spec in (pod["spec"] for pod in on_nodes):
            used[spec["nodeName"]] += milli(spec["containers"][0]["resources"]["requests"]["cpu"])
        for node in self.api.list("v1", "Node"):
            assert used[node["metadata"]["name"]] <= milli(node["status"]["allocatable"]["cpu"])
        assert len(on_nodes) == pods


@pytest.fixture
def live(plane):
    return Live(plane)
