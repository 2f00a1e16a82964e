"""Chooses the pool that a pod borrows from."""

import numpy as np

from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import FRACTION, GPU, WHOLE
from kuberth.pods.pools.table import Pools


def idlest(cache: Cache, pod: PodInfo, pools: list[int]) -> int:
    """The pool whose free resources, summed, would hold the most such pods. Ties go by name.

    A pod that has evicted borrowers keeps to the pool in which it did.
    """
    if len(pools) == 1:
        return pools[0]
    row = cache.nominated.get(pod)
    if row is not None and (kept := int(cache.index(Pools).of_node[row])) in pools:
        return kept
    asks: dict[str, float] = {"pods": 1, **pod.requests.amounts}
    if FRACTION in pod.requests.held:
        asks[GPU] = pod.requests.held[FRACTION] / WHOLE
    is_open = ~(cache.nodes.taints.cordoned | cache.closed)
    room = np.full(len(pools), np.inf)
    for resource, amount in asks.items():
        free = np.maximum(cache.left(resource), 0) * is_open
        room = np.minimum(room, np.bincount(cache.index(Pools).of_node, free)[pools] / amount)
    return pools[int(room.argmax())]
