"""A new node, with all that it brings: DaemonSet and static pods, volume limits and devices."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from kuberth.admission.controllers.daemonsets import node_of
from kuberth.admission.controllers.run import run_controllers
from kuberth.admission.injection import Injections
from kuberth.admission.owners import Owners
from kuberth.admission.pods import PodAdmission
from kuberth.admission.quotas import QuotaLedger
from kuberth.objects.device_pools import local_slices
from kuberth.objects.devices import ResourceSlice, ResourceSliceSpec
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import Identity, owner_of
from kuberth.objects.meta import Metadata, Object
from kuberth.objects.node import HOSTNAME, Node
from kuberth.objects.pod import Pod, PodStatus
from kuberth.objects.policy import Namespace
from kuberth.objects.roles import is_per_node, is_static
from kuberth.objects.storage import CSINode
from kuberth.objects.workloads import DaemonSet
from kuberth.objects.world import World
from kuberth.planning.sizing.attachments import attach_limits
from kuberth.planning.sizing.shapes import Offer
from kuberth.pods.cache.pod_info import PodInfo, PodInfos


@dataclass(frozen=True)
class NewNode:
    """A node that is to be added, with its CSINode, its devices and its first pods."""

    node: Node
    drivers: CSINode | None
    pods: Sequence[PodInfo]
    slices: Sequence[ResourceSlice] = ()

    def numbered(self, number: int) -> "NewNode":
        """A copy of this template, whose node and pods have the number in their names."""
        meta, name = self.node.metadata, f"{self.node.name}-{number}"
        node = replace(
            self.node, metadata=replace(meta, name=name, labels=meta.labels | {HOSTNAME: name})
        )
        drivers = self.drivers and CSINode(
            "storage.k8s.io/v1", "CSINode", Metadata(name=name), spec=self.drivers.spec
        )
        pods = [replace(p, pod=_on(p.pod, name)) for p in self.pods]
        return NewNode(node, drivers, pods, _published_by(name, self.slices))

    def objects(self) -> list[Object]:
        """The objects to add to a cache: the Node, any CSINode, and its ResourceSlices."""
        return [self.node, *([self.drivers] if self.drivers else ()), *self.slices]


def new_nodes_of(
    offers: Sequence[Offer], world: World, pod_info: PodInfos, warn: Warn
) -> list[NewNode]:
    """The template of a new node for each offer, in the same order."""
    pods, slices = _daemons(offers, world), local_slices(world)
    for offer, pod in _unexplained(offers, world, warn):
        pods[offer.template.name].append(pod)
    return [
        NewNode(
            offer.template,
            attach_limits(offer, world),
            [pod_info(_unpinned(pod)) for pod in pods[offer.template.name]],
            _published_by(offer.template.name, slices.get(offer.model.name, ())),
        )
        for offer in offers
    ]


def over_quota(world: World, new_nodes: Sequence[NewNode]) -> Iterator[tuple[Pod, str]]:
    """The new nodes' DaemonSet pods that a ResourceQuota refuses, each with the reason.

    The world's pods count first, even pending ones and those of nodes that are to be replaced.
    """
    ledger = QuotaLedger(world)
    for pod in (info.pod for each in new_nodes for info in each.pods):
        if not is_static(pod) and (refusal := ledger.admit(pod)):
            yield pod, refusal.message


def _published_by(node: str, slices: Sequence[ResourceSlice]) -> list[ResourceSlice]:
    """Copies of another node's slices, in pools that are named after this node."""
    pools, copies = dict[str, str](), []
    for number, each in enumerate(slices):
        spec = each.spec
        pool = pools.setdefault(spec.pool.name, f"{node}/{len(pools)}" if pools else node)
        if spec.per_device_node_selection:
            spec = replace(spec, devices=tuple(replace(d, node_name="") for d in spec.devices))
        spec = ResourceSliceSpec(
            driver=spec.driver,
            pool=replace(spec.pool, name=pool),
            node_name=node,
            devices=spec.devices,
            shared_counters=spec.shared_counters,
        )
        metadata = Metadata(name=f"{node}-{spec.driver}-{number:03}")
        copies.append(ResourceSlice(each.api_version, each.kind, metadata, spec=spec))
    return copies


def _daemons(offers: Sequence[Offer], world: World) -> defaultdict[str, list[Pod]]:
    """What the DaemonSets would start on each template. Loading has given their warnings."""
    templates = (offer.template for offer in offers)
    empty = World([*world.all(Namespace), *world.all(DaemonSet), *templates])
    empty.admission_plugins = world.admission_plugins
    run_controllers(empty, {}, lambda _: None, Injections(world, Owners(world), {}, lambda _: None))
    pods = defaultdict(list)
    for pod in PodAdmission(world, lambda _: None).admit(empty.all(Pod)):
        pods[node_of(pod)].append(pod)
    return pods


def _unexplained(offers: Sequence[Offer], world: World, warn: Warn) -> Iterator[tuple[Offer, Pod]]:
    """Static pods, and the pods of DaemonSets that the input lacks, are judged by example."""
    on_node: defaultdict[str, dict[object, Pod]] = defaultdict(dict)
    samples: dict[Identity | None, Pod] = {}
    for pod in world.all(Pod):
        if pod.finished:
            continue
        if is_static(pod):
            on_node[pod.spec.node_name][pod.key] = pod
        elif is_per_node(pod) and not _is_known(owner := owner_of(pod), world):
            on_node[node_of(pod)][owner] = samples[owner] = pod
    if samples:
        names = sorted(f"{owner[2]}/{owner[1]}" for owner in samples if owner)
        warn(
            f"{len(names)} DaemonSet(s), such as {names[0]}, are not in the input, "
            "so their existing pods stand in for those of new nodes"
        )
    for offer in offers:
        if offer.is_existing:
            yield from ((offer, pod) for pod in on_node[offer.model.name].values())
        else:
            yield from ((offer, pod) for pod in samples.values() if _suits(pod, offer.template))


def _is_known(owner: Identity | None, world: World) -> bool:
    return owner is not None and isinstance(world.find(*owner), DaemonSet)


def _suits(pod: Pod, node: Node) -> bool:
    """The pod's node affinity names its own node, and no longer tells where else it would run."""
    return pod.spec.node_selector.items() <= node.metadata.labels.items() and all(
        taint.effect == "PreferNoSchedule" or any(t.tolerates(taint) for t in pod.spec.tolerations)
        for taint in node.spec.taints
    )


def _unpinned(pod: Pod) -> Pod:
    affinity = pod.spec.affinity
    free = replace(affinity, node_affinity=replace(affinity.node_affinity, required=None))
    return replace(
        pod,
        metadata=replace(pod.metadata, deletion_timestamp=None),
        source=replace(pod.source, generated=False),
        spec=replace(pod.spec, affinity=free),
        status=PodStatus(),
    )


def _on(pod: Pod, node: str) -> Pod:
    meta = pod.metadata
    named = replace(meta, name=f"{meta.name}-{node}", uid=meta.uid and f"{meta.uid}-{node}")
    return replace(pod, metadata=named, spec=replace(pod.spec, node_name=node))
