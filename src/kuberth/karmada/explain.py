"""Turns the scheduler's results into the public FleetDecision and FleetExplanation."""

from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from kuberth.framework.answers import Obstacle
from kuberth.framework.fleet.answers import (
    ClusterCandidate,
    FleetDecision,
    FleetExplanation,
    NodeCount,
)
from kuberth.karmada.binding import Binding, BindingSpec, Targets
from kuberth.karmada.estimates import NO_ESTIMATES, Estimates
from kuberth.karmada.filtering import rejections, scores
from kuberth.karmada.placement import Strategy
from kuberth.karmada.plugin import BindingAttempt
from kuberth.karmada.result import ScheduleResult
from kuberth.karmada.scheduler import KarmadaScheduler
from kuberth.karmada.spread import spreads

_TERMINATING = Obstacle(plugin="Cluster", reason="cluster is deleting", detail="is being deleted")
_PASSED = "it is not tried, as Karmada never goes back to an earlier affinity"


def decision_of(
    binding: Binding, outcome: ScheduleResult | None, node_counts: dict[str, NodeCount]
) -> FleetDecision:
    """Describe a result. With None for `outcome`, describe the binding as it stands."""
    spec, status, before = binding.spec, binding.status, binding.spec.targets
    if outcome:
        placed, reason, message = outcome.succeeded, outcome.reason.value, outcome.message
        targets, term = outcome.targets, outcome.affinity_name
    else:
        condition = status.scheduled
        placed, reason, message = condition.status == "True", condition.reason, condition.message
        targets, term = before, status.scheduler_observing_affinity_name
    is_divided = spec.placement and spec.placement.strategy is not Strategy.DUPLICATED
    return FleetDecision(
        kind=binding.kind,
        namespace=binding.namespace,
        name=binding.name,
        placed=placed,
        clusters=replicas_by_cluster(spec, targets),
        previous=replicas_by_cluster(spec, before),
        replicas=spec.replicas if is_divided and spec.has_replicas else None,
        reason=reason,
        message=None if placed else message or None,
        node_counts=node_counts,
        details={"scheduled": placed, "reason": reason, "clusters": targets, "affinityName": term},
        refused_affinities=_refusals(binding, outcome) if outcome and not placed else {},
    )


def _refusals(binding: Binding, outcome: ScheduleResult) -> dict[str, str]:
    """Say why each affinity fails or is passed over, in their order, if there are several."""
    terms = binding.spec.placement.cluster_affinities if binding.spec.placement else ()
    if len(terms) < 2:
        return {}
    tried = {term: refusal.message for term, refusal in outcome.refused_terms}
    if tried:
        tried[next(iter(tried))] = outcome.message  # It may add what the binding keeps.
    names = (each.affinity_name for each in terms)
    return {name: tried.get(name, _PASSED) for name in names}


def replicas_by_cluster(spec: BindingSpec, targets: Targets) -> dict[str, int | None]:
    """Return the targets as answers show them: with None if the binding has no replicas."""
    return {**targets} if spec.has_replicas else dict.fromkeys(targets)


def node_counts(
    scheduler: KarmadaScheduler, binding: Binding, given: Estimates
) -> dict[str, NodeCount]:
    """Pair each count that came from a cluster's nodes with the general estimate for it."""
    if not given.room:
        return {}
    general, rows = scheduler.room(binding), scheduler.cache.table.rows
    return {
        name: NodeCount(estimated=int(general[rows[name]]), counted=counted)
        for name, counted in given.room.items()
        if counted >= 0 and name in rows
    }


def explain(
    scheduler: KarmadaScheduler, binding: Binding, estimates: Estimates = NO_ESTIMATES
) -> FleetExplanation:
    """Decide a binding without carrying it out, and say how each cluster fared.

    The candidates are those of the affinity term that won, or else of the first that was tried.
    If several were tried, `affinities` has those of each.
    """
    ignored = scheduler.why_ignored(binding)
    trigger = None if ignored else scheduler.trigger(binding)
    outcome = scheduler.decide(binding, estimates) if trigger else None
    attempts = list(scheduler.attempts(binding))
    won = len(outcome.refused_terms) if outcome and outcome.succeeded else 0
    if trigger:
        notes = [f"It is scheduled because {trigger.value}."]
    else:
        notes = [f"It is left as it is: {ignored or 'nothing that Karmada reacts to has changed'}."]
    if outcome and attempts:
        notes += _notes(attempts[won], outcome)
    tried = attempts[: won + 1] if not outcome or outcome.succeeded else attempts
    judged = {each.term: _candidates(scheduler, each, estimates) for each in tried}
    return FleetExplanation(
        decision=decision_of(binding, outcome, node_counts(scheduler, binding, estimates)),
        candidates=judged[attempts[won].term] if attempts else {},
        affinities=judged if len(judged) > 1 else {},
        notes=tuple(notes),
    )


def _notes(attempt: BindingAttempt, outcome: ScheduleResult) -> Iterator[str]:
    placement = attempt.placement
    first = outcome.refused_terms[0][0] if outcome.refused_terms else attempt.term
    for term in takewhile(first.__ne__, (t.affinity_name for t in placement.cluster_affinities)):
        yield f"The affinity {term} is not tried, as Karmada never goes back to an earlier one."
    for term, refusal in outcome.refused_terms:
        yield f"The affinity {term} fails: {refusal.message}"
    if placement.cluster_affinities and outcome.succeeded:
        yield f"It uses the affinity {attempt.term}."
    if placement.spread_constraints and not spreads(placement):
        yield "Its spread constraints choose nothing, as it has static weights."
    for each in placement.spread_constraints if spreads(placement) else ():
        field = each.spread_by_field or f"the label {each.spread_by_label}"
        if field not in ("cluster", "region") and not attempt.gates.extended_spread:
            yield f"Karmada does not spread by {field}. The gate ExtendedSpreadConstraints does."
    if attempt.binding.spec.has_replicas:
        if placement.strategy is Strategy.DUPLICATED:
            yield "Each chosen cluster gets all the replicas, whether or not it has room."
        elif placement.strategy is Strategy.STATIC and not attempt.gates.weights_respect_room:
            yield "Static weights divide the replicas, whether or not a cluster has room."


def _candidates(
    scheduler: KarmadaScheduler, attempt: BindingAttempt, estimates: Estimates
) -> dict[str, ClusterCandidate]:
    clusters, spec = attempt.clusters, attempt.binding.spec
    obstacles = [[] if present else [_TERMINATING] for present in clusters.present]
    for plugin, (where, reason, detail) in rejections(attempt, scheduler.plugins):
        obstacle = Obstacle(plugin=plugin.name, reason=reason, detail=detail or reason)
        for row in np.flatnonzero(where):
            obstacles[row].append(obstacle)
    rated, room = scores(attempt, scheduler.plugins), scheduler.room(attempt.binding, estimates)

    def candidate(row: int) -> ClusterCandidate:
        if obstacles[row]:
            return ClusterCandidate(feasible=False, obstacles=tuple(obstacles[row]))
        own = {name: 0 if column is None else int(column[row]) for name, column in rated.items()}
        left = int(room[row]) if spec.replicas or spec.components else None
        return ClusterCandidate(feasible=True, scores=own, total=sum(own.values()), room=left)

    return {name: candidate(row) for row, name in enumerate(clusters.names)}
