"""How many matching pods each node and each topology domain has, kept up to date as pods move.

Most workloads have a few pods, so a count stores only the nodes that have any.
"""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from kuberth.framework.columns import Column
from kuberth.pods.cache.labels import Topology
from kuberth.pods.cache.matchers import MatcherIndex, PodMatcher
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.signature import IndexKey, PodSignature

# With more entries than this, keeping a column up to date is quicker than making one each time.
_DENSE = 32
_TOPOLOGIES_KEPT = 4


class Sums(dict[int, int]):
    """A column that is zero nearly everywhere, as a mapping from its other rows to their values."""

    __slots__ = "_column", "_size"

    def __init__(self, size: int) -> None:
        self._size = size
        self._column: Column | None = None

    def add(self, row: int, amount: int) -> None:
        if total := self.get(row, 0) + amount:
            self[row] = total
        else:
            del self[row]
        if self._column is not None:
            self._column[row] = total

    def column(self) -> Column:
        """All rows as an array. Do not write to it, or keep it past the next change."""
        if self._column is not None:
            return self._column
        column = np.zeros(self._size)
        cells = column.data
        for row, total in self.items():
            cells[row] = total
        if len(self) > _DENSE:
            self._column = column
        return column


class MatchCount:
    """The bound pods that one matcher counts."""

    __slots__ = "_domains", "on_node", "signatures", "total"

    def __init__(self, nodes: int) -> None:
        self.total = 0
        self.on_node = Sums(nodes)
        self.signatures: list[PodSignature] = []
        """Every known signature that matches, whether or not it has bound pods."""
        self._domains: dict[Topology, Sums] = {}

    def add(self, row: int, amount: int) -> None:
        self.total += amount
        self.on_node.add(row, amount)
        for topology, sums in self._domains.items():
            if (domain := topology.counts_towards[row]) >= 0:
                sums.add(domain, amount)

    def by_domain(self, topology: Topology) -> Sums:
        """The count of each of the topology's domains."""
        if topology.is_per_node:
            return self.on_node
        sums = self._domains.get(topology)
        if sums is None:
            if len(self._domains) == _TOPOLOGIES_KEPT:
                self._domains.clear()
            sums = self._domains[topology] = Sums(topology.slots)
            for row, amount in self.on_node.items():
                if (domain := topology.counts_towards[row]) >= 0:
                    sums.add(domain, amount)
        return sums

    def around(self, topology: Topology) -> Column:
        """For each node, the count of the domain that it is in."""
        counts = self.by_domain(topology).column()
        return counts if topology.is_per_node else counts.take(topology.domain)


class _Replicas:
    """The bound pods of one signature, and the counts that they add to."""

    __slots__ = "counts", "pods"

    def __init__(self, counts: list[tuple[MatchCount, int]]) -> None:
        self.pods: dict[PodInfo, None] = {}
        self.counts = counts


class PodCounts:
    """All the counts of one cache.

    Binding a pod touches only the counts that it is in, and a new count reads only its own pods.
    """

    def __init__(self, row_of: Mapping[PodInfo, int], nodes: int, kept: int) -> None:
        """`row_of` is the cache's own. At most `kept` counts are kept up to date."""
        self._row_of = row_of
        self._nodes = nodes
        self._kept = kept
        self._replicas: dict[PodSignature, _Replicas] = {}
        self._by_key: dict[IndexKey, list[PodSignature]] = {}
        self._counts: dict[PodMatcher, MatchCount] = {}
        self._matchers = MatcherIndex()

    def __getitem__(self, matcher: PodMatcher) -> MatchCount:
        """Ask each time instead of keeping the result, since a count may be dropped."""
        return self._counts.get(matcher) or self._count(matcher)

    def learn(self, signature: PodSignature) -> None:
        """Index a new signature. This must come before any of its pods is bound."""
        counts = []
        for matcher, amount in self._matchers.matching(signature).items():
            self._counts[matcher].signatures.append(signature)
            counts.append((self._counts[matcher], amount))
        self._replicas[signature] = _Replicas(counts)
        for key in signature.index_keys():
            self._by_key.setdefault(key, []).append(signature)

    def add(self, pod: PodInfo, row: int) -> None:
        replicas = self._replicas[pod.signature]
        replicas.pods[pod] = None
        for count, amount in replicas.counts:
            count.add(row, amount)

    def remove(self, pod: PodInfo, row: int) -> None:
        replicas = self._replicas[pod.signature]
        del replicas.pods[pod]
        for count, amount in replicas.counts:
            count.add(row, -amount)

    def bound(self, signature: PodSignature) -> Collection[PodInfo]:
        """The pods with this signature that are on a node."""
        return self._replicas[signature].pods.keys()

    def signatures(self) -> Collection[PodSignature]:
        return self._replicas.keys()

    def reset(self, nodes: int) -> None:
        """Drop every count, as when the nodes have moved to other rows."""
        self._nodes = nodes
        for count in self._counts.values():
            for signature in count.signatures:
                self._replicas[signature].counts.clear()
        self._counts.clear()
        self._matchers = MatcherIndex()

    def keep_only(self, signatures: Iterable[PodSignature]) -> None:
        """Forget the other signatures, whose pods have all left."""
        self.reset(self._nodes)
        before, self._replicas, self._by_key = self._replicas, {}, {}
        for signature in signatures:
            self.learn(signature)
            self._replicas[signature] = before[signature]

    def _count(self, matcher: PodMatcher) -> MatchCount:
        if len(self._counts) >= self._kept:
            self.reset(self._nodes)
        count = self._counts[matcher] = MatchCount(self._nodes)
        by_key, row_of = self._by_key, self._row_of
        keys = self._matchers.add(matcher, by_key)
        for signature in {each: None for key in keys for each in by_key.get(key, ())}:
            if amount := matcher.count(signature):
                replicas = self._replicas[signature]
                replicas.counts.append((count, amount))
                count.signatures.append(signature)
                for pod in replicas.pods:
                    count.add(row_of[pod], amount)
        return count
