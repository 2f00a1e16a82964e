"""A placement chooses among the members of the sets that are bound to its namespace."""

from collections.abc import Iterator

import numpy as np

from kuberth.framework.columns import Mask
from kuberth.framework.fleet.columns import ClusterRejection
from kuberth.objects.selectors import NOTHING, Selector
from kuberth.ocm.attempt import FilterResult, PlacementAttempt, PlacementError
from kuberth.ocm.hub import Hub
from kuberth.ocm.kinds import SET_LABEL, ManagedClusterSet
from kuberth.ocm.selectors import ClusterRequirements

NAME = "ClusterSets"


def bound_sets(hub: Hub, namespace: str) -> list[str]:
    """Return the sorted names of the existing sets that are bound to a namespace.

    An empty namespace, which only the debug server passes, stands for all of them.
    """
    named = hub.bindings.get(namespace, ()) if namespace else set().union(*hub.bindings.values())
    return sorted(name for name in named if hub.world.get(ManagedClusterSet, name))


def membership(cluster_set: ManagedClusterSet) -> ClusterRequirements:
    """Return what a cluster must meet to be in the set. Raises ValueError for a bad selector."""
    selector = cluster_set.spec.cluster_selector
    if selector.selector_type != "LabelSelector":
        return ClusterRequirements(Selector.of({SET_LABEL: cluster_set.name}).requirements)
    if selector.label_selector is None:
        return ClusterRequirements(NOTHING.requirements)
    return ClusterRequirements(tuple(selector.label_selector.requirements()))


def available(attempt: PlacementAttempt, sets: tuple[str, ...]) -> FilterResult:
    """Pass the members of these sets that are not being deleted. Raises PlacementError."""
    hub = attempt.hub
    present = hub.columns.present
    members = hub.shared(("sets", sets), "sets", lambda: _members(hub, sets))

    def rejections() -> Iterator[ClusterRejection]:
        yield ClusterRejection(~present, "cluster is being deleted")
        usable = f"it may use {', '.join(sets)}" if sets else "it may use none"
        yield ClusterRejection(~members, "cluster is in none of the placement's sets", usable)

    return FilterResult(members & present, rejections)


def _members(hub: Hub, sets: tuple[str, ...]) -> Mask:
    members = np.zeros(len(hub.columns), bool)
    for name in sets:
        cluster_set = hub.world.get(ManagedClusterSet, name)
        assert cluster_set
        try:
            members |= membership(cluster_set).passing(hub)
        except ValueError as error:
            problem = f"ManagedClusterSet {name} has a bad selector: {error}"
            raise PlacementError(NAME, problem, misconfigured=False) from None
    return members
