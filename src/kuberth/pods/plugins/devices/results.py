"""Writes the devices that were found as the API's AllocationResult."""

from collections.abc import Iterator, Sequence
from uuid import NAMESPACE_URL, uuid5

from kuberth.objects.resource_claims import (
    AllocatedDevice,
    AllocationConfiguration,
    AllocationResult,
    DeviceAllocationResult,
    ResourceClaim,
)
from kuberth.objects.selectors import NodeRequirement, NodeSelector, NodeSelectorTerm
from kuberth.pods.plugins.devices.allocator import Allocator
from kuberth.pods.plugins.devices.pools import PoolDevice

Picked = Sequence[tuple[int, PoolDevice]]


def allocation(
    claim: ResourceClaim, picked: Picked, allocator: Allocator, node: str
) -> AllocationResult:
    """`picked` holds the options of this claim, each with one of its devices."""
    results = tuple([_result(claim, *each, allocator) for each in picked])
    config = tuple(_config(claim, picked, allocator))
    return AllocationResult(DeviceAllocationResult(results, config), _node_selector(picked, node))


def _result(
    claim: ResourceClaim, option: int, each: PoolDevice, allocator: Allocator
) -> AllocatedDevice:
    request, device, features = (
        allocator.requests[option],
        each.device,
        allocator.inventory.features,
    )
    share, consumed = None, None
    if device.allow_multiple_allocations and features.dra_consumable_capacity:
        # Derived and not random, so that equal input gives equal output.
        name = "/".join((claim.metadata.uid, claim.key, request.name, *each.id))
        share, consumed = str(uuid5(NAMESPACE_URL, name)), request.consumed(device)
    return AllocatedDevice(
        request.name,
        *each.id,
        admin_access=allocator.options[option].is_admin,
        tolerations=request.demand.tolerations,
        binding_conditions=device.binding_conditions,
        binding_failure_conditions=device.binding_failure_conditions
        if device.binding_conditions
        else (),
        share_id=share,
        consumed_capacity=consumed or {},
    )


def _config(
    claim: ResourceClaim, picked: Picked, allocator: Allocator
) -> Iterator[AllocationConfiguration]:
    """The classes' configuration, and then the claim's own for the requests that were served."""
    served: dict[str, list[str]] = {}
    for option in dict(picked):
        request = allocator.requests[option]
        served.setdefault(request.demand.device_class_name, []).append(request.name)
    for name, requests in served.items():
        for each in allocator.inventory.classes[name].spec.config:
            yield AllocationConfiguration("FromClass", tuple(requests), each.opaque)
    for each in claim.spec.devices.config:
        names = {
            n for names in served.values() for name in names for n in (name, name.split("/")[0])
        }
        if not each.requests or names.intersection(each.requests):
            yield AllocationConfiguration("FromClaim", each.requests, each.opaque)


def _node_selector(picked: Picked, node: str) -> NodeSelector | None:
    """The nodes that reach all the devices, or None for every node."""
    terms: list[NodeSelectorTerm] = []
    for _, each in picked:
        part = each.device if each.slice.per_device_node_selection else each.slice
        its = part.node_selector.node_selector_terms if part.node_selector else ()
        # The API server allows a slice one term only.
        if part.node_name or each.device.binds_to_node or its[1:]:
            named = NodeRequirement("metadata.name", "In", (node,))
            return NodeSelector((NodeSelectorTerm(match_fields=(named,)),))
        terms += its
    expressions = dict.fromkeys(each for term in terms for each in term.match_expressions)
    fields = dict.fromkeys(each for term in terms for each in term.match_fields)
    return NodeSelector((NodeSelectorTerm(tuple(expressions), tuple(fields)),)) if terms else None
