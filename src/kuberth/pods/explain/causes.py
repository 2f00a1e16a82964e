"""Groups the pods that have no node by the one obstacle that most stands in their way.

The filters narrow the nodes down to those that a pod is meant for: first by what it selects, then
by the taints that keep nodes for others, then by size. If that leaves none, the last step is the
cause. Otherwise it is either that those nodes are starting, sick or leaving, or that they are full.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np

from kuberth.framework.answers import RootCause
from kuberth.framework.columns import Mask, count
from kuberth.objects.lineage import lineage
from kuberth.objects.resource_claims import ResourceClaimTemplate
from kuberth.objects.taints import likely_state
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.explain.advice import suggestions
from kuberth.pods.explain.obstacles import Obstacles
from kuberth.pods.explain.wording import Scope, Topic, cure, partial_gang, summary, topic_of
from kuberth.pods.framework.diagnosis import Diagnosis, Finding
from kuberth.pods.framework.status import DecisionError, Exclusion, without
from kuberth.pods.plugins.resources.shortfall import Shortfall
from kuberth.pods.plugins.taint_toleration import Tainted
from kuberth.pods.scheduler import Scheduler

_EXCEEDED = re.compile(r"exceeded quota: ([^,]+),.* limited: (.*)")
_SPREADING = "PodTopologySpread"


class _Blame(NamedTuple):
    """An obstacle, and the nodes on which it stops a pod. Some stop it before any node is tried."""

    topic: Topic
    nodes: Mask | None = None


@dataclass
class _Alike:
    """Pods that the filters cannot tell apart, with the likeliest cause first."""

    blames: list[_Blame]
    pods: list[PodInfo] = field(default_factory=list)


def root_causes(
    scheduler: Scheduler, refused: Iterable[tuple[PodInfo, str]], advised: int
) -> list[RootCause]:
    """Group pods, each with the message of its refusal, by cause. The largest group comes first.

    At most `advised` workloads get advice: the largest of each cause, then the second, and so on.
    """
    alike: dict[Hashable, _Alike] = {}
    for pod, message in refused:
        its, rules = pod.signature, scheduler.rules(pod)
        key = rules.filters, pod.requests, its.pool, its.gang, pod.pod.namespace, message
        if key not in alike:
            alike[key] = _Alike(_blames(scheduler, pod, message))
        alike[key].pods.append(pod)
    _pass_over_small_causes(scheduler, alike.values())
    found = [_described(scheduler, *each) for each in _merged(alike.values())]
    found.sort(key=lambda each: (-len(each[0].pods), each[0].summary))
    turns = (
        [(cause, workload, samples[workload]) for workload in cause.workloads]
        for cause, samples in found
        if not cause.cure
    )
    for cause, workload, pod in islice(filter(None, chain(*zip_longest(*turns))), advised):
        _advise(scheduler, cause, workload, pod)
    return [cause for cause, _ in found]


def _advise(scheduler: Scheduler, cause: RootCause, workload: str, pod: PodInfo) -> None:
    cause.advice[workload] = ()
    # What would fit one pod need not fit its gang.
    if scheduler.gangs.is_short(pod.signature.gang):
        return
    with suppress(DecisionError):
        if not (diagnosis := scheduler.run_filters(pod)).feasible.any():
            cause.advice[workload] = suggestions(scheduler, obstacles := Obstacles(diagnosis))
            if obstacles.groups and not cause.advice[workload]:
                # A pod that names its nodes, as a DaemonSet's does, is close to no other.
                rejections = (each.rejection for each in diagnosis.findings)
                named = without(
                    scheduler.cache.nodes.all, (r for r in rejections if isinstance(r, Exclusion))
                )
                is_named = [bool(named[group.rows].any()) for group in obstacles.groups]
                cause.closest[workload] = obstacles.described()[int(np.argmax(is_named))]


def _blames(scheduler: Scheduler, pod: PodInfo, message: str) -> list[_Blame]:
    if refusal := pod.pod.source.refusal:
        return [_Blame(_not_created(refusal, pod.pod.namespace))]
    as_said = [_Blame(Topic("pod", message.partition(" preemption: ")[0]))]
    try:
        diagnosis = scheduler.run_filters(pod)
    except DecisionError:
        return as_said
    if (gang := pod.signature.gang) and scheduler.gangs.needed(gang, 0) is None:
        return as_said
    if diagnosis.refusal:
        return [_Blame(Topic("pod", _lacking_template(scheduler, pod) or diagnosis.refusal.reason))]
    if not diagnosis.feasible.any():
        return list(_narrowed(diagnosis)) or as_said
    # A pod that fits alone waits for its gang, or for its turn in a pool.
    topic = partial_gang(message, scheduler.gangs.required_keys(pod.signature))
    return [_Blame(topic)] if topic else as_said


def _lacking_template(scheduler: Scheduler, pod: PodInfo) -> str:
    """Name a missing ResourceClaimTemplate, of which the scheduler sees only the effect."""
    namespace, made = pod.pod.namespace, {e.name for e in pod.pod.status.resource_claim_statuses}
    for claim in pod.pod.spec.resource_claims:
        name = claim.name not in made and claim.resource_claim_template_name
        if name and not scheduler.cache.world.get(ResourceClaimTemplate, name, namespace):
            return f"the input has no ResourceClaimTemplate {namespace}/{name}"
    return ""


def _not_created(refusal: str, namespace: str) -> Topic:
    if exceeded := _EXCEEDED.search(refusal):
        name, limits = exceeded.groups()
        return Topic("quota", f"the quota {namespace}/{name} is used up ({limits})")
    why = refusal.partition(" is forbidden: ")[2] or refusal
    return Topic("admission", f"in {namespace}, {why}")


def _narrowed(diagnosis: Diagnosis) -> Iterator[_Blame]:
    steps = defaultdict[Scope, list[tuple[Finding, Mask]]](list)
    for finding in diagnosis.findings:
        for scope, where in _scopes(finding):
            steps[scope].append((finding, where))

    def passing(scope: Scope, nodes: Mask) -> Mask:
        for _, where in steps[scope]:
            nodes = nodes & ~where
        return nodes

    def blame(scope: Scope, nodes: Mask) -> _Blame:
        finding, where = max(steps[scope], key=lambda each: count(each[1] & nodes))
        everywhere = bool(where.all())
        return _Blame(topic_of(finding.rejection, scope, everywhere), where & nodes)

    nodes = diagnosis.views[-1].nodes.all
    lasting: tuple[Scope, ...] = "selection", "reserved", "size"
    for scope in lasting if nodes.any() else ():
        if not (left := passing(scope, nodes)).any():
            yield blame(scope, nodes)
            return
        nodes = left
    if (with_room := passing("room", nodes)).any():
        yield blame("state", with_room)
    if (in_service := passing("state", nodes)).any():
        # Spreading refuses the other nodes only because those that it allows are full.
        skewed = [where for finding, where in steps["room"] if finding.plugin == _SPREADING]
        if skewed and (allowed := in_service & ~np.any(skewed, axis=0)).any():
            in_service = allowed
        yield blame("room", in_service)
    elif nodes.any() and not with_room.any():
        yield blame("state", nodes)


def _scopes(finding: Finding) -> Iterator[tuple[Scope, Mask]]:
    """Say what sort of obstacle a rejection is, on each of its nodes."""
    view, _, rejection = finding
    where = rejection.where
    if isinstance(rejection, Tainted):
        yield "state" if likely_state(rejection.taint) else "reserved", where
    elif isinstance(rejection, Shortfall):
        lacking = view.allocatable(rejection.resource) == 0
        too_small = rejection.beyond_preemption(view)
        yield "selection", where & lacking
        yield "size", where & too_small & ~lacking
        yield "room", where & ~too_small
    elif not isinstance(rejection, Exclusion):  # The node affinity behind it rejects them too.
        yield "selection" if rejection.unresolvable else "room", where


def _pass_over_small_causes(scheduler: Scheduler, groups: Iterable[_Alike]) -> None:
    """Blame full nodes where those out of service could not hold half of the pods that wait.

    Otherwise one node that has long been cordoned would be the cause of a whole backlog.
    """
    by_topic = defaultdict[Topic, list[_Alike]](list)
    for each in groups:
        if each.blames[1:]:
            by_topic[each.blames[0].topic].append(each)
    for rivals in by_topic.values():
        nodes = np.any([mask for each in rivals if (mask := each.blames[0].nodes) is not None], 0)
        asked = Counter[str]()
        for each in rivals:
            amounts = each.pods[0].requests.amounts | {"pods": 1}
            asked.update({name: amount * len(each.pods) for name, amount in amounts.items()})
        free = {name: scheduler.view.free(name)[nodes].clip(0).sum(dtype=float) for name in asked}
        if any(2 * free[name] < amount for name, amount in asked.items()):
            for each in rivals:
                del each.blames[0]


def _merged(groups: Iterable[_Alike]) -> Iterator[tuple[_Blame, list[PodInfo]]]:
    """Join the groups that have one topic. A lack of room joins only those that share a node."""
    joined = defaultdict[tuple[Topic, bool], list[tuple[Mask | None, list[PodInfo]]]](list)
    for each in groups:
        (topic, nodes), pods = each.blames[0], list(each.pods)
        # A DaemonSet's pods have a node each, and would otherwise be a cause each.
        by_nodes = topic.scope == "room" and nodes is not None and count(nodes) > 1
        key, apart = (topic, by_nodes), []
        for others, earlier in joined[key]:
            if nodes is not None and others is not None:
                if by_nodes and not (nodes & others).any():
                    apart.append((others, earlier))
                    continue
                nodes = nodes | others
            earlier += pods
            pods = earlier
        joined[key] = [*apart, (nodes, pods)]
    for (topic, _), found in joined.items():
        yield from ((_Blame(topic, nodes), pods) for nodes, pods in found)


def _described(
    scheduler: Scheduler, blame: _Blame, pods: Sequence[PodInfo]
) -> tuple[RootCause, dict[str, PodInfo]]:
    """Return the cause, and one pod of each of its workloads."""
    world, names = scheduler.cache.world, scheduler.cache.nodes.names
    rows = () if blame.nodes is None else np.flatnonzero(blame.nodes).tolist()
    workloads, samples = Counter[str](), dict[str, PodInfo]()
    for each in pods:
        kind, name = lineage(world, each.pod)[-1]
        workloads[workload := f"{kind}/{each.pod.namespace}/{name}"] += 1
        samples.setdefault(workload, each)
    cause = RootCause(
        summary=summary(blame.topic, len(rows)),
        pods=tuple(each.pod.key for each in pods),
        workloads=dict(workloads.most_common()),
        nodes=tuple(sorted(names[row] for row in rows)),
        cure=cure(blame.topic),
    )
    return cause, samples
