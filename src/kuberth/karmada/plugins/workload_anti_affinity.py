"""A workload avoids the clusters that hold another member of its anti-affinity group."""

from collections.abc import Iterator

from kuberth.framework.fleet.columns import ClusterRejection
from kuberth.karmada.plugin import BindingAttempt, KarmadaPlugin


def _filter(attempt: BindingAttempt) -> Iterator[ClusterRejection]:
    if group := attempt.binding.spec.workload_affinity_groups.anti_affinity_group:
        _, holders = attempt.groups.others("anti-affinity", group, attempt.binding)
        yield ClusterRejection(
            attempt.clusters.named(holders),
            "cluster already has workload with the same anti-affinity group",
            f"holds a workload of the group {group}",
        )


PLUGIN = KarmadaPlugin("WorkloadAntiAffinity", _filter, spares_targets=True)
