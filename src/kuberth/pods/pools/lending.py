"""Chooses the pool that a pod borrows from."""

import numpy as np

from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.demand import FRACTION, GPU, WHOLE


def idlest(cluster: Cluster, pod: PodInfo, pools: list[int]) -> int:
    """The one whose free resources, summed, would hold the most such pods. Ties go by name."""
    if len(pools) == 1:
        return pools[0]
    asks: dict[str, float] = {"pods": 1, **pod.demand.requests}
    if FRACTION in pod.demand.held:
        asks[GPU] = pod.demand.held[FRACTION] / WHOLE
    is_open = ~(cluster.nodes.cordoned | cluster.closed)
    room = np.full(len(pools), np.inf)
    for resource, amount in asks.items():
        free = np.maximum(cluster.left(resource), 0) * is_open
        room = np.minimum(room, np.bincount(cluster.pools.of_node, free)[pools] / amount)
    return pools[int(room.argmax())]
