"""The pods that a preemptor may evict, on every node, as matrices."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.framework.recent import Recent
from kuberth.objects.gangs import Gang
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.matchers import PodMatcher
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.view import Shift, Sum, share
from kuberth.pods.gangs.table import Gangs
from kuberth.pods.pools.table import Pools
from kuberth.pods.preemption.budgets import Budget, Budgets

_Values = Callable[[list[PodInfo]], Sequence[float]]

_BORROWED = -(2**31)
# For a matcher with pods on no more nodes than this, a matrix is quicker made than kept.
_FEW_NODES = 32


class Rank(NamedTuple):
    """All about a preemptor that decides whom it may evict."""

    priority: int
    pool: int | None
    gang: Gang | None
    """Its own gang, if it would otherwise be allowed to evict one of its fellows."""


class _Matrix(NamedTuple):
    values: _Values
    cells: Column
    totals: Column
    """The sum of each node's cells."""


class Victims(NamedTuple):
    """Whom each of some nodes would evict. The matrices have a row for each of those nodes."""

    rows: Rows
    places: Rows
    """Some places in the node's order, ascending. Its last victim is among them."""
    gone: Mask
    """Whether the candidate at each of those places is a victim."""

    def only(self, kept: Rows | Mask) -> "Victims":
        return Victims(self.rows[kept], self.places[kept], self.gone[kept])

    def values(self, matrix: Column) -> Column:
        """The cells of a candidates' matrix at `places`."""
        cells: Column = matrix.take(self.places + self.rows[:, None] * matrix.shape[1])
        return cells


class _GangState(NamedTuple):
    """What some nodes' orders took to be true of a gang."""

    top: float
    spare: int
    rows: dict[int, int]
    """How many of its pods each of those nodes has. More spare pods than that change nothing."""


class VictimCandidates:
    """For one rank of preemptor, each node's evictable pods in the order in which they are spared.

    Pods whose eviction would break a budget come first, and then the more important before the
    less. A matrix has a row for each node, and a column for each place in that order.
    """

    def __init__(self, cache: Cache, rank: Rank, now: datetime) -> None:
        self._cache = cache
        self._rank = rank
        self._now = now
        self._pools, self._gangs = cache.index(Pools), cache.index(Gangs)
        self._budgets = cache.index(Budgets)
        self._free = cache.free
        self._clock, self._budget_changes = -1, len(self._budgets.changed)
        self._budget_rows: dict[Budget, dict[int, int]] = {}
        """For each budget and node: from how many allowed disruptions on, more change nothing."""
        self._gang_states: dict[Gang, _GangState] = {}
        self._breakers: dict[int, set[PodInfo]] = {}
        self._started: dict[PodInfo, float] = {}
        self._matrices = Recent[object, _Matrix](16)
        self.pods: list[list[PodInfo]] = [[] for _ in cache.pods_on]
        self.length = np.zeros(len(self.pods), np.intp)
        self.violators = np.zeros(len(self.pods), np.intp)
        """How many pods at the head of each node's order would break a disruption budget."""
        self.depth = 0
        """The width of the matrices."""

    def is_current(self) -> bool:
        """False once the nodes, the pools or the set of budgets have changed."""
        cache = self._cache
        return (
            cache.free is self._free
            and cache.index(Pools) is self._pools
            and cache.index(Budgets) is self._budgets
            and cache.index(Gangs) is self._gangs
        )

    def catch_up(self) -> None:
        """Order again the nodes whose pods, budgets or gangs have changed."""
        cache = self._cache
        rows = {*cache.changed_since(self._clock).tolist(), *self._outdated_by_gangs()}
        for budget in self._budgets.changed[self._budget_changes :]:
            allowed, enough = (
                budget.object.status.disruptions_allowed,
                self._budget_rows.get(budget),
            )
            disrupted = budget.object.status.disrupted_pods
            rows.update(row for row, n in (enough or {}).items() if allowed < n or disrupted)
        self._clock, self._budget_changes = cache.clock, len(self._budgets.changed)
        if self._rank.pool is not None:
            rows = {row for row in rows if self._pools.of_node[row] == self._rank.pool}
        for row in rows:
            self._order(row)
        if (depth := max((len(self.pods[row]) for row in rows), default=0)) > self.depth:
            self.depth = depth
            self._matrices.clear()
        for _, matrix in self._matrices.items():
            self._fill(matrix, rows)

    def started(self, pod: PodInfo) -> float:
        """A pod that has not started counts as starting now."""
        return (pod.pod.status.start_time or self._now).timestamp()

    def priority(self, pod: PodInfo) -> int:
        """A borrower counts as having the lowest priority of all."""
        pool = self._rank.pool
        borrows = pool is not None and self._pools.home(pod.signature) != pool
        return _BORROWED if borrows else pod.signature.priority

    def importance(self, pod: PodInfo) -> tuple[int, bool, int, float]:
        """A sort key that puts the most important pod first."""
        is_essential = bool(pod.signature.gang) and self._breaks_gang(pod)
        return -self.priority(pod), not is_essential, -pod.signature.priority, self.started(pod)

    def shares(self, of: Sum) -> _Matrix | None:
        """What each candidate adds to its node's sum, or None if none adds anything."""
        if isinstance(of, str):
            dtype = self._free[of].dtype
            return self._kept(of, lambda pods: [p.requests.held.get(of, 0) for p in pods], dtype)
        values = _each(partial(share, of=of))
        if isinstance(of, PodMatcher) and len(rows := self._cache.counts[of].on_node) <= _FEW_NODES:
            found = [row for row in rows if any(of.count(p.signature) for p in self.pods[row])]
            return self._matrix(values, found, float) if found else None
        return self._kept(of, values)

    def running_sums(self, resource: str) -> Column:
        """How much of a resource each candidate holds together with all those before it."""

        def values(pods: list[PodInfo]) -> list[int]:
            return list(accumulate([pod.requests.held.get(resource, 0) for pod in pods]))

        return self._kept(("running", resource), values, self._free[resource].dtype).cells

    def priorities(self) -> Column:
        if self._rank.pool is None:
            return self._kept(
                ("priority",), lambda pods: [p.signature.priority for p in pods]
            ).cells
        return self._kept(("priority",), _each(self.priority)).cells

    def start_times(self) -> Column:
        known = self._started

        def values(pods: list[PodInfo]) -> list[float]:
            return [known.get(pod) or known.setdefault(pod, self.started(pod)) for pod in pods]

        return self._kept(("start",), values).cells

    def broken_gangs(self) -> Column | None:
        """The size of the gang that each candidate's eviction would break, if any would."""
        return self._kept(("gang",), _each(self._size_broken)).cells if self._breakers else None

    def _breaks_gang(self, pod: PodInfo) -> bool:
        return pod in self._breakers.get(self._cache.row_of.get(pod, -1), ())

    def _size_broken(self, pod: PodInfo) -> int:
        return (self._gangs.min_member(pod.signature.gang) or 0) if self._breaks_gang(pod) else 0

    def _outdated_by_gangs(self) -> list[int]:
        rows = []
        for gang, was in list(self._gang_states.items()):
            top, spare = self._gangs.top_priority(gang), self._gangs.spare(gang)
            if (top, spare) != (was.top, was.spare):
                fewest = min(spare, was.spare) if top == was.top else -1
                for row in [row for row, pods in was.rows.items() if pods > fewest]:
                    rows.append(row)
                    del was.rows[row]
                self._gang_states[gang] = _GangState(top, spare, was.rows)
            if not was.rows:
                del self._gang_states[gang]
        return rows

    def _order(self, row: int) -> None:
        here, rank = self._cache.pods_on[row], self._rank
        if members := [pod for pod in here if pod.signature.gang]:
            self._note_gangs(row, members)
        self._breakers.pop(row, None)
        if members or rank.pool is not None:
            lower = [pod for pod in here if self._may_evict(pod)]
            # A gang's spare pods are taken to be its least important.
            ranked = sorted((p for p in lower if p.signature.gang), key=self.importance)[::-1]
            if breakers := set(compress(ranked, self._gangs.breakers(ranked))):
                self._breakers[row] = breakers
            lower.sort(key=self.importance)
        else:
            lower, now = [pod for pod in here if pod.signature.priority < rank.priority], self._now
            lower.sort(key=lambda p: (-p.signature.priority, p.pod.status.start_time or now))
        if violators := self._violators(row, lower):
            lower = [*violators, *(pod for pod in lower if pod not in violators)]
        self.pods[row], self.length[row], self.violators[row] = lower, len(lower), len(violators)

    def _violators(self, row: int, pods: list[PodInfo]) -> dict[PodInfo, None]:
        """The pods that find a budget spent, if the pods are evicted in this order."""
        drawn: dict[Budget, int] = {}
        violators: dict[PodInfo, None] = {}
        covering = self._budgets.covering
        for pod in pods:
            for budget in covering(pod.signature):
                status = budget.object.status
                drawn.setdefault(budget, 0)
                if pod.pod.metadata.name not in status.disrupted_pods:
                    drawn[budget] += 1
                    if drawn[budget] > status.disruptions_allowed:
                        violators[pod] = None
        for budget, needed in drawn.items():
            status = budget.object.status
            is_ample = needed <= status.disruptions_allowed and not status.disrupted_pods
            self._budget_rows.setdefault(budget, {})[row] = needed if is_ample else 2**31
        return violators

    def _may_evict(self, pod: PodInfo) -> bool:
        its, rank = pod.signature, self._rank
        if its.gang and its.gang == rank.gang:
            return False
        if rank.pool is not None and (home := self._pools.home(its)) != rank.pool:
            return home is not None
        if its.gang and not its.terminating and its.priority < rank.priority:
            return self._gang_states[its.gang].top < rank.priority
        return its.priority < rank.priority

    def _note_gangs(self, row: int, members: list[PodInfo]) -> None:
        gangs = self._gangs
        for gang, number in Counter(p.signature.gang for p in members if p.signature.gang).items():
            if gang not in self._gang_states:
                self._gang_states[gang] = _GangState(
                    gangs.top_priority(gang), gangs.spare(gang), {}
                )
            self._gang_states[gang].rows[row] = number

    def _kept(self, key: object, values: _Values, dtype: DTypeLike = float) -> _Matrix:
        matrix = self._matrices.get(key)
        if matrix is None:
            matrix = self._matrix(values, self.length.nonzero()[0].tolist(), dtype)
            self._matrices.put(key, matrix)
        return matrix

    def _matrix(self, values: _Values, rows: list[int], dtype: DTypeLike) -> _Matrix:
        size = len(self.pods)
        matrix = _Matrix(values, np.zeros((size, self.depth), dtype), np.zeros(size, dtype))
        self._fill(matrix, rows)
        return matrix

    def _fill(self, matrix: _Matrix, rows: list[int] | set[int]) -> None:
        value_of, cells, totals = matrix
        for row in rows:
            values = value_of(self.pods[row])
            cells[row, : len(values)] = values
            cells[row, len(values) :] = 0
            totals[row] = sum(values)


def _each(value: Callable[[PodInfo], float]) -> _Values:
    return lambda pods: list(map(value, pods))


class Evicted:
    """An overlay in which some of each node's candidates are gone. At first, all of them are."""

    def __init__(self, candidates: VictimCandidates) -> None:
        self._candidates = candidates
        self._back: dict[int, Mask] = {}
        """For a place in the order, the nodes on which that pod has been spared."""
        self._shifts: dict[Sum, tuple[Column, Column] | None] = {}
        self.reads = 0
        """How often a rule has asked for a sum that the candidates add to."""

    def shift(self, of: Sum) -> Shift:
        if of not in self._shifts:
            self._shifts[of] = None
            if matrix := self._candidates.shares(of):
                back = (matrix.cells[:, place] * nodes for place, nodes in self._back.items())
                self._shifts[of] = matrix.cells, sum(back, -matrix.totals)
        if (found := self._shifts[of]) is None:
            return 0
        self.reads += 1
        return found[1]

    def change(self, row: int, pods: Sequence[PodInfo]) -> Sequence[PodInfo]:
        self.reads += 1
        gone = {
            pod
            for place, pod in enumerate(self._candidates.pods[row])
            if place not in self._back or not self._back[place][row]
        }
        return [pod for pod in pods if pod not in gone]

    def spare(self, place: int, nodes: Mask) -> None:
        """Put the pod at one place in the order back on exactly these nodes."""
        returning = nodes.astype(np.int8) - self._back.get(place, 0)
        self._back[place] = nodes
        for cells, shift in filter(None, self._shifts.values()):
            shift += cells[:, place] * returning

    def victims(self, rows: Rows) -> Victims:
        """The candidates on these nodes that have not been spared."""
        places = np.tile(np.arange(self._candidates.depth), (len(rows), 1))
        gone: Mask = places < self._candidates.length[rows, None]
        for place, nodes in self._back.items():
            gone[:, place] &= ~nodes[rows]
        return Victims(rows, places, gone)
