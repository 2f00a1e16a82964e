"""`kuberth serve ocm` and `ocm-debug` as processes, with the rights that the manual asks for."""

import re
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from tests.builders import new, resource
from tests.controlplane.processes import eventually, free_ports
from tests.controlplane.proxy import FaultProxy
from tests.ocm import hubs
from tests.ocm.hubs import GROUP, VERSIONS
from tests.serve.running import call, logged, unverified

MANUAL = Path(__file__).parents[3] / "docs/operations/ocm.md"
_DEFINITION = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
_RBAC = "rbac.authorization.k8s.io/v1"


def small_definitions():
    """They check nothing, so a test can store what OCM's own would refuse."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for kind, version in VERSIONS.items():
        served = {"served": True, "storage": True, "subresources": {"status": {}}}
        spec = {
            "group": GROUP,
            "scope": "Cluster" if kind in ("ManagedCluster", "ManagedClusterSet") else "Namespaced",
            "names": {"kind": kind, "plural": (plural := f"{kind.lower()}s")},
            "versions": [served | {"name": version, "schema": schema}],
        }
        yield new(resource(*_DEFINITION, f"{plural}.{GROUP}", spec=spec))


@contextmanager
def installed(plane, definitions):
    api = plane.api
    stored = [api.create(each) for each in definitions]
    try:
        yield plane
    finally:
        for each in stored:
            api.delete(each)
        eventually(lambda: all(d["spec"]["group"] != GROUP for d in api.list(*_DEFINITION)), "none")
        plane.wipe()


def grant(api, user, rules, namespace=None):
    kind, name = "Role" if namespace else "ClusterRole", f"{user}-{len(str(rules))}"
    role = api.create(new(resource(_RBAC, kind, name, namespace, rules=rules)))
    link = {"roleRef": {"kind": kind, "name": name}, "subjects": [{"kind": "User", "name": user}]}
    return role, api.create(new(resource(_RBAC, f"{kind}Binding", name, namespace, **link)))


def manuals_rules():
    """The controller's and the debug server's."""
    return map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", MANUAL.read_text(), re.S))


class Hub(ExitStack):
    def __init__(self, plane):
        super().__init__()
        self.plane, self.api = plane, plane.api
        self.callback(self._clear)

    def _clear(self):
        others = [("v1", "Event"), ("coordination.k8s.io/v1", "Lease")]
        for api_version, kind in [*((f"{GROUP}/{v}", k) for k, v in VERSIONS.items()), *others]:
            for obj in self.api.list(api_version, kind):
                if obj["metadata"].get("namespace") != "kube-system":
                    self.api.erase(obj)

    def grant(self, *arguments):
        for each in grant(self.api, *arguments):
            self.callback(self.api.erase, each)

    def behind_proxy(self):
        self.proxy = self.enter_context(FaultProxy(self.plane))
        return self.proxy

    def start(self, *flags, command="ocm"):
        rules, debug_rules = manuals_rules()
        if not hasattr(self, "process"):
            self.grant("bob", debug_rules if command == "ocm-debug" else rules + debug_rules[1:])
        (self.port,) = free_ports(1)
        self.process = self.enter_context(
            self.plane.spawn(
                *(sys.executable, "-m", "kuberth", "serve", command),
                f"--kubeconfig={getattr(self, 'proxy', self.plane).kubeconfig('bob')}",
                *("--disable-leader-election", "--kube-api-qps=1000"),
                *(f"--listen=127.0.0.1:{self.port}", "--authentication-skip-lookup", *flags),
            )
        )
        return logged(self.process, "caches are synced")

    def call(self, path, user="admin", **request):
        return call(self.port, path, unverified(), self.plane.tokens.get(user), **request)

    def until(self, probe, what):
        return self.process.until(probe, what, seconds=30)

    def create(self, *manifests):
        """Returns the last."""
        for each in manifests:
            namespace = each["metadata"].get("namespace", "default")
            if namespace not in {n["metadata"]["name"] for n in self.api.list("v1", "Namespace")}:
                self.api.create(new(resource("v1", "Namespace", namespace)))
            stored = self.api.create(each)
        return stored

    def change(self, obj, **spec):
        return self.api.patch(obj, {"spec": spec})

    def relabel(self, obj, **labels):
        return self.api.patch(obj, {"metadata": {"labels": labels}})

    def report(self, obj, **status):
        return self.api.patch(obj, {"status": status}, "status")

    def decisions(self, name="app"):
        found = self.api.list(f"{GROUP}/v1beta1", "PlacementDecision")
        return [d for d in found if d["metadata"]["name"].startswith(f"{name}-decision-")]

    def pages(self, name="app"):
        return [clusters_in(each) for each in self.decisions(name)]

    def holds(self, *pages, name="app"):
        """Each page is the clusters of one decision, with spaces between."""
        wanted = [page.split() for page in pages]

        def is_written():
            status = self.api.get(hubs.placement(name)).get("status", {})
            counted = status.get("numberOfSelectedClusters") == sum(map(len, wanted))
            return self.pages(name) == wanted and counted and status

        return self.until(is_written, f"{name} held {pages}")

    def condition(self, kind, reason, name="app"):
        def find():
            found = self.api.get(hubs.placement(name)).get("status", {}).get("conditions", ())
            return next((c for c in found if (c["type"], c["reason"]) == (kind, reason)), None)

        return self.until(find, f"{name} was {reason}")["message"]

    def event(self, reason, kind="Normal"):
        def find():
            events = self.api.list("events.k8s.io/v1", "Event", "default")
            return next((e for e in events if (e["reason"], e["type"]) == (reason, kind)), None)

        return self.until(find, f"the event {reason}")


def clusters_in(decision):
    return [each["clusterName"] for each in decision.get("status", {}).get("decisions", ())]
