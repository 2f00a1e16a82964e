"""Prefers the nodes that have the pod's images already."""

import numpy as np

from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.rules import MAX_SCORE, ScorePlugin, Scores

_LEAST = 23 * 2**20
_MOST_PER_CONTAINER = 1000 * 2**20


class ImageLocality(ScorePlugin):
    def prepare_score(self, pod: PodInfo, cluster: Cluster) -> Scores:
        nodes, spec = cluster.nodes, pod.traits.spec
        names = [_tagged(c.image) for c in spec.init_containers + spec.containers]
        present = [nodes.images[name] for name in names if name in nodes.images]
        if not present:
            return 0
        most = _MOST_PER_CONTAINER * len(names)
        sizes = np.zeros(len(nodes))
        for size, rows in present:
            # An image on few nodes counts for little, or it would draw every pod to them.
            sizes[rows] += int(size * (len(rows) / len(nodes)))
        scores: Scores = MAX_SCORE * (sizes.clip(_LEAST, most) - _LEAST) // (most - _LEAST)
        return scores


def _tagged(image: str) -> str:
    return image if ":" in image.rpartition("/")[2] else f"{image}:latest"
