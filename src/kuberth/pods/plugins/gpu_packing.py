"""Prefers the nodes where a pod takes least from what the workload's own mix could still use.

The idea is from Weng et al., "Beware of Fragmentation", USENIX ATC 2023. They count what the next
pod could not use. This looks on until the node is full.
"""

from weakref import WeakKeyDictionary

import numpy as np

from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.demand import GPU
from kuberth.pods.features import Features
from kuberth.pods.packing.losses import Losses
from kuberth.pods.packing.mix import Mix, largest_of
from kuberth.pods.rules import (
    MAX_SCORE,
    DevicePlugin,
    Feasible,
    PluginArgs,
    Rating,
    ScorePlugin,
    Scores,
)
from kuberth.pods.view import View

# Losses differ by far less than a point, so only a gap keeps other scores from drowning the best.
_RUNNER_UP = MAX_SCORE // 2
# The share of the demand for GPUs that has to change shape before the tables are made again.
_DRIFT = 0.05
# Looking at the mix takes a step for each demand, so with many it is done less often.
_DEMANDS_PER_DECISION = 32


class _Follower:
    """Keeps the losses in step with a cluster whose nodes and mix change."""

    def __init__(self, cluster: Cluster) -> None:
        self._nodes = cluster.nodes
        self._demands = dict(cluster.mix)
        self._losses = Losses(Mix(cluster.mix, largest_of(cluster.nodes)))
        self._decisions = 0

    def losses(self, cluster: Cluster) -> Losses:
        if cluster.nodes is not self._nodes:
            self._nodes = cluster.nodes
            self._losses.forget_rows()
            if (largest := largest_of(cluster.nodes)) != self._losses.mix.largest:
                self._losses = Losses(Mix(cluster.mix, largest))
        self._decisions += 1
        if self._decisions * _DEMANDS_PER_DECISION >= len(cluster.mix):
            self._decisions = 0
            if self._demands != cluster.mix:
                self._demands = dict(cluster.mix)
                mix = Mix(cluster.mix, self._losses.mix.largest)
                if mix.distance(self._losses.mix) > _DRIFT:
                    self._losses = Losses(mix)
        return self._losses


class GpuPacking(ScorePlugin, DevicePlugin):
    def __init__(self, args: PluginArgs, features: Features) -> None:
        super().__init__(args, features)
        # Not `Cluster.derived`, which forgets whenever any object changes.
        self._followers = WeakKeyDictionary[Cluster, _Follower]()

    def prepare_score(self, pod: PodInfo, cluster: Cluster) -> Scores | Rating:
        return self._rate if cluster.nodes.allocatable(GPU).any() else 0

    def device(self, pod: PodInfo, cluster: Cluster, row: int) -> int:
        return self._losses(cluster).device(pod.demand, cluster, row)

    def _rate(self, pod: PodInfo, view: View, feasible: Feasible) -> Scores:
        losses = self._losses(view.cluster).of(pod.demand, view.cluster, feasible.rows)
        excess = losses - losses.min()
        others = np.floor(_RUNNER_UP * (1 - excess / (excess.max() or 1)))
        scores = np.zeros(len(view.nodes))
        scores[feasible.rows] = np.where(excess, others, MAX_SCORE)
        return scores

    def _losses(self, cluster: Cluster) -> Losses:
        if cluster not in self._followers:
            self._followers[cluster] = _Follower(cluster)
        return self._followers[cluster].losses(cluster)
