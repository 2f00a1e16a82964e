"""What `compress` answers. These types are public: add fields, and change none."""

from msgspec import Struct

from kuberth.admission.operators.marks import UnknownWorkload
from kuberth.planning.moving.answers import Move
from kuberth.planning.plan import Plan
from kuberth.planning.safety import Safety


class KeptNode(Struct, frozen=True, kw_only=True):
    """A node that a compression does not remove, and why."""

    node: str
    cause: str
    reason: str


class Cost(Struct, frozen=True, kw_only=True, rename="camel"):
    """The cost of all the nodes, in the unit of the prices."""

    before: float
    after: float
    saving: float
    lower_bound: float
    unit: str = ""
    """As far as the file of prices tells it, such as `USD per hour`."""


class GroupSaving(Struct, frozen=True, kw_only=True, rename="camel"):
    """How many nodes of one group, instance type and capacity type there are, before and after."""

    group: str | None
    instance_type: str | None
    capacity_type: str
    before: int
    after: int
    saving: float | None
    """None without prices."""


class Compression(Plan, frozen=True, kw_only=True):
    """A plan that removes nodes, with the moves that empty them."""

    removed: tuple[str, ...]
    """Cordon all of these first, and delete them only after the last wave."""
    moves: tuple[Move, ...]
    kept: tuple[KeptNode, ...]
    lower_bound: int
    """No placement of these pods needs fewer nodes, counting those that may not go."""
    cost: Cost | None = None
    groups: tuple[GroupSaving, ...] = ()
    """Those that shrink, the largest saving first."""
    safety: Safety | None = None
    """None if no margin was asked for and the world is very large."""
    unknown: tuple[UnknownWorkload, ...] = ()
    """The workloads that the answer does not account for. It is a sure yes only without any."""
    caveats: tuple[str, ...] = ()
    """Sentences on what the answer leaves out, and what it costs."""
