"""A pod goes where its bound volumes can be reached, and where its other claims can be served."""

from collections.abc import Iterator, Sequence

from kuberth.objects.pod import Pod
from kuberth.objects.storage import PersistentVolume, PersistentVolumeClaim, StorageClass
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.plugins.claims import not_found, refuse
from kuberth.pods.plugins.late_binding import LateBinding
from kuberth.pods.plugins.migration import affinities
from kuberth.pods.plugins.stock import reaching
from kuberth.pods.rules import Args, Check, FilterPlugin, PluginArgs, Rejection, ReservePlugin
from kuberth.pods.view import View


class VolumeBindingArgs(PluginArgs, frozen=True):
    bind_timeout_seconds: int = 600
    shape: tuple[Args, ...] = ()

    def __post_init__(self) -> None:
        if self.shape:
            raise ValueError("shape: needs StorageCapacityScoring, which is not modelled")


class VolumeBinding(FilterPlugin, ReservePlugin):
    ARGS = VolumeBindingArgs
    GIVES_EVERY_REASON = True

    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> Sequence[Rejection] | Check:
        claims = []
        for name, volume in pod.traits.claims.items():
            claim = cluster.world.get(PersistentVolumeClaim, name, pod.traits.namespace)
            if claim is None:
                return refuse(cluster, _missing(name, volume.ephemeral is not None))
            if problem := _unusable(claim, pod.pod if volume.ephemeral else None):
                return refuse(cluster, problem)
            claims.append(claim)
        unbound = [claim for claim in claims if not claim.is_bound]
        for claim in unbound:
            if problem := _why_not_late(claim, cluster):
                reason = "pod has unbound immediate PersistentVolumeClaims"
                return refuse(cluster, reason, f"the claim {claim.name} is not bound: {problem}")
        out_of_reach = list(_out_of_reach([claim for claim in claims if claim.is_bound], cluster))

        def check(pod: PodInfo, view: View) -> list[Rejection]:
            return out_of_reach + LateBinding(_waiting(pod, cluster), cluster).rejections

        return check if unbound else out_of_reach

    def reserve(self, pod: PodInfo, cluster: Cluster, row: int) -> None:
        if pod.traits.claims and (claims := _waiting(pod, cluster)):
            LateBinding(claims, cluster).commit(row)


def _waiting(pod: PodInfo, cluster: Cluster) -> list[PersistentVolumeClaim]:
    """Looked up afresh, as another pod's placement may have tied a shared claim to a node.

    A claim that two volumes name comes twice, since kube-scheduler seeks storage for each.
    """
    names = filter(None, (volume.claim_name(pod.pod.name) for volume in pod.pod.spec.volumes))
    claims = (cluster.world.get(PersistentVolumeClaim, n, pod.traits.namespace) for n in names)
    return [claim for claim in claims if claim and not claim.is_bound]


def _missing(name: str, ephemeral: bool) -> str:
    if ephemeral:
        return (
            f'waiting for ephemeral volume controller to create the persistentvolumeclaim "{name}"'
        )
    return not_found("persistentvolumeclaim", name)


def _unusable(claim: PersistentVolumeClaim, owner: Pod | None) -> str | None:
    subject = f'persistentvolumeclaim "{claim.name}"'
    if claim.status.phase == "Lost":
        return f'{subject} bound to non-existent persistentvolume "{claim.spec.volume_name}"'
    if claim.metadata.deletion_timestamp:
        return f"{subject} is being deleted"
    if owner:
        ref = claim.metadata.controller
        if not ref or (
            ref.uid != owner.metadata.uid if owner.metadata.uid else ref.name != owner.name
        ):
            return f"PVC {claim.key} was not created for pod {owner.key} (pod is not owner)"
    return None


def _why_not_late(claim: PersistentVolumeClaim, cluster: Cluster) -> str | None:
    if claim.spec.volume_name:
        return f"it waits for the volume {claim.spec.volume_name}"
    if not claim.class_name:
        return "it has no StorageClass, and no volume serves it"
    storage_class = cluster.world.get(StorageClass, claim.class_name)
    if storage_class is None:
        return f"its StorageClass {claim.class_name} is not in the input"
    return None if storage_class.binds_late else f"{claim.class_name} has not served it yet"


def _out_of_reach(claims: list[PersistentVolumeClaim], cluster: Cluster) -> Iterator[Rejection]:
    reachable = cluster.nodes.all
    for claim in claims:
        name = claim.spec.volume_name
        volume = cluster.world.get(PersistentVolume, name)
        if volume is None:
            reason = "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"
            yield Rejection(reachable, reason, f"the volume {name} does not exist", lasting=True)
            return
        for nodes, required in affinities(volume, cluster):
            beyond = nodes > reaching(required, cluster.nodes)
            reachable = reachable > beyond
            yield Rejection(
                beyond,
                "node(s) didn't match PersistentVolume's node affinity",
                f"cannot reach the volume {name}, which needs {required}",
                lasting=True,
            )
