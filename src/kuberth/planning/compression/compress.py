"""The nodes that can go, as a plan, and how far that plan may be from the best."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from kuberth.framework.columns import Column, Mask, count
from kuberth.objects.errors import InputError
from kuberth.planning.compression.answers import Compression, Cost, GroupSaving, KeptNode
from kuberth.planning.compression.covering import Constraints, cover
from kuberth.planning.compression.dry_run import DryRun
from kuberth.planning.compression.movable import MovablePods
from kuberth.planning.compression.protection import Protections, protected
from kuberth.planning.compression.search import RESERVED, RemovalPlan, RemovalSearch
from kuberth.planning.margins import Margins, allocations
from kuberth.planning.moving.doubts import caveats_of, unknown_among
from kuberth.planning.moving.eviction import has_local_data, is_uncontrolled
from kuberth.planning.moving.mover import Mover
from kuberth.planning.moving.resilience import failure_domains
from kuberth.planning.outcome import Outcome
from kuberth.planning.prices import Prices, capacity_type, instance_type, node_group, node_prices
from kuberth.planning.safety import Safety, compared, is_judged, safety_of
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.usage import Usage
from kuberth.pods.settings import Settings

_DISCOUNT = 0.01
"""Off the cost of the best node to keep: enough to break ties, and little more."""
_UPKEEP = 1e-4
"""Added to every cost, as a share of the highest, so that free nodes are not kept idly."""
_FEW_DOMAINS = 8
"""The solver is told of each loss if there are no more than this many."""
_RETRIES, _MOST_RETRIED = 3, 10_000
"""How often a plan that strands more pods is mended, and the most moves that it may have."""
_UNPROVEN = "Unproven", "its pods may fit elsewhere: run compress again after this plan"


def compress(
    mover: Mover,
    keep: Protections,
    prices: Prices | None,
    limit: int,
    margins: Margins,
    settings: Settings,
) -> tuple[Compression, Usage, Outcome]:
    """Plan the removal of as many nodes as can go, or with `prices` of the dearest ones.

    A `limit` of 0 means no limit. It also returns the usage and the state after the plan, and
    leaves the cache as it was. `settings` are those that the mover was made with.
    """
    if not isinstance(limit, int) or limit < 0:
        raise InputError(f"the limit on nodes must be a whole number, and not negative: {limit}")
    nodes, budgets = mover.cache.nodes, mover.budgets()
    if keep.selector and not nodes.labels.passing(keep.selector.requirements).any():
        raise InputError(f"no node has the labels {keep.selector}")
    ones = np.ones(len(nodes))
    costs = ones if prices is None else node_prices(nodes.objects, prices, mover.warn)
    limit = min(limit or len(nodes), len(nodes))
    reasons = protected(mover, budgets, keep)
    candidates, movable = ~nodes.mask(reasons), MovablePods(mover)
    forced, scores = ~candidates | movable.anchored, movable.scores()

    necessary, cost = movable.placement_constraints(), None
    constraints = movable.plan_constraints()
    constraints &= Constraints(ones[None], np.array([len(nodes) - limit]))
    for each in _for_margins(mover, margins, necessary):
        constraints &= each
    weights = costs + _UPKEEP * (costs.max() or 1)
    proposed = cover(weights * (1 - _DISCOUNT * scores), constraints, forced).chosen
    search = RemovalSearch(
        DryRun(mover, movable, budgets), candidates, costs, scores, limit, margins
    )
    plan = search.refined(search.workable(~proposed))
    if prices is not None:
        plan = search.cheapened(plan, necessary)
    safety = None
    if is_judged(mover.cache.world, margins):
        plan, safety = _proved(plan, search, mover, settings, margins)

    reasons |= plan.reasons
    otherwise = RESERVED if margins else _UNPROVEN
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
            lower_bound=round(float(least), 6),
            unit=prices.unit,
        )
    moved = [step.pod for _, step in plan.steps]
    warn_of_losses(mover, moved)
    at_risk = [pod for pods in mover.residents for pod in pods] if margins.survive else moved
    answer = Compression(
        removed=tuple(sorted(nodes.names[row] for row in np.flatnonzero(plan.closed))),
        moves=tuple(mover.move(step, wave) for wave, step in plan.steps),
        kept=tuple(sorted(kept, key=lambda each: each.node)),
        lower_bound=math.ceil(cover(ones, necessary, forced).bound - 1e-4),
        cost=cost,
        groups=_groups(mover, plan.closed, None if prices is None else costs),
        safety=safety,
        unknown=unknown_among(mover, at_risk),
        caveats=caveats_of(mover, moved, with_losses=True),
    )
    return answer, plan.after, plan.outcome


def _for_margins(mover: Mover, margins: Margins, needs: Constraints) -> Iterator[Constraints]:
    """Sums that steer the solver towards a set of nodes that keeps the margins."""
    nodes = mover.cache.nodes
    if margins.survive:
        domains = failure_domains(nodes, margins.survive, mover.warn).values()
        if len(domains) <= _FEW_DOMAINS:
            yield from (needs.without(nodes.mask(rows)) for rows in domains)
        else:
            usual = np.median([needs.supply[:, rows].sum(axis=1) for rows in domains], axis=0)
            wanted = np.minimum(needs.wanted + usual * (needs.wanted > 0), needs.supply.sum(axis=1))
            yield Constraints(needs.supply, wanted)
    for resource, pool, size, requested in allocations(mover.cache) if margins.headroom else ():
        moving = np.array(
            [sum(p.requests.held.get(resource, 0) for p in pods) for pods in mover.residents], float
        )
        room = np.maximum((1 - margins.headroom / 100) * size - requested + moving, 0) * pool
        yield Constraints(room[None], np.array([min(moving[pool].sum(), room.sum())]))


def _proved(
    plan: RemovalPlan, search: RemovalSearch, mover: Mover, settings: Settings, margins: Margins
) -> tuple[RemovalPlan, Safety]:
    """Judge a plan, and remove less if its losses strand more pods than the same ones do now.

    A cluster that survives always ends with a plan that does. For others the tries are limited.
    """
    before, retries = None, 0
    while True:
        safety = safety_of(plan.outcome.world(), settings, margins)
        if safety.survives:
            return plan, safety
        before = before or compared(safety, mover).before
        safety, rows = replace(safety, before=before), np.flatnonzero(plan.closed).tolist()
        if not (margins.survive and before and rows):
            return plan, safety
        # Moves can skew a workload's spread, so that its pods no longer fit after a loss.
        worse = Counter(safety.after.workloads) - Counter(before.workloads)
        sources = {step.source for _, step in plan.steps if mover.stranded(step).workload in worse}
        if sources and retries < _RETRIES and len(plan.steps) <= _MOST_RETRIED:
            rows, retries = [row for row in rows if row not in sources], retries + 1
        elif before.harmful:
            return plan, safety
        else:
            rows = rows[: len(rows) // 2]
        plan = search.workable(mover.cache.nodes.mask(rows))


def _groups(mover: Mover, closed: Mask, costs: Column | None) -> tuple[GroupSaving, ...]:
    members = defaultdict[tuple[str, str, str], list[int]](list)
    for row, node in enumerate(mover.cache.nodes.objects):
        members[node_group(node), instance_type(node), capacity_type(node)].append(row)
    groups = (
        GroupSaving(
            group=group or None,
            instance_type=kind or None,
            capacity_type=capacity,
            before=len(rows),
            after=int(count(~closed[rows])),
            saving=None if costs is None else round(float(costs[rows] @ closed[rows]), 6),
        )
        for (group, kind, capacity), rows in sorted(members.items())
        if closed[rows].any()
    )
    return tuple(sorted(groups, key=lambda each: (-(each.saving or 0), each.after - each.before)))


def warn_of_losses(mover: Mover, moved: list[PodInfo]) -> None:
    """Warn of what these pods lose by moving."""
    mover.warn_of_returns(moved)
    pods = [each.pod for each in moved]
    local = list(filter(has_local_data, pods))
    bare = list(filter(is_uncontrolled, pods))
    for found, fate in (
        (local, "lose what they keep in emptyDir or hostPath volumes"),
        (bare, "have no controller, so you have to make them again"),
    ):
        if found:
            mover.warn(f"{len(found)} moved pod(s), such as {found[0].key}, {fate}")
