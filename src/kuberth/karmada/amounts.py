"""What replicas ask for, in millicores and whole units."""

from collections import Counter
from collections.abc import Iterable

from kuberth.karmada.binding import BindingSpec, Component, Requirements
from kuberth.objects.quantity import ResourceList, milli, scheduler_units

Amounts = dict[str, int]

LARGEST = 2**60
"""No amount is larger, so that sums of a few fit an int64."""

_PLAIN = ("cpu", "memory", "ephemeral-storage")


def amount(resource: str, thousandths: int) -> int:
    return max(-LARGEST, min(scheduler_units(resource, thousandths), LARGEST))


def amounts_of(written: ResourceList) -> Amounts:
    """Without zeros."""
    return {name: n for name, quantity in written.items() if (n := amount(name, milli(quantity)))}


def request_of(requirements: Requirements | None) -> Amounts:
    return amounts_of(requirements.resource_request) if requirements else {}


def footprint(spec: BindingSpec) -> tuple[Component, ...]:
    """One unit of what a binding puts on a cluster: a replica, or all of its components."""
    return spec.components or (Component(spec.resource.name, 1, spec.replica_requirements),)


def total_of(components: Iterable[Component]) -> Amounts:
    """With the pod slots."""
    total = Counter[str]()
    for each in components:
        for name, n in (request_of(each.replica_requirements) | {"pods": 1}).items():
            total[name] = min(total[name] + n * each.replicas, LARGEST)
    return {name: n for name, n in total.items() if n}


def is_node_resource(name: str) -> bool:
    """Whether Karmada keeps track of it on a node or in a pod template."""
    is_extended = "/" in name and not name.startswith("requests.")
    return name in _PLAIN or is_extended or name.startswith(("hugepages-", "attachable-volumes-"))
