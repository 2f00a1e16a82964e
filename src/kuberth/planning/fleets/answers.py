"""What the what-ifs for fleets answer. These types are public: add fields, and change none."""

from typing import Literal

from msgspec import Struct, field

from kuberth.framework.display import Answer
from kuberth.planning.plan import Plan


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


class FleetSubject(Struct, frozen=True, kw_only=True):
    """Where one binding or placement starts and ends, as the replicas by cluster."""

    subject: str
    start: dict[str, int | None]
    end: dict[str, int | None]


class FleetGroup(Struct, frozen=True, kw_only=True):
    """One of a Placement's decision groups: clusters that are rolled out to together."""

    index: int
    name: str
    clusters: tuple[str, ...]


class FleetRegrouping(Struct, frozen=True, kw_only=True):
    """A Placement whose decision groups change."""

    subject: str
    before: tuple[FleetGroup, ...]
    after: tuple[FleetGroup, ...]


class FleetPlan(Plan, frozen=True, kw_only=True, rename="camel"):
    """What follows from a loss of clusters, from a change, or from both."""

    moves: tuple[FleetMove, ...]
    dropped: tuple[FleetMove, ...]
    """What is not replaced, and need not be: such as one copy of a Duplicated workload."""
    blockers: tuple[FleetBlocker, ...]
    overloaded: tuple[str, ...]
    """The clusters that are sent more than they have room for, as some policies ignore room."""
    already_unplaced: tuple[str, ...]
    """The subjects that were refused beforehand. They block only if they lose something more."""
    regrouped: tuple[FleetRegrouping, ...] = ()
    subjects: tuple[FleetSubject, ...] = ()
    """Every binding and placement, whether or not it moves."""
    start_differs: tuple[str, ...] = ()
    """The subjects that start elsewhere than the single pass of `schedule` puts them."""

    @property
    def feasible(self) -> bool:
        return not self.blockers


class FleetLoss(Answer, frozen=True, kw_only=True):
    """What follows if one cluster fails, or all the clusters that have something in common."""

    name: str
    clusters: tuple[str, ...]
    displaced: int
    """How many bindings and placements they hold."""
    stranded: tuple[FleetBlocker, ...]
    overloaded: tuple[str, ...]
    subjects: tuple[FleetSubject, ...] = ()
    """Where the stranded ones start and end."""


class FleetResilience(Answer, frozen=True, kw_only=True, rename="camel"):
    """What follows from the loss of each cluster, or each group of clusters, in turn."""

    by: str
    losses: tuple[FleetLoss, ...]
    """Those that strand the most come first."""
    already_unplaced: tuple[str, ...]
    start: dict[str, dict[str, int | None]] = {}
    """For every subject, the replicas by cluster before any loss."""
    start_differs: tuple[str, ...] = ()

    @property
    def resilient(self) -> bool:
        return not any(loss.stranded for loss in self.losses)


class FleetRoom(Struct, frozen=True, kw_only=True, rename="camel"):
    """What one cluster has room for of one workload."""

    room: int | None
    """How many more replicas it holds. None if the workload may not go there."""
    start: int
    end: int
    """Its replicas once the workload has grown by the count."""
    limited_by: str
    """The resource that runs out first, or else why the workload may not go there."""


class FleetCapacity(Answer, frozen=True, kw_only=True):
    """How far one workload can grow in a fleet."""

    subject: str
    count: int
    """By how much its `replicas` can rise. If it is Duplicated, each cluster gets that many."""
    stop: Literal["Unschedulable", "LimitReached"]
    message: str
    """What stops the next one."""
    clusters: dict[str, FleetRoom]
