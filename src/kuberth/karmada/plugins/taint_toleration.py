"""A cluster's NoSchedule and NoExecute taints must be tolerated."""

from collections.abc import Iterator

from kuberth.framework.fleet.columns import ClusterRejection
from kuberth.karmada.plugin import BindingAttempt, KarmadaPlugin


def _filter(attempt: BindingAttempt) -> Iterator[ClusterRejection]:
    tolerations = attempt.placement.cluster_tolerations
    for taints, where in attempt.clusters.tainted.items():
        for taint in taints:
            if taint.effect != "PreferNoSchedule" and not any(
                each.tolerates(taint) and not each.compares for each in tolerations
            ):
                reason = f"cluster(s) had untolerated taint {{{taint}}}"
                yield ClusterRejection(where, reason, f"the taint {taint} is not tolerated")


PLUGIN = KarmadaPlugin("TaintToleration", _filter, is_shared=True, spares_targets=True)
