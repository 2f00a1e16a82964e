"""Takes every pod that can move off its node, and places them all afresh."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from kuberth.admission.resource_claims import ClaimMaker, release_claims
from kuberth.framework.answers import Decision
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import owner_of
from kuberth.objects.node import Node
from kuberth.objects.pod import Condition, Pod, PodSpec, PodStatus
from kuberth.objects.roles import is_daemon, is_static
from kuberth.objects.storage import VolumeAttachment
from kuberth.objects.workloads import Workload
from kuberth.objects.world import World
from kuberth.planning.engine import planning_scheduler
from kuberth.planning.exclusion import without_nodes
from kuberth.pods.batch import Batch, naming_its_claims
from kuberth.pods.plugins.devices.claims import claims_of
from kuberth.pods.settings import Settings

_PENDING = PodStatus(phase="Pending")
_fields = msgspec.json.Decoder(dict[str, Raw]).decode


@dataclass(frozen=True)
class Switches:
    """The options of a simulation, which say what is left out of the world."""

    exclude_nodes: Collection[str] = ()
    drop_pods_of_excluded_nodes: bool = True
    drop_terminating_pods: bool = True
    drop_node_images: bool = True
    retry: bool = True
    """Whether a refused pod is tried again when a later placement could help it."""


class Replay:
    """One simulation. Making it takes the pods off their nodes, and `run` places them."""

    def __init__(self, world: World, switches: Switches, settings: Settings, warn: Warn) -> None:
        self.switches = switches
        self.came_from: dict[str, str] = {}
        """The node of each pod that was taken off one, by `namespace/name`."""
        self.dropped: list[str] = []
        """The pods of excluded nodes that are not placed anywhere else."""
        self.decisions: list[Decision] = []
        self.scheduler = planning_scheduler(self._cleared(world), settings, warn)

    def _cleared(self, given: World) -> World:
        switches = self.switches
        world = without_nodes(given, switches.exclude_nodes).copy()
        excluded, unbound = set(switches.exclude_nodes), cache(_without_node)
        claims = ClaimMaker(world)
        for pod in list(world.all(Pod)):
            is_excluded = pod.spec.node_name in excluded
            if pod.finished or (
                pod.terminating and (switches.drop_terminating_pods or is_excluded)
            ):
                _remove(world, pod)
            elif is_excluded and switches.drop_pods_of_excluded_nodes:
                _remove(world, pod)
                self.dropped.append(pod.key)
            elif pod.is_bound and not _stays(world, pod):
                self.came_from[pod.key] = pod.spec.node_name
                claims.renew(pod, claims_of(pod, world))
                world.add(replace(pod, spec=unbound(pod.spec), status=_pending(pod)))
            elif is_excluded and pod.is_bound:
                # Its workload names the excluded node, so its replacement would be turned away.
                self.came_from[pod.key] = pod.spec.node_name
                world.add(replace(pod, source=replace(pod.source, generated=True), status=_PENDING))
            elif pod.status.nominated_node_name:
                world.add(replace(pod, status=replace(pod.status, nominated_node_name="")))
        # They would count against the limits of the nodes that their pods have left.
        for attachment in list(world.all(VolumeAttachment)):
            world.remove(attachment)
        for node in list(world.all(Node)) if switches.drop_node_images else ():
            if node.status.images:
                world.add(replace(node, status=replace(node.status, images=())))
        return world

    def run(self, progress: Callable[[int], None] | None = None) -> None:
        """Fill in `decisions`. Pods that have only one node go first, or others would take it."""
        scheduler, pending = self.scheduler, self.scheduler.pending
        tied = {pod for pod in pending if pod.signature.pinned_to or is_daemon(pod.pod)}
        batch = Batch(scheduler, retries=self.switches.retry)
        batch.run([pod for pod in pending if pod in tied], progress)
        self.decisions = batch.run([pod for pod in pending if pod not in tied], progress)

    @property
    def unplaced(self) -> list[Decision]:
        return [each for each in self.decisions if each.node is None]

    @property
    def moved(self) -> list[Decision]:
        """The pods that were on one node, and go to another."""
        return [
            each
            for each in self.decisions
            if each.node and self.came_from.get(key_of(each), each.node) != each.node
        ]

    def pod(self, decision: Decision) -> Pod:
        """The pod of a decision, bound to its new node or marked as unschedulable."""
        pod = self.scheduler.cache.world.get(Pod, decision.name, decision.namespace)
        assert pod is not None
        source = pod.source
        if pod.key in self.came_from:  # Its old status has more than the view: addresses, say.
            fields = {key: value for key, value in _fields(source.raw).items() if key != "status"}
            source = replace(source, raw=Raw(msgspec.json.encode(fields)))
        if decision.node:
            spec, source = (
                replace(pod.spec, node_name=decision.node),
                replace(source, generated=False),
            )
            bound = replace(pod, source=source, spec=spec, status=_pending(pod))
            return naming_its_claims(bound, self.scheduler.cache.world)
        reason = "SchedulingGated" if pod.spec.scheduling_gates else "Unschedulable"
        refusal = Condition("PodScheduled", "False", reason, decision.message or "")
        return replace(pod, source=source, status=replace(_pending(pod), conditions=(refusal,)))

    def world(self) -> World:
        """The objects as they are after `run`."""
        world = self.scheduler.cache.world.copy()
        for decision in self.decisions:
            world.add(self.pod(decision))
        return world


def key_of(decision: Decision) -> str:
    """The `namespace/name` of a decision's pod."""
    return f"{decision.namespace}/{decision.name}"


def _remove(world: World, pod: Pod) -> None:
    world.remove(pod)
    release_claims(pod, claims_of(pod, world)).carry_out(world)


def _pending(pod: Pod) -> PodStatus:
    """The status of the pod before it had a node, which names the claims that were made for it."""
    made = pod.status.resource_claim_statuses
    return replace(_PENDING, resource_claim_statuses=made) if made else _PENDING


def _without_node(spec: PodSpec) -> PodSpec:
    return replace(spec, node_name="")


def _stays(world: World, pod: Pod) -> bool:
    """Whether no scheduler would put the pod on another node."""
    if pod.terminating or is_daemon(pod) or is_static(pod):
        return True
    owner = owner_of(pod)
    workload = owner and world.find(*owner)
    return isinstance(workload, Workload) and bool(workload.spec.template.spec.node_name)
