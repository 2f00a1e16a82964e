"""Prefers the nodes where a pod takes least from what the workload's own mix could still use.

The idea is from Weng et al., "Beware of Fragmentation", USENIX ATC 2023. They count what the next
pod could not use. This looks on until the node is full.

The mix counts all pods, bound or pending, and knows neither their order nor how many are to come.
Each node is valued alone, in GPUs: see `fragments` for the free parts of shared devices, and
`usable` for what CPU and memory allow. A pod goes where the least value is lost, and between equals
to the node with the fewest GPUs free. A pod without GPUs is scored too, so that it does not take
the CPU that GPUs need.
"""

import numpy as np

from kuberth.pods.cache.lister import Index, Lister
from kuberth.pods.cache.nodes import NodeResources
from kuberth.pods.cache.requests import GPU, PodRequests
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.cache.view import View
from kuberth.pods.framework.plugin import GpuPlugin, ScorePlugin, ScoreRule
from kuberth.pods.framework.scores import MAX_SCORE, Feasible, Scores
from kuberth.pods.plugins.gpu.losses import Losses
from kuberth.pods.plugins.gpu.mix import Mix, largest_of

# Losses differ by far less than a point, so only a gap keeps other scores from drowning the best.
_RUNNER_UP = MAX_SCORE // 2
# The share of the demand for GPUs that has to change shape before the tables are made again.
_DRIFT = 0.05
# Looking at the mix takes a step for each size of request, so with many it is done less often.
_REQUESTS_PER_DECISION = 32


class _CurrentLosses(Index):
    """Keeps the losses in step with a cluster whose nodes and mix change."""

    BY_ROW = False

    def __init__(self, lister: Lister) -> None:
        self._nodes: NodeResources | None = None
        self._requests: dict[PodRequests, int] = {}
        self._losses: Losses | None = None
        self._decisions = 0

    def losses(self, view: View) -> Losses:
        losses, nodes = self._losses, view.nodes.resources
        if losses is None or nodes is not self._nodes:
            self._nodes, largest = nodes, largest_of(nodes)
            if losses is None or largest != losses.mix.largest:
                self._requests, losses = dict(view.mix), Losses(Mix(view.mix, largest))
            losses.forget_rows()
        self._decisions += 1
        if self._decisions * _REQUESTS_PER_DECISION >= len(view.mix):
            self._decisions = 0
            if self._requests != view.mix:
                self._requests = dict(view.mix)
                mix = Mix(view.mix, losses.mix.largest)
                if mix.distance(losses.mix) > _DRIFT:
                    losses = Losses(mix)
        self._losses = losses
        return losses


class GpuPacking(ScorePlugin[bool], GpuPlugin[bool]):
    def read(self, pod: PodSignature) -> bool:
        return True

    def prepare_score(self, wanted: bool, lister: Lister) -> ScoreRule:
        def rate(requests: PodRequests, view: View, feasible: Feasible) -> Scores:
            losses = lister.index(_CurrentLosses).losses(view).of(requests, view, feasible.rows)
            excess = losses - losses.min()
            others = np.floor(_RUNNER_UP * (1 - excess / (excess.max() or 1)))
            scores = np.zeros(len(view.nodes))
            scores[feasible.rows] = np.where(excess, others, MAX_SCORE)
            return scores

        return rate if lister.resources.allocatable(GPU).any() else 0

    def gpu(self, requests: PodRequests, lister: Lister, view: View, row: int) -> int:
        return lister.index(_CurrentLosses).losses(view).gpu(requests, view, row)
