"""What the plans that move pods answer. These types are public: add fields, and change none."""

from typing import Literal

from msgspec import Struct, field

from kuberth.admission.operators.marks import UnknownWorkload
from kuberth.framework.display import Answer
from kuberth.planning.plan import Plan

Cause = Literal[
    "NoRoom",
    "DisruptionBudget",
    "NoController",
    "LocalStorage",
    "Annotation",
    "Pinned",
    "JobFailure",
    "Admission",
    "Preempted",
    "Volume",
]


class Move(Struct, frozen=True, kw_only=True, gc=False):
    """One pod's eviction, and the node that its replacement gets."""

    pod: str
    """As `namespace/name`."""
    source: str = field(name="from")
    target: str = field(name="to")
    """Where the scheduler puts the pod's replacement."""
    wave: int
    """From 1. A wave starts once the replacements from the one before are ready."""


class Blocker(Struct, frozen=True, kw_only=True, gc=False):
    """A pod that may not be evicted, or whose replacement would stay Pending."""

    pod: str
    node: str
    cause: Cause
    reason: str
    workload: str = ""
    """The pod's top owner, as `Kind namespace/name`, or "" if it has none."""


class Drain(Plan, frozen=True, kw_only=True):
    """The result of draining some nodes. It is feasible if nothing blocks it."""

    nodes: tuple[str, ...]
    moves: tuple[Move, ...]
    blockers: tuple[Blocker, ...]
    deleted: tuple[str, ...]
    """The pods that are evicted by force, and that no controller makes again."""
    staying: tuple[str, ...]
    """DaemonSet, static and terminating pods, and those that the pod selector leaves."""
    restarted: tuple[str, ...] = ()
    """The moved pods of Jobs, which lose their progress."""
    unknown: tuple[UnknownWorkload, ...] = ()
    """The workloads that the answer does not account for. It is a sure yes only without any."""
    caveats: tuple[str, ...] = ()
    """Sentences on what the answer leaves out, and what it costs."""

    @property
    def feasible(self) -> bool:
        return not self.blockers


class Room(Plan, frozen=True, kw_only=True, rename="camel"):
    """The moves after which some waiting pods fit. It is feasible if they then do."""

    outcome: Literal["fits", "moves", "impossible", "notFound", "unknown"]
    """`fits` needs no move. `impossible` is proven, and `notFound` is not."""
    pods: tuple[str, ...]
    """The waiting pods that the room is for, as `namespace/name`."""
    reason: str = ""
    """Why there is no plan."""
    moves: tuple[Move, ...] = ()
    at_least: int = 0
    """No plan has fewer moves than this."""
    domain: str = ""
    """Where the room is made: a topology domain such as `rack=r1`, or a lone pod's node."""
    cordoned: tuple[str, ...] = ()
    """The nodes that take no pod until the moves are over."""
    reopened: tuple[str, ...] = ()
    """Those of them that are uncordoned sooner, as room was made on them for the later moves."""
    reopened_after: int = 0
    """The wave after which that happens."""
    placements: dict[str, str] = {}
    """The node that each of the `pods` then gets."""
    blockers: tuple[Blocker, ...] = ()
    """Without a plan: the pods that stand in the way of the nearest one."""
    restarted: tuple[str, ...] = ()
    """The moved pods of Jobs, which lose their progress."""

    @property
    def feasible(self) -> bool:
        return self.outcome in ("fits", "moves")

    @property
    def proven_fewest(self) -> bool:
        return self.feasible and len(self.moves) <= self.at_least


class Shortfall(Struct, frozen=True, kw_only=True, rename="camel"):
    """A workload that a failure leaves with fewer pods."""

    kind: str
    namespace: str
    name: str
    running: int
    replicas: int
    """How many pods it had on nodes before."""
    stranded: int
    """How many of its missing pods fail the check."""
    reason: str
    nodes_needed: int | None
    """The fewest copies of a surviving node that hold those, or None if nodes would not help."""


class Loss(Answer, frozen=True, kw_only=True):
    """What follows if one node fails, or all the nodes with one value of a label."""

    name: str
    nodes: tuple[str, ...]
    displaced: int
    """How many pods need another node."""
    stranded: tuple[Blocker, ...]
    uncontrolled: tuple[str, ...]
    """The displaced pods that somebody has to make again, as no controller does."""
    waiting: tuple[Blocker, ...] = ()
    """The pods that stay down and fail no check: see `stranded` for those that do."""
    preempted: tuple[str, ...] = ()
    """The pods on other nodes that the replacements evict."""
    workloads: tuple[Shortfall, ...] = ()


class Resilience(Answer, frozen=True, kw_only=True):
    """The result of losing each failure domain in turn."""

    by: str
    """`node`, or the key of a label."""
    losses: tuple[Loss, ...]
    """Those that strand the most pods come first."""
    unplaced: tuple[str, ...] = ()
    """The new pods that find no node even before any loss."""
    unknown: tuple[UnknownWorkload, ...] = ()
    """The workloads that the answer does not account for. It is a sure yes only without any."""
    caveats: tuple[str, ...] = ()
    """Sentences on what the answer leaves out, and what it costs."""

    @property
    def resilient(self) -> bool:
        return not self.unplaced and not any(loss.stranded for loss in self.losses)
