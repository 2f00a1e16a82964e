"""What the dispatcher asks to have written."""

from collections.abc import Sequence

from msgspec import Struct

from kuberth.objects.pod import Pod
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Update
from kuberth.pods.profile import Profile


class Action(Struct, frozen=True):
    pod: PodInfo


class Bind(Action, frozen=True):
    """The pod holds its room until the watch shows it bound or gone, or a failure is reported."""

    node: str
    profile: Profile
    attempts: int
    first_tried: float
    last_tried: float


class ClaimVolumes(Action, frozen=True):
    """Leave marks for the volume controller. A Bind follows once that has done its part."""

    node: str
    marks: Sequence[Update]


class Evict(Action, frozen=True):
    node: str
    victims: Sequence[Pod]


class Refuse(Action, frozen=True):
    """Say why the pod is pending."""

    cause: str
    message: str


class Nominate(Action, frozen=True):
    """Say on which node room is kept for the pod: on none, if the name is empty."""

    node: str


class Caution(Action, frozen=True):
    """Tell the pod's owner of a mistake that does not keep it from being placed."""

    reason: str
    message: str
