"""A workload avoids the clusters that hold another member of its anti-affinity group."""

from collections.abc import Iterator

from kuberth.framework.fleet.columns import Rejection
from kuberth.karmada.rules import Attempt, Plugin


def _filter(attempt: Attempt) -> Iterator[Rejection]:
    if group := attempt.binding.spec.workload_affinity_groups.anti_affinity_group:
        _, holders = attempt.groups.others("anti-affinity", group, attempt.binding)
        yield Rejection(
            attempt.clusters.named(holders),
            "cluster already has workload with the same anti-affinity group",
            f"holds a workload of the group {group}",
        )


PLUGIN = Plugin("WorkloadAntiAffinity", _filter, spares_targets=True)
