"""What `size` answers. These types are public: add fields, and change none."""

from typing import Any

from msgspec import Struct

from kuberth.admission.operators.marks import UnknownWorkload
from kuberth.framework.answers import Decision
from kuberth.planning.moving.answers import Blocker, Move
from kuberth.planning.plan import Plan
from kuberth.planning.safety import Safety


class Addition(Struct, frozen=True, kw_only=True, rename="camel"):
    """The new nodes of one shape in one zone."""

    shape: str
    """The name of the Node manifest, or of the existing node, that they copy."""
    instance_type: str | None
    zone: str | None
    count: int
    price: float | None
    """Of each one."""
    nodes: tuple[str, ...]
    topology: dict[str, str] = {}
    """The labels, such as a rack's, that the nodes must have for the pending gangs to fit."""


class Misfit(Struct, frozen=True, kw_only=True):
    """A pod that the new nodes do not help."""

    pod: str
    """As `namespace/name`."""
    message: str
    """kube-scheduler's reason, with the new nodes added."""
    shapes: dict[str, tuple[str, ...]]
    """What keeps it off one more node of each shape. Empty if that alone is not the trouble."""


class Sizing(Plan, frozen=True, kw_only=True):
    """The nodes to add, and where the pending pods then go."""

    additions: tuple[Addition, ...]
    cost: float | None
    """Of the new nodes. None without prices."""
    lower_bound: float
    """No way of placing these pods costs less, or without prices needs fewer new nodes."""
    placed: tuple[Decision, ...]
    unplaced: tuple[Misfit, ...]
    manifests: tuple[dict[str, Any], ...]
    """The new nodes, with their CSINodes and the pods that they start with."""
    unit: str = ""
    """Of the cost, as far as the file of prices tells it."""
    replaced: tuple[str, ...] = ()
    """The old nodes. Cordon them all before the new ones join, and delete them last."""
    moves: tuple[Move, ...] = ()
    blockers: tuple[Blocker, ...] = ()
    """The pods that keep an old node from being emptied."""
    safety: Safety | None = None
    """None if no margin was asked for and the world is very large."""
    unknown: tuple[UnknownWorkload, ...] = ()
    """The workloads that the answer does not account for. It is a sure yes only without any."""
    caveats: tuple[str, ...] = ()
    """Sentences on what the moves cost."""

    @property
    def feasible(self) -> bool:
        """Whether every pod is placed, every old node emptied, and every margin kept."""
        return not (self.unplaced or self.blockers) and (self.safety is None or self.safety.holds)

    @property
    def count(self) -> int:
        return sum(each.count for each in self.additions)

    def __repr__(self) -> str:
        pods = len(self.placed) + len(self.unplaced)
        return f"<Sizing: {self.count} new node(s), {len(self.placed)} of {pods} pods placed>"
