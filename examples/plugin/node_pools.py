"""Keeps pods out of node pools that are reserved for others, and prefers the cheap pools."""

import numpy as np

import kuberth

POOL_LABEL = "example.com/pool"
NODE_POOL = "NodePool.example.com"


class NodePools(kuberth.PodPlugin):
    kinds = [NODE_POOL]
    weight = 2

    def filter(self, pod, nodes):
        for pool in nodes.objects(NODE_POOL):
            name, owners = pool["metadata"]["name"], pool["spec"].get("reservedFor")
            if owners and pod.namespace not in owners:
                in_pool = nodes.has_label(POOL_LABEL, name)
                yield kuberth.Reject(in_pool, f"node(s) were in the reserved pool {name}")

    def score(self, pod, nodes):
        prices = np.zeros(len(nodes))
        for pool in nodes.objects(NODE_POOL):
            prices[nodes.has_label(POOL_LABEL, pool["metadata"]["name"])] = pool["spec"]["price"]
        return prices

    def normalize(self, prices):
        """A free node gets 100, and the dearest that the pod fits gets 0."""
        return 100 * (1 - prices / (prices.max() or 1))

    def cache_key(self, pod):
        return pod.namespace
