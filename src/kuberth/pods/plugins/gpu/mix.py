"""The shapes of the pods that ask for GPUs, and how common each is."""

from collections import Counter
from collections.abc import Mapping
from operator import le
from typing import NamedTuple

import numpy as np

from kuberth.pods.cache.nodes import NodeResources
from kuberth.pods.cache.requests import GPU, PodRequests
from kuberth.pods.cache.shares import FRACTION, WHOLE

STEPS = 1000
"""The tables count in thousandths of a device. They round down, so what fits still does."""
STEP = WHOLE // STEPS


class Shape(NamedTuple):
    gpus: int
    """How many devices it needs."""
    part: int
    """How many steps of each."""
    cpu: int
    memory: int


def shape_of(requests: PodRequests) -> Shape:
    held = requests.held
    gpus = requests.share.devices if requests.share else held.get(GPU, 0)
    part = max(held[FRACTION] // gpus // STEP, 1) if requests.share else STEPS
    return Shape(gpus, part, held.get("cpu", 0), held.get("memory", 0))


def largest_of(nodes: NodeResources) -> Shape:
    """The most of each resource that any node with GPUs has."""
    rows = nodes.allocatable(GPU) > 0
    gpus, cpu, memory = (nodes.allocatable(r)[rows].max(initial=1) for r in (GPU, "cpu", "memory"))
    return Shape(int(gpus), STEPS, int(cpu), int(memory))


class Mix:
    """Columns with a row for each shape. They are sorted, so the order of pods leaves no trace."""

    def __init__(self, pods_by_requests: Mapping[PodRequests, int], largest: Shape) -> None:
        """Pods that are too large for any node are left out, as no room is kept for them."""
        self.largest = largest
        counts = Counter[Shape]()
        for requests, count in pods_by_requests.items():
            if requests.has_gpus and all(map(le, shape := shape_of(requests), largest)):
                counts[shape] += count
        # Until a pod asks for a GPU, all that is known is that one may.
        self._shapes = sorted(+counts) or [Shape(1, STEPS, 0, 0)]
        self.gpus, self.part, self.cpu, self.memory = np.array(self._shapes, float).T
        pods = np.array([counts[shape] or 1 for shape in self._shapes], float)
        self.of_pods = pods / pods.sum()
        asked = pods * self.gpus * self.part
        self.of_gpus = asked / asked.sum()

    def distance(self, other: "Mix") -> float:
        """From 0 to 1: the share of the demand for GPUs that comes from other shapes."""
        theirs = dict(zip(other._shapes, other.of_gpus.tolist(), strict=True))
        ours = zip(self._shapes, self.of_gpus.tolist(), strict=True)
        return float(sum(max(share - theirs.get(shape, 0), 0) for shape, share in ours))
