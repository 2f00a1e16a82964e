"""Evicts pods, and has the scheduler place their replacements."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from kuberth.framework.columns import Mask
from kuberth.objects.errors import Warn
from kuberth.objects.node import CORDON
from kuberth.objects.storage import (
    BIND_COMPLETED,
    SELECTED_NODE,
    PersistentVolumeClaim,
    StorageClass,
)
from kuberth.objects.world import World
from kuberth.planning.engine import planning_scheduler
from kuberth.planning.moving.answers import Blocker, Cause, Move
from kuberth.planning.moving.eviction import goes_with_node
from kuberth.pods.catalog import PodInfo
from kuberth.pods.outcome import Outcome
from kuberth.pods.scheduler import Settings


class Step(NamedTuple):
    pod: PodInfo
    source: int
    outcome: Outcome


class Mover:
    """A replacement is taken to equal the pod that it replaces, so one PodInfo serves both."""

    def __init__(self, world: World, settings: Settings, warn: Warn) -> None:
        self.scheduler = scheduler = planning_scheduler(world, settings, warn, closing=True)
        self.cluster = cluster = scheduler.cluster
        self.names = cluster.nodes.names
        self.warn = warn
        self.residents = [
            [pod for pod in pods if not goes_with_node(pod.pod)] for pods in cluster.pods_on
        ]
        """For each node, the pods that were on it at the start and would need another."""
        if waiting := [pod for pod in scheduler.pending if pod not in cluster.nominated]:
            warn(
                f"{len(waiting)} pending pod(s) get no room in this plan, such as "
                f"{waiting[0].pod.key}; to count them, first run `kuberth schedule --save`"
            )

    def in_order(self, pods: Iterable[PodInfo]) -> list[PodInfo]:
        """By priority, and then the largest first, as those are the hardest to fit."""
        return sorted(pods, key=lambda pod: (-pod.traits.priority, pod.demand.largest_first))

    def relocate(self, pods: Sequence[PodInfo]) -> Iterator[Step]:
        """Evict all at once, then place each. The caller may open nodes between the steps."""
        sources = {pod: self.cluster.row_of[pod] for pod in pods}
        for pod in pods:
            self.evict(pod)
        while pods:
            waiting = {}
            for pod in pods:
                outcome = self.place(pod)
                if outcome.row is None and outcome.awaits:
                    waiting[pod] = outcome
                else:
                    yield Step(pod, sources[pod], outcome)
            if len(waiting) == len(pods):
                yield from (Step(pod, sources[pod], each) for pod, each in waiting.items())
                return
            pods = list(waiting)

    def evict(self, pod: PodInfo) -> None:
        self.cluster.unbind(pod)
        self._renew_claims(pod)

    def place(self, pod: PodInfo) -> Outcome:
        outcome = self.scheduler.decide(pod)
        if outcome.row is not None:
            self.scheduler.place(pod, outcome.row)
        return outcome

    def allowed(self, pod: PodInfo) -> Mask:
        """The nodes that would take its replacement if they had no other pods."""
        with self.cluster.trial():
            self._renew_claims(pod)
            return self.scheduler.allowed(pod)

    def _renew_claims(self, pod: PodInfo) -> None:
        """An ephemeral volume goes with its pod. One that binds at once is taken to stay put."""
        world = self.cluster.world
        for name in (name for name, volume in pod.traits.claims.items() if volume.ephemeral):
            claim = world.get(PersistentVolumeClaim, name, pod.traits.namespace)
            storage_class = claim and world.get(StorageClass, claim.class_name or "")
            if claim and storage_class and storage_class.binds_late:
                notes = claim.metadata.annotations
                fresh = {k: v for k, v in notes.items() if k not in (BIND_COMPLETED, SELECTED_NODE)}
                metadata = replace(claim.metadata, annotations=fresh)
                spec = replace(claim.spec, volume_name="")
                self.cluster.update(replace(claim, metadata=metadata, spec=spec))

    def move(self, step: Step, wave: int) -> Move:
        assert step.outcome.row is not None
        source, target = self.names[step.source], self.names[step.outcome.row]
        return Move(pod=step.pod.pod.key, source=source, target=target, wave=wave)

    def blocker(self, pod: PodInfo, row: int, cause: Cause, reason: str) -> Blocker:
        return Blocker(pod=pod.pod.key, node=self.names[row], cause=cause, reason=reason)

    def stranded(self, step: Step) -> Blocker:
        return self.blocker(step.pod, step.source, "NoRoom", f"no room: {step.outcome.message}")

    def warn_of_returns(self, moved: Collection[PodInfo]) -> None:
        kinds = {pod.traits: pod for pod in moved}
        for traits, pod in kinds.items():
            if any(each.tolerates(CORDON) for each in traits.spec.tolerations):
                self.warn(
                    f"pods such as {pod.pod.key} tolerate a cordon, so the scheduler may put "
                    "them back on a node that is being emptied"
                )
                return
