"""Services outside the scheduler that have a say in its decisions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from kuberth.objects.node import Node
from kuberth.objects.pod import Pod


class Objection(NamedTuple):
    """Why an extender rejects a node, and whether no eviction could change that."""

    reason: str
    unresolvable: bool


class Eviction(NamedTuple):
    """One way to make room on a node."""

    victims: Sequence[Pod]
    """The most important comes first."""
    violations: int
    """How many of them a disruption budget does not allow."""


class Extender(Protocol):
    """A scheduler extender.

    A call that fails raises DecisionError, unless the configuration lets it pass.
    """

    name: str
    binds: bool
    missed: Pod | None
    """The first pod that was decided although its `filter` or `preempt` call failed."""

    def is_interested(self, pod: Pod) -> bool: ...

    def filter(self, pod: Pod, nodes: Sequence[Node]) -> Mapping[str, Objection]:
        """The nodes that it rejects, by name."""

    def prioritize(self, pod: Pod, nodes: Sequence[Node]) -> Mapping[str, int]:
        """Weighted scores, on the plugins' scale."""

    def preempt(
        self, pod: Pod, evictions: Mapping[str, Eviction], residents: Mapping[str, Sequence[Pod]]
    ) -> Mapping[str, Eviction]:
        """The evictions that it accepts, by node. It may name other residents as victims."""

    def bind(self, pod: Pod, node: str) -> None:
        """Unlike the other calls, this one comes from several threads at once."""
