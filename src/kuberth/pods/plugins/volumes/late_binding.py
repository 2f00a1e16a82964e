"""Claims that wait for their first pod: which volume each would get, on every node at once."""

from collections.abc import Iterator

from msgspec.structs import replace

from kuberth.framework.columns import Mask, Rows
from kuberth.objects.meta import Object
from kuberth.objects.selectors import NodeRequirement
from kuberth.objects.storage import (
    SELECTED_NODE,
    ClaimReference,
    CSIDriver,
    PersistentVolumeClaim,
    StorageClass,
)
from kuberth.pods.cache.lister import Lister
from kuberth.pods.framework.status import Rejection
from kuberth.pods.plugins.volumes.available import NO_VOLUME, AvailableVolumes, Capacities

_UNSERVED = "node(s) didn't find available persistent volumes to bind"
_NO_SPACE = "node(s) did not have enough free storage"


class LateBinding:
    """Chooses a volume or provisioning for each claim on each node, the smallest claim first."""

    def __init__(self, claims: list[PersistentVolumeClaim], lister: Lister) -> None:
        self._lister = lister
        self._available = lister.index(AvailableVolumes)
        self._open = lister.nodes.all
        self._choices: list[tuple[PersistentVolumeClaim, Rows]] = []
        self.rejections: list[Rejection] = []

        started = [claim for claim in claims if SELECTED_NODE in claim.metadata.annotations]
        for claim in started:
            node = claim.metadata.annotations[SELECTED_NODE]
            detail = f"is not {node}, where the claim {claim.name} is being provisioned"
            self._reject(~lister.nodes.named([node]), _UNSERVED, detail)
        for claim in started:
            self._provision(claim, lister.nodes.all)
        for claim in sorted((c for c in claims if c not in started), key=lambda c: c.size):
            choice = self._available.smallest(claim, [taken for _, taken in self._choices])
            self._choices.append((claim, choice))
            self._provision(claim, choice == NO_VOLUME)

    def marked(self, row: int) -> Iterator[Object]:
        """The claims and volumes as kube-scheduler marks them, once the pod has this node."""
        firsts = {claim.name: (claim, choice) for claim, choice in reversed(self._choices)}
        for claim, choice in firsts.values():
            meta = claim.metadata
            if choice[row] == NO_VOLUME:
                annotations = meta.annotations | {SELECTED_NODE: self._lister.nodes.names[row]}
                yield replace(claim, metadata=replace(meta, annotations=annotations))
            else:
                volume = self._available.volume(int(choice[row]))
                ref = ClaimReference(meta.namespace, meta.name, meta.uid)
                yield replace(volume, spec=replace(volume.spec, claim_ref=ref))

    def _reject(self, where: Mask, reason: str, detail: str) -> None:
        """A node is rejected for its first problem alone."""
        self.rejections.append(Rejection(where & self._open, reason, detail, unresolvable=True))
        self._open = self._open & ~where

    def _provision(self, claim: PersistentVolumeClaim, needed: Mask) -> None:
        lister = self._lister
        storage_class = lister.get(StorageClass, claim.class_name or "")
        if storage_class is None or not storage_class.provisions:
            self._reject(needed, _UNSERVED, f"has no free volume for the claim {claim.name}")
            return
        detail = f"is outside the allowedTopologies of {storage_class.name}"
        self._reject(needed & ~_allowed(storage_class, lister), _UNSERVED, detail)

        driver = lister.get(CSIDriver, storage_class.provisioner)
        if driver and driver.spec.storage_capacity and "storage" in claim.spec.resources.requests:
            roomy = self._lister.index(Capacities).holding(storage_class.name, claim.size)
            detail = f"has too little {storage_class.name} storage for the claim {claim.name}"
            self._reject(needed & ~roomy, _NO_SPACE, detail)


def _allowed(storage_class: StorageClass, lister: Lister) -> Mask:
    if not storage_class.allowed_topologies:
        return lister.nodes.all
    allowed = lister.nodes.none.copy()
    for term in storage_class.allowed_topologies:
        wanted = term.match_label_expressions
        if wanted and all(each.values for each in wanted):
            allowed |= lister.labels.passing(NodeRequirement(e.key, "In", e.values) for e in wanted)
    return allowed
