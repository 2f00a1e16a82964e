"""A cluster must match the affinity, or the term that is being tried, or an overflow of that."""

from collections.abc import Iterator

from kuberth.framework.fleet.columns import ClusterRejection
from kuberth.karmada.plugin import BindingAttempt, KarmadaPlugin

_REASON = "cluster(s) did not match the placement cluster affinity constraint"


def _filter(attempt: BindingAttempt) -> Iterator[ClusterRejection]:
    placement, clusters = attempt.placement, attempt.clusters
    term = None if placement.cluster_affinity else placement.term(attempt.term)
    if affinity := placement.cluster_affinity or term:
        spared = clusters.named(())
        if term and attempt.binding.spec.is_workload:
            for overflow in term.overflow_affinities:
                spared |= clusters.matching(overflow)
        for passing, detail in clusters.demands(affinity):
            yield ClusterRejection(~(passing | spared), _REASON, detail)


PLUGIN = KarmadaPlugin("ClusterAffinity", _filter, is_shared=True)
