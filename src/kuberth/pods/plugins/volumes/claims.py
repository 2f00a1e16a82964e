"""Looking up a pod's volume claims, for the four volume plugins."""

from collections.abc import Iterator
from typing import NamedTuple

from kuberth.objects.disks import Disk
from kuberth.objects.storage import PersistentVolume, PersistentVolumeClaim, StorageClass
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.plugin import FilterPlugin
from kuberth.pods.framework.status import Refusal, Rejection

CLAIM_KINDS = tuple(v.GROUP_KIND for v in (PersistentVolumeClaim, PersistentVolume, StorageClass))


class Storage(NamedTuple):
    """What the volume plugins read of a pod."""

    namespace: str
    claims: list[tuple[str, bool]]
    """For each volume with a claim: the claim's name, and whether it is ephemeral."""
    disks: tuple[tuple[str, Disk], ...]
    pod_name: str
    """This and the uid are empty unless the pod has an ephemeral volume."""
    pod_uid: str

    def named_claims(self, lister: Lister) -> Iterator[tuple[str, PersistentVolumeClaim | None]]:
        """The claims that the pod names itself, which leaves out its ephemeral volumes."""
        for name in dict.fromkeys(name for name, is_ephemeral in self.claims if not is_ephemeral):
            yield name, lister.get(PersistentVolumeClaim, name, self.namespace)


def storage_of(pod: PodSignature) -> Storage | None:
    """None for a pod without claims or disks."""
    if not (pod.claims or pod.disks):
        return None
    meta, volumes = pod.metadata, pod.spec.volumes
    claims = [(name, bool(v.ephemeral)) for v in volumes if (name := v.claim_name(meta.name))]
    return Storage(pod.namespace, claims, pod.disks, meta.name, meta.uid)


class VolumePlugin(FilterPlugin[Storage]):
    """The base of the four volume plugins."""

    SHARES_RULES = False

    def read(self, pod: PodSignature) -> Storage | None:
        return storage_of(pod)


def refuse(lister: Lister, reason: str, detail: str = "") -> list[Rejection]:
    """The rule for a pod that no node can take until its claims change."""
    return [Refusal(lister.nodes.all, reason, detail, unresolvable=True)]


def not_found(kind: str, name: str) -> str:
    return f'{kind} "{name}" not found'
