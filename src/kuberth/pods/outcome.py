"""How far a decision may go, and what comes of it."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from kuberth.pods.catalog import PodInfo
from kuberth.pods.census import Measure


class Reach(Struct, frozen=True, gc=False):
    """What a pod may do if no node of its own pool has room."""

    evicts: bool = True
    borrows: bool = True
    busy: frozenset[str] = frozenset()
    """The pools with own pods that are yet to be tried, and that go before any borrower."""


FULL_REACH = Reach()


class Outcome(Struct, frozen=True, gc=False):
    row: int | None = None
    """The node that takes the pod, once the victims are gone if there are any."""
    victims: Sequence[PodInfo] = ()
    message: str = ""
    """Why no node takes it as things stand."""
    keeps_nomination: bool = False
    awaits: frozenset[Measure] = frozenset()
    """Placing a pod that counts in one of these may help."""
    awaits_room: bool = False
    """Whether another pod's leaving may help."""
    awaits_lender: str | None = None
    """A busy pool that has room. This is no refusal: the pod is to queue behind that pool's own."""
    rejected_by: frozenset[str] = frozenset()
    """The plugins and extenders that rejected a node."""
    cause: Literal["Unschedulable", "SchedulingGated", "SchedulerError"] = "Unschedulable"
    """As the PodScheduled condition has it. Autoscalers add nodes for the first."""
