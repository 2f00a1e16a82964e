"""An outcome, as users see it."""

from kuberth.framework.answers import Decision
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.outcome import Outcome


def decision_of(pod: PodInfo, outcome: Outcome, cluster: Cluster) -> Decision:
    """Call it once the pod is on its node, so that it has its GPUs."""
    meta, row, pools = pod.pod.metadata, outcome.row, cluster.pools
    home = pools.home(pod.traits)
    pool = None if home is None else pools.names[home]
    if row is None:
        return Decision(
            namespace=meta.namespace, name=meta.name, message=outcome.message, pool=pool
        )
    node, victims = cluster.nodes.names[row], outcome.victims
    return Decision(
        namespace=meta.namespace,
        name=meta.name,
        node=node,
        nominated_node=node if victims else None,
        victims=tuple(victim.pod.key for victim in victims) if victims else (),
        gpus=cluster.devices.of.get(pod, ()),
        pool=pool,
        lender=pools.names[pools.of_node[row]] if pools.is_borrower(pod.traits, row) else None,
    )
