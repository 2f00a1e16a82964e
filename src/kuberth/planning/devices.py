"""DRA devices as plain amounts, for the linear models that propose plans and bound them.

The amounts never overstate what a pod needs, nor understate what a node has, so bounds stay true.
The scheduler then judges each proposal by the real rules.
"""

from collections import Counter
from collections.abc import Iterable

from kuberth.framework.columns import Column
from kuberth.objects.devices import ResourceSlice
from kuberth.objects.kinds import DEVICE_KINDS
from kuberth.objects.resource_claims import POD_CLAIM_NAME
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.view import View
from kuberth.pods.plugins.devices.claims import claims_of
from kuberth.pods.scheduler import Scheduler

_OF_CLASS = "deviceclass.resource.kubernetes.io/"


class DeviceAmounts:
    """What some pods ask of each DeviceClass, and of each extended resource that a class serves."""

    def __init__(self, scheduler: Scheduler, pods: Iterable[PodInfo]) -> None:
        self._asks: dict[PodInfo, dict[str, int]] = {}
        self._views: dict[str, View] = {}
        self.served: set[str] = set()
        """The extended resources for which the nodes' own amounts are not all there is."""
        world = scheduler.cache.world
        if not (slices := world.all(ResourceSlice)):
            return
        from kuberth.pods.plugins.devices.extended import DeviceSupply

        lister, supplies = scheduler.cache.lister(DEVICE_KINDS), {}
        for pod in pods:
            its, asks = pod.signature, Counter[str]()
            if its.extended and its not in supplies:
                supplies[its] = scheduler.rules(pod).supply
            if supply := supplies.get(its):
                for resource in supply.resources:
                    asks[resource] = int(pod.requests.amounts.get(resource, 0))
                    self._views.setdefault(resource, supply.scored(scheduler.view))
                    self.served.add(resource)
            for name, count in _own_demand(pod, scheduler).items():
                asks[resource := _OF_CLASS + name] += count
                if resource not in self._views:
                    by_class = DeviceSupply({resource: name}, lister)
                    self._views[resource] = by_class.scored(scheduler.view)
            self._asks[pod] = asks
        if any(d.allow_multiple_allocations for each in slices for d in each.spec.devices):
            self._asks, self._views = {}, {}  # A count of devices then limits nothing.

    @property
    def resources(self) -> list[str]:
        return sorted(self._views)

    def asks(self, pod: PodInfo) -> dict[str, int]:
        return self._asks.get(pod, {})

    def size(self, resource: str) -> Column:
        """How many devices each node can reach. One that serves many nodes counts for each."""
        return self._views[resource].allocatable(resource)

    def free(self, resource: str) -> Column:
        return self._views[resource].free(resource)


def _own_demand(pod: PodInfo, scheduler: Scheduler) -> Counter[str]:
    """By class, the devices that the claims which were made for the pod need wherever it goes."""
    demand, cache = Counter[str](), scheduler.cache
    for claim in claims_of(pod.pod, cache.world) if pod.pod.spec.resource_claims else ():
        is_settled = claim.status.allocation and pod not in cache.row_of
        if POD_CLAIM_NAME in claim.metadata.annotations and not is_settled:
            for exact in (request.exactly for request in claim.spec.devices.requests):
                if exact and not exact.admin_access:
                    demand[exact.device_class_name] += exact.count or 1
    return demand
