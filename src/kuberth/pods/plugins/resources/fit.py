"""A pod needs its requests free, and scores nodes by how full it would leave them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from kuberth.framework.columns import Column
from kuberth.objects.meta import Name
from kuberth.pods.cache.requests import PADDED, Amounts, PodRequests
from kuberth.pods.cache.view import View
from kuberth.pods.features import Features
from kuberth.pods.framework.plugin import Args, PluginArgs, ResourceFilter, ResourceScore
from kuberth.pods.framework.scores import MAX_SCORE, Scores
from kuberth.pods.framework.status import Rejection
from kuberth.pods.plugins.resources.shortfall import Shortfall

ALWAYS_SCORED = frozenset(("cpu", "memory", "ephemeral-storage"))
"""Any other resource counts in a score only if the pod asks for it."""


_STEP = MAX_SCORE // 10


class WeightedResource(Args, frozen=True):
    name: Name
    weight: Annotated[int, Meta(ge=0, le=100)] = 1
    """Zero means 1, as it does when left out."""


DEFAULT_RESOURCES = (WeightedResource("cpu"), WeightedResource("memory"))


class Point(Args, frozen=True):
    utilization: Annotated[int, Meta(ge=0, le=100)] = 0
    score: Annotated[int, Meta(ge=0, le=10)] = 0


class Curve(Args, frozen=True):
    shape: Annotated[tuple[Point, ...], Meta(min_length=1)]

    def __post_init__(self) -> None:
        if any(a.utilization >= b.utilization for a, b in pairwise(self.shape)):
            raise ValueError("shape: utilization must rise from each point to the next")

    def scores(self, utilization: Column) -> Column:
        """Straight lines between the points, level beyond them, and rounded towards each start."""
        scores: Column = 0 * utilization + _STEP * self.shape[0].score
        for low, high in pairwise(self.shape):
            run = high.utilization - low.utilization
            along = np.minimum(np.maximum(utilization - low.utilization, 0), run)
            scores = scores + np.trunc(_STEP * (high.score - low.score) * along / run)
        return scores


class ScoringStrategy(Args, frozen=True):
    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"]
    resources: tuple[WeightedResource, ...] = ()
    requested_to_capacity_ratio: Curve | None = None

    def __post_init__(self) -> None:
        if self.type == "RequestedToCapacityRatio" and not self.requested_to_capacity_ratio:
            raise ValueError("requestedToCapacityRatio: this strategy needs a shape")


class NodeResourcesFitArgs(PluginArgs, frozen=True):
    ignored_resources: tuple[Name, ...] = ()
    ignored_resource_groups: tuple[Annotated[str, Meta(pattern="^[^/]+$")], ...] = ()
    scoring_strategy: ScoringStrategy = ScoringStrategy("LeastAllocated")


class NodeResourcesFit(ResourceFilter, ResourceScore):
    ARGS = NodeResourcesFitArgs
    GIVES_EVERY_REASON = True
    args: NodeResourcesFitArgs

    def __init__(self, args: NodeResourcesFitArgs, features: Features) -> None:
        super().__init__(args, features)
        strategy = args.scoring_strategy
        self._weights = [(r.name, r.weight or 1) for r in strategy.resources or DEFAULT_RESOURCES]
        self._packs = strategy.type != "LeastAllocated"
        by_curve = strategy.type == "RequestedToCapacityRatio"
        self._curve = strategy.requested_to_capacity_ratio if by_curve else None

    def check(self, requests: PodRequests, view: View) -> Iterator[Rejection]:
        yield Rejection(view.free("pods") < 1, "Too many pods", "has no free pod slot")
        for resource, amount in requests.amounts.items():
            if "/" not in resource or self._enforces(resource):
                where = view.free(resource) < amount
                yield Shortfall(where, f"Insufficient {resource}", resource=resource, asks=amount)

    def needs(self, requests: PodRequests) -> Amounts:
        return {"pods": 1} | {r: n for r, n in requests.amounts.items() if self._enforces(r)}

    def _enforces(self, resource: str) -> bool:
        if "/" not in resource or "kubernetes.io/" in resource:
            return True
        group, args = resource.partition("/")[0], self.args
        return not (resource in args.ignored_resources or group in args.ignored_resource_groups)

    def rate(self, requests: PodRequests, view: View) -> Scores:
        """The weighted mean of the scores of those resources that count on each node."""
        total: Scores = 0
        weights: Scores = 0
        for resource, weight in self._weights:
            amount = requests.scored.get(resource, 0)
            if amount or resource in ALWAYS_SCORED:
                scores, counts = self._rate_resource(PADDED.get(resource, resource), amount, view)
                total, weights = total + weight * scores, weights + weight * counts
        if isinstance(total, int):
            return 0
        mean = total / (weights if isinstance(weights, int) else np.maximum(weights, 1))
        rounded: Column = np.floor(mean + 0.5 if self._curve else mean)
        return rounded

    def _rate_resource(self, resource: str, amount: int, view: View) -> tuple[Column, Scores]:
        """Each node's score for one resource, and whether it counts there."""
        size = view.allocatable(resource)
        left = np.maximum(view.free(resource) - amount, 0)
        part = size - left if self._packs else left
        counts: Scores = 1
        if not view.all_offer(resource):
            counts, size = size > 0, np.maximum(size, 1)
        part = part * MAX_SCORE
        scores = np.floor(part / size) if size.dtype == float else part // size
        if self._curve:
            scores = self._curve.scores(scores) * counts
            counts = scores > 0
        return scores, counts
