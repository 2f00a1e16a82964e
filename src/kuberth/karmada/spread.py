"""Which of the feasible clusters the spread constraints choose."""

from kuberth.karmada.candidates import Candidates
from kuberth.karmada.placement import ClusterSpreadConstraint, Placement, Strategy
from kuberth.karmada.plugin import BindingAttempt
from kuberth.karmada.regions import by_region
from kuberth.karmada.result import Reason, ScheduleFailure
from kuberth.karmada.topology import by_topology


def spreads(placement: Placement) -> bool:
    """Whether the placement's spread constraints apply. Static weights override them."""
    weights = placement.weights
    is_static = placement.strategy is Strategy.STATIC and (
        not weights or weights.static_weight_list
    )
    return bool(placement.spread_constraints) and not is_static


def choose(
    attempt: BindingAttempt, candidates: Candidates, replicas: int
) -> Candidates | ScheduleFailure:
    """Narrow the candidates to those that the spread constraints pick. Without any, keep all."""
    placement = attempt.placement
    if not spreads(placement):
        return candidates
    needed = 0 if placement.strategy is Strategy.DUPLICATED else replicas
    by_field = {each.spread_by_field: each for each in placement.spread_constraints}
    if attempt.gates.extended_spread and by_field.keys() - {"cluster", "region"}:
        found = by_topology(attempt, candidates, needed)
    elif "region" in by_field:
        found = by_region(
            attempt,
            candidates,
            by_field["region"],
            by_field.get("cluster", ClusterSpreadConstraint()),
        )
    elif "cluster" in by_field:
        found = _by_cluster(candidates, by_field["cluster"], needed, placement.strategy)
    else:
        found = "just support cluster and region spread constraint"
    return (
        ScheduleFailure(Reason.ERROR, found) if isinstance(found, str) else candidates.only(found)
    )


def _by_cluster(
    candidates: Candidates, spread: ClusterSpreadConstraint, needed: int, strategy: Strategy
) -> list[int] | str:
    """Take the best clusters, and swap in roomier ones, last first, until the replicas fit."""
    capacity = candidates.capacity[candidates.rows].tolist()
    if len(capacity) < spread.min_groups:
        return "the number of feasible clusters is less than spreadConstraint.MinGroups"
    positions, size = list(range(len(capacity))), min(len(capacity), spread.max_groups)
    total = sum(capacity[:size])
    for place in reversed(range(size)):
        if total >= needed or size == len(capacity):
            break
        other = capacity.index(max(capacity[size:]), size)
        if (gain := capacity[other] - capacity[place]) > 0:
            total += gain
            for values in (positions, capacity):
                values[place], values[other] = values[other], values[place]
    if strategy is not Strategy.DUPLICATED and (total < needed or not size):
        return f"no enough resource when selecting {size} clusters"
    return positions[:size]
