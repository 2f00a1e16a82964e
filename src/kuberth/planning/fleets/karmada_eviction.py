"""What the loss of some clusters does to one binding, before the scheduler sees it."""

from collections.abc import Collection

from msgspec.structs import replace

from kuberth.karmada.binding import Binding
from kuberth.karmada.placement import Strategy


def evicted(binding: Binding, lost: Collection[str]) -> Binding:
    """Return the binding without the lost clusters, or the same object if it is on none of them."""
    spec = binding.spec
    left = tuple(each for each in spec.clusters if each.name not in lost)
    if len(left) == len(spec.clusters):
        return binding
    return replace(binding, spec=replace(spec, clusters=left))


def is_everywhere(binding: Binding, lost: Collection[str]) -> bool:
    """Whether the binding has a copy on every feasible cluster, and keeps one after the loss.

    Deciding it again would then change nothing.
    """
    spec, placement = binding.spec, binding.spec.placement
    return bool(
        placement
        and (placement.strategy is Strategy.DUPLICATED or not spec.is_workload)
        and not placement.spread_constraints
        and not any(term.overflow_affinities for term in placement.cluster_affinities)
        and binding.status.scheduled.status == "True"
        and any(each.name not in lost for each in spec.clusters)
    )
