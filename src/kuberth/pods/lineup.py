"""The pods that one rank of pod may evict, on every node, as matrices."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from kuberth.framework.columns import Column, Mask
from kuberth.framework.recent import Recent
from kuberth.objects.policy import PodDisruptionBudget
from kuberth.pods.budgets import Budgets
from kuberth.pods.catalog import PodInfo
from kuberth.pods.census import Measure
from kuberth.pods.cluster import Cluster
from kuberth.pods.traits import Gang
from kuberth.pods.view import Shift, Sum, share

Value = Callable[[PodInfo], float]

_BORROWED = -(2**31)


class Rank(NamedTuple):
    """All about a preemptor that decides whom it may evict."""

    priority: int
    pool: int | None
    gang: Gang | None
    """Its own, if that makes a difference. Otherwise all gangs of a priority share a lineup."""


class _Reliance(NamedTuple):
    """What the lines of some nodes took to be true of a gang."""

    top: float
    spare: int
    rows: dict[int, int]
    """How many of its pods each has. A node cannot tell any more spare pods from that many."""


class Lineup:
    """Each node's pods stand in the order in which they are spared.

    A matrix has a line for each place in that order, and a column for each node.
    """

    def __init__(self, cluster: Cluster, rank: Rank, now: datetime) -> None:
        self._cluster = cluster
        self._rank = rank
        self._now = now
        self._clock = -1
        self._budgets: dict[str, tuple[PodDisruptionBudget, set[int]]] = {}
        self._gangs: dict[Gang, _Reliance] = {}
        self._breakers: dict[int, set[PodInfo]] = {}
        self._matrices = Recent[object, tuple[Value, Column]](24)
        self.pods: list[list[PodInfo]] = [[] for _ in cluster.pods_on]
        self.length = np.zeros(len(self.pods), np.intp)
        self.violators = np.zeros(len(self.pods), np.intp)
        """This many at the head of each line would break a disruption budget."""
        self.depth = 0

    def started(self, pod: PodInfo) -> float:
        return (pod.pod.status.start_time or self._now).timestamp()

    def priority(self, pod: PodInfo) -> int:
        """On the nodes where it may preempt, all but the pods of the preemptor's pool borrow."""
        pool = self._rank.pool
        borrows = pool is not None and self._cluster.pools.home(pod.traits) != pool
        return _BORROWED if borrows else pod.traits.priority

    def importance(self, pod: PodInfo) -> tuple[int, bool, int, float]:
        is_essential = bool(pod.traits.gang) and self._breaks_gang(pod)
        return -self.priority(pod), not is_essential, -pod.traits.priority, self.started(pod)

    def _breaks_gang(self, pod: PodInfo) -> bool:
        return pod in self._breakers.get(self._cluster.row_of.get(pod, -1), ())

    def catch_up(self) -> None:
        cluster = self._cluster
        rows = set(cluster.changed_since(self._clock).tolist())
        self._clock = cluster.clock
        for key, (budget, covered) in list(self._budgets.items()):
            if cluster.world.get(PodDisruptionBudget, budget.name, budget.namespace) is not budget:
                rows |= covered
                del self._budgets[key]
        for gang, was in list(self._gangs.items()):
            top, spare = cluster.gangs.top_priority(gang), cluster.gangs.spare(gang)
            if (top, spare) != (was.top, was.spare):
                fewest = min(spare, was.spare) if top == was.top else -1
                stale = [row for row, pods in was.rows.items() if pods > fewest]
                rows.update(stale)
                for row in stale:
                    del was.rows[row]
                self._gangs[gang] = _Reliance(top, spare, was.rows)
            if not was.rows:
                del self._gangs[gang]
        if self._rank.pool is not None:
            rows = {row for row in rows if cluster.pools.of_node[row] == self._rank.pool}
        for row in rows:
            self._line_up(row)
        if (depth := int(self.length.max(initial=0))) > self.depth:
            self.depth = depth
            self._matrices.clear()
        for _, (value, matrix) in self._matrices.items():
            for row in rows:
                matrix[:, row] = self._values(value, row)

    def shares(self, of: Sum) -> Column:
        return self._matrix(of, partial(share, of=of))

    def priorities(self) -> Column:
        return self._matrix(("priority",), self.priority)

    def broken_gangs(self, gone: Mask) -> Column:
        """For each node, the size of the largest gang that these evictions would break."""
        if not self._breakers:
            return np.zeros(len(self.pods))
        broken: Column = (self._matrix(("gang",), self._size_broken) * gone).max(axis=0)
        return broken

    def _size_broken(self, pod: PodInfo) -> int:
        return self._cluster.gangs.size(pod) if self._breaks_gang(pod) else 0

    def start_times(self) -> Column:
        return self._matrix(("start",), self.started)

    def _line_up(self, row: int) -> None:
        budgets = self._cluster.derived(Budgets)
        lower = [pod for pod in self._cluster.pods_on[row] if self._may_evict(pod)]
        if self._breakers or self._cluster.gangs.any_placed():
            self._find_breakers(row, lower)
        lower.sort(key=self.importance)
        violates = dict(zip(lower, budgets.violators(lower), strict=True))
        self.pods[row] = sorted(lower, key=violates.__getitem__, reverse=True)
        self.length[row], self.violators[row] = len(lower), sum(violates.values())
        for budget in (budget for pod in lower for budget in budgets.charged_for(pod)):
            self._budgets.setdefault(budget.key, (budget, set()))[1].add(row)

    def _may_evict(self, pod: PodInfo) -> bool:
        traits, rank = pod.traits, self._rank
        if traits.gang and traits.gang == rank.gang:
            return False
        if rank.pool is not None and (home := self._cluster.pools.home(traits)) != rank.pool:
            return home is not None
        if traits.gang and not traits.terminating and traits.priority < rank.priority:
            return self._cluster.gangs.top_priority(traits.gang) < rank.priority
        return traits.priority < rank.priority

    def _find_breakers(self, row: int, pods: list[PodInfo]) -> None:
        """A gang's spare pods are taken to be its least important."""
        gangs = self._cluster.gangs
        here = Counter(pod.traits.gang for pod in self._cluster.pods_on[row] if pod.traits.gang)
        for gang, number in here.items():
            if gang not in self._gangs:
                self._gangs[gang] = _Reliance(gangs.top_priority(gang), gangs.spare(gang), {})
            self._gangs[gang].rows[row] = number
        self._breakers.pop(row, None)
        members = sorted((pod for pod in pods if pod.traits.gang), key=self.importance)[::-1]
        if breakers := set(compress(members, gangs.breakers(members))):
            self._breakers[row] = breakers

    def _matrix(self, key: object, value: Value) -> Column:
        def make() -> tuple[Value, Column]:
            matrix = np.zeros((self.depth, len(self.pods)), self._dtype(key))
            for row in self._rows_with(key):
                matrix[:, row] = self._values(value, row)
            return value, matrix

        return self._matrices.recall(key, make)[1]

    def _dtype(self, key: object) -> np.dtype[np.generic]:
        return self._cluster.free[key].dtype if isinstance(key, str) else np.dtype(float)

    def _rows_with(self, key: object) -> list[int]:
        present = (
            self._cluster.census.tally(key).on_node if isinstance(key, Measure) else self.length
        )
        return list(present.nonzero()[0].tolist())

    def _values(self, value: Value, row: int) -> list[float]:
        return [*map(value, self.pods[row]), *[0] * (self.depth - len(self.pods[row]))]


class Evicted:
    """A supposition: on each node, some of its lineup are gone. At first, all of them are."""

    def __init__(self, lineup: Lineup, nodes: Mask) -> None:
        self._lineup = lineup
        self.gone: Mask = (np.arange(lineup.depth)[:, None] < lineup.length) & nodes
        self._shifts: dict[Sum, Column] = {}

    def shift(self, of: Sum) -> Shift:
        if of not in self._shifts:
            self._shifts[of] = -(self._lineup.shares(of) * self.gone).sum(axis=0)
        return self._shifts[of]

    def change(self, row: int, pods: Sequence[PodInfo]) -> Sequence[PodInfo]:
        gone = frozenset(self.on(row))
        return [pod for pod in pods if pod not in gone]

    def on(self, row: int) -> list[PodInfo]:
        return [self._lineup.pods[row][place] for place in np.flatnonzero(self.gone[:, row])]

    def mark(self, place: int, gone: Mask) -> None:
        """Say on which nodes the pod at one place in the lineup is gone."""
        returning = self.gone[place].astype(np.int8) - gone
        self.gone[place] = gone
        for of, shift in self._shifts.items():
            shift += self._lineup.shares(of)[place] * returning
