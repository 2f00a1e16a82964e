"""The shortcut for counting copies: where no rule couples the nodes, each is filled on its own.

Scores then decide only the order in which nodes fill, so they are never worked out.
"""

from collections.abc import Sequence

import numpy as np

from kuberth.framework.columns import Column
from kuberth.pods.catalog import PodInfo
from kuberth.pods.plan import Plan, views_for
from kuberth.pods.plugins.closed import Closed
from kuberth.pods.plugins.inter_pod_affinity import InterPodAffinity
from kuberth.pods.plugins.node_ports import NodePorts
from kuberth.pods.plugins.node_volume_limits import NodeVolumeLimits
from kuberth.pods.rules import FilterPlugin, ResourceFilter
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.verdict import Verdict
from kuberth.pods.view import Shift, Sum, View, share

ENDLESS = 2**40
"""A node that takes this many is taken to have no limit."""

# A copy changes what these say of its own node alone, and more copies never help.
_NODE_BY_NODE = (ResourceFilter, NodePorts, NodeVolumeLimits, Closed)


class _Stacked:
    """A supposition: each node has its own number of copies."""

    def __init__(self, pod: PodInfo, counts: Column) -> None:
        self._pod = pod
        self._counts = counts

    def shift(self, of: Sum) -> Shift:
        return self._counts * share(self._pod, of)

    def change(self, row: int, pods: Sequence[PodInfo]) -> Sequence[PodInfo]:
        # Only volumes are counted this way, and all copies share theirs.
        return [*pods, self._pod] if self._counts[row] else pods


class Headroom:
    """How many copies each node takes, as the profile's own filters have it."""

    def __init__(self, plan: Plan, pod: PodInfo, view: View) -> None:
        self._plan = plan
        self._pod = pod
        self._view = view
        self.on_nodes = self._search()

    @staticmethod
    def of(scheduler: Scheduler, pod: PodInfo) -> "Headroom | None":
        """None if a copy on one node may change the answer for another."""
        settings, cluster = scheduler.settings, scheduler.cluster
        if not settings.shortcuts or any(e.is_interested(pod.pod) for e in settings.extenders):
            return None
        plan = Plan(scheduler.profile(pod.traits), pod, cluster)
        if any(callable(rule) and _couples(plugin, pod) for plugin, rule in plan.filters):
            return None
        # A pod that is turned away outright takes the plain way, which says so.
        return Headroom(plan, pod, View(cluster)) if plan.allowed.any() else None

    def verdict(self) -> Verdict:
        """On one more copy, once every node is full."""
        return Verdict(self._plan, self._pod, self._with(self.on_nodes))

    def _with(self, counts: Column) -> View:
        return self._view.supposing(_Stacked(self._pod, counts))

    def _search(self) -> Column:
        """Double, then halve, on all nodes at once."""
        pod, size = self._pod, len(self._view.nodes)
        fit, too_many = np.zeros(size, np.int64), np.full(size, ENDLESS + 1)
        while (unsure := too_many - fit > 1).any():
            step = np.minimum(np.maximum(fit, 1), (too_many - fit) // 2)
            tried = fit + step
            before = self._with(np.where(unsure, tried - 1, 0))
            passes = self._plan.passing(pod, views_for(pod, before))
            fit = np.where(unsure & passes, tried, fit)
            too_many = np.where(unsure & ~passes, tried, too_many)
        return fit


def _couples(plugin: FilterPlugin, pod: PodInfo) -> bool:
    if isinstance(plugin, InterPodAffinity):
        required = (term for term in pod.traits.terms if not term.weight)
        return any(term.selector.matches(pod.traits.labels) for term in required)
    return not isinstance(plugin, _NODE_BY_NODE)
