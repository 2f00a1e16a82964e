"""`kuberth serve karmada` as a process, with the rights that the manual asks for."""

import re
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from tests.builders import new, resource
from tests.controlplane.processes import eventually, free_ports
from tests.controlplane.proxy import FaultProxy
from tests.serve.running import call, logged

WORK, POLICY = "work.karmada.io/v1alpha2", "policy.karmada.io/v1alpha1"
KINDS = [
    (WORK, "ResourceBinding", "resourcebindings"),
    (WORK, "ClusterResourceBinding", "clusterresourcebindings"),
    (POLICY, "PropagationPolicy", "propagationpolicies"),
    (POLICY, "ClusterPropagationPolicy", "clusterpropagationpolicies"),
    ("cluster.karmada.io/v1alpha1", "Cluster", "clusters"),
]
APIS = [{"groupVersion": "apps/v1", "resources": [{"kind": "Deployment", "name": "deployments"}]}]
DUPLICATED = {"replicaScheduling": {"replicaSchedulingType": "Duplicated"}}
DIVIDED = {
    "replicaScheduling": {
        "replicaSchedulingType": "Divided",
        "replicaDivisionPreference": "Weighted",
        "weightPreference": {"dynamicWeight": "AvailableReplicas"},
    }
}
_MANUAL = Path(__file__).parents[3] / "docs/operations/karmada.md"


def small_definitions():
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"served": True, "storage": True, "subresources": {"status": {}}}
    for api_version, kind, plural in KINDS:
        group, version = api_version.split("/")
        spec = {
            "group": group,
            "scope": "Cluster" if kind.startswith("Cluster") else "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [served | {"name": version, "schema": {"openAPIV3Schema": schema}}],
        }
        name = f"{plural}.{group}"
        yield new(resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec))


@contextmanager
def installed(plane, definitions):
    api = plane.api
    stored = list(map(api.create, definitions))
    api.create(new(resource("v1", "Namespace", "karmada-system")))
    grant(plane, "bob", "scheduler")

    def are_gone():
        left = api.list("apiextensions.k8s.io/v1", "CustomResourceDefinition")
        return not any(each["spec"]["group"].endswith(".karmada.io") for each in left)

    try:
        yield
    finally:
        for definition in stored:
            api.delete(definition)
        eventually(are_gone, "the definitions had gone")


def grant(plane, user, server):
    blocks = re.findall(r"```yaml\n(.*?)```", _MANUAL.read_text(), re.S)
    rules = yaml.safe_load(dict(zip(("scheduler", "estimator"), blocks, strict=True))[server])
    rbac, role = "rbac.authorization.k8s.io/v1", {"kind": "ClusterRole", "name": server}
    plane.api.create(new(resource(rbac, "ClusterRole", server, rules=rules)))
    subjects = [{"kind": "User", "name": user}]
    plane.api.create(
        new(resource(rbac, "ClusterRoleBinding", server, roleRef=role, subjects=subjects))
    )


def summary(cpu):
    return {"resourceSummary": {"allocatable": {"cpu": str(cpu), "pods": "10000"}}}


def only(*names):
    return {"clusterAffinity": {"clusterNames": list(names)}}


class Hub(ExitStack):
    def __init__(self, plane):
        super().__init__()
        self.plane, self.api = plane, plane.api
        self.callback(self._clear)

    def _clear(self):
        others = [("v1", "Event"), ("v1", "Node"), ("coordination.k8s.io/v1", "Lease")]
        for service in self.api.list("v1", "Service", "karmada-system"):
            self.api.erase(service)
        for api_version, kind, *_ in (*KINDS, *others):
            for obj in self.api.list(api_version, kind):
                if obj["metadata"].get("namespace") != "kube-system":
                    self.api.erase(obj)

    def behind_proxy(self):
        self.proxy = self.enter_context(FaultProxy(self.plane))
        return self.proxy

    def spawn(self, *argv):
        return self.enter_context(self.plane.spawn(sys.executable, "-m", "kuberth", "serve", *argv))

    def start(self, *flags, user="bob"):
        (self.port,) = free_ports(1)
        self.process = self.spawn(
            "karmada",
            f"--kubeconfig={getattr(self, 'proxy', self.plane).kubeconfig(user)}",
            *("--leader-elect=false", "--kube-api-qps=1000", "--health-probe-bind-address=0"),
            *(f"--metrics-bind-address=127.0.0.1:{self.port}", *flags),
        )
        return logged(self.process, "caches are synced")

    def metrics(self):
        return call(self.port, "/metrics").text

    def until(self, probe, what):
        return self.process.until(probe, what, seconds=30)

    def cluster(self, name, cpu=100, labels=None, meta=None, **spec):
        status = {"apiEnablements": APIS} | summary(cpu)
        made = resource(*KINDS[-1][:2], name, None, labels, meta, spec=spec, status=status)
        return self.api.create(new(made))

    def binding(self, name, replicas, placement=DIVIDED, namespace="default", labels=None, **spec):
        """Each replica takes one CPU."""
        named = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name, "uid": name}
        spec = {
            "resource": named | {"namespace": namespace},
            "replicas": replicas,
            "replicaRequirements": {"resourceRequest": {"cpu": "1"}},
            **({"placement": placement} if placement else {}),
        } | spec
        labels = {"propagationpolicy.karmada.io/permanent-id": "1"} if labels is None else labels
        kind = "ResourceBinding" if namespace else "ClusterResourceBinding"
        return self.api.create(new(resource(WORK, kind, name, namespace, labels, spec=spec)))

    def change(self, obj, **spec):
        return self.api.patch(obj, {"spec": spec})

    def report(self, obj, **status):
        return self.api.patch(obj, {"status": status}, "status")

    def targets(self, binding):
        return targets_of(self.api.get(binding))

    def lands(self, binding, **targets):
        """It is on just these clusters, and its status says so."""

        def landed():
            found = self.api.get(binding)
            return targets_of(found) == targets and is_settled(found) and found

        return self.until(landed, f"{binding['metadata']['name']} was on {targets}")

    def refused(self, binding, reason):
        def message():
            condition = condition_of(self.api.get(binding))
            return condition.get("reason") == reason and condition["message"]

        return self.until(message, f"{binding['metadata']['name']} had the reason {reason}")

    def events(self, name, reason):
        """The one on the binding and the one on its resource."""

        def both():
            found = {
                each["involvedObject"]["kind"].removeprefix("Cluster"): each
                for each in self.api.list("v1", "Event")
                if (each["involvedObject"]["name"], each["reason"]) == (name, reason)
            }
            return len(found) == 2 and (found["ResourceBinding"], found["Deployment"])

        return self.until(both, f"{name} had the event {reason}")

    def idle(self):
        """Returns once it has dealt with every change so far."""
        self.markers = getattr(self, "markers", 0) + 1
        name = f"marker-{self.markers}"
        marker = self.binding(name, 1, DUPLICATED | only(name))
        self.refused(marker, "NoClusterFit")
        cluster = self.cluster(name, 0)
        self.lands(marker, **{name: 1})
        self.api.delete(marker)
        self.api.delete(cluster)


def targets_of(binding):
    return {each["name"]: each.get("replicas", 0) for each in binding["spec"].get("clusters", ())}


def condition_of(binding):
    conditions = binding.get("status", {}).get("conditions", ())
    return next((each for each in conditions if each["type"] == "Scheduled"), {})


def is_settled(binding):
    observed = binding.get("status", {}).get("schedulerObservedGeneration")
    is_current = observed == binding["metadata"]["generation"]
    return is_current and condition_of(binding).get("status") == "True"
