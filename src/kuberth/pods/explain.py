"""Judges one pod alone, and keeps all that the decision was made from."""

import numpy as np
from msgspec.structs import replace

from kuberth.framework.answers import Candidate, Decision, Explanation
from kuberth.framework.columns import Column
from kuberth.objects.pod import Pod
from kuberth.pods.advice import suggestions
from kuberth.pods.catalog import PodInfo
from kuberth.pods.obstacles import Obstacles
from kuberth.pods.rules import DecisionError
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.verdict import Verdict


def explain(scheduler: Scheduler, pod: Pod) -> Explanation:
    cluster = scheduler.cluster
    row = cluster.nodes.row.get(pod.spec.node_name)
    known = [*cluster.nominated, *(cluster.pods_on[row] if row is not None else ())]
    info = next((each for each in known if each.pod is pod), None)
    return explain_known(scheduler, info or scheduler.catalog(pod))


def explain_known(scheduler: Scheduler, info: PodInfo) -> Explanation:
    """For a pod as the cluster holds it."""
    cluster, pod = scheduler.cluster, info.pod
    with cluster.trial():
        if info in cluster.row_of:
            cluster.unbind(info)
        try:
            explanation = _explain(scheduler, info)
        except DecisionError as error:
            scheduler.warn_once(str(error))
            failed = Decision(namespace=pod.namespace, name=pod.name, message=str(error))
            explanation = Explanation(decision=failed)
    return replace(explanation, current_node=pod.spec.node_name if pod.is_bound else None)


def _explain(scheduler: Scheduler, pod: PodInfo) -> Explanation:
    verdict = scheduler.judge(pod)
    scores = scheduler.scores(verdict)
    outcome = scheduler.conclude(verdict, verdict.best(scores))
    names = scheduler.cluster.nodes.names
    node = None if outcome.row is None else names[outcome.row]
    obstacles = Obstacles(verdict)
    return Explanation(
        decision=Decision(
            namespace=pod.pod.namespace,
            name=pod.pod.name,
            node=None if outcome.victims else node,
            nominated_node=node if outcome.victims else None,
            victims=tuple(victim.pod.key for victim in outcome.victims),
            message=outcome.message or None,
        ),
        candidates=_candidates(verdict, scores, names),
        rejected=obstacles.described(),
        suggestions=() if verdict.feasible.any() else suggestions(scheduler, obstacles),
    )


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
