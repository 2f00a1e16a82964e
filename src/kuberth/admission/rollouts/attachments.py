"""The attach-detach controller's rule that a ReadWriteOnce volume is on one node at a time.

The scheduler does not know it, so a surge pod can get a node on which it never starts.
"""

from collections import defaultdict

from kuberth.admission.rollouts.rollout import Replica
from kuberth.objects.storage import CSIDriver, PersistentVolume, PersistentVolumeClaim, StorageClass
from kuberth.objects.world import World


class Attachments:
    """Which of the change's pods have the volume of each claim."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._holders = defaultdict[tuple[str, str], set[Replica]](set)

    def obstacle(self, replica: Replica) -> str:
        """Return a claim of the pod whose volume is confined to another node, or ""."""
        for key in _claims(replica):
            is_elsewhere = any(each.node not in ("", replica.node) for each in self._holders[key])
            if is_elsewhere and self._is_exclusive(*key):
                return key[0]
        return ""

    def attach(self, replica: Replica) -> None:
        for key in _claims(replica):
            self._holders[key].add(replica)

    def detach(self, replica: Replica) -> None:
        for key in _claims(replica):
            self._holders[key].discard(replica)

    def _is_exclusive(self, name: str, namespace: str) -> bool:
        """Return whether a CSI driver attaches the claim's volume, and to one node only."""
        world = self._world
        if (claim := world.get(PersistentVolumeClaim, name, namespace)) is None:
            return False
        if volume := world.get(PersistentVolume, claim.spec.volume_name):
            modes, driver = (
                volume.spec.access_modes,
                volume.spec.csi.driver if volume.spec.csi else "",
            )
        else:
            storage = world.get(StorageClass, claim.class_name or "")
            modes, driver = claim.spec.access_modes, storage.provisioner if storage else ""
        if not driver or {"ReadWriteMany", "ReadOnlyMany"}.intersection(modes):
            return False
        described = world.get(CSIDriver, driver)
        return described is None or described.spec.attach_required


def _claims(replica: Replica) -> list[tuple[str, str]]:
    sources = (each.persistent_volume_claim for each in replica.pod.spec.volumes)
    return [(each.claim_name, replica.pod.namespace) for each in sources if each]
