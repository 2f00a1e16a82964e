"""What replicas ask for, in millicores and whole units."""

from collections.abc import Iterable
from functools import lru_cache

from kuberth.karmada.binding import BindingSpec, Component, ReplicaRequirements
from kuberth.objects.quantity import Quantity, ResourceList, milli, scheduler_units

Amounts = dict[str, int]

LARGEST = 2**60
"""No amount is larger, so that sums of a few fit an int64."""

_PLAIN = ("cpu", "memory", "ephemeral-storage")


def amount(resource: str, thousandths: int) -> int:
    return max(-LARGEST, min(scheduler_units(resource, thousandths), LARGEST))


def amounts_of(written: ResourceList) -> Amounts:
    """Without zeros. The result is shared, so leave it as it is."""
    return _amounts(tuple(written.items()))


@lru_cache(maxsize=4096)
def _amounts(written: tuple[tuple[str, Quantity], ...]) -> Amounts:
    return {name: n for name, quantity in written if (n := amount(name, milli(quantity)))}


def request_of(requirements: ReplicaRequirements | None) -> Amounts:
    return amounts_of(requirements.resource_request) if requirements else {}


def footprint(spec: BindingSpec) -> tuple[Component, ...]:
    """One unit of what a binding puts on a cluster: a replica, or all of its components."""
    return spec.components or (Component(spec.resource.name, 1, spec.replica_requirements),)


def total_of(components: Iterable[Component]) -> Amounts:
    """With the pod slots."""
    total: Amounts = {}
    for each in components:
        if each.replicas:
            for name, n in (request_of(each.replica_requirements) | {"pods": 1}).items():
                total[name] = min(total.get(name, 0) + n * each.replicas, LARGEST)
    return total


def is_node_resource(name: str) -> bool:
    """Whether Karmada keeps track of it on a node or in a pod template."""
    is_extended = "/" in name and not name.startswith("requests.")
    return name in _PLAIN or is_extended or name.startswith(("hugepages-", "attachable-volumes-"))
