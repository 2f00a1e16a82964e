"""A pod needs its requests free, and scores nodes by how full it would leave them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from kuberth.framework.columns import Column
from kuberth.objects.meta import Name
from kuberth.pods.catalog import PodInfo
from kuberth.pods.demand import PADDED
from kuberth.pods.features import Features
from kuberth.pods.plugins.shortfall import Shortfall
from kuberth.pods.rules import (
    MAX_SCORE,
    Args,
    PluginArgs,
    Rejection,
    ResourceFilter,
    ResourceScore,
    Scores,
)
from kuberth.pods.view import View

ALWAYS_SCORED = frozenset(("cpu", "memory", "ephemeral-storage"))
"""Any other resource counts in a score only if the pod asks for it."""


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

    def score(self, utilization: int) -> int:
        first, last = self.shape[0], self.shape[-1]
        for low, high in pairwise(self.shape):
            if low.utilization < utilization <= high.utilization:
                rise = 10 * (high.score - low.score) * (utilization - low.utilization)
                return 10 * low.score + int(rise / (high.utilization - low.utilization))
        return 10 * (first if utilization <= first.utilization else last).score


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
        curve = strategy.requested_to_capacity_ratio
        self._curve = None
        if curve and strategy.type == "RequestedToCapacityRatio":
            self._curve = np.array([curve.score(percent) for percent in range(101)], float)

    def check(self, pod: PodInfo, view: View) -> Iterator[Rejection]:
        yield Rejection(view.free("pods") < 1, "Too many pods", "has no free pod slot")
        for resource, amount in pod.demand.requests.items():
            # A zero request fits even an overcommitted node.
            if amount and not ("/" in resource and self._ignores(resource)):
                where = view.free(resource) < amount
                yield Shortfall(where, f"Insufficient {resource}", resource=resource, asks=amount)

    def _ignores(self, resource: str) -> bool:
        if "kubernetes.io/" in resource:
            return False
        group = resource.partition("/")[0]
        return resource in self.args.ignored_resources or group in self.args.ignored_resource_groups

    def rate(self, pod: PodInfo, view: View) -> Scores:
        """The weighted mean of the scores of those resources that count on each node."""
        total: Column | None = None
        weights: Scores = 0
        for resource, weight in self._weights:
            amount = pod.demand.rated.get(resource, 0)
            if not amount and resource not in ALWAYS_SCORED:
                continue
            scores, counts = self._rate_resource(PADDED.get(resource, resource), amount, view)
            if weight != 1:
                scores *= weight
            total = scores if total is None else np.add(total, scores, out=total)
            weights = weights + weight * counts
        if total is None:
            return 0
        total /= weights if isinstance(weights, int) else np.maximum(weights, 1)
        if self._curve is not None:
            total += 0.5
        return np.floor(total, out=total)

    def _rate_resource(self, resource: str, amount: int, view: View) -> tuple[Column, Scores]:
        """Each node's score for one resource, and whether it counts there."""
        size = view.allocatable(resource)
        part = view.free(resource) - amount
        np.maximum(part, 0, out=part)
        if self._packs:
            np.subtract(size, part, out=part)
        counts: Scores = 1
        if not view.nodes.all_offer(resource):
            counts, size = size > 0, np.maximum(size, 1)
        scores = _percent(part, size)
        if self._curve is not None:
            scores = self._curve[scores.astype(np.intp)] * counts
            counts = scores > 0
        return scores, counts


def _percent(part: Column, whole: Column) -> Column:
    """Rounded down. Overwrites `part`."""
    part *= MAX_SCORE
    if part.dtype.kind == "i":
        return (part // whole).astype(float)
    part /= whole
    return np.floor(part, out=part)
