"""Karmada's manifests for tests, as plain data, and schedulers made of them."""

from kuberth.framework.fleet.views import view_of
from kuberth.karmada.binding import Binding
from kuberth.karmada.cluster import Cluster
from kuberth.karmada.scheduler import KarmadaScheduler
from kuberth.karmada.settings import Settings, gates_of
from kuberth.objects.decode import from_manifest
from tests.builders import new, resource

OWNED = {"propagationpolicy.karmada.io/permanent-id": "1"}
DUPLICATED = {"replicaSchedulingType": "Duplicated"}
AGGREGATED = {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Aggregated"}
EVEN = {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"}
DYNAMIC = EVEN | {"weightPreference": {"dynamicWeight": "AvailableReplicas"}}
_APIS = [
    {"groupVersion": "apps/v1", "resources": [{"kind": "Deployment"}, {"kind": "StatefulSet"}]},
    {"groupVersion": "batch/v1", "resources": [{"kind": "Job"}]},
    {"groupVersion": "v1", "resources": [{"kind": "ConfigMap"}, {"kind": "Pod"}]},
]


def weighted(**weights):
    rules = [{"targetCluster": {"clusterNames": [n]}, "weight": w} for n, w in weights.items()]
    return EVEN | {"weightPreference": {"staticWeightList": rules}}


def spread(field, least, most):
    key = "spreadByLabel" if "/" in field else "spreadByField"
    return {key: field, "minGroups": least, "maxGroups": most}


def cluster(name, cpu=10, *, labels=None, meta=None, summary=None, ready="True", **spec):
    status = {
        "apiEnablements": _APIS,
        "conditions": [{"type": "Ready", "status": ready}],
        "resourceSummary": {"allocatable": {"cpu": str(cpu), "memory": "1Ti", "pods": "1000"}}
        | (summary or {}),
    }
    version = "cluster.karmada.io/v1alpha1"
    return resource(version, "Cluster", name, None, labels, meta, spec=spec, status=status)


def modelled(name, counts, cpu=1000):
    """`counts` says how many nodes have each number of free CPUs."""
    grades = list(enumerate(sorted({0, *counts})))
    models = [{"grade": n, "ranges": [{"name": "cpu", "min": str(size)}]} for n, size in grades]
    found = [{"grade": n, "count": counts.get(size, 0)} for n, size in grades]
    return cluster(name, cpu, summary={"allocatableModelings": found}, resourceModels=models)


def binding(
    replicas=4, scheduling=DYNAMIC, *, name="web", on=None, cpu="1", spec=None, status=None, **rules
):
    """`rules` go into its placement."""
    kind = {"apiVersion": "apps/v1", "kind": "Deployment"}
    fields = {
        "resource": kind | {"namespace": "default", "name": name},
        "replicas": replicas,
        "replicaRequirements": {"resourceRequest": {"cpu": cpu}} if cpu else None,
        "clusters": [{"name": each, "replicas": n} for each, n in (on or {}).items()],
        "placement": rules | {"replicaScheduling": scheduling},
    }
    return resource(
        "work.karmada.io/v1alpha2",
        "ResourceBinding",
        f"{name}-deployment",
        "default",
        OWNED,
        spec=fields | (spec or {}),
        status=status or {},
    )


def policy(name="policy", *, namespace="default", select=None, spec=None, **placement):
    """A new one, which is cluster-wide without a namespace."""
    kind = "PropagationPolicy" if namespace else "ClusterPropagationPolicy"
    selector = {"apiVersion": "apps/v1", "kind": "Deployment"} | (select or {})
    fields = {"resourceSelectors": [selector], "placement": placement} | (spec or {})
    return new(resource("policy.karmada.io/v1alpha1", kind, name, namespace, spec=fields))


def only(*names):
    return {"clusterNames": list(names)}


def typed(manifest):
    return view_of(from_manifest(manifest), Cluster if manifest["kind"] == "Cluster" else Binding)


def scheduler(clusters, *gates, **settings):
    """A gate is turned off by a leading `-`."""
    chosen = gates_of({gate.lstrip("-"): gate[0] != "-" for gate in gates})
    made = KarmadaScheduler(Settings(chosen, **settings), _refuse)
    for each in clusters:
        made.cache.set_cluster(typed(each))
    return made


def decide(clusters, manifest, *gates, **settings):
    return scheduler(clusters, *gates, **settings).decide(typed(manifest))


def _refuse(warning):
    raise AssertionError(warning)
