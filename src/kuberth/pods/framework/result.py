"""What a scheduling attempt is allowed to do, and what comes of it."""

from collections.abc import Hashable, Sequence
from enum import StrEnum, auto
from typing import Literal

from msgspec import Struct

from kuberth.framework.columns import Mask
from kuberth.pods.cache.cache import ObjectChange
from kuberth.pods.cache.matchers import PodMatcher
from kuberth.pods.cache.pod_info import PodInfo


class Domain(Struct, frozen=True, eq=False, gc=False):
    """The nodes that a gang is tried on, such as those of one rack."""

    name: str
    nodes: Mask


class Fallbacks(Struct, frozen=True, gc=False):
    """What a pod may do if no node of its own pool has room."""

    evicts: bool = True
    borrows: bool = True
    busy: frozenset[str] = frozenset()
    """The pools that other pods have the first claim to. The pod does not borrow from them yet."""
    within: Domain | None = None
    """The only nodes that the pod may take, or evict from."""
    reclaims: bool = False
    """Whether it may evict the borrowers of pools that are over their share, if its pool does."""


ALL_FALLBACKS = Fallbacks(reclaims=True)


class PodEvent(StrEnum):
    ARRIVED = auto()
    """Any pod has come to a node."""
    LEFT = auto()
    """A pod holds less room than before, or a node has gone with its pods."""


class ScheduleResult(Struct, frozen=True, gc=False):
    """The result of one attempt: a node, a node after evictions, or a refusal."""

    row: int | None = None
    """The node that takes the pod, once the victims are gone if there are any."""
    victims: Sequence[PodInfo] = ()
    message: str = ""
    """Why no node takes the pod as things stand."""
    keeps_nomination: bool = False
    """For a refusal: whether room that is kept for the pod stays kept."""
    awaits: frozenset[PodMatcher] = frozenset()
    """The pods whose arrival on a node may help."""
    awaits_room: bool = False
    """Whether another pod's leaving may free enough room."""
    events: frozenset[Hashable] = frozenset()
    """What else may help: a PodEvent, or a change to an object of some kind, or to a Gang."""
    awaits_lenders: frozenset[str] = frozenset()
    """The busy pools that have room. This is no refusal: the pod is to wait for its turn there."""
    needs_lenders: frozenset[str] = frozenset()
    """For a gang that awaits lenders: the pools that it would borrow from if none were busy."""
    rejected_by: frozenset[str] = frozenset()
    """The plugins and extenders that rejected a node."""
    release: ObjectChange | None = None
    """A claim to deallocate or delete, so that the next attempt is free to choose other nodes."""
    cause: Literal["Unschedulable", "SchedulingGated", "SchedulerError"] = "Unschedulable"
    """The reason of the pod's PodScheduled condition. Autoscalers add nodes only for the first."""
