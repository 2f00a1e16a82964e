"""Taints keep pods off a node, or make it less attractive, unless they are tolerated."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from kuberth.framework.columns import Rows
from kuberth.objects.node import CORDON, Taint, Toleration
from kuberth.objects.taints import likely_state
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.cache.view import View
from kuberth.pods.framework.plugin import FilterPlugin, ScorePlugin, ScoreRule
from kuberth.pods.framework.scores import MAX_SCORE, relative
from kuberth.pods.framework.status import Change, Rejection


class Tainted(Rejection, frozen=True):
    """Rejects the nodes that have a taint which the pod does not tolerate."""

    taint: Taint = CORDON

    def describe(self, view: View, rows: Rows) -> str:
        state = self.taint != CORDON and likely_state(self.taint)
        return f"{self.detail}, which marks a node as {state}" if state else self.detail

    def remedy(self, view: View, row: int) -> Change | None:
        # A pod that tolerated a node which is starting, sick or leaving would not run there long.
        taint, is_cordon = self.taint, self.taint == CORDON
        if likely_state(taint) and not is_cordon:
            return None
        toleration = Toleration(taint.key, "Equal", taint.value, taint.effect)
        return Change(
            "uncordon the node" if is_cordon else f"tolerate {taint}",
            lambda spec: replace(spec, tolerations=(*spec.tolerations, toleration)),
        )


class TaintToleration(FilterPlugin[Sequence[Toleration]], ScorePlugin[Sequence[Toleration]]):
    def read(self, pod: PodSignature) -> Sequence[Toleration]:
        if self.features.comparing_tolerations:
            return pod.spec.tolerations
        return [each for each in pod.spec.tolerations if not each.compares]

    def prepare_filter(self, wanted: Sequence[Toleration], lister: Lister) -> list[Rejection]:
        return [
            Tainted(
                lister.taints.nodes_with[taint],
                "node(s) had untolerated taint(s)",
                f"has the taint {taint}",
                unresolvable=True,
                taint=taint,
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
