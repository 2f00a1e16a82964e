"""Judges one pod alone, and keeps all that the decision was made from."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from kuberth.framework.answers import Candidate, Decision, Explanation
from kuberth.framework.columns import Column
from kuberth.objects.pod import Pod
from kuberth.pods.advice import suggestions
from kuberth.pods.catalog import PodInfo
from kuberth.pods.decisions import decision_of
from kuberth.pods.gangs.placing import place_gang
from kuberth.pods.obstacles import Obstacles
from kuberth.pods.outcome import Outcome
from kuberth.pods.pools.trials import pool_trials
from kuberth.pods.rules import DecisionError
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.verdict import Verdict


def explain(scheduler: Scheduler, pod: Pod) -> Explanation:
    cluster = scheduler.cluster
    row = cluster.nodes.row.get(pod.spec.node_name)
    known = [*cluster.nominated, *(cluster.pods_on[row] if row is not None else ())]
    info = next((each for each in known if each.pod is pod), None)
    info = info or scheduler.catalog(pod)
    waiting = (each for each in scheduler.pending if each not in cluster.row_of)
    gang = info.traits.gang
    return explain_known(
        scheduler, info, [p for p in waiting if p.traits.gang == gang] if gang else ()
    )


def explain_known(
    scheduler: Scheduler, info: PodInfo, fellows: Sequence[PodInfo] = ()
) -> Explanation:
    """For a pod as the cluster holds it, with the pending pods of its gang."""
    cluster, pod = scheduler.cluster, info.pod
    with cluster.trial():
        if info in cluster.row_of:
            cluster.unbind(info)
        try:
            explanation = _explain(scheduler, info, fellows)
        except DecisionError as error:
            scheduler.warn_once(str(error))
            failed = Decision(namespace=pod.namespace, name=pod.name, message=str(error))
            explanation = Explanation(decision=failed)
    return replace(explanation, current_node=pod.spec.node_name if pod.is_bound else None)


def _explain(scheduler: Scheduler, pod: PodInfo, fellows: Sequence[PodInfo]) -> Explanation:
    cluster = scheduler.cluster
    weighing = scheduler.weigh(pod, explaining=True)
    _, verdict, scores, alone = weighing
    outcome = _with_its_gang(scheduler, pod, alone, fellows)
    obstacles = Obstacles(verdict)
    return Explanation(
        decision=_decision(scheduler, pod, outcome),
        candidates=_candidates(verdict, scores, cluster.nodes.names),
        rejected=obstacles.described(),
        suggestions=() if weighing.fitting.any() else suggestions(scheduler, obstacles),
        pools=tuple(pool_trials(cluster, pod, weighing.fitting, outcome)),
    )


def _with_its_gang(
    scheduler: Scheduler, pod: PodInfo, alone: Outcome, fellows: Sequence[PodInfo]
) -> Outcome:
    """A pod that fits alone is refused if its gang does not, and evicts nobody if that borrows."""
    gang = pod.traits.gang
    if gang is None or alone.row is None or not scheduler.cluster.gangs.is_short(gang):
        return alone
    found = place_gang(scheduler, gang, [pod, *(p for p in fellows if p.pod is not pod.pod)])
    if isinstance(found, Outcome):
        return found
    return dict(found).get(pod, alone) if alone.victims else alone


def _decision(scheduler: Scheduler, pod: PodInfo, outcome: Outcome) -> Decision:
    cluster = scheduler.cluster
    with cluster.trial():
        if outcome.row is not None and not outcome.victims and pod.demand.has_gpus:
            cluster.bind(pod, outcome.row, scheduler.devices_for(pod, outcome.row))
        decision = decision_of(pod, outcome, cluster)
    return replace(decision, node=None, message=outcome.message) if outcome.victims else decision


def _candidates(
    verdict: Verdict, scores: dict[str, Column], names: list[str]
) -> dict[str, Candidate]:
    reasons: list[list[str]] = [[] for _ in names]
    for reason, where in verdict.reasons.items():
        for row in np.flatnonzero(where).tolist() if reason else ():
            reasons[row].append(reason)
    candidates = [Candidate(feasible=False, reasons=tuple(each)) for each in reasons]
    points = {plugin: column.astype(np.int64).tolist() for plugin, column in scores.items()}
    for place, row in enumerate(np.flatnonzero(verdict.feasible).tolist()):
        own = {plugin: column[place] for plugin, column in points.items()}
        candidates[row] = Candidate(feasible=True, scores=own, total=sum(own.values()))
    return dict(sorted(zip(names, candidates, strict=True)))
