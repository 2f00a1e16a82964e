"""Runs a user's cluster plugin, and checks all that it returns."""

import numpy as np
from numpy.typing import ArrayLike

from kuberth.framework.blame import blaming
from kuberth.framework.columns import Column
from kuberth.framework.fleet.columns import ClusterRejection
from kuberth.framework.fleet.sdk import ClusterPlugin, Clusters, Subject
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError
from kuberth.objects.meta import GroupKind, Name, Object, Positive

MAX_SCORE = 100


class CustomRule:
    """An instance of a user's `ClusterPlugin`, as the fleet schedulers call it.

    Whatever goes wrong in the plugin is raised as an InputError that names the plugin and the step.
    """

    def __init__(self, name: str, plugin: object) -> None:
        if not (isinstance(plugin, type) and issubclass(plugin, ClusterPlugin)):
            raise InputError(f"plugin {name}: expected a class that extends kuberth.ClusterPlugin")
        self.name = name
        self.filters = plugin.filter is not ClusterPlugin.filter
        self.scores = plugin.score is not ClusterPlugin.score
        if not (self.filters or self.scores):
            raise InputError(f"plugin {name}: defines neither filter nor score")
        kinds = convert(plugin.kinds, list[Name], f"plugin {name}: kinds")
        self.kinds = frozenset(map(GroupKind.parse, kinds))
        self.annotations = convert(plugin.annotations, list[Name], f"plugin {name}: annotations")
        self.weight: int = convert(plugin.weight, Positive, f"plugin {name}: weight")
        with blaming(f"plugin {name}"):
            self._plugin = plugin()

    def filter(self, subject: Object, clusters: Clusters) -> list[ClusterRejection]:
        """Run the plugin's filter for one binding or placement."""
        with blaming(f"plugin {self.name}: filter for {subject.key}"):
            found = self._plugin.filter(Subject(subject), clusters)
            several = [found] if hasattr(found, "where") else found or ()
            return [_rejection(each, len(clusters)) for each in several]

    def score(self, subject: Object, clusters: Clusters, lowest: int = 0) -> Column:
        """Return the plugin's unweighted score for each cluster, from `lowest` to MAX_SCORE."""
        with blaming(f"plugin {self.name}: score for {subject.key}"):
            raw = self._plugin.score(Subject(subject), clusters)
            scores: Column = np.trunc(_column(raw, len(clusters)).astype(float))
            if not ((scores >= lowest) & (scores <= MAX_SCORE)).all():
                found = f"{scores.min():g} to {scores.max():g}"
                raise ValueError(f"scores must be from {lowest} to {MAX_SCORE}, not from {found}")
        return scores.astype(np.int64)


def _rejection(found: object, size: int) -> ClusterRejection:
    if not (isinstance(found, tuple) and len(found) >= 2):
        raise TypeError("it must yield kuberth.Reject(where, reason)")
    where = _column(found[0], size)
    if where.dtype != bool and size:
        raise TypeError(f"Reject.where must hold booleans, not {where.dtype}")
    return ClusterRejection(where.astype(bool), str(found[1]))


def _column(values: ArrayLike, size: int) -> Column:
    if (shape := np.shape(values)) not in ((), (size,)):
        raise ValueError(f"expected one value for each of {size} clusters, not the shape {shape}")
    return np.broadcast_to(values, size)
