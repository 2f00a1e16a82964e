"""Claims that wait for their first pod: which volume each would get, on every node at once."""

from msgspec.structs import replace

from kuberth.framework.columns import Mask, Rows
from kuberth.objects.selectors import NodeRequirement
from kuberth.objects.storage import SELECTED_NODE, CSIDriver, PersistentVolumeClaim, StorageClass
from kuberth.pods.cluster import Cluster
from kuberth.pods.nodes import NodeTable
from kuberth.pods.plugins.stock import NO_VOLUME, Capacities, Stock
from kuberth.pods.rules import Rejection

_UNSERVED = "node(s) didn't find available persistent volumes to bind"
_NO_SPACE = "node(s) did not have enough free storage"


class LateBinding:
    def __init__(self, claims: list[PersistentVolumeClaim], cluster: Cluster) -> None:
        self._cluster = cluster
        self._stock = cluster.derived(Stock)
        self._open = cluster.nodes.all
        self._choices: list[tuple[PersistentVolumeClaim, Rows]] = []
        self.rejections: list[Rejection] = []

        started = [claim for claim in claims if SELECTED_NODE in claim.metadata.annotations]
        for claim in started:
            node = claim.metadata.annotations[SELECTED_NODE]
            detail = f"is not {node}, where the claim {claim.name} is being provisioned"
            self._reject(~cluster.nodes.named([node]), _UNSERVED, detail)
        for claim in started:
            self._provision(claim, cluster.nodes.all)
        for claim in sorted((c for c in claims if c not in started), key=lambda c: c.size):
            choice = self._stock.smallest(claim, [taken for _, taken in self._choices])
            self._choices.append((claim, choice))
            self._provision(claim, choice == NO_VOLUME)

    def commit(self, row: int) -> None:
        """Make the marks that kube-scheduler leaves for the volume controller."""
        cluster = self._cluster
        firsts = {claim.name: (claim, choice) for claim, choice in reversed(self._choices)}
        for claim, choice in firsts.values():
            meta = claim.metadata
            if choice[row] == NO_VOLUME:
                annotations = meta.annotations | {SELECTED_NODE: cluster.nodes.names[row]}
                cluster.update(replace(claim, metadata=replace(meta, annotations=annotations)))
            else:
                self._stock.take(int(choice[row]), claim)

    def _reject(self, where: Mask, reason: str, detail: str) -> None:
        """A node is rejected for its first problem alone."""
        self.rejections.append(Rejection(where & self._open, reason, detail, lasting=True))
        self._open = self._open & ~where

    def _provision(self, claim: PersistentVolumeClaim, needed: Mask) -> None:
        world, nodes = self._cluster.world, self._cluster.nodes
        storage_class = world.get(StorageClass, claim.class_name or "")
        if storage_class is None or not storage_class.provisions:
            self._reject(needed, _UNSERVED, f"has no free volume for the claim {claim.name}")
            return
        detail = f"is outside the allowedTopologies of {storage_class.name}"
        self._reject(needed & ~_allowed(storage_class, nodes), _UNSERVED, detail)

        driver = world.get(CSIDriver, storage_class.provisioner)
        if driver and driver.spec.storage_capacity and "storage" in claim.spec.resources.requests:
            roomy = self._cluster.derived(Capacities).holding(storage_class.name, claim.size)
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
