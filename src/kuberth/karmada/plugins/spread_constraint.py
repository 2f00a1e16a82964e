"""A cluster must have the field that the placement spreads by."""

from collections.abc import Iterator

from kuberth.framework.fleet.columns import ClusterRejection
from kuberth.karmada.plugin import BindingAttempt, KarmadaPlugin

_PROPERTIES = {"provider": "provider", "region": "region", "zone": "zones"}


def _filter(attempt: BindingAttempt) -> Iterator[ClusterRejection]:
    clusters = attempt.clusters
    for each in attempt.placement.spread_constraints:
        if name := _PROPERTIES.get(each.spread_by_field):
            lacking = ~clusters.fields[each.spread_by_field].present
            yield ClusterRejection(
                lacking, f"cluster(s) did not have {name} property", f"has no {name}"
            )
        elif (label := each.spread_by_label) and attempt.gates.extended_spread:
            lacking = ~clusters.labels[label].present
            yield ClusterRejection(
                lacking, f"cluster(s) did not have label {label}", f"lacks {label}"
            )


PLUGIN = KarmadaPlugin("SpreadConstraint", _filter, is_shared=True)
