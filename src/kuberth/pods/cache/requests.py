"""What a pod asks of a node's resources."""

from collections.abc import Iterable

from msgspec import Struct

from kuberth.objects.pod import Container, Pod, PodSpec, PodStatus, Resources
from kuberth.objects.quantity import ResourceList, milli
from kuberth.pods.cache.shares import FRACTION as FRACTION
from kuberth.pods.cache.shares import WHOLE as WHOLE
from kuberth.pods.cache.shares import GpuShare, ShareError, read_share
from kuberth.pods.features import Features

Amounts = dict[str, int]

LARGEST = 2**56
"""No node offers more of a resource, so that a hundred times any amount fits an int64."""

PADDED = {"cpu": "padded cpu", "memory": "padded memory"}
"""Scores count a container without a request as a small one. These resources keep that sum."""

GPU = "nvidia.com/gpu"

_NO_STATUS = PodStatus()
_PADDING = {"cpu": 100, "memory": 200 * 2**20 * 1000}


class PodRequests(Struct, frozen=True, eq=False, gc=False):
    """A pod's requests: CPU in millicores, and all else in whole units.

    Pods with equal requests usually share one instance, which is compared by identity.

    No amount is zero: such a request fits even an overcommitted node, as a missing one does.
    """

    amounts: Amounts
    """What must be free on a node for the pod to fit."""
    scored: Amounts
    """What NodeResourcesFit scores: it pads missing requests, and ignores pod-level ones."""
    held: Amounts
    """What the pod takes once it is bound: a pod slot, padded amounts, a resize under way."""
    share: GpuShare | None = None
    """The part of GPUs that it asks for. `held` has the sum, as on the cluster's largest card."""

    @property
    def has_gpus(self) -> bool:
        return GPU in self.held or FRACTION in self.held

    @property
    def largest_first(self) -> tuple[int, ...]:
        """A sort key that puts large pods first. GPUs and other extended resources count most."""
        asks = self.amounts
        gpus = asks.get(GPU, 0) * WHOLE + self.held.get(FRACTION, 0)
        return -gpus, -len(asks), -asks.get("cpu", 0), -asks.get("memory", 0)


def requests_of(spec: PodSpec, features: Features, status: PodStatus = _NO_STATUS) -> PodRequests:
    """Sum a pod's containers as kube-scheduler does. `status` shows any resize under way."""
    if len(spec.containers) == 1 and not (
        spec.init_containers or spec.resources or spec.overhead or status.container_statuses
    ):
        # Most pods are like this, and in a batch of jobs each one asks for its own amounts.
        asks = spec.containers[0].resources.requests
        if len(asks) == len(PADDED) and "cpu" in asks and "memory" in asks:
            cpu, memory = milli(asks["cpu"]), -(-milli(asks["memory"]) // 1000)
            if 0 < cpu <= LARGEST and 0 < memory <= LARGEST:
                plain = {"cpu": cpu, "memory": memory}
                return PodRequests(plain, plain, _held(plain, plain))
    written = [_thousandths(c.resources.requests) for c in spec.containers + spec.init_containers]
    pod_level = _pod_level(spec) if spec.resources and features.pod_level_resources else {}
    resized = _resized(spec, status, written) if features.in_place_resize else written

    requests = _total(spec, written, pod_level)
    is_at_rest = resized is written
    if pod_level and status.resources and features.in_place_resize and features.pod_level_resize:
        most = _while_resized(pod_level, status.resources, status.allocated_resources, status)
        pod_level, is_at_rest = {r: most.get(r, 0) for r in pod_level}, False
    held = requests if is_at_rest else _total(spec, resized, pod_level)
    if not pod_level and resized is written and all(c.keys() >= PADDED.keys() for c in written):
        scored = padded = requests
    else:
        scored = _total(spec, [_PADDING | amounts for amounts in written], {})
        named = set(pod_level).union(spec.overhead, *resized) if pod_level else ()
        padding = {r: n for r, n in _PADDING.items() if r not in named}
        padded = _total(spec, [padding | amounts for amounts in resized], pod_level)
    return PodRequests(requests, scored, _held(held, padded))


def _held(amounts: Amounts, padded: Amounts) -> Amounts:
    held = amounts.copy()
    for resource, name in PADDED.items():
        if resource in padded:
            held[name] = padded[resource]
    held["pods"] = 1
    return held


def share_of(pod: Pod) -> GpuShare:
    """What a pod with one of SHARE_ANNOTATIONS asks for. It raises InputError if that is wrong."""
    asks_whole = any(milli(each.resources.requests.get(GPU, 0)) for each in pod.spec.containers)
    try:
        return read_share(pod.metadata.annotations, asks_whole)
    except ShareError as bad:
        raise pod.error(bad.path, bad.problem) from None


def _thousandths(resources: ResourceList) -> Amounts:
    return {resource: milli(quantity) for resource, quantity in resources.items()}


def _pod_level(spec: PodSpec) -> Amounts:
    requests = _thousandths(spec.resources.requests) if spec.resources else {}
    return {r: n for r, n in requests.items() if r in PADDED or r.startswith("hugepages-")}


def _while_resized(
    wanted: Amounts, actual: Resources, promised: ResourceList, status: PodStatus
) -> Amounts:
    """The most of what a container or a pod has, was promised and, if that is feasible, wants."""
    infeasible = status.condition("PodResizePending").reason == "Infeasible"
    real = map(_thousandths, (actual.requests, promised))
    return _largest([*real, {} if infeasible else wanted])


def _resized(spec: PodSpec, status: PodStatus, written: list[Amounts]) -> list[Amounts]:
    """What each container holds, given any resize. It is `written` itself if there is none."""
    reports = status.container_statuses + status.init_container_statuses
    if not reports:
        return written
    running = {
        report.name: (report.resources, report.allocated_resources)
        for report in reports
        if report.resources
    }

    def holds(container: Container, wanted: Amounts, keeps_running: bool) -> Amounts:
        if not keeps_running or container.name not in running:
            return wanted
        return _while_resized(wanted, *running[container.name], status)

    containers, count = spec.containers + spec.init_containers, len(spec.containers)
    resized = [holds(c, written[n], n < count or c.is_sidecar) for n, c in enumerate(containers)]
    return written if resized == written else resized


def _total(spec: PodSpec, amounts: list[Amounts], pod_level: Amounts) -> Amounts:
    """`amounts` has an entry for each container, and then one for each init container."""
    count = len(spec.containers)
    total = amounts[0] if count == 1 else _sum(amounts[:count])
    if spec.init_containers:
        sidecars: Amounts = {}
        peaks = []
        for container, own in zip(spec.init_containers, amounts[count:], strict=True):
            peaks.append(_sum([sidecars, own]))
            if container.is_sidecar:
                sidecars = peaks[-1]
        total = _largest([_sum([total, sidecars]), *peaks])
    if pod_level or spec.overhead:
        total = _sum([total | pod_level, _thousandths(spec.overhead)])
    return {r: min(n if r == "cpu" else -(-n // 1000), LARGEST + 1) for r, n in total.items() if n}


def _sum(parts: Iterable[Amounts]) -> Amounts:
    total: Amounts = {}
    for part in parts:
        for resource, amount in part.items():
            total[resource] = total.get(resource, 0) + amount
    return total


def _largest(parts: Iterable[Amounts]) -> Amounts:
    most: Amounts = {}
    for part in parts:
        for resource, amount in part.items():
            most[resource] = max(most.get(resource, 0), amount)
    return most
