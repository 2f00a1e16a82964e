"""A cluster must have the field that the placement spreads by."""

from collections.abc import Iterator

from kuberth.framework.fleet.columns import Rejection
from kuberth.karmada.rules import Attempt, Plugin

_PROPERTIES = {"provider": "provider", "region": "region", "zone": "zones"}


def _filter(attempt: Attempt) -> Iterator[Rejection]:
    clusters = attempt.clusters
    for each in attempt.placement.spread_constraints:
        if name := _PROPERTIES.get(each.spread_by_field):
            lacking = ~clusters.fields[each.spread_by_field].present
            yield Rejection(lacking, f"cluster(s) did not have {name} property", f"has no {name}")
        elif (label := each.spread_by_label) and attempt.gates.extended_spread:
            lacking = ~clusters.labels[label].present
            yield Rejection(lacking, f"cluster(s) did not have label {label}", f"lacks {label}")


PLUGIN = Plugin("SpreadConstraint", _filter, is_shared=True)
