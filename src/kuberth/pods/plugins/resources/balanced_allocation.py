"""Prefers the nodes whose resources the pod would leave equally full, or bring closer to that."""

from functools import reduce

import numpy as np

from kuberth.framework.columns import Column
from kuberth.pods.cache.requests import Amounts, PodRequests
from kuberth.pods.cache.view import View
from kuberth.pods.features import Features
from kuberth.pods.framework.plugin import PluginArgs, ResourceScore
from kuberth.pods.framework.scores import MAX_SCORE, Scores
from kuberth.pods.plugins.resources.fit import (
    ALWAYS_SCORED,
    DEFAULT_RESOURCES,
    WeightedResource,
)


class BalancedAllocationArgs(PluginArgs, frozen=True):
    resources: tuple[WeightedResource, ...] = ()

    def __post_init__(self) -> None:
        if any(resource.weight > 1 for resource in self.resources):
            raise ValueError("resources: every weight must be 1")
        if len({resource.name for resource in self.resources}) < len(self.resources):
            raise ValueError("resources: a name is repeated")


class NodeResourcesBalancedAllocation(ResourceScore):
    ARGS = BalancedAllocationArgs

    def __init__(self, args: BalancedAllocationArgs, features: Features) -> None:
        super().__init__(args, features)
        self._resources = [r.name for r in args.resources or DEFAULT_RESOURCES if r.name != "pods"]

    def rate(self, requests: PodRequests, view: View) -> Scores:
        held = requests.held
        if not any(map(held.get, self._resources)):
            return 0
        resources = [r for r in self._resources if r in ALWAYS_SCORED or held.get(r)]
        after = _balance(view, resources, held)
        if not self.features.balance_change:
            return after
        # A balance is between 50 and 100, and so is this. A pod that changes nothing gets 75.
        half, before = MAX_SCORE // 2, _balance(view, resources, {})
        scores: Column = half + np.floor((half + after - before) * 0.5)
        return scores


def _balance(view: View, resources: list[str], added: Amounts) -> Column:
    """How equally full each node's resources are with these amounts added, out of 100."""
    fractions = [_fraction(view, r, added.get(r, 0)) for r in resources]
    if len(resources) == 2 and all(map(view.all_offer, resources)):
        deviation = _half_gap(*fractions)
    else:
        deviation = _deviation(fractions, [view.allocatable(r) > 0 for r in resources])
    scores: Column = np.floor((1 - deviation) * MAX_SCORE)
    return scores


def _fraction(view: View, resource: str, amount: int) -> Column:
    """How full the pod would leave each node: at most 1, and 0 where the node offers none."""
    size = view.allocatable(resource)
    used = np.minimum(size - view.free(resource) + amount, size)
    fraction: Column = used / (size if view.all_offer(resource) else np.maximum(size, 1))
    return fraction


def _half_gap(first: Column, second: Column) -> Column:
    """The deviation of two values. kube-scheduler's shortcut rounds unlike the full formula."""
    return abs(first - second) * 0.5


def _deviation(fractions: list[Column], offered: list[Column]) -> Column:
    """The standard deviation over the resources that each node offers."""
    parts = list(zip(fractions, offered, strict=True))
    count = np.maximum(sum(offered), 1)
    mean = sum(fractions) / count
    squares = sum(has * (part - mean) * (part - mean) for part, has in parts)
    most = reduce(np.maximum, fractions)
    least = reduce(np.minimum, (np.where(has, part, 1) for part, has in parts))
    return np.where(count == 2, _half_gap(most, least), np.sqrt(squares / count))
