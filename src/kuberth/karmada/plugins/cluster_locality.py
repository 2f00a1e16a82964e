"""Prefers the clusters that hold the workload already."""

from kuberth.framework.columns import Column
from kuberth.framework.fleet.custom import MAX_SCORE
from kuberth.karmada.rules import Attempt, Plugin


def _score(attempt: Attempt) -> Column | None:
    return None if attempt.targets is None else attempt.targets * MAX_SCORE


PLUGIN = Plugin("ClusterLocality", score=_score)
