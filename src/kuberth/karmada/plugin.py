"""The interface of a Karmada plugin, and what a plugin is given."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from kuberth.framework.columns import Column, Mask
from kuberth.framework.fleet.columns import ClusterRejection
from kuberth.karmada.binding import Binding
from kuberth.karmada.cluster_table import ClusterTable
from kuberth.karmada.groups import GroupIndex
from kuberth.karmada.placement import Placement
from kuberth.karmada.settings import Gates


@dataclass(slots=True)
class BindingAttempt:
    """One binding, tried under one of its affinity terms."""

    binding: Binding
    placement: Placement
    term: str
    """The name of that term. Without `clusterAffinities` it means nothing."""
    targets: Mask | None
    """The clusters that hold the binding now. None if there are none."""
    clusters: ClusterTable
    groups: GroupIndex
    gates: Gates


@dataclass(frozen=True, slots=True)
class KarmadaPlugin:
    """A filter, a score or both. Each judges all clusters at once."""

    name: str
    filter: Callable[[BindingAttempt], Iterable[ClusterRejection]] | None = None
    score: Callable[[BindingAttempt], Column | None] | None = None
    """Gives each cluster's weighted score, or None for 0 everywhere."""
    is_shared: bool = False
    """Whether `filter` reads no more of a binding than its placement, term, resource type and
    `is_workload`. Bindings that agree in those share its answer."""
    spares_targets: bool = False
    """Whether a cluster that holds the binding passes whatever `filter` says."""
