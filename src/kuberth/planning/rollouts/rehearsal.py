"""Plays a change, as it is or with edits, and says how each of its workloads ends."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from kuberth.admission.controllers.run import MOST_GENERATED
from kuberth.admission.creation import PodCreator
from kuberth.admission.quotas import QuotaLedger
from kuberth.admission.refusals import Excess, Refusal
from kuberth.admission.rollouts.change import Change
from kuberth.objects.errors import Warn
from kuberth.objects.gangs import QUEUE
from kuberth.objects.lineage import Identity, identity
from kuberth.objects.meta import Object
from kuberth.objects.node import Node
from kuberth.objects.pod import DEFAULT_SCHEDULER, Pod
from kuberth.objects.workloads import CronJob, Deployment, Job, Workload
from kuberth.planning.rollouts.answers import Eviction, Outcome, WorkloadCheck
from kuberth.planning.rollouts.play import Play, Progress
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.explain.advice import Repair, repairs
from kuberth.pods.explain.obstacles import Obstacles
from kuberth.pods.scheduler import Scheduler


class Ending(NamedTuple):
    """How one workload ends, with what a fix for a stall can start from."""

    check: WorkloadCheck
    excesses: Sequence[Excess] = ()
    repairs: Sequence[Repair] = ()
    """The edits with which its first pending pod would fit."""


class Result(NamedTuple):
    endings: dict[Identity, Ending]
    evictions: list[Eviction]
    peaks: Counter[tuple[str, str, str]]
    """The most that was in use, by namespace, quota and resource."""


class Rehearsal:
    """Plays one change any number of times, each time from the same state.

    That is the input's, once the pods that were pending before the change have had their turn.
    """

    def __init__(self, scheduler: Scheduler, change: Change, warn: Warn) -> None:
        self.change, self.world = change, scheduler.cache.world
        self._scheduler = scheduler
        self._nodes = scheduler.settings.in_tie_order(self.world.all(Node))
        self._creator = PodCreator(self.world, warn, change.originals, change.owners)
        self._quotas = QuotaLedger(self.world)
        self._bare = [each for each in scheduler.pending if _is_new_and_bare(each.pod)]
        earlier = (each for each in scheduler.pending if not _is_new_and_bare(each.pod))
        before = Play(scheduler, self._creator, self._quotas, earlier)
        before.run(())
        self._pending = [*before.refused, *self._bare]
        pods = (*scheduler.cache.row_of, *self._pending)
        self._known = {(p.pod.metadata.namespace, p.pod.metadata.name): p for p in pods}

    def play(self, edits: Sequence[Object] = (), advises: bool = False) -> Result:
        """Play the change with `edits` in the place of their namesakes."""
        workloads, cache = dict(self.change.workloads), self._scheduler.cache
        with cache.trial():
            cache.apply(edits)
            workloads |= {identity(each): each for each in edits if isinstance(each, Workload)}
            is_recounted = not all(isinstance(each, Workload) for each in edits)
            quotas = QuotaLedger(self.world) if is_recounted else self._quotas.copy()
            play = Play(self._scheduler, self._creator, quotas, self._pending)
            play.on_behalf |= {info: info.pod.key for info in self._bare}
            endings = dict(self._endings(play, list(self._start(workloads, play)), advises))
            evictions = [
                Eviction(
                    pod=victim.pod.key,
                    preemptor=preemptor,
                    node=victim.pod.spec.node_name,
                    moves_to=(replacement and cache.node_of(replacement)) or None,
                )
                for victim, (preemptor, replacement) in play.evictions.items()
            ]
        return Result(endings, evictions, play.peaks)

    def _start(self, workloads: dict[Identity, Workload], play: Play) -> Iterator[Progress]:
        heeds, total = self._scheduler.settings.features.stateful_set_max_unavailable, 0
        for workload in workloads.values():
            rollout = self.change.rollout_of(
                workload, self.world, self._nodes, self._creator.controller, heeds
            )
            if (total := total + rollout.desired) > MOST_GENERATED:
                problem = f"the change has {total:,} pods, and the limit is {MOST_GENERATED:,}"
                raise workload.error("spec", problem)
            play.join(progress := Progress(workload, rollout), self._known)
            yield progress

    def _endings(
        self, play: Play, started: list[Progress], advises: bool
    ) -> Iterator[tuple[Identity, Ending]]:
        """Play all at once, except that each CronJob runs alone afterwards, at its own time."""
        together = [each for each in started if not isinstance(each.workload, CronJob)]
        play.run(together)
        for each in together:
            yield identity(each.workload), _ending(play, each, advises)
        for info in self._bare:
            yield identity(info.pod), _ending_of_pod(play, info)
        for each in started:
            if isinstance(each.workload, CronJob):
                play.run([each])
                yield identity(each.workload), _ending(play, each, advises)
                play.finish(each)


def _is_new_and_bare(pod: Pod) -> bool:
    return pod.is_new and not pod.metadata.owner_references


def _ending(play: Play, progress: Progress, advises: bool) -> Ending:
    workload, rollout, refusal = progress.workload, progress.rollout, progress.refusal

    def ends(outcome: Outcome, reason: str) -> WorkloadCheck:
        return _check(workload, outcome, rollout.desired, rollout.updated, reason)

    if isinstance(job := rollout.revision, Job) and job.other_manager:
        return Ending(ends("unknown", f"its pods are up to {job.other_manager}"))
    # Of the pods without a node, those of the new template come first.
    waiting = [each for each in rollout.replicas if not each.node]
    waiting.sort(key=lambda each: each.revision is not rollout.revision)
    pending = [play.info[each] for each in waiting if each in play.info]
    own = (play.info.get(each) for each in rollout.replicas if each.revision is rollout.revision)
    for info in filter(None, (next(own, None), *pending)):
        if doubt := _doubt(play, info):
            return Ending(ends("unknown", doubt))
    if rollout.is_complete and not refusal:
        is_whole = rollout.updated == rollout.desired
        note = "" if is_whole else f"the others keep the old template, by {rollout.held_back}"
        if QUEUE in workload.metadata.labels and not note:
            note = "if Kueue admits it, since its queue's quota is not evaluated"
        return Ending(ends("ready", note))
    if refusal and not (waiting and waiting[0].revision is rollout.revision):
        return Ending(ends("stalls", _worded(refusal)), refusal.excesses)
    if pending:
        is_new = waiting[0].revision is rollout.revision
        subject = "a new pod" if is_new else "a pod of the old template"
        reason = f"{subject} stays Pending: {_why_pending(play, pending[0])}"
        found = repairs(play.scheduler, _obstacles(play, pending[0])) if advises and is_new else ()
        return Ending(ends("stalls", reason), repairs=found)
    for each in rollout.replicas:
        if not each.ready and (claim := play.attachments.obstacle(each)):
            reason = f"a pod on {each.node} cannot start: the claim {claim} is ReadWriteOnce"
            return Ending(ends("stalls", f"{reason}, and its volume is attached to another node"))
    if isinstance(workload, Deployment) and workload.spec.paused:
        return Ending(ends("stalls", "it is paused"))
    unready = next((each.pod.name for each in rollout.replicas if not each.ready), None)
    if unready:
        return Ending(ends("unknown", f"it waits for the pod {unready}, which is not ready now"))
    return Ending(ends("stalls", "its strategy lets no further pod be replaced"))


def _ending_of_pod(play: Play, info: PodInfo) -> Ending:
    runs = bool(play.scheduler.cache.node_of(info))
    check = _check(info.pod, "ready", 1, int(runs), "")
    if doubt := _doubt(play, info):
        return Ending(replace(check, outcome="unknown", reason=doubt))
    if not runs:
        return Ending(replace(check, outcome="stalls", reason=_why_pending(play, info)))
    return Ending(check)


def _check(obj: Object, outcome: Outcome, desired: int, updated: int, reason: str) -> WorkloadCheck:
    return WorkloadCheck(
        kind=obj.kind,
        namespace=obj.namespace,
        name=obj.name,
        outcome=outcome,
        desired=desired,
        updated=updated,
        reason=reason,
    )


def _doubt(play: Play, info: PodInfo) -> str:
    """Return why the engine's decision for the pod may not be the cluster's, or ""."""
    result, signature = play.refused.get(info), info.signature
    if result and result.cause != "Unschedulable" and not info.pod.source.refusal:
        return result.message
    known = DEFAULT_SCHEDULER, *play.scheduler.settings.schedulers
    if not (signature.scheduler_name in known or signature.pinned_to or signature.pool is not None):
        return f"its pods are up to the scheduler {signature.scheduler_name}, which has no profile"
    return ""


def _why_pending(play: Play, info: PodInfo) -> str:
    result = play.refused.get(info)
    return result.message.partition(" preemption: ")[0] if result else "it was not tried"


def _obstacles(play: Play, info: PodInfo) -> Obstacles:
    return Obstacles(play.scheduler.run_filters(info))


def _worded(refusal: Refusal) -> str:
    clauses = (
        f"the quota {each.quota} allows {each.quantity(each.hard)} of {each.resource}, "
        f"and the next step needs {each.quantity(each.used + each.requested)}"
        for each in refusal.excesses
    )
    return "; ".join(clauses) or refusal.message
