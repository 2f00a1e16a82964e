"""A volume that is labelled with its zone or region needs a node there."""

from collections.abc import Iterator

from kuberth.objects.node import OLD_REGION, OLD_ZONE, REGION, ZONE
from kuberth.objects.storage import PersistentVolume, PersistentVolumeClaim, StorageClass
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.nodes import NodeTable
from kuberth.pods.plugins.claims import named_claims, not_found, refuse
from kuberth.pods.rules import FilterPlugin, Rejection

# Each label of a volume, and the one that a node may have in its place.
_LABELS = {OLD_ZONE: ZONE, OLD_REGION: REGION, ZONE: ZONE, REGION: REGION}


class VolumeZone(FilterPlugin):
    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> list[Rejection]:
        rejections: list[Rejection] = []
        for name, claim in named_claims(pod.traits, cluster):
            if claim is None:
                return refuse(cluster, not_found("persistentvolumeclaim", name))
            if not claim.spec.volume_name:
                if problem := _why_unbound(claim, cluster):
                    return refuse(cluster, problem, f"the claim {name} has no volume yet")
            elif volume := cluster.world.get(PersistentVolume, claim.spec.volume_name):
                rejections.extend(_outside(volume, cluster.nodes))
            else:
                return refuse(cluster, not_found("persistentvolume", claim.spec.volume_name))
        return rejections


def _why_unbound(claim: PersistentVolumeClaim, cluster: Cluster) -> str | None:
    """Nothing is wrong with a claim that waits for its first pod."""
    if not claim.class_name:
        return "PersistentVolumeClaim had no pv name and storageClass name"
    storage_class = cluster.world.get(StorageClass, claim.class_name)
    if storage_class is None:
        return not_found("storageclass.storage.k8s.io", claim.class_name)
    return None if storage_class.binds_late else "PersistentVolume had no name"


def _outside(volume: PersistentVolume, nodes: NodeTable) -> Iterator[Rejection]:
    for key, current in _LABELS.items():
        places = [part.strip() for part in volume.metadata.labels.get(key, "").split("__")]
        if not all(places):
            continue
        same, newer = nodes.labels[key], nodes.labels[current]
        inside = same.among(places) | (~same.present & newer.among(places))
        # A node without any of these labels is taken to be in a cluster of one zone.
        placed = nodes.none.copy()
        for label in _LABELS:
            placed |= nodes.labels[label].present
        yield Rejection(
            placed & ~inside,
            "node(s) had no available volume zone",
            f"is outside {', '.join(places)}, where the volume {volume.name} is",
            lasting=True,
        )
