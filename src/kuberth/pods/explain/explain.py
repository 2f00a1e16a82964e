"""Judges one pod alone, and keeps all that the decision was made from."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from kuberth.framework.answers import Candidate, Decision, Explanation
from kuberth.framework.columns import Column
from kuberth.objects.pod import Pod
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.decisions import decision_of, refusal_of
from kuberth.pods.evaluation import PlainPass
from kuberth.pods.explain.advice import suggestions
from kuberth.pods.explain.domains import domain_trials
from kuberth.pods.explain.obstacles import Obstacles
from kuberth.pods.explain.pools import pool_trials
from kuberth.pods.explain.scattered import is_scattered
from kuberth.pods.framework.diagnosis import Diagnosis
from kuberth.pods.framework.result import ALL_FALLBACKS, ScheduleResult
from kuberth.pods.framework.status import DecisionError
from kuberth.pods.gangs.domains import Domains
from kuberth.pods.gangs.placing import place_gang
from kuberth.pods.scheduler import Scheduler


def explain(scheduler: Scheduler, pod: Pod) -> Explanation:
    """Explain a pod of the scheduler's world."""
    cache = scheduler.cache
    row = cache.nodes.row.get(pod.spec.node_name)
    known = [*cache.nominated, *(cache.pods_on[row] if row is not None else ())]
    info = next((each for each in known if each.pod is pod), None) or cache.pod_info(pod)
    gang = info.signature.gang
    fellows = [p for p in scheduler.pending if p.signature.gang == gang] if gang else []
    return explain_known(scheduler, info, [p for p in fellows if p not in cache.row_of])


def explain_known(
    scheduler: Scheduler, info: PodInfo, fellows: Sequence[PodInfo] = ()
) -> Explanation:
    """Explain a pod that the cache holds. `fellows` are the pending pods of its gang.

    A running pod is judged as if it had no node yet.
    """
    cache, pod = scheduler.cache, info.pod
    with cache.trial():
        if info in cache.row_of:
            cache.unbind(info)
        if pod.is_bound:
            info = cache.pod_info(replace(pod, spec=replace(pod.spec, node_name="")))
        try:
            explanation = _explain(scheduler, info, fellows)
        except DecisionError as error:
            scheduler.warn_once(str(error))
            failed = Decision(namespace=pod.namespace, name=pod.name, message=str(error))
            explanation = Explanation(decision=failed)
    return replace(explanation, current_node=pod.spec.node_name if pod.is_bound else None)


def _explain(scheduler: Scheduler, pod: PodInfo, fellows: Sequence[PodInfo]) -> Explanation:
    cache, nodes = scheduler.cache, PlainPass(scheduler, pod, explaining=True)
    result = _with_its_gang(scheduler, pod, scheduler.choose(pod, nodes, ALL_FALLBACKS), fellows)
    obstacles = Obstacles(nodes.confined)
    gang, members = pod.signature.gang, [pod, *(p for p in fellows if p.pod is not pod.pod)]
    return Explanation(
        decision=_decision(scheduler, pod, result),
        candidates=_candidates(nodes.confined, nodes.scores, cache.nodes.names),
        rejected=obstacles.described(),
        suggestions=() if nodes.feasible().any() else suggestions(scheduler, obstacles),
        pools=tuple(pool_trials(cache, pod, nodes.feasible(), result)),
        domains=tuple(domain_trials(scheduler, gang, members)) if gang else (),
        scattered=(result.row is None or bool(result.victims)) and is_scattered(scheduler, members),
    )


def _with_its_gang(
    scheduler: Scheduler, pod: PodInfo, alone: ScheduleResult, fellows: Sequence[PodInfo]
) -> ScheduleResult:
    """A pod that fits alone is refused if its gang does not, and evicts nobody if that borrows."""
    gang = pod.signature.gang
    if gang is None or alone.row is None or not scheduler.gangs.is_short(gang):
        return alone
    found = place_gang(scheduler, gang, [pod, *(p for p in fellows if p.pod is not pod.pod)])
    if isinstance(found, ScheduleResult):
        return found
    has_domain = Domains(scheduler, gang, [pod], 1).keys
    return dict(found).get(pod, alone) if alone.victims or has_domain else alone


def _decision(scheduler: Scheduler, pod: PodInfo, result: ScheduleResult) -> Decision:
    cache, row = scheduler.cache, result.row
    if row is None:
        return refusal_of(pod, result.message, scheduler.pools)
    with cache.trial():
        if not result.victims and pod.requests.has_gpus:
            cache.bind(pod, row, scheduler.gpus_for(pod, row))
        for each in () if result.victims else scheduler.reservers(pod):
            if (
                each.plugin.READS_SOME_PODS
            ):  # Users' plugins may act on the world when they reserve.
                cache.apply(each.plugin.reserve(each.wanted, each.lister, row))
        decision = decision_of(pod, row, result.victims, cache, scheduler.pools)
    return replace(decision, node=None, message=result.message) if result.victims else decision


def _candidates(
    diagnosis: Diagnosis, scores: dict[str, Column], names: list[str]
) -> dict[str, Candidate]:
    reasons: list[list[str]] = [[] for _ in names]
    for reason, where in diagnosis.reasons.items():
        for row in np.flatnonzero(where).tolist() if reason else ():
            reasons[row].append(reason)
    candidates = [Candidate(feasible=False, reasons=tuple(each)) for each in reasons]
    points = {plugin: column.astype(np.int64).tolist() for plugin, column in scores.items()}
    for place, row in enumerate(np.flatnonzero(diagnosis.feasible).tolist()):
        own = {plugin: column[place] for plugin, column in points.items()}
        candidates[row] = Candidate(feasible=True, scores=own, total=sum(own.values()))
    return dict(sorted(zip(names, candidates, strict=True)))
