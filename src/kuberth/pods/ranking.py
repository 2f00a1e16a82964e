"""The shortcuts: the node that the plain pass would choose, without working out the reasons."""

from functools import cached_property

import numpy as np

from kuberth.framework.columns import Column, Mask
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.plan import Plan, views_for, without
from kuberth.pods.room import OUT, Rooms
from kuberth.pods.rules import Feasible, Rating, ResourceFilter, ResourceScore
from kuberth.pods.view import Copies, View


class Ranking:
    """Sorts a plan's rules by how often each has to be redone.

    Fixed rules are summed once. Resource rules are shared by demand, and redone on changed rows.
    Only the rules that count other pods run on every node for every decision.
    """

    def __init__(self, plan: Plan, rooms: Rooms, cluster: Cluster) -> None:
        self.plan = plan
        self._rooms = rooms
        self._view = View(cluster)
        self._checks = [
            rule
            for plugin, rule in plan.filters
            if callable(rule) and not isinstance(plugin, ResourceFilter)
        ]
        self._feasible: Feasible | None = None

    @cached_property
    def _ratings(self) -> list[tuple[int, Rating]]:
        return [
            (weight, rule)
            for plugin, weight, rule in self.plan.scorers
            if callable(rule) and not isinstance(plugin, ResourceScore)
        ]

    @cached_property
    def _fixed(self) -> Column:
        """A score that is one number for all nodes cannot change the winner, and is left out."""
        fixed = np.where(self.plan.allowed, 0.0, OUT)
        for _, weight, rule in self.plan.scorers:
            if isinstance(rule, np.ndarray):
                fixed += weight * rule
        return fixed

    def unrated(self, pod: PodInfo) -> Column:
        """OUT where it does not fit. It lacks the scores that depend on which nodes compete."""
        view = self._view
        total: Column = self._rooms.scores(pod) + self._fixed
        if self._checks or view.cluster.nominated:
            found = (rejection for check in self._checks for rejection in check(pod, view))
            passing = without(view.nodes.all, found)
            if view.cluster.nominated:
                passing = passing & self.plan.passing(pod, views_for(pod, view)[:-1])
            np.putmask(total, ~passing, OUT)
        return total

    def best(self, pod: PodInfo, total: Column) -> int | None:
        """It adds to `total`, which comes from `unrated`."""
        view = self._view
        if self._ratings:
            feasible = self._feasible = Feasible.of(total > OUT, self._feasible)
            for weight, rating in self._ratings if feasible.count > 1 else ():
                scores = rating(pod, view, feasible)
                if not isinstance(scores, int):
                    total += weight * scores
        row = int(total.argmax())
        return None if total[row] == OUT else row

    def is_self_contained(self) -> bool:
        """Whether placing one of these pods changes the answer for that node alone."""
        return not (self._checks or self._ratings or self._view.cluster.nominated)

    def repeat(self, pod: PodInfo, count: int, within: Mask | None = None) -> list[int]:
        """Where `count` copies of a self-contained pod would go, one after the other.

        A node's score then depends only on how many copies it has, so one pass over all nodes for
        each such number serves every copy. The list is shorter if the room runs out.
        """
        total = self._rooms.scores(pod) + self._fixed
        if within is not None:
            np.putmask(total, ~within, OUT)
        layers: list[Column] = []
        copies = [0] * len(total)
        rows: list[int] = []
        for _ in range(count if copies else 0):
            row = int(total.argmax())
            if total[row] == OUT:
                break
            rows.append(row)
            if copies[row] == len(layers):
                fuller = self._view.supposing(Copies(pod, len(layers) + 1))
                layers.append(self._rooms.judge(pod, fuller) + self._fixed)
            total[row] = layers[copies[row]][row]
            copies[row] += 1
        return rows
