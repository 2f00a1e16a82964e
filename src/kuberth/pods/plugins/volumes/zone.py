"""A volume that is labelled with its zone or region needs a node there."""

from collections.abc import Iterator

from kuberth.objects.node import OLD_REGION, OLD_ZONE, REGION, ZONE
from kuberth.objects.storage import PersistentVolume, PersistentVolumeClaim, StorageClass
from kuberth.pods.cache.lister import Lister
from kuberth.pods.framework.status import Rejection
from kuberth.pods.plugins.volumes.claims import (
    CLAIM_KINDS,
    Storage,
    VolumePlugin,
    not_found,
    refuse,
)

# Each label of a volume, and the one that a node may have in its place.
_LABELS = {OLD_ZONE: ZONE, OLD_REGION: REGION, ZONE: ZONE, REGION: REGION}


class VolumeZone(VolumePlugin):
    KINDS = CLAIM_KINDS

    def prepare_filter(self, wanted: Storage, lister: Lister) -> list[Rejection]:
        rejections: list[Rejection] = []
        for name, claim in wanted.named_claims(lister):
            if claim is None:
                return refuse(lister, not_found("persistentvolumeclaim", name))
            if not claim.spec.volume_name:
                if problem := _why_unbound(claim, lister):
                    return refuse(lister, problem, f"the claim {name} has no volume yet")
            elif volume := lister.get(PersistentVolume, claim.spec.volume_name):
                rejections.extend(_outside(volume, lister))
            else:
                return refuse(lister, not_found("persistentvolume", claim.spec.volume_name))
        return rejections


def _why_unbound(claim: PersistentVolumeClaim, lister: Lister) -> str | None:
    """Nothing is wrong with a claim that waits for its first pod."""
    if not claim.class_name:
        return "PersistentVolumeClaim had no pv name and storageClass name"
    storage_class = lister.get(StorageClass, claim.class_name)
    if storage_class is None:
        return not_found("storageclass.storage.k8s.io", claim.class_name)
    return None if storage_class.binds_late else "PersistentVolume had no name"


def _outside(volume: PersistentVolume, lister: Lister) -> Iterator[Rejection]:
    for key, current in _LABELS.items():
        if key not in volume.metadata.labels:
            continue
        places = [part.strip() for part in volume.metadata.labels[key].split("__")]
        if not all(places):
            continue
        same, newer = lister.labels[key], lister.labels[current]
        inside = same.among(places) | (~same.present & newer.among(places))
        # A node without any of these labels is taken to be in a cluster of one zone.
        placed = lister.nodes.none.copy()
        for label in _LABELS:
            placed |= lister.labels[label].present
        yield Rejection(
            placed & ~inside,
            "node(s) had no available volume zone",
            f"is outside {', '.join(places)}, where the volume {volume.name} is",
            unresolvable=True,
        )
