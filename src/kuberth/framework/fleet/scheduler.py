"""What the offline commands need of a scheduler that places things on clusters."""

from collections.abc import Callable, Collection, Mapping, Sequence, Set
from typing import NamedTuple, Protocol

from kuberth.framework.fleet.answers import FleetDecision, FleetExplanation
from kuberth.objects.meta import Labels
from kuberth.objects.world import World

Placements = dict[str, dict[str, int | None]]
"""For each `FleetDecision.subject`, the replicas by cluster. None where there is no count."""


class SubjectName(NamedTuple):
    """The kind, namespace and name of a binding, a Placement or a workload."""

    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        """The same text as `FleetDecision.subject`."""
        return "/".join(filter(None, self))


class ClusterLoad(NamedTuple):
    """One member cluster's size and use, in the same shape for every fleet scheduler."""

    name: str
    labels: Labels
    topology: Mapping[str, str]
    """Those of `region`, `provider` and `zone` that it has."""
    allocatable: Mapping[str, int]
    """CPU in millicores, and all else in whole units."""
    requested: Mapping[str, int]
    is_lost: bool = False
    """Whether it is not ready or is unreachable, so that nothing sent there would run."""


class Aftermath(NamedTuple):
    """The decisions that a loss or a change leads to, and the clusters after them."""

    decisions: list[FleetDecision]
    clusters: list[ClusterLoad]


def ignored_decision(
    subject: SubjectName, left: Mapping[str, int | None], why: str
) -> FleetDecision:
    """Make the refusal for a subject that has lost a cluster, but that its scheduler ignores.

    `left` is what it has on the other clusters, and `why` is the reason that it is ignored.
    """
    message = f"it is not decided again, as {why}"
    return FleetDecision(
        **subject._asdict(), placed=False, clusters=dict(left), reason="Ignored", message=message
    )


class FleetScheduler(Protocol):
    """Karmada or OCM, run offline on one world, which it never changes.

    Once `schedule` has been called, every other answer includes its decisions.
    """

    def subjects(self) -> Mapping[SubjectName, str]:
        """Map each name that a user may give, a subject's or its workload's, to the subject."""

    def schedule(self, progress: Callable[[int], None] | None = None) -> list[FleetDecision]:
        """Decide all that the real scheduler would, each decision seeing the earlier ones."""

    def explain(self, subject: str) -> FleetExplanation:
        """Decide one subject alone, with the reasons, and without carrying the decision out."""

    def clusters(self) -> Sequence[ClusterLoad]:
        """Return every member cluster, in the order of their names."""

    def placements(self) -> Placements:
        """Return where every subject is now, whether or not it was decided."""

    def afterwards(self, world: World) -> World:
        """Return a copy of `world` with this scheduler's decisions written into it.

        `world` is the scheduler's own, or that one as other schedulers have changed it.
        """

    def lose(self, clusters: Collection[str], subjects: Set[str] | None = None) -> Aftermath:
        """Decide again as if the clusters were deleted, and then forget it all.

        Call it after `schedule`. A subject that gets no decision stays on its other clusters, and
        needs no more. With `subjects`, which include all that the clusters hold, only those are
        decided, and only if the loss could strand them.
        """

    def without(self, clusters: Collection[str], world: World) -> World:
        """Return a copy of `world`, which came from `afterwards`, as `lose` would leave it."""
