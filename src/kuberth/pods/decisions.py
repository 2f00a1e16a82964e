"""The result for a pod, in the form that users see."""

from collections.abc import Sequence

from kuberth.framework.answers import AllocatedDevice, Decision
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import GPU
from kuberth.pods.plugins.devices.claims import claims_of
from kuberth.pods.pools.table import Pools


def decision_of(
    pod: PodInfo, row: int, victims: Sequence[PodInfo], cache: Cache, pools: Pools
) -> Decision:
    """For a pod that has a node. Call it while the pod is bound there, so that it has its GPUs."""
    meta, node, home = pod.pod.metadata, cache.nodes.names[row], pools.home(pod.signature)
    host = None if home is None else pools.of_node[row]
    gpus, its = cache.gpus.of.get(pod, ()), pod.signature
    devices = _devices(pod, cache) if its.spec.resource_claims or its.extended else ()
    if devices and not cache.nodes.allocatable(GPU)[row]:
        gpus = ()
    return Decision(
        namespace=meta.namespace,
        name=meta.name,
        node=node,
        nominated_node=node if victims else None,
        victims=tuple([victim.pod.key for victim in victims]) if victims else (),
        gpus=gpus,
        pool=None if home is None else pools.names[home],
        lender=None if host is None or host == home else pools.names[host],
        devices=devices,
    )


def _devices(pod: PodInfo, cache: Cache) -> tuple[AllocatedDevice, ...]:
    return tuple(
        AllocatedDevice(
            claim=claim.name, request=r.request, driver=r.driver, pool=r.pool, device=r.device
        )
        for claim in claims_of(pod.pod, cache.world)
        if claim.status.allocation
        for r in claim.status.allocation.devices.results
    )


def refusal_of(pod: PodInfo, message: str, pools: Pools) -> Decision:
    """For a pod that has no node."""
    meta, home = pod.pod.metadata, pools.home(pod.signature)
    pool = None if home is None else pools.names[home]
    return Decision(namespace=meta.namespace, name=meta.name, message=message, pool=pool)
