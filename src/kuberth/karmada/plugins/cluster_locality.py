"""Prefers the clusters that hold the workload already."""

from kuberth.framework.columns import Column
from kuberth.framework.fleet.custom import MAX_SCORE
from kuberth.karmada.plugin import BindingAttempt, KarmadaPlugin


def _score(attempt: BindingAttempt) -> Column | None:
    return None if attempt.targets is None else attempt.targets * MAX_SCORE


PLUGIN = KarmadaPlugin("ClusterLocality", score=_score)
