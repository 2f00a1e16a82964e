"""What the scheduling loop asks its driver to do."""

from collections.abc import Sequence

from msgspec import Struct

from kuberth.objects.resource_claims import ResourceClaim
from kuberth.pods.cache.cache import ObjectChange
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.profile import Profile
from kuberth.pods.framework.result import ScheduleResult


class Action(Struct, frozen=True, gc=False):
    pod: PodInfo


class Bind(Action, frozen=True):
    """Bind the pod. It holds its room until it is seen bound or gone, or a failure is reported."""

    node: str
    profile: Profile
    attempts: int
    first_tried: float
    last_tried: float
    claims: Sequence[ResourceClaim] = ()
    """Live, the claims that must be reserved for the pod by then."""


class PreBind(Action, frozen=True):
    """Write the objects that plugins changed for the pod, such as its claims.

    A Bind follows once other controllers have acted on them.
    """

    node: str
    changes: Sequence[ObjectChange]


class Evict(Action, frozen=True):
    """Delete the victims that are not terminating already. The pod is tried again after that."""

    node: str
    victims: Sequence[PodInfo]


class Unreserve(Action, frozen=True):
    """Take a pod that was not bound after all out of these claims. Only a live loop asks it."""

    claims: Sequence[ResourceClaim]


class Deallocate(Action, frozen=True):
    """Clear the status of a claim that ties the pod to nodes it cannot use, or delete the claim."""

    change: ObjectChange


class Refuse(Action, frozen=True):
    """Say why the pod is pending, and on which node, if any, room is kept for it."""

    result: ScheduleResult
    nominated: str


class ClearNomination(Action, frozen=True):
    """Say that room is no longer kept for the pod, as a more important pod has taken it."""


class Caution(Action, frozen=True):
    """Tell the pod's owner of a mistake that does not keep it from being placed."""

    reason: str
    message: str
