"""The result for a pod, in the form that users see."""

from collections.abc import Sequence

from kuberth.framework.answers import Decision
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.pools.table import Pools


def decision_of(
    pod: PodInfo, row: int, victims: Sequence[PodInfo], cache: Cache, pools: Pools
) -> Decision:
    """For a pod that has a node. Call it while the pod is bound there, so that it has its GPUs."""
    meta, node, home = pod.pod.metadata, cache.nodes.names[row], pools.home(pod.signature)
    host = None if home is None else pools.of_node[row]
    return Decision(
        namespace=meta.namespace,
        name=meta.name,
        node=node,
        nominated_node=node if victims else None,
        victims=tuple([victim.pod.key for victim in victims]) if victims else (),
        gpus=cache.gpus.of.get(pod, ()),
        pool=None if home is None else pools.names[home],
        lender=None if host is None or host == home else pools.names[host],
    )


def refusal_of(pod: PodInfo, message: str, pools: Pools) -> Decision:
    """For a pod that has no node."""
    meta, home = pod.pod.metadata, pools.home(pod.signature)
    pool = None if home is None else pools.names[home]
    return Decision(namespace=meta.namespace, name=meta.name, message=message, pool=pool)
