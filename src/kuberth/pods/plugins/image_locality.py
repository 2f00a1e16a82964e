"""Prefers the nodes that have the pod's images already."""

import numpy as np

from kuberth.framework.columns import Column
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.plugin import ScorePlugin
from kuberth.pods.framework.scores import MAX_SCORE, SparseScores

_LEAST = 23 * 2**20
_MOST_PER_CONTAINER = 1000 * 2**20
# An image on more nodes than this gets a column, which all the pods that have it share.
_FEW_NODES = 32

_Images = tuple[list[str], int]
"""A pod's images, and how many of them raise the size that earns the top score."""


class ImageLocality(ScorePlugin[_Images]):
    def read(self, pod: PodSignature) -> _Images:
        names = [each.image for each in pod.spec.init_containers + pod.spec.containers]
        containers = len(names)
        if self.features.image_volume_scores:
            names += [each.image.reference for each in pod.spec.volumes if each.image]
        return names, len(names) if self.features.image_volume_ceiling else containers

    def prepare_score(self, wanted: _Images, lister: Lister) -> SparseScores | int:
        names, counted = wanted
        images, nodes = lister.images, len(lister.nodes)
        common, rare = [], dict[int, int]()
        for name in map(_tagged, names):
            size, rows = images.by_name.get(name, (0, []))
            # An image on few nodes counts for little, or it would draw every pod to them.
            scaled = int(size * (len(rows) / nodes)) if rows else 0
            if len(rows) > _FEW_NODES:
                common.append((name, scaled))
            else:
                for row in rows:
                    rare[row] = rare.get(row, 0) + scaled
        most = _MOST_PER_CONTAINER * counted
        if not common:
            extra = {row: _score(size, most) for row, size in rare.items() if size > _LEAST}
            return SparseScores(0, extra) if extra else 0

        def columns() -> tuple[Column, Column]:
            sizes = np.zeros(nodes)
            for name, scaled in common:
                sizes[images.by_name[name][1]] += scaled
            return sizes, MAX_SCORE * (sizes.clip(_LEAST, most) - _LEAST) // (most - _LEAST)

        sizes, base = images.columns.recall((*common, most), columns)
        gains = {
            row: _score(int(sizes.data[row]) + size, most) - int(base.data[row])
            for row, size in rare.items()
        }
        return SparseScores(base, {row: gain for row, gain in gains.items() if gain})


def _score(size: int, most: int) -> int:
    return MAX_SCORE * (min(max(size, _LEAST), most) - _LEAST) // (most - _LEAST)


def _tagged(image: str) -> str:
    return image if ":" in image.rpartition("/")[2] else f"{image}:latest"
