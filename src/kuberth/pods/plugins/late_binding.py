"""Claims that wait for their first pod: which volume each would get, on every node at once."""

from collections import defaultdict

import numpy as np
from msgspec.structs import replace

from kuberth.framework.columns import Mask, Rows
from kuberth.objects.selectors import NodeRequirement, NodeSelector, selector_of
from kuberth.objects.storage import (
    SELECTED_NODE,
    ClaimReference,
    CSIDriver,
    CSIStorageCapacity,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
)
from kuberth.pods.cluster import Cluster
from kuberth.pods.nodes import NodeTable
from kuberth.pods.rules import Rejection

_NO_VOLUME = "node(s) didn't find available persistent volumes to bind"
_NO_SPACE = "node(s) did not have enough free storage"
_PROVISION = -1


def reaching(required: NodeSelector | None, nodes: NodeTable) -> Mask:
    """kube-scheduler matches a volume's affinity on labels alone, so field terms always hold."""
    if required is None:
        return nodes.all
    reach = nodes.none.copy()
    for term in required.node_selector_terms:
        if term.match_expressions or term.match_fields:
            reach |= nodes.labels.passing(term.match_expressions)
    return reach


class Stock:
    """The volumes and the spare capacity of each class, with the nodes that can reach them."""

    def __init__(self, cluster: Cluster) -> None:
        self._nodes = cluster.nodes
        self.volumes: defaultdict[str, list[str]] = defaultdict(list)
        self.capacities: defaultdict[str, list[CSIStorageCapacity]] = defaultdict(list)
        self._reach: dict[NodeSelector | str | None, Rows] = {}
        for volume in sorted(cluster.world.all(PersistentVolume), key=lambda v: (v.size, v.name)):
            if not _is_in_use(volume, cluster):
                self.volumes[volume.class_name].append(volume.name)
        for capacity in cluster.world.all(CSIStorageCapacity):
            self.capacities[capacity.storage_class_name].append(capacity)

    def reaching_volume(self, volume: PersistentVolume) -> Rows:
        key = volume.spec.node_affinity.required
        if key not in self._reach:
            self._reach[key] = np.flatnonzero(reaching(key, self._nodes))
        return self._reach[key]

    def reaching_capacity(self, capacity: CSIStorageCapacity) -> Rows:
        if capacity.key not in self._reach:
            requirements = selector_of(capacity.node_topology).requirements
            self._reach[capacity.key] = np.flatnonzero(self._nodes.labels.passing(requirements))
        return self._reach[capacity.key]


def _is_in_use(volume: PersistentVolume, cluster: Cluster) -> bool:
    ref = volume.spec.claim_ref
    claim = cluster.world.get(PersistentVolumeClaim, ref.name, ref.namespace) if ref else None
    return claim is not None and claim.is_bound


class LateBinding:
    def __init__(self, claims: list[PersistentVolumeClaim], cluster: Cluster) -> None:
        self._cluster = cluster
        self._stock = cluster.derived(Stock)
        self._open = cluster.nodes.all
        self._volumes: dict[str, int] = {}
        self._choices: list[tuple[PersistentVolumeClaim, Rows]] = []
        self.rejections: list[Rejection] = []

        started = [claim for claim in claims if SELECTED_NODE in claim.metadata.annotations]
        for claim in started:
            node = claim.metadata.annotations[SELECTED_NODE]
            detail = f"is not {node}, where the claim {claim.name} is being provisioned"
            self._reject(~cluster.nodes.named([node]), _NO_VOLUME, detail)
        for claim in started:
            self._provision(claim, cluster.nodes.all)
        for claim in sorted((c for c in claims if c not in started), key=lambda c: c.size):
            choice = self._match(claim)
            self._choices.append((claim, choice))
            self._provision(claim, choice == _PROVISION)

    def commit(self, row: int) -> None:
        """Make the marks that kube-scheduler leaves for the volume controller."""
        cluster, names = self._cluster, list(self._volumes)
        for claim, choice in self._choices:
            meta = claim.metadata
            if choice[row] == _PROVISION:
                annotations = meta.annotations | {SELECTED_NODE: cluster.nodes.names[row]}
                cluster.update(replace(claim, metadata=replace(meta, annotations=annotations)))
            elif volume := cluster.world.get(PersistentVolume, names[choice[row]]):
                ref = ClaimReference(meta.namespace, meta.name, meta.uid)
                cluster.update(replace(volume, spec=replace(volume.spec, claim_ref=ref)))

    def _reject(self, where: Mask, reason: str, detail: str) -> None:
        """A node is rejected for its first problem alone."""
        self.rejections.append(Rejection(where & self._open, reason, detail, lasting=True))
        self._open = self._open & ~where

    def _match(self, claim: PersistentVolumeClaim) -> Rows:
        """For each node, the smallest volume that it reaches and no earlier claim has taken."""
        world = self._cluster.world
        names = self._stock.volumes.get(claim.class_name or "", ())
        serving = [v for n in names if (v := world.get(PersistentVolume, n)) and v.can_serve(claim)]
        reserved = [volume for volume in serving if volume.spec.claim_ref]
        choice = np.full(len(self._open), _PROVISION)
        for volume in reversed(reserved[:1] or serving):
            rows = self._stock.reaching_volume(volume)
            number = self._volumes.setdefault(volume.name, len(self._volumes))
            for _, taken in self._choices:
                rows = rows[taken[rows] != number]
            choice[rows] = number
        return choice

    def _provision(self, claim: PersistentVolumeClaim, needed: Mask) -> None:
        world, nodes = self._cluster.world, self._cluster.nodes
        storage_class = world.get(StorageClass, claim.class_name or "")
        if storage_class is None or not storage_class.provisions:
            self._reject(needed, _NO_VOLUME, f"has no free volume for the claim {claim.name}")
            return
        detail = f"is outside the allowedTopologies of {storage_class.name}"
        self._reject(needed & ~_allowed(storage_class, nodes), _NO_VOLUME, detail)

        driver = world.get(CSIDriver, storage_class.provisioner)
        if driver and driver.spec.storage_capacity and "storage" in claim.spec.resources.requests:
            roomy = nodes.none.copy()
            for capacity in self._stock.capacities.get(storage_class.name, ()):
                if capacity.holds(claim.size):
                    roomy[self._stock.reaching_capacity(capacity)] = True
            detail = f"has too little {storage_class.name} storage for the claim {claim.name}"
            self._reject(needed & ~roomy, _NO_SPACE, detail)


def _allowed(storage_class: StorageClass, nodes: NodeTable) -> Mask:
    if not storage_class.allowed_topologies:
        return nodes.all
    allowed = nodes.none.copy()
    for term in storage_class.allowed_topologies:
        wanted = term.match_label_expressions
        if wanted and all(each.values for each in wanted):
            allowed |= nodes.labels.passing(NodeRequirement(e.key, "In", e.values) for e in wanted)
    return allowed
