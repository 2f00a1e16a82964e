"""Chooses the pool that a pod borrows from."""

import numpy as np

from kuberth.framework.columns import Mask
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.demand import FRACTION, GPU, WHOLE


def lenders(cluster: Cluster, pod: PodInfo, fitting: Mask) -> list[int]:
    """The pools with a node that fits, the idlest first, and then by name.

    The idlest is the one whose free resources, summed, would hold the most such pods.
    """
    pools = cluster.pools
    found = np.flatnonzero(np.bincount(pools.of_node[fitting]))
    if len(found) < 2:
        return list(found.tolist())
    asks: dict[str, float] = {"pods": 1, **pod.demand.requests}
    if FRACTION in pod.demand.held:
        asks[GPU] = pod.demand.held[FRACTION] / WHOLE
    is_open = ~(cluster.nodes.cordoned | cluster.closed)
    room = np.full(len(found), np.inf)
    for resource, amount in asks.items():
        free = np.maximum(cluster.left(resource), 0) * is_open
        room = np.minimum(room, np.bincount(pools.of_node, free)[found] / amount)
    return list(found[np.argsort(-room, kind="stable")].tolist())
