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
    """Convert thousandths of a resource to millicores or whole units, capped at LARGEST."""
    return max(-LARGEST, min(scheduler_units(resource, thousandths), LARGEST))


def amounts_of(written: ResourceList) -> Amounts:
    """Convert a resource list, leaving out zeros. The result is cached, so do not change it."""
    return _amounts(tuple(written.items()))


@lru_cache(maxsize=4096)
def _amounts(written: tuple[tuple[str, Quantity], ...]) -> Amounts:
    return {name: n for name, quantity in written if (n := amount(name, milli(quantity)))}


def request_of(requirements: ReplicaRequirements | None) -> Amounts:
    """Return what one replica requests. The result is cached, so do not change it."""
    return amounts_of(requirements.resource_request) if requirements else {}


def footprint(spec: BindingSpec) -> tuple[Component, ...]:
    """Return one unit of what a binding puts on a cluster: a replica, or all of its components."""
    return spec.components or (Component(spec.resource.name, 1, spec.replica_requirements),)


def total_of(components: Iterable[Component]) -> Amounts:
    """Add up the requests of all the components' replicas, with one of `pods` for each."""
    total: Amounts = {}
    for each in components:
        if each.replicas:
            for name, n in (request_of(each.replica_requirements) | {"pods": 1}).items():
                total[name] = min(total.get(name, 0) + n * each.replicas, LARGEST)
    return total


def is_node_resource(name: str) -> bool:
    """Whether Karmada keeps track of this resource on nodes and in pod templates."""
    is_extended = "/" in name and not name.startswith("requests.")
    return name in _PLAIN or is_extended or name.startswith(("hugepages-", "attachable-volumes-"))
