"""A pod's wait for the volume controller, between being given a node and being bound to it."""

from collections.abc import Sequence

from kuberth.objects.meta import Object
from kuberth.objects.storage import SELECTED_NODE, PersistentVolume, PersistentVolumeClaim
from kuberth.pods.cache.lister import Lister
from kuberth.pods.framework.status import DecisionError
from kuberth.pods.plugins.volumes.available import reaching
from kuberth.pods.plugins.volumes.claims import Storage


def volumes_are_bound(
    pod: Storage, lister: Lister, node: str, marked: Sequence[Object], is_late: bool
) -> bool:
    """Whether all the pod's claims have volumes. It raises DecisionError if they will not come.

    `marked` holds the claims and volumes as the decision left them.
    """
    try:
        if node not in lister.nodes.row:
            raise DecisionError(f'node "{node}" does not exist any more')
        ready = [_is_bound(name, pod.namespace, lister, node, marked) for name, _ in pod.claims]
        if is_late and not all(ready):
            raise DecisionError("context deadline exceeded")
    except DecisionError as error:
        problem = f'running PreBind plugin "VolumeBinding": binding volumes: {error}'
        raise DecisionError(problem) from None
    return all(ready)


def _is_bound(
    name: str, namespace: str, lister: Lister, node: str, marked: Sequence[Object]
) -> bool:
    claim = lister.get(PersistentVolumeClaim, name, namespace)
    if claim is None:
        raise DecisionError(f'persistentvolumeclaim "{name}" not found')
    if claim.spec.volume_name:
        volume = lister.get(PersistentVolume, claim.spec.volume_name)
        if volume is None:
            return False
        if not reaching(volume.spec.node_affinity.required, lister)[lister.nodes.row[node]]:
            raise DecisionError(f'pv "{volume.name}" node affinity doesn\'t match node "{node}"')
        return claim.is_bound
    for chosen in marked:
        if isinstance(chosen, PersistentVolume) and chosen.is_reserved_for(claim):
            volume = lister.get(PersistentVolume, chosen.name)
            if volume is None or not volume.is_reserved_for(claim):
                raise DecisionError(f'ClaimRef got reset for pv "{chosen.name}"')
            return False
    # A provisioner that cannot serve the node takes the mark off, to ask for another.
    if claim.metadata.annotations.get(SELECTED_NODE) != node:
        raise DecisionError(f'provisioning failed for PVC "{name}"')
    return False
