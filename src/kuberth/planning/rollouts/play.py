"""Joins the workload controllers to the scheduling loop, and stands in for the kubelets.

Each round has three parts. The controllers create and delete what they may. The scheduler places
what it can while the deleted pods are terminating, and so still hold their room and their quota.
Then those go, the scheduler tries again, and every pod that has a node becomes ready.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from msgspec.structs import replace

from kuberth.admission.binding import Binder
from kuberth.admission.creation import PodCreator
from kuberth.admission.operators.marks import operator_of
from kuberth.admission.quotas import QuotaLedger
from kuberth.admission.refusals import Refusal
from kuberth.admission.resource_claims import ClaimMaker, named_claims, release_claims
from kuberth.admission.rollouts.attachments import Attachments
from kuberth.admission.rollouts.rollout import NewPod, Replica, Rollout
from kuberth.objects.lineage import identity
from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod, PodStatus
from kuberth.objects.storage import PersistentVolumeClaim
from kuberth.objects.workloads import Workload
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.result import ScheduleResult
from kuberth.pods.loop.actions import Bind, Evict, Refuse
from kuberth.pods.loop.offline import OfflineDriver
from kuberth.pods.scheduler import Scheduler


class Progress:
    """One workload in a play: its controller, and what the API server last refused it."""

    def __init__(self, workload: Workload, rollout: Rollout) -> None:
        self.workload = workload
        self.rollout = rollout
        self.refusal: Refusal | None = None


class Play:
    """One run of a change. It alters the scheduler's cache, so run it in a trial."""

    def __init__(
        self,
        scheduler: Scheduler,
        creator: PodCreator,
        quotas: QuotaLedger,
        pending: Iterable[PodInfo],
    ) -> None:
        self.scheduler, self._cache = scheduler, scheduler.cache
        self._creator, self._quotas = creator, quotas
        self._device_claims = ClaimMaker(scheduler.cache.world)
        self._driver = OfflineDriver(scheduler)
        self._loop = self._driver.loop
        self._loop.add(pending, 0.0)
        self.attachments = Attachments(scheduler.cache.world)
        self.info: dict[Replica, PodInfo] = {}
        self.refused: dict[PodInfo, ScheduleResult] = {}
        """Why each pod that has no node was last refused one."""
        self.evictions: dict[PodInfo, tuple[str, PodInfo | None]] = {}
        """For each victim: the workload that it made room for, and its replacement."""
        self.peaks = Counter[tuple[str, str, str]]()
        """The most that was in use, by namespace, quota and resource."""
        self.on_behalf: dict[PodInfo, str] = {}
        """The pods without a controller here whose victims count, with whom to name for them."""
        self._owner: dict[PodInfo, tuple[Progress, Replica]] = {}
        self._due: dict[Progress, None] = {}
        self._starting: list[PodInfo] = []
        self._stopping: dict[PodInfo, None] = {}

    def join(self, progress: Progress, known: Mapping[tuple[str, str], PodInfo]) -> None:
        """Put a workload's pods under its controller. `known` has them by namespace and name."""
        for replica in list(progress.rollout.replicas):
            if info := known.get((replica.pod.namespace, replica.pod.name)):
                replica.pod = info.pod
                if not info.pod.is_bound:
                    replica.node = self._cache.node_of(info)
                    replica.ready = bool(replica.node)
                if replica.ready or replica.terminating:
                    self.attachments.attach(replica)
                self._track(progress, replica, info)
                if replica.terminating:
                    self._stopping[info] = None
            elif replica.terminating or not replica.node:
                del progress.rollout.replicas[replica]

    def run(self, rollouts: Iterable[Progress]) -> None:
        """Play these together, until no controller and no scheduler has anything left to do."""
        started = [each for each in rollouts if self._admit_owners(each)]
        self._due = dict.fromkeys(started)
        while True:
            due, self._due = self._due, {}
            for progress in started:
                if progress in due or progress.refusal:
                    self._sync(progress)
            self._schedule()
            if self._stopping:
                for info in list(self._stopping):
                    self._remove(info)
                self._schedule()
            self._start_pods()
            if not self._due:
                return

    def finish(self, progress: Progress) -> None:
        """Remove the pods that were created for a workload, as when a Job has ended."""
        for replica in list(progress.rollout.replicas):
            if replica.revision is progress.rollout.revision:
                self._remove(self.info[replica])

    # The API server

    def _admit_owners(self, progress: Progress) -> bool:
        """Create the workload and its ReplicaSet or Job, if they are new, or record why not."""
        workload, revision, world = progress.workload, progress.rollout.revision, self._cache.world
        if workload.is_new and not progress.rollout.replicas:
            self._quotas.release(workload)  # The ledger took it to exist.
            progress.refusal = self._quotas.admit(workload)
        if not (progress.refusal or world.find(*identity(revision))):
            progress.refusal = self._quotas.admit(revision)
            world.add(revision)
        self._note_use(workload)
        self._note_use(revision)
        return progress.refusal is None

    def _sync(self, progress: Progress) -> None:
        has_acted = True
        while has_acted:
            step, refused = progress.rollout.sync(), dict[int, Refusal]()
            has_acted = bool(step.delete)
            for wanted in step.create:
                if id(wanted.revision) in refused:
                    continue
                if refusal := self._create(progress, wanted):
                    refused[id(wanted.revision)] = refusal
                else:
                    has_acted = True
            for replica in step.delete:
                self._delete(progress, replica)
            progress.refusal = next(reversed(refused.values()), None)

    def _create(self, progress: Progress, wanted: NewPod) -> Refusal | None:
        is_new = wanted.revision is progress.rollout.revision
        source = progress.workload if is_new else wanted.revision
        made = self._creator.create(source, self._quotas, wanted.ordinal, wanted.node)
        for claim in made.claims:
            self._cache.world.add(claim)
            self._note_use(claim)
            if isinstance(claim, PersistentVolumeClaim):
                self._binder.settle(claim)
        if made.refusal is None:
            self._note_use(made.pod)
            replica = Replica(made.pod, wanted.revision)
            progress.rollout.replicas[replica] = None
            self._track(progress, replica, self._submit(replica.pod))
        return made.refusal

    def _submit(self, pod: Pod) -> PodInfo:
        info = self._cache.pod_info(pod)
        self._cache.add_pod(info)
        self._loop.add([info], self._driver.now)
        return info

    def _delete(self, progress: Progress, replica: Replica) -> None:
        replica.ready, replica.terminating = False, True
        info, pod = self.info.get(replica), replica.pod
        if info is None:  # It is on a node that the input lacks.
            del progress.rollout.replicas[replica]
            self._quotas.release(pod)
        elif not replica.node:
            self._remove(info)
        else:
            leaving = replace(
                pod,
                metadata=replace(pod.metadata, deletion_timestamp=self.scheduler.settings.now),
                source=replace(pod.source, generated=False),
                spec=replace(pod.spec, node_name=replica.node),
            )
            del self._owner[info]
            self._track(progress, replica, stopping := self._cache.pod_info(leaving))
            self._loop.update_pod(info, stopping, self._driver.now)
            self._stopping[stopping] = None

    def _remove(self, info: PodInfo) -> None:
        self._loop.remove_pod(info, self._driver.now)
        self._forget(info)

    def _forget(self, info: PodInfo) -> None:
        """Tell the controller and the quotas that one of a workload's pods has gone."""
        progress, replica = self._owner.pop(info)
        del progress.rollout.replicas[replica], self.info[replica]
        self._stopping.pop(info, None)
        self.attachments.detach(replica)
        self._due[progress] = None
        pod = replica.pod
        if not pod.terminating:  # Whether a quota still counts such a pod is not known.
            self._quotas.release(pod)
        world = self._cache.world
        for name in (each.claim_name(pod.name) for each in pod.spec.volumes if each.ephemeral):
            if claim := world.get(PersistentVolumeClaim, name or "", pod.namespace):
                self._quotas.release(claim)
        if claims := named_claims(pod, world):
            released = release_claims(pod, claims)
            self._loop.apply(*released, self._driver.now)
            for each in released.deleted:
                self._quotas.release(each)

    def _track(self, progress: Progress, replica: Replica, info: PodInfo) -> None:
        self.info[replica], self._owner[info] = info, (progress, replica)

    def _note_use(self, obj: Object) -> None:
        for quota in self._quotas.covering(obj):
            for resource in quota.hard:
                key = obj.namespace, quota.object.name, resource
                self.peaks[key] = max(self.peaks[key], self._quotas.used(quota, resource))

    @cached_property
    def _binder(self) -> Binder:
        return Binder(self._cache.world, self.scheduler.warn_once)

    # The kubelets

    def _start_pods(self) -> None:
        """Make the pods that have a node ready, except those that must wait for a volume."""
        starting, self._starting = self._starting, []
        for info in starting:
            if (found := self._owner.get(info)) and found[1].node:
                progress, replica = found
                if self.attachments.obstacle(replica):
                    self._starting.append(info)
                else:
                    self.attachments.attach(replica)
                    replica.ready, self._due[progress] = True, None

    # The scheduler

    def _schedule(self) -> None:
        while True:
            displaced: list[tuple[PodInfo, str]] = []
            for action in self._driver.run():
                if type(action) is Bind:
                    self.refused.pop(action.pod, None)
                    if found := self._owner.get(action.pod):
                        found[1].node = action.node
                        self._starting.append(action.pod)
                elif type(action) is Refuse:
                    self.refused[action.pod] = action.result
                elif type(action) is Evict:
                    displaced += self._evict(action)
            if not displaced:
                return
            for victim, preemptor in displaced:
                self._replace(victim, preemptor)

    def _evict(self, action: Evict) -> Iterable[tuple[PodInfo, str]]:
        """Follow a preemption. Yield the victims that a controller outside the change replaces."""
        own = self._owner.get(action.pod)
        preemptor = self.on_behalf.get(action.pod, "")
        if own:
            preemptor = (operator_of(self._cache.world, own[0].workload) or own[0].workload).key
        for victim in action.victims:
            found, pod = self._owner.get(victim), victim.pod
            is_anothers = not (found and own and found[0] is own[0])
            if preemptor and is_anothers and pod.is_bound and not pod.terminating:
                self.evictions[victim] = preemptor, None
            if victim in self._loop.queue.pods:  # The driver has it look for another node.
                if found:
                    found[1].node, found[1].ready = "", False
                    self.attachments.detach(found[1])
            elif found:
                self._forget(victim)
            elif pod.metadata.owner_references and not pod.terminating:
                yield victim, preemptor
            elif not pod.terminating:
                self._quotas.release(pod)

    def _replace(self, victim: PodInfo, preemptor: str) -> None:
        """Queue a pod like the victim. It takes the victim's share of any quota."""
        pod = victim.pod
        self._device_claims.renew(pod, named_claims(pod, self._cache.world))
        info = self._submit(replace(pod, spec=replace(pod.spec, node_name=""), status=PodStatus()))
        if preemptor:
            self.on_behalf[info] = preemptor
            self.evictions[victim] = preemptor, info
