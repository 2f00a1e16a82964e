"""The shortcut for counting copies: where no rule couples the nodes, each is filled on its own.

Scores then decide only the order in which nodes fill, so they are never worked out.
"""

import numpy as np

from kuberth.framework.columns import Column
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.view import Copies, View
from kuberth.pods.framework.diagnosis import Diagnosis
from kuberth.pods.framework.rules import views_for
from kuberth.pods.scheduler import Scheduler

ENDLESS = 2**40
"""A node that takes this many is taken to have no limit."""


class Headroom:
    """How many copies each node takes, as the profile's own filters have it."""

    def __init__(self, scheduler: Scheduler, pod: PodInfo) -> None:
        self._rules = scheduler.rules(pod)
        self._pod = pod
        self._cache = scheduler.cache
        self._view = scheduler.view
        self.on_nodes = self._search()

    @staticmethod
    def of(scheduler: Scheduler, pod: PodInfo) -> "Headroom | None":
        """The pod's headroom, or None if a copy on one node may change the answer for another."""
        if not scheduler.settings.fast_path or scheduler.extenders_of(pod):
            return None
        rules = scheduler.rules(pod)
        if any(each.couples_nodes for each in rules.filters):
            return None
        # A pod that is turned away outright takes the plain way, which says so.
        return Headroom(scheduler, pod) if rules.allowed.any() else None

    def diagnosis(self) -> Diagnosis:
        """Why one more copy fits nowhere, once every node is full."""
        return Diagnosis(self._rules, self._pod, self._cache, self._with(self.on_nodes))

    def _with(self, counts: Column) -> View:
        return self._view.overlaid(Copies(self._pod, counts))

    def _search(self) -> Column:
        """Double, then halve, on all nodes at once."""
        pod, size = self._pod, len(self._view.nodes)
        fit, too_many = np.zeros(size, np.int64), np.full(size, ENDLESS + 1)
        while (unsure := too_many - fit > 1).any():
            step = np.minimum(np.maximum(fit, 1), (too_many - fit) // 2)
            tried = fit + step
            before = self._with(np.where(unsure, tried - 1, 0))
            passes = self._rules.passing(pod.requests, views_for(pod, self._cache, before))
            fit = np.where(unsure & passes, tried, fit)
            too_many = np.where(unsure & ~passes, tried, too_many)
        return fit
