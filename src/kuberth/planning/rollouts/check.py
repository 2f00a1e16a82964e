"""Says whether a change rolls out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from kuberth.admission.classes import missing_class
from kuberth.admission.operators.marks import UnknownWorkload, operator_of, unknown_workloads
from kuberth.admission.rollouts.change import Change
from kuberth.admission.unevaluated_quotas import cluster_quotas
from kuberth.objects.autoscalers import HorizontalPodAutoscaler
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import Identity
from kuberth.objects.pod import Pod
from kuberth.objects.policy import LimitRange, Namespace, ResourceQuota
from kuberth.objects.world import World
from kuberth.planning.rollouts.answers import WORST_FIRST, Check, WorkloadCheck
from kuberth.planning.rollouts.fixes import find_fixes
from kuberth.planning.rollouts.rehearsal import Rehearsal
from kuberth.planning.unjudged import unjudged
from kuberth.pods.scheduler import Scheduler

_IN_MEMBERS = "it rolls out in member clusters: `kuberth schedule` says which"
# Any of these objects can stall a rollout that would end without it.
_DECISIVE_GAPS = tuple(
    f"{view.GROUP_KIND} objects may not be listed"
    for view in (ResourceQuota, LimitRange, Namespace, HorizontalPodAutoscaler)
)


def check(
    scheduler: Scheduler,
    change: Change,
    gaps: Sequence[str],
    warn: Warn,
    allow_unknown: bool,
    allow_evictions: bool,
) -> Check:
    """Play the change that `admit` has held back from the scheduler's world.

    `gaps` are the warnings about what could not be read from the cluster.
    """
    unread = next((gap for gap in gaps if gap.startswith(_DECISIVE_GAPS)), "")
    rehearsal, world = Rehearsal(scheduler, change, warn), scheduler.cache.world
    result = rehearsal.play(advises=True)
    fixes, shared_quotas = find_fixes(rehearsal, result), cluster_quotas(world)
    unread = unread or next((each.reason for each in unjudged(scheduler.settings.extenders)), "")
    parts = defaultdict[tuple[str, str, str], list[WorkloadCheck]](list)
    for key, ending in result.endings.items():
        own = replace(ending.check, fixes=tuple(fixes.get(key, ())))
        if own.outcome == "ready" and own.updated:
            doubt = unread
            if lacks := _missing_class(world, change, key):
                doubt = f"the input has no {lacks}, without which no pod is created"
            elif quota := shared_quotas.get(own.namespace):
                doubt = f"the ClusterResourceQuota {quota} is not evaluated"
            own = replace(own, outcome="unknown", reason=doubt) if doubt else own
        if key in change.workloads and (custom := operator_of(world, change.workloads[key])):
            own = replace(own, kind=custom.kind, name=custom.name)
        parts[own.namespace, own.name, own.kind].append(own)
    judged = {key: _joined(each) for key, each in parts.items()}
    for kind, namespace, name, reason in _not_modelled(world, change):
        known = judged.get((namespace, name, kind))
        judged[namespace, name, kind] = WorkloadCheck(
            kind=kind,
            namespace=namespace,
            name=name,
            outcome="unknown",
            desired=known.desired if known else 0,
            updated=known.updated if known else 0,
            reason=reason,
        )
    allowed = ("ready", "unknown") if allow_unknown else ("ready",)
    rolls_out = all(each.outcome in allowed for each in judged.values())
    return Check(
        ok=rolls_out and (allow_evictions or not result.evictions),
        workloads=tuple(judged[key] for key in sorted(judged)),
        evictions=tuple(result.evictions),
    )


def _missing_class(world: World, change: Change, key: Identity) -> str:
    if workload := change.workloads.get(key):
        return missing_class(world, workload.spec.template.spec)
    pod = world.find(*key)
    return missing_class(world, pod.spec) if isinstance(pod, Pod) else ""


def _joined(parts: Sequence[WorkloadCheck]) -> WorkloadCheck:
    """Return one answer for an operator's workload, from those that stand for its parts."""
    worst, *others = sorted(parts, key=lambda each: WORST_FIRST.index(each.outcome))
    unready = [each for each in others if each.outcome != "ready"]
    return replace(
        worst,
        desired=sum(each.desired for each in parts),
        updated=sum(each.updated for each in parts),
        fixes=tuple(fix for fix in worst.fixes if all(fix in each.fixes for each in unready)),
    )


def _not_modelled(world: World, change: Change) -> Iterator[UnknownWorkload]:
    yield from change.unjudged
    yield from unknown_workloads(world)
    for each in change.propagated:
        yield UnknownWorkload(each.kind, each.namespace, each.name, _IN_MEMBERS)
