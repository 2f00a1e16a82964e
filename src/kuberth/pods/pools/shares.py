"""How much of each lender each pool has borrowed, by dominant resource."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

import numpy as np

from kuberth.framework.columns import Column
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import FRACTION, GPU, PADDED, WHOLE, PodRequests
from kuberth.pods.cache.shares import CARD_LABEL
from kuberth.pods.pools.table import Pools

Sums = Counter[str]
"""By resource, in scheduler units. GPUs are out of WHOLE, as pods may share them."""

_PADDED = frozenset(PADDED.values())


def held_by(requests: PodRequests, pods: int = 1, card: int = 0) -> dict[str, int]:
    """What so many pods with these requests hold, in the units of `Sums`.

    GPU memory counts as its part of a card with `card` MiB, or with 0 of the cluster's largest.
    """
    held = {r: amount * pods for r, amount in requests.held.items() if r not in _PADDED}
    if requests.has_gpus:
        if card and requests.share:
            held[FRACTION] = requests.share.total(card) * pods
        held[GPU] = held.get(GPU, 0) * WHOLE + held.pop(FRACTION, 0)
    return held


class Shares:
    """Each pool's share of each lender, as of the last `catch_up`. Pools go by their numbers.

    A share is the largest part of any one of the lender's resources that the pool's pods hold
    there, divided by the pool's weight. A nominated pod counts already, and a terminating pod
    counts no more, so an eviction changes the shares when it is decided.
    """

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._resources = cache.nodes.resources
        self.pools = pools = cache.index(Pools)
        self.table: Column = np.zeros((len(pools.names), len(pools.names)))
        """The shares, with a row for each borrower and a column for each lender."""
        self._held = defaultdict[tuple[int, int], Sums](Sums)
        self._counted: dict[int, frozenset[PodInfo]] = {}
        """The pods that were on each node, or nominated to it, when it was last counted."""
        self._nominated_to: set[int] = set()
        self._offered: dict[str, list[float]] = {}
        self._clock = -1
        # One size for each lender, since a reclaim weighs a pod before it has a node.
        self._cards = [0] * len(pools.names)
        cards = cache.nodes.labels[CARD_LABEL]
        for row in np.flatnonzero(cards.present).tolist():
            lender = pools.of_node.item(row)
            self._cards[lender] = max(self._cards[lender], cache.card(row))

    def is_current(self) -> bool:
        """False once the pools, or what the nodes offer, have changed."""
        cache = self._cache
        return cache.index(Pools) is self.pools and cache.nodes.resources is self._resources

    def catch_up(self) -> "Shares":
        """Count again the nodes whose pods or nominations have changed."""
        cache = self._cache
        if self._clock != cache.clock:
            nominees = defaultdict[int, list[PodInfo]](list)
            for pod, row in cache.nominated.items():
                nominees[row].append(pod)
            for row in {*cache.changed_since(self._clock).tolist(), *self._nominated_to, *nominees}:
                self._count(row, [*cache.pods_on[row], *nominees.get(row, ())])
            self._clock, self._nominated_to = cache.clock, set(nominees)
        return self

    def dominant(self, borrower: int, lender: int) -> tuple[float, str]:
        """The share before it is weighted, and the resource that decides it, if any is held."""
        held = self._held[borrower, lender]
        parts = [(n / total, r) for r, n in held.items() if n and (total := self._total(r, lender))]
        return max(parts, default=(0.0, ""))

    def after(
        self, borrower: int, lender: int, come: Iterable[PodInfo] = (), go: Iterable[PodInfo] = ()
    ) -> float:
        """What a share would be if some pods came to the lender's nodes, and others left them."""
        held = self._held[borrower, lender].copy()
        for pod in come:
            held.update(held_by(pod.requests, 1, self._cards[lender]))
        for pod in go:
            held.subtract(held_by(pod.requests, 1, self._cards[lender]))
        return self._share(held, borrower, lender)

    def _count(self, row: int, pods: Collection[PodInfo]) -> None:
        lender, home_of = self.pools.of_node.item(row), self.pools.home
        before, changed = self._counted.get(row, ()), set()
        now = self._counted[row] = frozenset(pods)
        for pod in now.symmetric_difference(before):
            home, times = home_of(pod.signature), 1 if pod in now else -1
            if home is None or home == lender or pod.signature.terminating:
                continue
            held = self._held[home, lender]
            for resource, amount in held_by(pod.requests, times, self._cards[lender]).items():
                held[resource] += amount
            changed.add(home)
        for home in changed:
            self.table[home, lender] = self._share(self._held[home, lender], home, lender)

    def _share(self, held: Sums, borrower: int, lender: int) -> float:
        # One division, so that equal ratios give equal floats.
        weight = self.pools.rules[borrower].weight
        parts = [n / (total * weight) for r, n in held.items() if (total := self._total(r, lender))]
        return max(parts, default=0.0)

    def _total(self, resource: str, lender: int) -> float:
        if resource not in self._offered:
            offers = self._resources.allocatable(resource) * (WHOLE if resource == GPU else 1)
            self._offered[resource] = np.bincount(
                self.pools.of_node, offers, len(self.table)
            ).tolist()
        return self._offered[resource][lender]
