"""Runs the plugins' filters and scores for one attempt."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from kuberth.framework.columns import Column, Mask, count
from kuberth.framework.fleet.columns import ClusterRejection
from kuberth.karmada.plugin import BindingAttempt, KarmadaPlugin

_NO_TIER = 1000


class CompiledPlacement:
    """What follows from a placement and one of its terms, worked out once for many bindings.

    It holds the answers of the `is_shared` filters, and each cluster's overflow tier and static
    weight.
    """

    def __init__(self, attempt: BindingAttempt, plugins: Sequence[KarmadaPlugin]) -> None:
        self._own = [each for each in plugins if each.filter and not each.is_shared]
        self._open = attempt.clusters.present
        self._open_to_targets = attempt.clusters.present
        for plugin in plugins:
            for rejection in plugin.filter(attempt) if plugin.filter and plugin.is_shared else ():
                self._open = self._open & ~rejection.where
                if not plugin.spares_targets:
                    self._open_to_targets = self._open_to_targets & ~rejection.where
        self.tiers = _tiers(attempt)
        self.weights = _static_weights(attempt)

    def feasible(self, attempt: BindingAttempt) -> Mask:
        """Return the clusters that pass every filter for this binding."""
        mask = self._open
        if attempt.targets is not None:
            mask = mask | (attempt.targets & self._open_to_targets)
        for _, rejection in rejections(attempt, self._own):
            mask = mask & ~rejection.where
        return mask


def rejections(
    attempt: BindingAttempt, plugins: Sequence[KarmadaPlugin]
) -> Iterator[tuple[KarmadaPlugin, ClusterRejection]]:
    """Run the filters, and yield each rejection with the plugin that made it."""
    for plugin in plugins:
        for each in plugin.filter(attempt) if plugin.filter else ():
            if plugin.spares_targets and attempt.targets is not None:
                each = each._replace(where=each.where & ~attempt.targets)
            yield plugin, each


def scores(attempt: BindingAttempt, plugins: Sequence[KarmadaPlugin]) -> dict[str, Column | None]:
    """Return each scoring plugin's weighted scores by its name. None is 0 for every cluster."""
    return {plugin.name: plugin.score(attempt) for plugin in plugins if plugin.score}


def no_fit_message(attempt: BindingAttempt, plugins: Sequence[KarmadaPlugin]) -> str:
    """Build Karmada's NoClusterFit message. A cluster counts for the first filter that it fails."""
    left, reasons = attempt.clusters.present, Counter[str]()
    for _, rejection in rejections(attempt, plugins):
        reasons[rejection.reason] += count(left & rejection.where)
        left = left & ~rejection.where
    why = ", ".join(sorted(f"{number} {reason}" for reason, number in reasons.items() if number))
    return f"0/{len(attempt.clusters)} clusters are available: {why or 'no cluster exists'}."


def _tiers(attempt: BindingAttempt) -> Column:
    placement, clusters = attempt.placement, attempt.clusters
    term = None if placement.cluster_affinity else placement.term(attempt.term)
    tiers = np.full(len(clusters), _NO_TIER if term else 0)
    for tier, affinity in reversed(
        list(enumerate((term, *term.overflow_affinities) if term else ()))
    ):
        tiers[clusters.matching(affinity)] = tier
    return tiers


def _static_weights(attempt: BindingAttempt) -> Column:
    """Return each cluster's static weight, which is the largest among the rules that match it."""
    weights, written = np.zeros(len(attempt.clusters), np.int64), attempt.placement.weights
    for rule in written.static_weight_list if written else ():
        weights = np.maximum(weights, attempt.clusters.matching(rule.target_cluster) * rule.weight)
    return weights
