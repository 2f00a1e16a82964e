"""What the scheduler asks of estimators, which a caller does before it asks for the decision."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from kuberth.karmada.assumptions import AssumedWorkload
from kuberth.karmada.binding import Component, ReplicaRequirements


class EstimateRequest(NamedTuple):
    """How much more of one workload would each of these clusters hold?"""

    clusters: Sequence[str]
    """Those that any term still to be tried finds feasible."""
    namespace: str
    requirements: ReplicaRequirements | None
    components: Sequence[Component]
    """If there are any, ask for sets of them. Otherwise ask for replicas with `requirements`."""
    assumed: Mapping[str, Sequence[AssumedWorkload]]
    """By cluster."""


class Estimates(NamedTuple):
    """The answers. A cluster that is missing, or has a negative one, keeps the general estimate."""

    room: Mapping[str, int] = MappingProxyType({})
    are_exact: bool = False
    """Whether they replace the general estimate. Otherwise the smaller one wins."""


NO_ESTIMATES = Estimates()
