"""Evaluates a CountRating on only the few nodes that have the counted pods.

A workload's pods are on a few nodes in a few zones. All other nodes of a zone have the same score,
so that score is worked out once for each zone.
"""

from math import floor

from kuberth.framework.columns import Column
from kuberth.pods.cache.labels import FEW_DOMAINS
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.view import View
from kuberth.pods.framework.scores import CountRating, Feasible

# With pods on more nodes than this, a pass over all nodes is quicker than a loop over those.
_MOST_NODES = 100


class SparseRating:
    """A weighted CountRating, as the fast path uses it."""

    __slots__ = "_is_regular", "_is_sparse", "_rating", "_topology", "_weight"

    def __init__(self, rating: CountRating, weight: int) -> None:
        self._rating = rating
        self._weight = weight
        topologies = {each.topology for each in rating.counted if each.topology}
        self._topology = topology = topologies.pop() if topologies else None
        self._is_regular = rating.scored is None and all(c.where is None for c in rating.counted)
        self._is_sparse = (
            self._is_regular and not topologies and (not topology or topology.slots <= FEW_DOMAINS)
        )

    def is_top(self, row: int, view: View) -> bool:
        """True only if no node can have a better score than this one."""
        for matcher, topology, repels, _ in self._rating.counted:
            found = view.counts[matcher]
            if not found.total:
                continue
            if not repels:
                return False
            if topology is None:
                if row in found.on_node:
                    return False
                continue
            sums = found.by_domain(topology)
            own = sums.get(topology.domain_of[row])
            if own and (len(sums) < topology.size or own > min(sums.values())):
                return False
        return self._is_regular

    def add_to(self, total: Column, requests: PodRequests, view: View, feasible: Feasible) -> None:
        """Add the weighted scores to the totals, give or take a number that all nodes share."""
        is_done = self._is_sparse and self._add_sparsely(total, view, feasible)
        if not is_done and type(scores := self._rating(requests, view, feasible)) is not int:
            total += self._weight * scores

    def _add_sparsely(self, total: Column, view: View, feasible: Feasible) -> bool:
        rating, topology, weight = self._rating, self._topology, self._weight
        # The sums are those of `CountRating`, in an order that gives the same floats.
        by_domain = [0.0] * (topology.slots if topology else 1)
        on_node: dict[int, float] = {}
        elsewhere = 0.0
        for each, (factor, offset) in zip(rating.counted, rating.weights(feasible), strict=True):
            found = view.counts[each.matcher]
            if each.topology:
                sums = found.by_domain(each.topology)
                by_domain = [
                    raw + (sums.get(domain, 0) * factor + offset)
                    for domain, raw in enumerate(by_domain)
                ]
            elif len(found.on_node) > _MOST_NODES:
                return False
            else:
                own = {row: pods * factor + offset for row, pods in found.on_node.items()}
                if on_node or elsewhere:
                    rows = own.keys() | on_node.keys()
                    own = {r: on_node.get(r, elsewhere) + own.get(r, offset) for r in rows}
                on_node, elsewhere = own, elsewhere + offset

        sizes = feasible.by_domain(topology) if topology else {0: feasible.count}
        if min(sizes.values()) <= len(on_node):
            return False  # Some domain may have no ordinary node left.
        usual = [round(raw + elsewhere) for raw in by_domain]
        domain_of, fits = topology.domain_of if topology else None, feasible.mask.data
        special = [
            (row, domain, round(raw + by_domain[domain]))
            for row, raw in on_node.items()
            if fits[row]
            for domain in [domain_of[row] if domain_of else 0]
        ]
        raws = {usual[domain] for domain in sizes}.union([raw for _, _, raw in special])
        least, most = min(raws), max(raws)
        if least == most:
            return True
        score = {raw: weight * floor(rating.normalize(raw, least, most)) for raw in raws}
        base = [score.get(raw, 0) for raw in usual]
        if topology and len({base[domain] for domain in sizes}) > 1:
            total += topology.column(tuple(base))
        cells = total.data
        for row, domain, raw in special:
            cells[row] += score[raw] - base[domain]
        return True
