"""Defaults a pod's requests and limits, from each other and from LimitRanges."""

from collections import Counter
from typing import Literal

from msgspec.structs import replace

from kuberth.objects.pod import Container, PodSpec, Resources
from kuberth.objects.policy import LimitRange
from kuberth.objects.quantity import ResourceList, format_amount, milli, scheduler_units


def is_huge_pages(resource: str) -> bool:
    return resource.startswith("hugepages-")


def is_pod_level(resource: str) -> bool:
    """Return whether the resource may be set for a whole pod, in `spec.resources`."""
    return resource in ("cpu", "memory") or is_huge_pages(resource)


def container_totals(spec: PodSpec, field: Literal["requests", "limits"]) -> ResourceList:
    """Return the most that the pod's containers request, or may use, at any one time."""

    def amounts(container: Container) -> Counter[str]:
        return Counter({key: milli(q) for key, q in getattr(container.resources, field).items()})

    running: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for container in spec.init_containers:
        if container.is_sidecar:
            running.update(amounts(container))
        else:
            peak |= running + amounts(container)
    for container in spec.containers:
        running.update(amounts(container))
    return {
        key: format_amount(key, scheduler_units(key, max(running[key], peak[key])))
        for key in (*running, *peak)
    }


def with_default_resources(spec: PodSpec, ranges: list[LimitRange]) -> PodSpec:
    """Return the spec with defaults: a request from its limit, or else from a LimitRange."""
    spec = _with_pod_level(_with_container_defaults(spec, {}, {}))
    for limit_range in ranges:
        requests: ResourceList = {}
        limits: ResourceList = {}
        for limit in limit_range.spec.limits:
            if limit.type == "Container":
                limits |= limit.max | limit.default
                requests |= limit.min | limit.max | limit.default | limit.default_request
        spec = _with_container_defaults(spec, requests, limits)
    return _with_pod_level(spec) if ranges else spec


def with_extended_requests(spec: PodSpec) -> PodSpec:
    """Return a stored pod's spec, in which the limit of an extended resource is also its request.

    The API server stores no pod without that, but a hand-written one would otherwise hold no GPU.
    """
    for each in spec.containers:
        for key in each.resources.limits:
            if "/" in key and key not in each.resources.requests:
                return replace(spec, containers=tuple(map(_with_extended, spec.containers)))
    return spec


def _with_extended(container: Container) -> Container:
    own = container.resources
    extended = {key: amount for key, amount in own.limits.items() if "/" in key}
    return replace(container, resources=Resources(extended | own.requests, own.limits))


def _with_container_defaults(
    spec: PodSpec, requests: ResourceList, limits: ResourceList
) -> PodSpec:
    def fill(container: Container) -> Container:
        own = container.resources
        asked = requests | own.limits | own.requests
        # A default limit below the request is left out here, and gets the pod refused later.
        allowed = {key: q for key, q in limits.items() if milli(q) >= milli(asked[key])}
        return replace(container, resources=Resources(asked, allowed | own.limits))

    return replace(
        spec,
        containers=tuple(map(fill, spec.containers)),
        init_containers=tuple(map(fill, spec.init_containers)),
    )


def _with_pod_level(spec: PodSpec) -> PodSpec:
    own = spec.resources
    if own is None or not (own.requests or own.limits):
        return spec
    huge_pages = {
        key: quantity
        for key, quantity in container_totals(spec, "limits").items()
        if is_huge_pages(key) and key not in own.requests
    }
    limits = huge_pages | own.limits
    if not limits:
        return spec
    totals = container_totals(spec, "requests")
    summed = {key: totals[key] for key in ("cpu", "memory") if key in totals}
    return replace(spec, resources=Resources(limits | summed | own.requests, limits))
