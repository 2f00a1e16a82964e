"""Extended resources that a DeviceClass serves, on the nodes where no device plugin offers them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping

import numpy as np

from kuberth.framework.columns import Column, Mask
from kuberth.objects.meta import Metadata, OwnerReference
from kuberth.objects.pod import ExtendedResourceRequest, Pod
from kuberth.objects.quantity import milli, whole
from kuberth.objects.resource_claims import (
    EXTENDED_RESOURCE_CLAIM,
    DeviceClaim,
    DeviceRequest,
    ExactDeviceRequest,
    ResourceClaim,
    ResourceClaimSpec,
)
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.view import View
from kuberth.pods.plugins.devices.claims import extended_claim_name
from kuberth.pods.plugins.devices.inventory import Allocations, Inventory
from kuberth.pods.plugins.devices.pools import DeviceId, DevicePool, PoolId


def claim_for(pod: Pod, classes: Mapping[str, str]) -> ResourceClaim:
    """The claim for some of the pod's resources, which `classes` maps to their classes' names."""
    requests = [
        DeviceRequest(name, ExactDeviceRequest(classes[resource], count=count))
        for resource in classes
        for name, count in _requests(pod, resource)[0].items()
    ]
    metadata = Metadata(
        name=extended_claim_name(pod),
        namespace=pod.namespace,
        annotations={EXTENDED_RESOURCE_CLAIM: "true"},
        owner_references=(OwnerReference("v1", "Pod", pod.name, pod.metadata.uid, True),),
    )
    spec = ResourceClaimSpec(DeviceClaim(tuple(sorted(requests, key=lambda each: each.name))))
    return ResourceClaim("resource.k8s.io/v1", "ResourceClaim", metadata, spec=spec)


def request_mappings(pod: Pod, claim: ResourceClaim) -> list[ExtendedResourceRequest]:
    """Which request of the pod's extended claim serves each resource of each container."""
    names = {each.name for each in claim.spec.devices.requests}
    containers = pod.spec.init_containers + pod.spec.containers
    resources = sorted(
        {name for each in containers for name in each.resources.requests if "/" in name}
    )
    found = (each for resource in resources for each in _requests(pod, resource)[1])
    return [each for each in found if each.request_name in names]


def _requests(pod: Pod, resource: str) -> tuple[dict[str, int], list[ExtendedResourceRequest]]:
    """The counts of the requests for one resource by name, and which containers use each.

    An init container borrows the devices of the containers that start after it has ended. All init
    containers share one more request for what they lack then.
    """
    containers, inits = pod.spec.init_containers + pod.spec.containers, pod.spec.init_containers
    lasting, passing = dict[int, tuple[str, int]](), dict[int, tuple[str, int]]()
    for index, each in enumerate(containers):
        if count := whole(milli(each.resources.requests.get(resource, 0))):
            name = f"container-{index}-request-{sorted(each.resources.requests).index(resource)}"
            is_passing = index < len(inits) and not each.is_sidecar
            (passing if is_passing else lasting)[index] = name, count
    counts, uses = dict(lasting.values()), [(index, name) for index, (name, _) in lasting.items()]
    lacking = {}
    for index, (_, count) in passing.items():
        for later, (name, lent) in lasting.items():
            if later > index and count > 0:
                uses.append((index, name))
                count -= lent
        if count > 0:
            lacking[index] = count
    if lacking:
        name = passing[max(lacking, key=lacking.__getitem__)][0]
        counts[name] = max(lacking.values())
        uses += [(index, name) for index in lacking]
    return counts, [ExtendedResourceRequest(containers[n].name, resource, name) for n, name in uses]


class DeviceSupply:
    """The resources of one pod that classes serve. It is the plugin's `Supply`."""

    def __init__(self, classes: Mapping[str, str], lister: Lister) -> None:
        self._classes, self._lister = classes, lister

    @property
    def resources(self) -> Collection[str]:
        return self._classes

    def groups(self) -> Iterator[tuple[dict[str, str], Mask]]:
        """The nodes, grouped by the resources that they leave to DRA, each with its class."""
        groups = [(dict[str, str](), self._lister.nodes.all)]
        for resource, name in self._classes.items():
            lacking = self._lister.resources.allocatable(resource) == 0
            split = [(some | {resource: name}, nodes & lacking) for some, nodes in groups]
            groups = split + [(some, nodes & ~lacking) for some, nodes in groups]
            groups = [(some, nodes) for some, nodes in groups if nodes.any()]
        return iter(groups)

    def filtered(self, view: View) -> View:
        return _Supplied(view, self._classes, lambda _: (np.inf, np.inf))

    def scored(self, view: View) -> View:
        return _Supplied(view, self._classes, self._totals)

    def _totals(self, resource: str) -> tuple[Column, Column]:
        """For each node, how many devices of the resource's class it has, and how many are idle."""
        inventory, allocations = self._lister.index(Inventory), self._lister.index(Allocations)
        name = self._classes[resource]
        totals: _Totals = inventory.kept.recall(name, lambda: _Totals(name, inventory))
        return totals.sizes, totals.idle(allocations)


class _Totals:
    """Counts the devices of one class on each node."""

    def __init__(self, name: str, inventory: Inventory) -> None:
        selectors = inventory.selectors_of(name)
        self._rows: dict[PoolId, dict[DevicePool, list[int]]] = {}
        for row, pools in enumerate(inventory.pools):
            for pool in pools:
                self._rows.setdefault(pool.id, {}).setdefault(pool, []).append(row)
        self._devices: dict[DevicePool, list[DeviceId]] = {}
        self.sizes: Column = np.zeros(len(inventory.pools))
        for pool, rows in (each for seen in self._rows.values() for each in seen.items()):
            self._devices[pool] = [
                each.id
                for index, each in enumerate(pool.devices)
                if all(pool.matches(selector)[index] is True for selector in selectors)
            ]
            self.sizes[rows] += len(self._devices[pool])
        self._idle = self.sizes.copy()
        self._used = Counter[DevicePool]()
        self._seen: tuple[Allocations | None, int] = None, 0

    def idle(self, allocations: Allocations) -> Column:
        before, clock = self._seen
        for name in allocations.changed_since(clock) if before is allocations else self._rows:
            for pool, rows in self._rows.get(name, {}).items():
                used = sum(each in allocations.usage for each in self._devices[pool])
                self._idle[rows] -= used - self._used[pool]
                self._used[pool] = used
        self._seen = allocations, allocations.clock
        return self._idle


class _Supplied(View):
    """A view in which `amounts` gives the size and the free part of resources that a node lacks."""

    def __init__(
        self,
        view: View,
        resources: Collection[str],
        amounts: Callable[[str], tuple[Column | float, Column | float]],
    ) -> None:
        vars(self).update(vars(view))
        self._view, self._resources, self._amounts = view, resources, amounts

    def allocatable(self, resource: str) -> Column:
        return self._either(resource, self._view.allocatable(resource), 0)

    def free(self, resource: str) -> Column:
        return self._either(resource, self._view.free(resource), 1)

    def all_offer(self, resource: str) -> bool:
        return bool(self.allocatable(resource).all())

    def _either(self, resource: str, own: Column, part: int) -> Column:
        if resource not in self._resources:
            return own
        return np.where(self._view.allocatable(resource) > 0, own, self._amounts(resource)[part])
