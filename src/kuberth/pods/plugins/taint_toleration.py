"""Taints keep pods off a node, or make it less attractive, unless they are tolerated."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from kuberth.objects.node import CORDON, Taint, Toleration
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.plugin import FilterPlugin, ScorePlugin, ScoreRule
from kuberth.pods.framework.scores import MAX_SCORE, relative
from kuberth.pods.framework.status import Change, Rejection


def tolerating(taint: Taint) -> Change | None:
    """The edit that adds a toleration for this taint, unless that would be of no use."""
    # Kubernetes sets these on a node that is unwell: tolerating one would not make a pod run.
    if taint != CORDON and taint.key.startswith("node.kubernetes.io/"):
        return None
    toleration = Toleration(taint.key, "Equal", taint.value, taint.effect)
    return Change(
        f"tolerate {taint}" + (" (or uncordon)" if taint == CORDON else ""),
        lambda spec: replace(spec, tolerations=(*spec.tolerations, toleration)),
    )


class TaintToleration(FilterPlugin[Sequence[Toleration]], ScorePlugin[Sequence[Toleration]]):
    def read(self, pod: PodSignature) -> Sequence[Toleration]:
        if self.features.comparing_tolerations:
            return pod.spec.tolerations
        return [each for each in pod.spec.tolerations if not each.compares]

    def prepare_filter(self, wanted: Sequence[Toleration], lister: Lister) -> list[Rejection]:
        return [
            Rejection(
                lister.taints.nodes_with[taint],
                "node(s) had untolerated taint(s)",
                f"has the taint {taint}",
                unresolvable=True,
                change=tolerating(taint),
            )
            for taint in lister.taints.untolerated(wanted)
            if taint.effect != "PreferNoSchedule"
        ]

    def prepare_score(self, wanted: Sequence[Toleration], lister: Lister) -> ScoreRule:
        discouraged = [
            lister.taints.nodes_with[taint]
            for taint in lister.taints.untolerated(wanted)
            if taint.effect == "PreferNoSchedule"
        ]
        if not discouraged:
            return MAX_SCORE
        return relative(np.sum(discouraged, axis=0, dtype=float), fewer_is_better=True)
