"""A workload does not return to a cluster that it is being evicted from."""

from collections.abc import Iterator

from kuberth.framework.fleet.columns import ClusterRejection
from kuberth.karmada.plugin import BindingAttempt, KarmadaPlugin


def _filter(attempt: BindingAttempt) -> Iterator[ClusterRejection]:
    if tasks := attempt.binding.spec.graceful_eviction_tasks:
        yield ClusterRejection(
            attempt.clusters.named(task.from_cluster for task in tasks),
            "cluster(s) is in the process of eviction",
            "the workload is being evicted from it",
        )


PLUGIN = KarmadaPlugin("ClusterEviction", _filter)
