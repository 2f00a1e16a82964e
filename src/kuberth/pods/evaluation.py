"""What the scheduler chooses from: one pod's filters and scores on every node."""

from typing import TYPE_CHECKING, Protocol

from kuberth.framework.columns import Column, Mask, count
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.diagnosis import Diagnosis
from kuberth.pods.plugins.gang_topology import OUTSIDE

if TYPE_CHECKING:
    from kuberth.pods.scheduler import Scheduler


class Evaluation(Protocol):
    """A pod's filters and scores on every node, from the plain pass or from the fast path."""

    def best(self, pool: int | None) -> int | None:
        """The row of the best feasible node in one pool, or with None in the whole cluster."""

    def confine(self, nodes: Mask) -> None:
        """Leave only these nodes feasible."""

    def feasible(self) -> Mask:
        """The nodes that pass every filter, in any pool."""


class PlainPass:
    """The Evaluation that keeps every reason and every score, as `explain` needs."""

    def __init__(self, scheduler: "Scheduler", pod: PodInfo, explaining: bool = False) -> None:
        self._scheduler = scheduler
        self._explaining = explaining
        self.whole = self.confined = scheduler.run_filters(pod)
        """`confined` has only the pool that was tried last left feasible."""
        self.scores: dict[str, Column] = {}

    def best(self, pool: int | None) -> int | None:
        found = self.confined = self._scheduler.pools.confine(self.whole, pool)
        # As kube-scheduler does, ask no plugin or extender to score a lone feasible node.
        if self._explaining or count(found.feasible) > 1:
            self.scores = found.scores(self._scheduler.extenders_of(found.pod))
        return found.best(self.scores)

    def confine(self, nodes: Mask) -> None:
        self.whole = self.confined = in_domain(self.whole, nodes)

    def feasible(self) -> Mask:
        return self.whole.feasible


def in_domain(whole: Diagnosis, nodes: Mask) -> Diagnosis:
    """The diagnosis with only the nodes of a gang's topology domain left to choose from."""
    return whole.confined(nodes, "GangTopology", OUTSIDE, "is outside the gang's domain")
