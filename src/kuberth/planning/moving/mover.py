"""Evicts pods, and has the scheduler place their replacements."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from kuberth.admission.resource_claims import ClaimMaker
from kuberth.framework.columns import Mask
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import ancestors, owner_of
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.resource_claims import ResourceClaim
from kuberth.objects.roles import is_virtual
from kuberth.objects.storage import (
    BIND_COMPLETED,
    SELECTED_NODE,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
)
from kuberth.objects.world import World
from kuberth.planning.engine import planning_scheduler
from kuberth.planning.moving.answers import Blocker, Cause, Move
from kuberth.planning.moving.eviction import goes_with_node, tolerates_cordon
from kuberth.planning.moving.jobs import is_of_job, job_failures
from kuberth.planning.moving.kubelets import OperatingSystems
from kuberth.planning.moving.replacements import Replacements
from kuberth.planning.moving.waves import DisruptionBudgets
from kuberth.pods.batch import Batch
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.result import ALL_FALLBACKS, ScheduleResult
from kuberth.pods.framework.status import DecisionError
from kuberth.pods.gangs.deadlock import place_or_unlock
from kuberth.pods.gangs.together import Incomplete, place_together
from kuberth.pods.loop.actions import Bind, Evict, Refuse
from kuberth.pods.loop.offline import OfflineDriver
from kuberth.pods.loop.order import arrival_order
from kuberth.pods.plugins.devices.claims import claims_of
from kuberth.pods.preemption.budgets import draw_on_budgets
from kuberth.pods.preemption.preemptor import NoPreemption
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.settings import Settings


class Relocation(NamedTuple):
    """An evicted pod's replacement, the row that was left, and the scheduler's result."""

    pod: PodInfo
    source: int
    result: ScheduleResult


class Mover:
    """Moves running pods in a scheduler's cache, for drains, failures and compression.

    The world's new pods are placed first. One PodInfo serves for a pod and its replacement unless
    they differ. Changes stay in the cache unless they are made inside a trial.
    """

    def __init__(self, world: World, settings: Settings, warn: Warn, as_is: bool = False) -> None:
        """With `as_is`, new pods stay pending too, and what is pending is the caller's concern."""
        self.settings, self.warn = settings, warn
        self.caveats: list[str] = []
        """What every verdict must say of the state that it starts from."""
        self.world = world = world if as_is else self._with_new_pods_placed(world)
        """The world that the plan starts from."""
        self.scheduler = scheduler = planning_scheduler(world, settings, warn, closing=True)
        self.cache = cache = scheduler.cache
        self.names = cache.nodes.names
        self._claims = ClaimMaker(cache.world)
        self.replacements = Replacements(world, cache.pod_info)
        self._systems = OperatingSystems(cache)
        self._preempting = {profile.name: profile.preempts for profile in settings.profiles}
        self.running = dict(cache.row_of)
        """The row of each pod at the start."""
        self.residents = [
            [] if is_virtual(node) else [pod for pod in pods if not goes_with_node(pod.pod)]
            for node, pods in zip(cache.nodes.objects, cache.pods_on, strict=True)
        ]
        """For each node, the pods that were on it at the start and would need another."""
        waiting = [pod for pod in scheduler.pending if pod not in cache.nominated]
        if waiting and not as_is:
            self.caution(
                f"{len(waiting)} pending pod(s) get no room in this plan, such as "
                f"{waiting[0].pod.key}"
                + (
                    ""
                    if waiting[0].pod.is_new
                    else "; to count them, first run `kuberth schedule --save`"
                )
            )

    def caution(self, message: str) -> None:
        """Give a warning that the verdict repeats."""
        self.warn(message)
        self.caveats.append(f"{message[0].upper()}{message[1:]}.")

    def _with_new_pods_placed(self, world: World) -> World:
        """The world once the scheduler has decided for the pods that manifests add."""
        if not world.all(Node) or all(pod.metadata.uid or pod.is_bound for pod in world.all(Pod)):
            return world
        scheduler = Scheduler(world, self.settings, self.warn)
        batch = Batch(scheduler)
        decisions = batch.run([pod for pod in scheduler.pending if pod.pod.is_new])
        if gone := [victim for each in decisions for victim in each.victims]:
            self.caution(
                f"new pods preempt {len(gone)} pod(s) before the plan starts, such as {gone[0]}"
            )
        return batch.world()

    def knows_gang(self, pod: PodInfo) -> bool:
        """Whether the input tells how many pods the pod's gang needs. It is true without a gang."""
        gang = pod.signature.gang
        return gang is None or self.scheduler.gangs.needed(gang, 0) is not None

    def budgets(self, enforced: bool = True) -> DisruptionBudgets:
        """The disruption budgets as they are at the start."""
        return DisruptionBudgets(self.world, enforced, self.scheduler.gangs)

    def irreplaceable(
        self, pods: Sequence[PodInfo], disrupted: bool = True
    ) -> dict[PodInfo, tuple[Cause, str]]:
        """Those of the pods that would get no replacement if all of them went, in this order.

        Pods are `disrupted` unless they are simply deleted.
        """
        found: dict[PodInfo, tuple[Cause, str]] = {
            pod: ("Admission", why) for pod, why in self.replacements.refusals(pods)
        }
        for pod, why in job_failures(pods, self.world, disrupted):
            found[pod] = "JobFailure", why
        return found

    def in_order(self, pods: Iterable[PodInfo]) -> list[PodInfo]:
        """Sort pods by priority, and then the largest first, as those are the hardest to fit."""
        return sorted(pods, key=lambda pod: (-pod.signature.priority, pod.requests.largest_first))

    def relocate(self, pods: Sequence[PodInfo]) -> Iterator[Relocation]:
        """Evict all the pods, then schedule them in order, and yield one result for each.

        The caller may reopen nodes between results, or stop early. A gang gets enough nodes or
        none. If the input lacks a PodGroup, the answer is unknown, and pods are placed singly.
        """
        sources = {self.replacements.of(pod): self.cache.row_of[pod] for pod in pods}
        for pod in pods:
            self.evict(pod)
        placer = place_or_unlock if all(map(self.knows_gang, pods)) else None
        driver = OfflineDriver(self.scheduler, arrival_order, placer)
        refused: dict[PodInfo, ScheduleResult] = {}
        for action in driver.run(sources):
            pod = action.pod
            if type(action) is Bind:
                refused.pop(pod, None)
                yield Relocation(
                    pod, sources[pod], self._run(pod, self.cache.nodes.row[action.node])
                )
            elif type(action) is Refuse:
                refused[pod] = action.result
                if not action.result.awaits:  # Nobody is evicted, so no later move can help it.
                    driver.loop.drop(pod)
                    yield Relocation(pod, sources[pod], refused.pop(pod))
        yield from (Relocation(pod, sources[pod], result) for pod, result in refused.items())

    def start(self, pods: Sequence[PodInfo]) -> ScheduleResult | None:
        """Schedule pending pods, and return the first refusal unless all of them get a node."""
        refused: dict[PodInfo, ScheduleResult] = {}
        for action in OfflineDriver(self.scheduler).run(pods):
            if type(action) is Evict:
                return ScheduleResult(message=f"it would evict {action.victims[0].pod.key}")
            if type(action) is Refuse:
                refused.setdefault(action.pod, action.result)
        for pod in pods:
            if (row := self.cache.row_of.get(pod)) is None:
                return refused.get(pod, ScheduleResult(message="it waits for other pods"))
            if (result := self._run(pod, row)).row is None:
                return result
        return None

    def _run(self, pod: PodInfo, row: int) -> ScheduleResult:
        """Let the kubelet judge a pod that was just placed, and take it off again if it refuses."""
        if why := self._systems.refusal(pod, row):
            self.cache.unbind(pod)
            return ScheduleResult(message=why)
        return ScheduleResult(row)

    def preempt(self, pod: PodInfo) -> Sequence[PodInfo]:
        """Place a refused pod by preemption, if the scheduler would, and return its victims."""
        scheduler, pools = self.scheduler, self.scheduler.pools
        home = pools.home(pod.signature)
        if (
            not self._preempting.get(scheduler.profile(pod.signature).name)
            or (home is not None and pools.rules[home].disable_preemption)
            or not scheduler.preemptor.has_candidates(pod)
        ):
            return ()
        try:
            at_home = pools.confine(scheduler.run_filters(pod), home)
            if at_home.feasible.any() or at_home.refused().cause != "Unschedulable":
                return ()
            found = scheduler.preemptor.attempt(at_home, scheduler.extenders_of(pod))
        except DecisionError:
            return ()
        if isinstance(found, NoPreemption) or self._systems.refusal(pod, found.row):
            return ()
        for victim in found.victims:
            draw_on_budgets(self.cache, victim)
            self.evict(victim)
        scheduler.assume(pod, found.row)
        return found.victims

    def evict(self, pod: PodInfo) -> None:
        """Take a pod off its node, and release its ephemeral volumes and its devices."""
        self.cache.unbind(pod)
        if pod.signature.claims:
            self._renew_claims(pod)
        self._renew_devices(pod)

    def place(self, pod: PodInfo) -> bool:
        """Give an evicted pod a node, and return whether there was one."""
        if isinstance(place_together(self.scheduler, [pod], 1, ALL_FALLBACKS), Incomplete):
            return False
        return self._run(pod, self.cache.row_of[pod]).row is not None

    def allowed(self, pod: PodInfo) -> Mask:
        """The nodes that would take the pod's replacement if they had no other pods."""
        pod = self.replacements.of(pod)
        with self.cache.trial():
            self._renew_claims(pod)
            self._renew_devices(pod)
            return self.scheduler.rules(pod).allowed

    def _renew_devices(self, pod: PodInfo) -> None:
        if self.cache.world.all(ResourceClaim):
            self._claims.renew(pod.pod, claims_of(pod.pod, self.cache.world))

    def _renew_claims(self, pod: PodInfo) -> None:
        """An ephemeral volume goes with its pod. One that binds at once is taken to stay put."""
        world = self.cache.world
        for name in (name for name, volume in pod.signature.claims.items() if volume.ephemeral):
            claim = world.get(PersistentVolumeClaim, name, pod.signature.namespace)
            storage_class = claim and world.get(StorageClass, claim.class_name or "")
            if claim and storage_class and storage_class.binds_late:
                notes = claim.metadata.annotations
                fresh = {k: v for k, v in notes.items() if k not in (BIND_COMPLETED, SELECTED_NODE)}
                metadata = replace(claim.metadata, annotations=fresh)
                spec = replace(claim.spec, volume_name="")
                if volume := world.get(PersistentVolume, claim.spec.volume_name):
                    world.remove(volume)
                world.add(replace(claim, metadata=metadata, spec=spec))

    def move(self, step: Relocation, wave: int) -> Move:
        """The public form of a relocation that found a node."""
        assert step.result.row is not None
        source, target = self.names[step.source], self.names[step.result.row]
        return Move(pod=step.pod.pod.key, source=source, target=target, wave=wave)

    def blocker(self, pod: PodInfo, row: int, cause: Cause, reason: str) -> Blocker:
        owners = ancestors(self.cache.world, pod.pod)[-1:]
        workload = "".join(f"{kind.kind} {namespace}/{name}" for kind, name, namespace in owners)
        node = self.names[row]
        return Blocker(pod=pod.pod.key, node=node, cause=cause, reason=reason, workload=workload)

    def stranded(self, step: Relocation) -> Blocker:
        """The public form of a relocation that found no node."""
        return self.blocker(step.pod, step.source, "NoRoom", f"no room: {step.result.message}")

    def warn_of_returns(self, moved: Collection[PodInfo]) -> None:
        """Warn of how these pods come back: on a cordoned node, resized, or without their work."""
        kinds = {(pod.signature, pod.requests): pod for pod in moved}.values()
        for applies, fate in (
            (
                lambda pod: tolerates_cordon(pod.pod),
                "tolerate a cordon, so the scheduler may put them back on a node that is being "
                "emptied",
            ),
            (
                self.replacements.is_resized,
                "request other amounts than their template, so the plan takes the larger",
            ),
            (lambda pod: is_of_job(pod.pod), "belong to Jobs, and lose their progress"),
            (self._lacks_job, "belong to Jobs that are not in the input, and may fail them"),
            (
                lambda pod: pod.signature.gang,
                "are in gangs, whose other pods wait for them or start over",
            ),
            (
                self.may_meet_other_os,
                "set spec.os but no nodeSelector for it, so the scheduler may pick a node whose "
                "kubelet refuses them",
            ),
        ):
            if found := next((pod for pod in kinds if applies(pod)), None):
                self.warn(f"pods such as {found.pod.key} {fate}")

    def _lacks_job(self, pod: PodInfo) -> bool:
        owner = owner_of(pod.pod) if is_of_job(pod.pod) else None
        return owner is not None and self.world.find(*owner) is None

    def may_meet_other_os(self, pod: PodInfo) -> bool:
        """Whether the scheduler may pick a node whose kubelet refuses the pod's replacement."""
        return self._systems.are_mixed and self._systems.may_refuse(pod, self.allowed(pod))
