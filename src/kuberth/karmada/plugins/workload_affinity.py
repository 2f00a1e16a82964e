"""A workload goes only where all the placed members of its affinity group are."""

from collections.abc import Iterator

from kuberth.framework.fleet.columns import ClusterRejection
from kuberth.karmada.plugin import BindingAttempt, KarmadaPlugin


def _filter(attempt: BindingAttempt) -> Iterator[ClusterRejection]:
    if group := attempt.binding.spec.workload_affinity_groups.affinity_group:
        members, holders = attempt.groups.others("affinity", group, attempt.binding)
        if members:
            yield ClusterRejection(
                ~attempt.clusters.named(name for name in holders if holders[name] == members),
                "ResourceBinding with the same affinity group does not target this cluster",
                f"lacks a workload of the group {group}",
            )


PLUGIN = KarmadaPlugin("WorkloadAffinity", _filter, spares_targets=True)
