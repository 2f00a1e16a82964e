"""With the gate Failover, a cluster whose Ready condition is False takes and keeps nothing."""

from collections.abc import Iterator

from kuberth.framework.fleet.columns import Rejection
from kuberth.karmada.rules import Attempt, Plugin


def _filter(attempt: Attempt) -> Iterator[Rejection]:
    yield Rejection(attempt.clusters.down, "cluster(s) were not ready", "is not ready")


PLUGIN = Plugin("ClusterReady", _filter, is_shared=True)
