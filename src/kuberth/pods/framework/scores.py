"""The forms that a score plugin's rule can take."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows, count
from kuberth.pods.cache.labels import FEW_DOMAINS, Topology
from kuberth.pods.cache.matchers import PodMatcher
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.view import View

MAX_SCORE = 100

Number = TypeVar("Number", float, Column)


class Feasible:
    """The nodes that have passed every filter. Scores are normalised over these alone."""

    def __init__(self, mask: Mask) -> None:
        self.mask = mask
        self.count = count(mask)
        self._by_domain: dict[Topology, Mapping[int, int]] = {}

    @cached_property
    def rows(self) -> Rows:
        return self.mask.nonzero()[0]

    def span(self, column: Column) -> tuple[float, float]:
        """The least and the most that the column has on these nodes."""
        least, most = column.argmin(), column.argmax()
        # Picking out the rows costs more than all else here, and the extremes are often feasible.
        if not (self.mask[least] and self.mask[most]):
            column = column[self.rows]
            least, most = column.argmin(), column.argmax()
        return float(column[least]), float(column[most])

    def by_domain(self, topology: Topology) -> Mapping[int, int]:
        """How many of these nodes each domain has, if it has any."""
        found = self._by_domain.get(topology)
        if found is None:
            if topology.slots <= FEW_DOMAINS:
                sizes = [(d, count(self.mask & nodes)) for d, nodes in topology.nodes_in.items()]
            else:
                sizes = list(enumerate(np.bincount(topology.domain[self.rows]).tolist()))
            found = self._by_domain[topology] = {domain: n for domain, n in sizes if n}
        return found


Scores = Column | int
"""A score for each node, or one for all: from 0 to MAX_SCORE if feasible, and else finite."""
Rating = Callable[[PodRequests, View, Feasible], Scores]
"""A rule that is asked for scores in every decision."""


class SparseScores(NamedTuple):
    """Scores that many pods share, except on a few nodes."""

    base: Scores
    extra: Mapping[int, int]
    """What those nodes get on top of `base`, by row."""

    def column(self, size: int) -> Column:
        column: Column = self.base + np.zeros(size)
        column[list(self.extra)] += list(self.extra.values())
        return column


def relative(points: Column, fewer_is_better: bool = False) -> Scores | Rating:
    """Score each node by its share of the most points that any feasible node has."""

    @lru_cache(maxsize=2)
    def scaled(most: float) -> Scores:
        shares: Scores = np.floor(points * MAX_SCORE / most) if most else 0
        return MAX_SCORE - shares if fewer_is_better else shares

    if (points == points[:1]).all():
        return int(np.max(scaled(points.max(initial=0))))
    return lambda requests, view, feasible: scaled(feasible.span(points)[1])


class Counted(NamedTuple):
    """One count of pods that goes into a CountRating."""

    matcher: PodMatcher
    topology: Topology | None
    """A node takes the count of its domain, or with None that of its own pods."""
    repels: bool
    """Whether more such pods make a node worse."""
    where: Mask | None = None
    """The nodes to which it applies, if not all."""


class CountRating:
    """A rating made from counts of pods, as spreading and pod affinity are.

    A node's raw score is the rounded sum of `count * weight + offset` over `counted`. A subclass
    gives the weights and the normalisation. The fast path evaluates the same formula on only the
    few nodes that have such pods.
    """

    ALL_EQUAL: ClassVar[int]
    """The score if all nodes have the same raw score."""

    def __init__(self, counted: Sequence[Counted], scored: Mask | None = None) -> None:
        self.counted = counted
        self.scored = scored
        """If only some nodes are scored, those. The others get 0."""

    def weights(self, feasible: Feasible) -> Sequence[tuple[float, float]]:
        """The weight and the offset for each of `counted`."""
        raise NotImplementedError

    @staticmethod
    def normalize(raw: Number, least: float, most: float) -> Number:
        """From raw scores to 0 to MAX_SCORE, before rounding down."""
        raise NotImplementedError

    def __call__(self, requests: PodRequests, view: View, feasible: Feasible) -> Scores:
        if self.scored is None:
            return self._rate(view, feasible)
        scored = Feasible(feasible.mask & self.scored)
        return self._rate(view, scored) * self.scored if scored.count else 0

    def _rate(self, view: View, nodes: Feasible) -> Scores:
        raw = np.zeros(len(nodes.mask))
        for each, (weight, offset) in zip(self.counted, self.weights(nodes), strict=True):
            found = view.counts[each.matcher]
            part = weight * (
                found.around(each.topology) if each.topology else found.on_node.column()
            )
            part += offset
            raw += part if each.where is None else part * each.where
        np.rint(raw, out=raw)
        least, most = nodes.span(raw)
        if least == most:
            return self.ALL_EQUAL
        scores: Column = np.floor(self.normalize(raw, least, most))
        return scores
