"""The scheduler's question to the clusters' estimators, and their answers.

The scheduler does no I/O, so its caller asks the question, and passes the answers to `decide`.
"""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from kuberth.karmada.assumptions import AssumedWorkload
from kuberth.karmada.binding import Component, ReplicaRequirements


class EstimateRequest(NamedTuple):
    """Asks how much more of one workload each of some clusters would hold."""

    clusters: Sequence[str]
    """The clusters that are feasible under any affinity term that may still be tried."""
    namespace: str
    requirements: ReplicaRequirements | None
    components: Sequence[Component]
    """If there are any, ask for sets of them. Otherwise ask for replicas with `requirements`."""
    assumed: Mapping[str, Sequence[AssumedWorkload]]
    """For each cluster, what it has been sent and may not be running yet."""


class Estimates(NamedTuple):
    """The estimators' answers. Where one is missing or negative, the general estimate stands."""

    room: Mapping[str, int] = MappingProxyType({})
    are_exact: bool = False
    """Whether they replace the general estimate. Otherwise the smaller one wins."""


NO_ESTIMATES = Estimates()
