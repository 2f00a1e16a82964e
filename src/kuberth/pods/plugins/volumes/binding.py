"""A pod goes where its bound volumes can be reached, and where its other claims can be served."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from kuberth.objects.meta import Object
from kuberth.objects.storage import (
    CSIDriver,
    CSINode,
    CSIStorageCapacity,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
)
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.view import View
from kuberth.pods.framework.plugin import (
    Args,
    FilterRule,
    PluginArgs,
    ReservePlugin,
    Wait,
)
from kuberth.pods.framework.status import Rejection
from kuberth.pods.plugins.volumes.available import reaching
from kuberth.pods.plugins.volumes.claims import (
    CLAIM_KINDS,
    Storage,
    VolumePlugin,
    not_found,
    refuse,
)
from kuberth.pods.plugins.volumes.late_binding import LateBinding
from kuberth.pods.plugins.volumes.migration import affinities
from kuberth.pods.plugins.volumes.waiting import volumes_are_bound


class VolumeBindingArgs(PluginArgs, frozen=True):
    bind_timeout_seconds: int = 600
    shape: tuple[Args, ...] = ()

    def __post_init__(self) -> None:
        if self.shape:
            raise ValueError("shape: needs StorageCapacityScoring, which is not modelled")


class VolumeBinding(VolumePlugin, ReservePlugin[Storage]):
    ARGS = VolumeBindingArgs
    KINDS = (*CLAIM_KINDS, *(v.GROUP_KIND for v in (CSIDriver, CSINode, CSIStorageCapacity)))
    GIVES_EVERY_REASON = True
    args: VolumeBindingArgs

    def prepare_filter(self, wanted: Storage, lister: Lister) -> FilterRule:
        claims = []
        for name, is_ephemeral in dict(wanted.claims).items():
            claim = lister.get(PersistentVolumeClaim, name, wanted.namespace)
            if claim is None:
                return refuse(lister, _missing(name, is_ephemeral))
            if problem := _unusable(claim, wanted if is_ephemeral else None):
                return refuse(lister, problem)
            claims.append(claim)
        unbound = [claim for claim in claims if not claim.is_bound]
        for claim in unbound:
            if problem := _why_not_late(claim, lister):
                reason = "pod has unbound immediate PersistentVolumeClaims"
                return refuse(lister, reason, f"the claim {claim.name} is not bound: {problem}")
        out_of_reach = list(_out_of_reach([claim for claim in claims if claim.is_bound], lister))

        def check(requests: PodRequests, view: View) -> list[Rejection]:
            return out_of_reach + LateBinding(_unbound(wanted, lister), lister).rejections

        return check if unbound else out_of_reach

    def reserve(self, wanted: Storage, lister: Lister, row: int) -> Iterable[Object]:
        claims = _unbound(wanted, lister)
        return LateBinding(claims, lister).marked(row) if claims else ()

    def wait(
        self, wanted: Storage, lister: Lister, node: str, changed: Sequence[Object]
    ) -> Wait | None:
        if not _unbound(wanted, lister):
            return None
        is_over = partial(volumes_are_bound, wanted, lister, node, changed)
        return Wait(is_over, self.args.bind_timeout_seconds)


def _unbound(pod: Storage, lister: Lister) -> list[PersistentVolumeClaim]:
    """The pod's unbound claims as they are now: another pod may have tied one to a node.

    A claim that two volumes name comes twice, since kube-scheduler seeks storage for each.
    """
    claims = (lister.get(PersistentVolumeClaim, name, pod.namespace) for name, _ in pod.claims)
    return [claim for claim in claims if claim and not claim.is_bound]


def _missing(name: str, ephemeral: bool) -> str:
    if ephemeral:
        return (
            f'waiting for ephemeral volume controller to create the persistentvolumeclaim "{name}"'
        )
    return not_found("persistentvolumeclaim", name)


def _unusable(claim: PersistentVolumeClaim, owner: Storage | None) -> str | None:
    subject = f'persistentvolumeclaim "{claim.name}"'
    if claim.status.phase == "Lost":
        return f'{subject} bound to non-existent persistentvolume "{claim.spec.volume_name}"'
    if claim.metadata.deletion_timestamp:
        return f"{subject} is being deleted"
    if owner:
        ref = claim.metadata.controller
        if not ref or (ref.uid != owner.pod_uid if owner.pod_uid else ref.name != owner.pod_name):
            pod = f"{owner.namespace}/{owner.pod_name}"
            return f"PVC {claim.key} was not created for pod {pod} (pod is not owner)"
    return None


def _why_not_late(claim: PersistentVolumeClaim, lister: Lister) -> str | None:
    if claim.spec.volume_name:
        return f"it waits for the volume {claim.spec.volume_name}"
    if not claim.class_name:
        return "it has no StorageClass, and no volume serves it"
    storage_class = lister.get(StorageClass, claim.class_name)
    if storage_class is None:
        return f"its StorageClass {claim.class_name} is not in the input"
    return None if storage_class.binds_late else f"{claim.class_name} has not served it yet"


def _out_of_reach(claims: list[PersistentVolumeClaim], lister: Lister) -> Iterator[Rejection]:
    reachable = lister.nodes.all
    for claim in claims:
        name = claim.spec.volume_name
        volume = lister.get(PersistentVolume, name)
        if volume is None:
            reason = "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"
            yield Rejection(
                reachable, reason, f"the volume {name} does not exist", unresolvable=True
            )
            return
        for nodes, required in affinities(volume, lister):
            beyond = nodes & ~reaching(required, lister)
            reachable = reachable & ~beyond
            yield Rejection(
                beyond,
                "node(s) didn't match PersistentVolume's node affinity",
                f"cannot reach the volume {name}, which needs {required}",
                unresolvable=True,
            )
