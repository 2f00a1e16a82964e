"""Evicts pods, and has the scheduler place their replacements."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from kuberth.admission.resource_claims import ClaimMaker
from kuberth.framework.columns import Mask
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import ancestors
from kuberth.objects.node import CORDON
from kuberth.objects.resource_claims import ResourceClaim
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
from kuberth.planning.moving.eviction import goes_with_node
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.result import ALL_FALLBACKS, ScheduleResult
from kuberth.pods.gangs.together import Incomplete, place_together
from kuberth.pods.loop.actions import Bind, Refuse
from kuberth.pods.loop.offline import OfflineDriver
from kuberth.pods.loop.order import arrival_order
from kuberth.pods.plugins.devices.claims import claims_of
from kuberth.pods.settings import Settings


class Relocation(NamedTuple):
    """An evicted pod, the row that it left, and the scheduler's result for its replacement."""

    pod: PodInfo
    source: int
    result: ScheduleResult


class Mover:
    """Moves running pods in a scheduler's cache, for drains, failures and compression.

    A replacement is taken to equal the pod that it replaces, so one PodInfo serves both. Changes
    stay in the cache unless they are made inside a trial.
    """

    def __init__(self, world: World, settings: Settings, warn: Warn) -> None:
        self.scheduler = scheduler = planning_scheduler(world, settings, warn, closing=True)
        self.cache = cache = scheduler.cache
        self.names = cache.nodes.names
        self.warn = warn
        self._claims = ClaimMaker(cache.world)
        self.residents = [
            [pod for pod in pods if not goes_with_node(pod.pod)] for pods in cache.pods_on
        ]
        """For each node, the pods that were on it at the start and would need another."""
        if waiting := [pod for pod in scheduler.pending if pod not in cache.nominated]:
            warn(
                f"{len(waiting)} pending pod(s) get no room in this plan, such as "
                f"{waiting[0].pod.key}; to count them, first run `kuberth schedule --save`"
            )

    def in_order(self, pods: Iterable[PodInfo]) -> list[PodInfo]:
        """Sort pods by priority, and then the largest first, as those are the hardest to fit."""
        return sorted(pods, key=lambda pod: (-pod.signature.priority, pod.requests.largest_first))

    def relocate(self, pods: Sequence[PodInfo]) -> Iterator[Relocation]:
        """Evict all the pods, then schedule them in order, and yield one result for each.

        The caller may reopen nodes between results, or stop early.
        """
        sources = {pod: self.cache.row_of[pod] for pod in pods}
        for pod in pods:
            self.evict(pod)
        driver = OfflineDriver(self.scheduler, arrival_order, placer=None)
        refused: dict[PodInfo, ScheduleResult] = {}
        for action in driver.run(pods):
            pod = action.pod
            if type(action) is Bind:
                refused.pop(pod, None)
                yield Relocation(
                    pod, sources[pod], ScheduleResult(self.cache.nodes.row[action.node])
                )
            elif type(action) is Refuse:
                refused[pod] = action.result
                if not action.result.awaits:  # Nobody is evicted, so no later move can help it.
                    driver.loop.drop(pod)
                    yield Relocation(pod, sources[pod], refused.pop(pod))
        yield from (Relocation(pod, sources[pod], result) for pod, result in refused.items())

    def evict(self, pod: PodInfo) -> None:
        """Take a pod off its node, and release its ephemeral volumes and its devices."""
        self.cache.unbind(pod)
        if pod.signature.claims:
            self._renew_claims(pod)
        self._renew_devices(pod)

    def place(self, pod: PodInfo) -> bool:
        """Give an evicted pod a node, and return whether there was one."""
        return not isinstance(place_together(self.scheduler, [pod], 1, ALL_FALLBACKS), Incomplete)

    def allowed(self, pod: PodInfo) -> Mask:
        """The nodes that would take the pod's replacement if they had no other pods."""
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
        """Warn if a moved pod tolerates a cordon, since the plan assumes that none comes back."""
        kinds = {pod.signature: pod for pod in moved}
        for signature, pod in kinds.items():
            if any(each.tolerates(CORDON) for each in signature.spec.tolerations):
                self.warn(
                    f"pods such as {pod.pod.key} tolerate a cordon, so the scheduler may put "
                    "them back on a node that is being emptied"
                )
                return
