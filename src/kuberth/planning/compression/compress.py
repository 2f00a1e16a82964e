"""The nodes that can go, as a plan, and how far that plan may be from the best."""

import math
from collections.abc import Mapping

import numpy as np

from kuberth.framework.columns import count
from kuberth.objects.errors import InputError
from kuberth.planning.compression.covering import Constraints, cover
from kuberth.planning.compression.dry_run import DryRun
from kuberth.planning.compression.movable import MovablePods
from kuberth.planning.compression.protection import Protections, protected
from kuberth.planning.compression.search import RemovalSearch
from kuberth.planning.moving.answers import Compression, Cost, KeptNode
from kuberth.planning.moving.eviction import is_uncontrolled
from kuberth.planning.moving.mover import Mover
from kuberth.planning.moving.waves import DisruptionBudgets
from kuberth.planning.prices import node_prices
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.usage import Usage

_DISCOUNT = 0.01
"""Off the cost of the best node to keep: enough to break ties, and little more."""
_UPKEEP = 1e-4
"""Added to every cost, as a share of the highest, so that free nodes are not kept idly."""
_UNPROVEN = "Unproven", "its pods may fit elsewhere: run compress again after this plan"


def compress(
    mover: Mover, keep: Protections, prices: Mapping[str, float] | None, limit: int
) -> tuple[Compression, Usage]:
    """Plan the removal of as many nodes as can go, or with `prices` of the dearest ones.

    A `limit` of 0 means no limit. It also returns the usage after the plan, and leaves the cache as
    it was.
    """
    if not isinstance(limit, int) or limit < 0:
        raise InputError(f"the limit on nodes must be a whole number, and not negative: {limit}")
    nodes, budgets = mover.cache.nodes, DisruptionBudgets(mover.cache.world)
    ones = np.ones(len(nodes))
    costs = ones if prices is None else node_prices(nodes.objects, prices)
    limit = min(limit or len(nodes), len(nodes))
    reasons = protected(mover, budgets, keep)
    candidates, movable = ~nodes.mask(reasons), MovablePods(mover)
    forced, scores = ~candidates | movable.anchored, movable.scores()

    constraints = movable.plan_constraints()
    constraints = Constraints(
        np.vstack([constraints.supply, ones]), np.append(constraints.wanted, len(nodes) - limit)
    )
    weights = costs + _UPKEEP * (costs.max() or 1)
    proposed = cover(weights * (1 - _DISCOUNT * scores), constraints, forced).chosen
    search = RemovalSearch(DryRun(mover, movable, budgets), candidates, costs, scores, limit)
    plan = search.refined(search.workable(~proposed))
    necessary, cost = movable.placement_constraints(), None
    if prices is not None:
        plan = search.cheapened(plan, necessary)

    reasons |= plan.reasons
    otherwise = _UNPROVEN
    if count(plan.closed) >= limit:
        otherwise = "LimitReached", f"the plan may remove only {limit}"
    kept = (
        KeptNode(node=nodes.names[row], cause=cause, reason=reason)
        for row in np.flatnonzero(~plan.closed).tolist()
        for cause, reason in [reasons.get(row, otherwise)]
    )
    if prices is not None:
        before, after = float(costs.sum()), float(costs[~plan.closed].sum())
        least = min(cover(costs, necessary, forced).bound, after)
        cost = Cost(
            before=round(before, 6),
            after=round(after, 6),
            saving=round(before - after, 6),
            lower_bound=round(least, 6),
        )
    _warn_of_losses(mover, [step.pod for _, step in plan.steps])
    answer = Compression(
        removed=tuple(sorted(nodes.names[row] for row in np.flatnonzero(plan.closed))),
        moves=tuple(mover.move(step, wave) for wave, step in plan.steps),
        kept=tuple(sorted(kept, key=lambda each: each.node)),
        lower_bound=math.ceil(cover(ones, necessary, forced).bound - 1e-4),
        cost=cost,
    )
    return answer, plan.after


def _warn_of_losses(mover: Mover, moved: list[PodInfo]) -> None:
    mover.warn_of_returns(moved)
    pods = [each.pod for each in moved]
    local = [pod for pod in pods if any(v.empty_dir or v.host_path for v in pod.spec.volumes)]
    bare = list(filter(is_uncontrolled, pods))
    for found, fate in (
        (local, "lose what they keep in emptyDir or hostPath volumes"),
        (bare, "have no controller, so you have to make them again"),
    ):
        if found:
            mover.warn(f"{len(found)} moved pod(s), such as {found[0].key}, {fate}")
