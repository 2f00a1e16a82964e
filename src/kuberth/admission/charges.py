"""What a pod, claim or workload counts for in a ResourceQuota, and which scopes it is in."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from kuberth.admission.plain import written
from kuberth.admission.refusals import resource_name
from kuberth.admission.resources import container_totals, is_huge_pages, is_pod_level
from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod, PodSpec
from kuberth.objects.quantity import ResourceList, milli
from kuberth.objects.resource_claims import ResourceClaim
from kuberth.objects.storage import PersistentVolumeClaim

Charge = Counter[str]
"""Thousandths, by the names that `spec.hard` uses."""

ONE = 1000

_MOST_DEVICES = 32
_COMPUTE = ("cpu", "memory", "ephemeral-storage")


def pod_charge(spec: PodSpec) -> Charge:
    """What one running pod with this spec counts for."""
    charge = Counter({"pods": ONE, "count/pods": ONE})
    requests, limits = _totals(spec, "requests"), _totals(spec, "limits")
    for resource, quantity in spec.overhead.items():
        requests[resource] += milli(quantity)
        if limits[resource]:
            limits[resource] += milli(quantity)
    for resource, amount in requests.items():
        charge[f"requests.{resource}"] = amount
        if resource in _COMPUTE or is_huge_pages(resource):
            charge[resource] = amount
    charge.update({f"limits.{resource}": limits[resource] for resource in _COMPUTE})
    return charge


def _totals(spec: PodSpec, field: Literal["requests", "limits"]) -> Charge:
    own: ResourceList = getattr(spec.resources, field, {})
    totals = container_totals(spec, field) | {r: q for r, q in own.items() if is_pod_level(r)}
    return Counter({resource: milli(quantity) for resource, quantity in totals.items()})


def unstated(spec: PodSpec) -> Iterator[tuple[str, str]]:
    """Yield each quota resource that would refuse the pod, with the container that omits it."""
    if _has_pod_level(spec):
        return
    for container in spec.containers + spec.init_containers:
        for resource in ("cpu", "memory"):
            if resource not in container.resources.requests:
                yield resource, container.name
                yield f"requests.{resource}", container.name
            if resource not in container.resources.limits:
                yield f"limits.{resource}", container.name


def _has_pod_level(spec: PodSpec) -> bool:
    own = spec.resources
    return own is not None and any(map(is_pod_level, own.requests | own.limits))


def claim_charge(claim: PersistentVolumeClaim, default_class: str) -> Charge:
    """What one claim counts for. `default_class` applies if it names no storage class."""
    amounts = {"persistentvolumeclaims": ONE, "requests.storage": claim.size * ONE}
    charge = Counter(amounts | {"count/persistentvolumeclaims": ONE})
    if name := default_class if claim.class_name is None else claim.class_name:
        charge.update({f"{name}.storageclass.storage.k8s.io/{r}": n for r, n in amounts.items()})
    return charge


def device_charge(claim: ResourceClaim) -> Charge:
    """What a ResourceClaim counts for: the most devices of each class that it could be given."""
    charge = object_charge(claim)
    for request in claim.spec.devices.requests:
        most: Charge = Counter()
        for each in (request.exactly,) if request.exactly else request.first_available:
            count = _MOST_DEVICES if each.allocation_mode == "All" else each.count
            name = f"{each.device_class_name}.deviceclass.resource.k8s.io/devices"
            most[name] = max(most[name], count * ONE)
        charge.update(most)
    return charge


def object_charge(obj: Object) -> Charge:
    """What a workload or a finished pod counts for, which is only that it exists."""
    name = resource_name(obj.GROUP_KIND)
    names = (f"count/{name}", name) if name == "replicationcontrollers" else (f"count/{name}",)
    return Counter(dict.fromkeys(names, ONE))


def scope_value(obj: Object, scope: str) -> str | bool | None:
    """A class's name, or whether the object is in the scope. None if it is not for this kind."""
    if isinstance(obj, PersistentVolumeClaim):
        return obj.spec.volume_attributes_class_name if scope == "VolumeAttributesClass" else None
    if not isinstance(obj, Pod):
        return None
    match scope:
        case "PriorityClass":
            return obj.spec.priority_class_name
        case "Terminating" | "NotTerminating":
            has_deadline = written(obj, "spec").get("activeDeadlineSeconds") is not None
            return has_deadline == (scope == "Terminating")
        case "BestEffort" | "NotBestEffort":
            return is_best_effort(obj.spec) == (scope == "BestEffort")
        case "CrossNamespacePodAffinity":
            return _looks_at_other_namespaces(obj.spec)
    return None


def is_best_effort(spec: PodSpec) -> bool:
    """Return whether the pod neither requests nor limits any CPU or memory."""
    containers = [each.resources for each in spec.containers + spec.init_containers]
    return not any(
        milli(amounts.get(resource, 0))
        for each in ([spec.resources] if spec.resources and _has_pod_level(spec) else containers)
        for amounts in (each.requests, each.limits)
        for resource in ("cpu", "memory")
    )


def _looks_at_other_namespaces(spec: PodSpec) -> bool:
    return any(
        term.namespaces or term.namespace_selector is not None
        for side in (spec.affinity.pod_affinity, spec.affinity.pod_anti_affinity)
        for term in (*side.required, *(each.pod_affinity_term for each in side.preferred))
    )
