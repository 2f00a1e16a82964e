"""A cluster's NoSchedule and NoExecute taints must be tolerated."""

from collections.abc import Iterator

from kuberth.framework.fleet.columns import Rejection
from kuberth.karmada.rules import Attempt, Plugin


def _filter(attempt: Attempt) -> Iterator[Rejection]:
    tolerations = attempt.placement.cluster_tolerations
    for taints, where in attempt.clusters.tainted.items():
        for taint in taints:
            if taint.effect != "PreferNoSchedule" and not any(
                each.tolerates(taint) for each in tolerations
            ):
                reason = f"cluster(s) had untolerated taint {{{taint}}}"
                yield Rejection(where, reason, f"the taint {taint} is not tolerated")


PLUGIN = Plugin("TaintToleration", _filter, is_shared=True, spares_targets=True)
