"""Finds the node that the plain pass would choose, without working out the reasons.

A node's total is a sum of parts, each redone only as often as it must be:

    static rules      one column for all the pods with the same allowed nodes and scores
    resource rules    one column for each size of request, redone on the rows that changed
    counts of pods    a score for each zone, and a list of the few nodes that differ
    anything else     a pass over all nodes in every decision
"""

from collections import deque
from collections.abc import Iterator
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np

from kuberth.framework.columns import Column, Mask, frozen
from kuberth.framework.recent import Recent
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.view import Copies, View
from kuberth.pods.fastpath.resources import OUT, TOTAL, ResourceScores
from kuberth.pods.fastpath.sparse import SparseRating
from kuberth.pods.framework.plugin import ResourceScore
from kuberth.pods.framework.profile import Profile
from kuberth.pods.framework.rules import Rules, views_for
from kuberth.pods.framework.scores import MAX_SCORE, CountRating, Feasible, Rating, SparseScores
from kuberth.pods.framework.status import Failure
from kuberth.pods.pools.table import Pools

_Weighted = tuple[int, Column]

_STATIC_COLUMNS = 512


def is_exact(profile: Profile) -> bool:
    """Whether the profile's totals are small enough for the fast path's float32 columns."""
    return MAX_SCORE * sum(profile.weights.values()) < 2**24


class _Static:
    """The sum of some static scores on the allowed nodes, and OUT on the others."""

    def __init__(self, allowed: Mask, scores: list[_Weighted], made: deque["_Static"]) -> None:
        self._allowed = allowed
        self._scores = scores
        self._made = made

    @cached_property
    def column(self) -> Column:
        """Only the columns made last are kept, as pods that each name a node share none."""
        self._made.append(self)
        if len(self._made) > _STATIC_COLUMNS:
            del self._made.popleft().column
        total = np.where(self._allowed, 0.0, OUT)
        for weight, scores in self._scores:
            total += weight * scores
        return frozen(total.astype(TOTAL))


class FastPath:
    """The columns that the Rankings of one cache share."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self.view = View(cache)
        self._resource_scores: dict[Profile, ResourceScores] = {}
        self._statics = WeakValueDictionary[object, _Static]()
        self._columns = deque[_Static]()
        self._pools: Pools | None = None
        self._within: list[_Static] = []
        self._feasible = Recent[bytes, Feasible](16)
        self.total: Column = np.zeros(0)
        """The totals of the pod that was evaluated last, before the scores that are normalised."""

    def resource_scores(self, profile: Profile) -> ResourceScores:
        found = self._resource_scores.get(profile)
        if found is None or found.free is not self.cache.free:
            found = self._resource_scores[profile] = ResourceScores(profile, self.cache)
        return found

    def static(self, allowed: Mask, scores: list[_Weighted]) -> _Static:
        """The one instance for these allowed nodes and these very columns of scores."""
        key = allowed.tobytes(), *[(weight, id(column)) for weight, column in scores]
        found = self._statics.get(key)
        if found is None:
            found = self._statics[key] = _Static(allowed, scores, self._columns)
        return found

    def within(self, pool: int) -> Column:
        """0 on the pool's nodes, and OUT on the others."""
        pools = self.cache.index(Pools)
        if self._pools is not pools:
            self._pools, self._within = pools, [self.static(each, []) for each in pools.members]
        return self._within[pool].column

    def feasible(self, total: Column) -> Feasible:
        """Few placements change the feasible nodes, so their counts are mostly known already."""
        mask = total > OUT
        key = mask.tobytes()
        return self._feasible.get(key) or self._feasible.put(key, Feasible(mask))


class Ranking:
    """The rules of one signature, sorted by how often each has to be redone.

    `evaluate` makes it the Evaluation of one pod, until it is called for the next.
    """

    __slots__ = "_counted", "_extra", "_pod", "_rated", "_scores", "_shared", "_static", "rules"

    def __init__(self, rules: Rules, shared: FastPath) -> None:
        self.rules = rules
        self._shared = shared
        self._scores: list[_Weighted] = []
        self._extra: list[tuple[int, int]] = []
        self._counted: list[SparseRating] = []
        self._rated: list[tuple[int, Rating]] = []
        for each in rules.prepared:
            rule, weight = each.score, each.weight
            if type(rule) is int:
                continue  # A score that all nodes share cannot change the winner.
            if isinstance(rule, SparseScores):
                self._extra += [(row, weight * extra) for row, extra in rule.extra.items()]
                rule = rule.base
            if isinstance(rule, np.ndarray):
                self._scores.append((weight, rule))
            elif isinstance(rule, CountRating):
                self._counted.append(SparseRating(rule, weight))
            elif callable(rule) and not isinstance(each.plugin, ResourceScore):
                self._rated.append((weight, rule))
        self._static = shared.static(rules.allowed, self._scores)

    def evaluate(self, pod: PodInfo) -> "Ranking":
        shared, rules, requests = self._shared, self.rules, pod.requests
        total = shared.resource_scores(rules.profile).of(requests) + self._static.column
        failing = None
        for check in rules.checks:
            for rejection in check(requests, shared.view):
                if type(rejection) is Failure:
                    failing = rejection.where if failing is None else failing | rejection.where
                else:
                    total[rejection.where] = OUT
        if failing is not None and (total[failing] > OUT).any():
            total[:] = OUT
        if shared.cache.nominated:
            with_nominees = views_for(pod, shared.cache, shared.view)[:-1]
            if with_nominees:
                total[~rules.passing(requests, with_nominees)] = OUT
        self._pod = pod
        shared.total = total
        return self

    def confine(self, nodes: Mask) -> None:
        """Leave only these nodes feasible, until the next `evaluate`."""
        self._shared.total[~nodes] = OUT

    def feasible(self) -> Mask:
        return self._shared.total > OUT

    def best(self, pool: int | None) -> int | None:
        shared, pod = self._shared, self._pod
        total = shared.total if pool is None else shared.total + shared.within(pool)
        for row, extra in self._extra:
            total[row] += extra
        row = int(total.argmax())
        if total.item(row) == OUT:
            return None
        nominated = shared.cache.nominated.get(pod)
        if nominated is not None and total.item(nominated) > OUT:
            return nominated
        feasible, view = None, shared.view
        if self._rated:
            feasible = shared.feasible(total)
            for weight, rating in self._rated if feasible.count > 1 else ():
                if type(scores := rating(pod.requests, view, feasible)) is not int:
                    total += weight * scores
            row = int(total.argmax())
        # A rating in which the leading node has the top score cannot take the lead from it.
        waiting = self._counted
        while True:
            for unsure in waiting:
                if not unsure.is_top(row, view):
                    break
            else:
                return row
            feasible = feasible or shared.feasible(total)
            unsure.add_to(total, pod.requests, view, feasible)
            row, waiting = int(total.argmax()), [each for each in waiting if each is not unsure]

    def can_repeat(self) -> bool:
        """Whether a node's total depends only on how many copies of the pod the node has."""
        return not (
            self.rules.checks or self._counted or self._rated or self._shared.cache.nominated
        )

    def repeat(self, pod: PodInfo, pool: int | None) -> Iterator[int]:
        """Where copies of the pod would go, one after the other, until the room runs out.

        It needs `can_repeat`. One pass over all nodes for each number of copies serves them all.
        """
        shared, rules = self._shared, self.rules
        static = self._static.column + (0 if pool is None else shared.within(pool))
        for row, extra in self._extra:
            static[row] += extra
        resources = shared.resource_scores(rules.profile)
        total = resources.of(pod.requests) + static
        cells, copies, layers = total.data, [0] * len(total), list[memoryview]()
        while cells[row := int(total.argmax())] != OUT:
            yield row
            if copies[row] == len(layers):
                fuller = shared.view.overlaid(Copies(pod, len(layers) + 1))
                layers.append((resources.compute(pod.requests, fuller) + static).data)
            cells[row] = layers[copies[row]][row]
            copies[row] += 1
