"""How many replicas each chosen cluster gets."""

import numpy as np

from kuberth.framework.columns import Column, Rows
from kuberth.karmada.candidates import Candidates
from kuberth.karmada.placement import ReplicaScheduling, Strategy
from kuberth.karmada.plugin import BindingAttempt
from kuberth.karmada.result import Reason, ScheduleFailure
from kuberth.karmada.webster import apportion

Shares = dict[int, int]
"""Replicas by row, without zeros."""


def divide(
    attempt: BindingAttempt, chosen: Candidates, weights: Column
) -> Shares | ScheduleFailure:
    """Share the binding's replicas among the chosen clusters, by its placement's strategy.

    `weights` holds each cluster's static weight. With overflow affinities, each tier of clusters is
    filled before the next gets any.
    """
    placement, remaining = attempt.placement, attempt.binding.spec.replicas
    term = placement.term(attempt.term) if attempt.term else None
    if placement.cluster_affinity or not (term and term.overflow_affinities):
        return _among(attempt, chosen, weights, remaining)
    shares: Shares = {}
    tiers = chosen.tier[chosen.rows]
    for tier in sorted(set(tiers.tolist())):
        members = chosen.only(tiers == tier)
        part = min(remaining, int(members.capacity[members.rows].sum()))
        more = _among(attempt, members, weights, part)
        if isinstance(more, ScheduleFailure):
            return more
        shares |= more
        remaining -= part
        if not remaining:
            return shares
    return ScheduleFailure(
        Reason.UNSCHEDULABLE, "Clusters available replicas are not enough to schedule."
    )


def _among(
    attempt: BindingAttempt, chosen: Candidates, weights: Column, replicas: int
) -> Shares | ScheduleFailure:
    match attempt.placement.strategy:
        case Strategy.DUPLICATED:
            return dict.fromkeys(chosen.rows.tolist(), replicas) if replicas else {}
        case Strategy.STATIC:
            return _by_static_weight(attempt, chosen, weights[chosen.rows], replicas)
        case Strategy.DYNAMIC | Strategy.AGGREGATED:
            return _by_room(attempt, chosen, replicas)
    written = attempt.placement.replica_scheduling or ReplicaScheduling()
    return ScheduleFailure(
        Reason.ERROR,
        "unsupported replica scheduling strategy, "
        f"replicaSchedulingType: {written.replica_scheduling_type}, "
        f"replicaDivisionPreference: {written.replica_division_preference}, "
        "please try another scheduling strategy",
    )


def _by_static_weight(
    attempt: BindingAttempt, chosen: Candidates, weights: Column, replicas: int
) -> Shares | ScheduleFailure:
    uid = attempt.binding.spec.resource.uid
    weights = weights if weights.any() else np.ones_like(weights)
    rows, weights = chosen.rows[weights > 0], weights[weights > 0]
    if not attempt.gates.weights_respect_room:
        return apportion(replicas, rows, weights, uid)
    if (total := int(chosen.capacity[rows].sum())) < replicas:
        return _too_little("", total)
    full: Shares = {}
    while True:
        shares = apportion(replicas - sum(full.values()), rows, weights, uid)
        over = {row: most for row, n in shares.items() if n > (most := int(chosen.capacity[row]))}
        if not over:
            return {row: n for row, n in sorted((shares | full).items()) if n}
        full |= over
        others = ~np.isin(rows, list(over))
        rows, weights = rows[others], weights[others]


def _by_room(
    attempt: BindingAttempt, chosen: Candidates, replicas: int
) -> Shares | ScheduleFailure:
    """Divide by available replicas, moving as few as possible unless a fresh start is asked for."""
    rows = chosen.rows
    if attempt.binding.wants_fresh_start:
        return _share_out(attempt, "do fresh scale", replicas, rows, chosen.capacity[rows], {})
    held = _held(attempt, rows)
    lacking = replicas - sum(held.values())
    if lacking > 0:
        return _share_out(attempt, "scale up", lacking, rows, chosen.room[rows], held)
    if lacking < 0:
        rows, counts = np.array(list(held)), np.array(list(held.values()))
        return _share_out(attempt, "scale down", replicas, rows, counts, {})
    return held


def _held(attempt: BindingAttempt, rows: Rows) -> Shares:
    if attempt.targets is None:
        return {}
    among, row_of = set(rows.tolist()), attempt.clusters.rows
    return {
        row: target.replicas
        for target in attempt.binding.spec.clusters
        if target.replicas and (row := row_of.get(target.name, -1)) in among
    }


def _share_out(
    attempt: BindingAttempt, step: str, replicas: int, rows: Rows, weights: Column, held: Shares
) -> Shares | ScheduleFailure:
    """Apportion `replicas` by `weights`, on top of those `held`. `step` is for the message."""
    # Karmada's sum is an int32, which wraps when a workload without replicas starts afresh.
    total = (int(weights.sum()) + 2**31) % 2**32 - 2**31
    if total < replicas:
        return _too_little(f"failed to {step}: ", total)
    if attempt.placement.strategy is Strategy.AGGREGATED:
        is_new = np.array([row not in held for row in rows.tolist()])
        order = np.lexsort((-weights, is_new))
        fewest = order[: weights[order].cumsum().searchsorted(replicas) + 1]
        rows, weights = rows[fewest], weights[fewest]
    added = apportion(replicas, rows, weights, attempt.binding.spec.resource.uid)
    if not held:
        return added
    return {row: added.get(row, 0) + held.get(row, 0) for row in sorted(added.keys() | held)}


def _too_little(prefix: str, total: int) -> ScheduleFailure:
    message = f"{prefix}Clusters available replicas {total} are not enough to schedule."
    return ScheduleFailure(Reason.UNSCHEDULABLE, message)
