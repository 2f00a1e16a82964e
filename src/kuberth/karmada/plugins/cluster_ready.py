"""With the gate Failover, a cluster whose Ready condition is False is infeasible."""

from collections.abc import Iterator

from kuberth.framework.fleet.columns import ClusterRejection
from kuberth.karmada.plugin import BindingAttempt, KarmadaPlugin


def _filter(attempt: BindingAttempt) -> Iterator[ClusterRejection]:
    yield ClusterRejection(attempt.clusters.down, "cluster(s) were not ready", "is not ready")


PLUGIN = KarmadaPlugin("ClusterReady", _filter, is_shared=True)
