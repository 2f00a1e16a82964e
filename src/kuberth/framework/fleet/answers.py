"""What the fleet schedulers answer. These types are public: add fields, and change none."""

from typing import Any

from msgspec import Struct

from kuberth.framework.answers import Obstacle
from kuberth.framework.display import Answer


class NodeCount(Struct, frozen=True, kw_only=True, gc=False):
    """How many more replicas one member cluster holds."""

    estimated: int
    """From the cluster's totals, as the hub sees it."""
    counted: int
    """From its nodes."""


class FleetDecision(Answer, frozen=True, kw_only=True):
    """What became of one binding or placement."""

    kind: str
    namespace: str
    name: str
    placed: bool
    """Whether it got all that it asks for."""
    clusters: dict[str, int | None] = {}
    """Where it is afterwards. The replicas are None for something that has none."""
    previous: dict[str, int | None] = {}
    replicas: int | None = None
    """How many the clusters should share. None if each gets a whole copy."""
    reason: str = ""
    """The reason in the condition that the real scheduler would set."""
    message: str | None = None
    """The message of that condition, when the subject is not placed."""
    node_counts: dict[str, NodeCount] = {}
    """For each feasible cluster whose nodes are known."""
    details: dict[str, Any] = {}
    """The `decision` in JSON, whose keys depend on the kind."""
    refused_affinities: dict[str, str] = {}
    """Why each affinity fails, for a binding that has several and is not placed."""

    @property
    def why(self) -> str:
        """Why it is not placed: `message`, or else the reason for each of its affinities."""
        refused = self.refused_affinities.items()
        each = (f"Affinity {name}: {text.removesuffix('.')}." for name, text in refused)
        return " ".join(each) or self.message or ""

    @property
    def subject(self) -> str:
        """`KIND/NAMESPACE/NAME`, or `KIND/NAME` when cluster-scoped."""
        return "/".join(filter(None, (self.kind, self.namespace, self.name)))


class ClusterCandidate(Struct, frozen=True, kw_only=True):
    """One cluster, as judged for one binding or placement."""

    feasible: bool
    obstacles: tuple[Obstacle, ...] = ()
    """Every rule that rejects it."""
    scores: dict[str, int] = {}
    """Weighted, by plugin."""
    total: int | None = None
    room: int | None = None
    """How many more replicas the cluster has room for. None if the subject has no replicas."""


class FleetExplanation(Answer, frozen=True, kw_only=True):
    """One binding or placement, judged alone against the world."""

    decision: FleetDecision
    candidates: dict[str, ClusterCandidate] = {}
    notes: tuple[str, ...] = ()
    """Sentences on how the decision came about."""
    affinities: dict[str, dict[str, ClusterCandidate]] = {}
    """The candidates of each affinity that was tried, if there were several."""
