"""What the resource rules say of one demand on every node, kept up to date row by row."""

import numpy as np

from kuberth.framework.columns import Column, Mask
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.profile import Profile
from kuberth.pods.rules import ResourceFilter, ResourceScore
from kuberth.pods.view import Excerpt, View

# With more than this share of the nodes changed, picking rows costs more than it saves.
_WORTH_PATCHING = 0.2


class ResourceRules:
    """The part of a profile that reads only a pod's demand and each node's own resources."""

    def __init__(self, profile: Profile) -> None:
        self._filters = [each for each in profile.filters if isinstance(each, ResourceFilter)]
        self._scorers = [
            (p, weight) for p, weight in profile.scorers if isinstance(p, ResourceScore)
        ]

    def judge(self, pod: PodInfo, view: View, size: int) -> tuple[Mask, Column]:
        """Where the pod does not fit, and its weighted scores."""
        full: Mask | None = None
        for plugin in self._filters:
            for rejection in plugin.check(pod, view):
                full = rejection.where if full is None else full | rejection.where
        total: Column | None = None
        for scorer, weight in self._scorers:
            scores = scorer.rate(pod, view)
            if isinstance(scores, int):
                continue  # The same for every node, so it cannot change the winner.
            if weight != 1:
                scores *= weight
            total = scores if total is None else np.add(total, scores, out=total)
        return (
            np.zeros(size, bool) if full is None else full,
            np.zeros(size) if total is None else total,
        )


class Room:
    def __init__(self, rules: ResourceRules, pod: PodInfo, view: View) -> None:
        self._rules = rules
        self._pod = pod
        self._clock = view.cluster.clock
        self.full, self.scores = rules.judge(pod, view, len(view.nodes))

    def catch_up(self, cluster: Cluster) -> None:
        rows = cluster.changed_since(self._clock)
        self._clock = cluster.clock
        if len(rows) > _WORTH_PATCHING * len(self.full):
            self.full, self.scores = self._rules.judge(self._pod, View(cluster), len(self.full))
        elif len(rows):
            changed = Excerpt(cluster, rows)
            self.full[rows], self.scores[rows] = self._rules.judge(self._pod, changed, len(rows))
