"""A pod's wait for the volume controller, between being given a node and being bound to it."""

from collections.abc import Sequence
from typing import NamedTuple

from kuberth.objects.storage import SELECTED_NODE, PersistentVolume, PersistentVolumeClaim
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster, Update
from kuberth.pods.plugins.stock import reaching
from kuberth.pods.rules import DecisionError


class VolumeWait(NamedTuple):
    marks: Sequence[Update]
    """What the decision did to claims and volumes."""
    deadline: float

    def is_over(self, pod: PodInfo, node: str, cluster: Cluster, now: float) -> bool:
        """Raises DecisionError if the volumes will not come."""
        try:
            if node not in cluster.nodes.row:
                raise DecisionError(f'node "{node}" does not exist any more')
            ready = [self._is_ready(name, pod, node, cluster) for name in pod.traits.claims]
            if not all(ready) and now >= self.deadline:
                raise DecisionError("context deadline exceeded")
        except DecisionError as error:
            problem = f'running PreBind plugin "VolumeBinding": binding volumes: {error}'
            raise DecisionError(problem) from None
        return all(ready)

    def _is_ready(self, name: str, pod: PodInfo, node: str, cluster: Cluster) -> bool:
        world, nodes = cluster.world, cluster.nodes
        claim = world.get(PersistentVolumeClaim, name, pod.traits.namespace)
        if claim is None:
            raise DecisionError(f'persistentvolumeclaim "{name}" not found')
        if claim.spec.volume_name:
            volume = world.get(PersistentVolume, claim.spec.volume_name)
            if volume is None:
                return False
            if not reaching(volume.spec.node_affinity.required, nodes)[nodes.row[node]]:
                raise DecisionError(
                    f'pv "{volume.name}" node affinity doesn\'t match node "{node}"'
                )
            return claim.is_bound
        marked = (each for _, each in self.marks if isinstance(each, PersistentVolume))
        for chosen in (each for each in marked if each.is_reserved_for(claim)):
            volume = world.get(PersistentVolume, chosen.name)
            if volume is None or not volume.is_reserved_for(claim):
                raise DecisionError(f'ClaimRef got reset for pv "{chosen.name}"')
            return False
        # A provisioner that cannot serve the node takes the mark off, to ask for another.
        if claim.metadata.annotations.get(SELECTED_NODE) != node:
            raise DecisionError(f'provisioning failed for PVC "{name}"')
        return False


def has_unbound_claims(pod: PodInfo, cluster: Cluster) -> bool:
    traits = pod.traits
    claims = (cluster.world.get(PersistentVolumeClaim, n, traits.namespace) for n in traits.claims)
    return any(claim and not claim.is_bound for claim in claims)
