"""Taints keep pods off a node, or make it less attractive, unless they are tolerated."""

import numpy as np
from msgspec.structs import replace

from kuberth.objects.node import CORDON, Taint, Toleration
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.rules import (
    MAX_SCORE,
    Change,
    FilterPlugin,
    Rating,
    Rejection,
    ScorePlugin,
    Scores,
    relative,
)


def tolerating(taint: Taint) -> Change | None:
    # Kubernetes sets these on a node that is unwell: tolerating one would not make a pod run.
    if taint != CORDON and taint.key.startswith("node.kubernetes.io/"):
        return None
    toleration = Toleration(taint.key, "Equal", taint.value, taint.effect)
    return Change(
        f"tolerate {taint}" + (" (or uncordon)" if taint == CORDON else ""),
        lambda spec: replace(spec, tolerations=(*spec.tolerations, toleration)),
    )


class TaintToleration(FilterPlugin, ScorePlugin):
    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> list[Rejection]:
        return [
            Rejection(
                cluster.nodes.taints[taint],
                "node(s) had untolerated taint(s)",
                f"has the taint {taint}",
                lasting=True,
                change=tolerating(taint),
            )
            for taint in cluster.nodes.untolerated(pod.traits.spec.tolerations)
            if taint.effect != "PreferNoSchedule"
        ]

    def prepare_score(self, pod: PodInfo, cluster: Cluster) -> Scores | Rating:
        discouraged = [
            cluster.nodes.taints[taint]
            for taint in cluster.nodes.untolerated(pod.traits.spec.tolerations)
            if taint.effect == "PreferNoSchedule"
        ]
        if not discouraged:
            return MAX_SCORE
        return relative(np.sum(discouraged, axis=0, dtype=float), fewer_is_better=True)
