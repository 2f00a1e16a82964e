"""Finds where a quota that is not evaluated may refuse a part of a change.

A dump seldom holds a namespace's Secrets, ConfigMaps or custom objects, so a manifest of one may
be new or may exist already. Only if the quota has no room for it does the difference matter.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from kuberth.admission.charges import ONE, Charge
from kuberth.admission.operators.marks import UnknownWorkload
from kuberth.admission.plain import items, part, written
from kuberth.admission.quotas import COUNTED, Quota, QuotaLedger
from kuberth.objects.lineage import Identity
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.policy import ResourceQuota, Service
from kuberth.objects.world import World

_CLUSTER_QUOTAS = (
    GroupKind("quota.openshift.io", "ClusterResourceQuota"),
    GroupKind("quota.openshift.io", "AppliedClusterResourceQuota"),
)


def beyond_object_counts(inputs: Sequence[Object], world: World) -> Iterator[UnknownWorkload]:
    """Yield the manifests, other than of pods, claims and workloads, that a quota may refuse."""
    guarded = {each.namespace for each in world.all(ResourceQuota)}
    stored, wanted = dict[Identity, Object](), dict[Identity, Object]()
    for obj in inputs if guarded else ():
        if type(obj) not in COUNTED and (namespace := obj.namespace or "default") in guarded:
            (wanted if obj.is_new else stored)[obj.group_kind, obj.name, namespace] = obj
    ledger, added = QuotaLedger(world, recount=False), defaultdict[Quota, Charge](Counter)
    for key, obj in wanted.items():
        charge = _charge(obj) - _charge(stored[key]) if key in stored else _charge(obj)
        for quota in ledger.unscoped(key[2]):
            added[quota].update(charge)
            for resource in sorted(charge.keys() & quota.hard.keys()):
                used = quota.reported.get(resource, 0) + added[quota][resource]
                if used > (hard := quota.hard[resource]):
                    limit = f"the quota {quota.object.name} allows {hard // ONE} of {resource}"
                    is_known = key in stored and not _lacks_type(stored[key])
                    doubt = "" if is_known else ", unless the cluster has it already"
                    reason = f"{limit}, and this would make {used // ONE}{doubt}"
                    yield UnknownWorkload(obj.kind, key[2], obj.name, reason)


def _lacks_type(obj: Object) -> bool:
    """Return whether it is a Service from an older snapshot, which keeps only its selector."""
    return isinstance(obj, Service) and not written(obj, "spec").get("type")


def _charge(obj: Object) -> Charge:
    group, kind = obj.group_kind.group, obj.kind.lower()
    # A custom kind's plural is its author's choice, but nearly always one of these.
    plurals = {f"{kind}s", f"{kind}es", f"{kind.removesuffix('y')}ies", kind}
    names = {f"count/{each}.{group}".rstrip(".") for each in plurals}
    charge = Counter(dict.fromkeys(names if group else names | plurals, ONE))
    if isinstance(obj, Service):
        spec = written(obj, "spec")
        ports = items(spec, "ports")
        if spec.get("type") == "LoadBalancer":
            charge["services.loadbalancers"] = ONE
            if spec.get("allocateLoadBalancerNodePorts") is False:
                ports = [each for each in ports if each.get("nodePort")]
        if spec.get("type") in ("LoadBalancer", "NodePort"):
            charge["services.nodeports"] = len(ports) * ONE
    return +charge


def cluster_quotas(world: World) -> dict[str, str]:
    """Return the name of an OpenShift ClusterResourceQuota for each namespace that has one."""
    found = {}
    for quota in (each for kind in _CLUSTER_QUOTAS for each in world.of_kind(kind)):
        listed = items(part(written(quota), "status"), "namespaces")
        for namespace in (quota.namespace, *(each.get("namespace") for each in listed)):
            found[str(namespace)] = quota.name
    return found
