"""What the what-ifs for fleets answer. These types are public: add fields, and change none."""

from msgspec import Struct, field


class FleetMove(Struct, frozen=True, kw_only=True, gc=False):
    """Some replicas of a binding, or a placement's selection, going from one cluster to another."""

    subject: str
    """The binding or placement, written as `FleetDecision.subject` is."""
    source: str | None = field(name="from")
    """None for what it did not have before."""
    target: str | None = field(name="to")
    """None for what is dropped."""
    replicas: int | None
    """None for something that has none."""


class FleetBlocker(Struct, frozen=True, kw_only=True):
    """A binding or placement that does not get all that it asks for."""

    subject: str
    clusters: dict[str, int | None]
    """What it had, and gets nowhere else: the replicas by cluster."""
    cause: str
    """The reason in the condition that the real scheduler would set."""
    reason: str


class FleetPlan(Struct, frozen=True, kw_only=True, rename="camel"):
    """What follows from a loss of clusters, or from a change."""

    moves: tuple[FleetMove, ...]
    dropped: tuple[FleetMove, ...]
    """What is not replaced, and need not be: such as one copy of a Duplicated workload."""
    blockers: tuple[FleetBlocker, ...]
    overloaded: tuple[str, ...]
    """The clusters that are sent more than they have room for, as some policies ignore room."""
    already_unplaced: tuple[str, ...]
    """The subjects that were refused beforehand. They block only if they lose something more."""

    @property
    def feasible(self) -> bool:
        return not self.blockers


class FleetLoss(Struct, frozen=True, kw_only=True):
    """What follows if one cluster fails, or all the clusters that have something in common."""

    name: str
    clusters: tuple[str, ...]
    displaced: int
    """How many bindings and placements they hold."""
    stranded: tuple[FleetBlocker, ...]
    overloaded: tuple[str, ...]


class FleetResilience(Struct, frozen=True, kw_only=True, rename="camel"):
    """What follows from the loss of each cluster, or each group of clusters, in turn."""

    by: str
    losses: tuple[FleetLoss, ...]
    """Those that strand the most come first."""
    already_unplaced: tuple[str, ...]

    @property
    def resilient(self) -> bool:
        return not any(loss.stranded for loss in self.losses)
