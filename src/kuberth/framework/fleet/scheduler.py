"""What the offline commands need of a scheduler that places things on clusters."""

from collections.abc import Callable, Collection, Mapping, Sequence, Set
from typing import NamedTuple, Protocol

from kuberth.framework.fleet.answers import FleetDecision, FleetExplanation
from kuberth.objects.meta import Labels
from kuberth.objects.world import World

Placements = dict[str, dict[str, int | None]]
"""For each `FleetDecision.subject`, the replicas by cluster. None where there is no count."""


class SubjectName(NamedTuple):
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        """As `FleetDecision.subject`."""
        return "/".join(filter(None, self))


class ClusterLoad(NamedTuple):
    name: str
    labels: Labels
    topology: Mapping[str, str]
    """Those of `region`, `provider` and `zone` that it has."""
    allocatable: Mapping[str, int]
    """CPU in millicores, and all else in whole units."""
    requested: Mapping[str, int]


class Aftermath(NamedTuple):
    decisions: list[FleetDecision]
    clusters: list[ClusterLoad]


def ignored_decision(
    subject: SubjectName, left: Mapping[str, int | None], why: str
) -> FleetDecision:
    """For one that has lost a cluster, and that the scheduler leaves alone."""
    message = f"it is not decided again, as {why}"
    return FleetDecision(
        **subject._asdict(), placed=False, clusters=dict(left), reason="Ignored", message=message
    )


class FleetScheduler(Protocol):
    """For one world, which it never changes. After `schedule`, every answer includes that run."""

    def subjects(self) -> Mapping[SubjectName, str]:
        """The subject that each name stands for: its own, and that of what it places."""

    def schedule(self, progress: Callable[[int], None] | None = None) -> list[FleetDecision]:
        """Decide all that the real scheduler would, each decision seeing the earlier ones."""

    def explain(self, subject: str) -> FleetExplanation:
        """Judge one alone."""

    def clusters(self) -> Sequence[ClusterLoad]:
        """In the order of their names."""

    def placements(self) -> Placements:
        """Of every subject, whether or not it was decided."""

    def afterwards(self, world: World) -> World:
        """A copy of a world, which is its own or one that others changed, with its changes."""

    def lose(self, clusters: Collection[str], subjects: Set[str]) -> Aftermath:
        """Decide these subjects again as if the clusters were deleted, and then forget it all.

        Call it after `schedule`, with at least the subjects that the clusters hold. One that
        gets no decision stays on its other clusters, and needs no more.
        """
