"""A workload does not return to a cluster that it is being evicted from."""

from collections.abc import Iterator

from kuberth.framework.fleet.columns import Rejection
from kuberth.karmada.rules import Attempt, Plugin


def _filter(attempt: Attempt) -> Iterator[Rejection]:
    if tasks := attempt.binding.spec.graceful_eviction_tasks:
        yield Rejection(
            attempt.clusters.named(task.from_cluster for task in tasks),
            "cluster(s) is in the process of eviction",
            "the workload is being evicted from it",
        )


PLUGIN = Plugin("ClusterEviction", _filter)
