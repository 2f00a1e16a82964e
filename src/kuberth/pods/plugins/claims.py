"""Looking up a pod's volume claims, for the four volume plugins."""

from collections.abc import Iterator

from kuberth.objects.storage import PersistentVolumeClaim
from kuberth.pods.cluster import Cluster
from kuberth.pods.rules import Refusal, Rejection
from kuberth.pods.traits import Traits


def named_claims(
    traits: Traits, cluster: Cluster
) -> Iterator[tuple[str, PersistentVolumeClaim | None]]:
    """The claims that the pod names itself, which leaves out its ephemeral volumes."""
    for name, volume in traits.claims.items():
        if volume.persistent_volume_claim:
            yield name, cluster.world.get(PersistentVolumeClaim, name, traits.namespace)


def refuse(cluster: Cluster, reason: str, detail: str = "") -> list[Rejection]:
    return [Refusal(cluster.nodes.all, reason, detail, lasting=True)]


def not_found(kind: str, name: str) -> str:
    return f'{kind} "{name}" not found'
