"""What `check` answers. These types are public: add fields, and change none."""

from typing import Literal

from msgspec import Struct, field

from kuberth.framework.display import Answer

Outcome = Literal["ready", "stalls", "unknown"]
WORST_FIRST: tuple[Outcome, ...] = "stalls", "unknown", "ready"


class WorkloadCheck(Struct, frozen=True, kw_only=True):
    """How the rollout of one new or changed workload ends."""

    kind: str
    namespace: str
    name: str
    outcome: Outcome
    desired: int
    updated: int
    """How many pods of the new template run when the rollout ends or stalls."""
    reason: str = ""
    fixes: tuple[str, ...] = ()
    """Alternatives, with each of which the rollout was played again and ended ready."""


class Eviction(Struct, frozen=True, kw_only=True):
    """A running pod of another workload, which a pod of the change preempts."""

    pod: str
    """As `namespace/name`."""
    preemptor: str = field(name="for")
    """The workload that takes its room, as `namespace/name`."""
    node: str
    moves_to: str | None = field(name="movesTo")
    """The node of its replacement, or None if there is none or it stays Pending."""


class Check(Answer, frozen=True, kw_only=True):
    """Whether a change rolls out."""

    ok: bool
    """Whether nothing stalls, and nothing is unknown or evicted unless that was allowed."""
    workloads: tuple[WorkloadCheck, ...]
    evictions: tuple[Eviction, ...]
