"""The fast paths: the node that the plain pass would choose, without working out the reasons."""

from functools import cached_property

import numpy as np

from kuberth.framework.columns import Column
from kuberth.framework.recent import Recent
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.demand import Demand
from kuberth.pods.plan import Plan, views_for, without
from kuberth.pods.profile import Profile
from kuberth.pods.room import ResourceRules, Room
from kuberth.pods.rules import Feasible, Rating, ResourceFilter, ResourceScore
from kuberth.pods.view import Copies, View

_ROOMS = 64


class Rooms:
    """One profile's rooms, for the demands that came last."""

    def __init__(self, profile: Profile, cluster: Cluster) -> None:
        self.rules = ResourceRules(profile)
        self._view = View(cluster)
        self._rooms = Recent[Demand, Room](_ROOMS)

    def __getitem__(self, pod: PodInfo) -> Room:
        room = self._rooms.get(pod.demand)
        if room is None:
            return self._rooms.put(pod.demand, Room(self.rules, pod, self._view))
        room.catch_up(self._view.cluster)
        return room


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
    def _fixed(self) -> Column | None:
        columns = [w * rule for _, w, rule in self.plan.scorers if isinstance(rule, np.ndarray)]
        return sum(columns[1:], columns[0]) if columns else None

    def best(self, pod: PodInfo) -> int | None:
        view, room = self._view, self._rooms[pod]
        mask = self.plan.allowed > room.full
        for check in self._checks:
            mask = without(mask, check(pod, view))
        if view.cluster.nominated:
            mask &= self.plan.passing(pod, views_for(pod, view)[:-1])

        feasible = self._feasible
        if feasible is None or feasible.key != mask.tobytes():
            feasible = self._feasible = Feasible(mask)
        if len(feasible.rows) < 2:
            return int(feasible.rows[0]) if len(feasible.rows) else None

        total = feasible.pick(room.scores if self._fixed is None else room.scores + self._fixed)
        for weight, rating in self._ratings:
            scores = rating(pod, view, feasible)
            if not isinstance(scores, int):
                total = total + weight * scores
        return int(feasible.rows[total.argmax()])

    def is_self_contained(self) -> bool:
        """Whether placing one of these pods changes the answer for that node alone."""
        return not (self._checks or self._ratings or self._view.cluster.nominated)

    def repeat(self, pod: PodInfo, count: int) -> list[int]:
        """Where `count` copies of a self-contained pod would go, one after the other.

        A node's score then depends only on how many copies it has, so one pass over all nodes for
        each such number serves every copy. The list is shorter if the room runs out.
        """
        layers = [self._layer(pod, 0)]
        total = layers[0].copy()
        copies = [0] * len(total)
        rows: list[int] = []
        while len(rows) < count and copies:
            row = int(total.argmax())
            if total[row] < 0:
                break
            rows.append(row)
            copies[row] = depth = copies[row] + 1
            if depth == len(layers):
                layers.append(self._layer(pod, depth))
            total[row] = layers[depth][row]
        return rows

    def _layer(self, pod: PodInfo, copies: int) -> Column:
        """Each node's total if it had that many copies already, or -1 if no more would fit."""
        view = self._view.supposing(Copies(pod, copies))
        full, scores = self._rooms.rules.judge(pod, view, len(view.nodes))
        if self._fixed is not None:
            scores += self._fixed
        return np.where(self.plan.allowed > full, scores, -1)
