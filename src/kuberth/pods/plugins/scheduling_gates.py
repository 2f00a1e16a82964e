"""A pod with scheduling gates waits until they are removed."""

from msgspec.structs import replace

from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.rules import Change, FilterPlugin, Hold, Rejection


class SchedulingGates(FilterPlugin):
    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> list[Rejection]:
        names = [gate.name for gate in pod.traits.spec.scheduling_gates]
        if not names:
            return []
        change = Change(
            f"remove the scheduling gate {', '.join(names)}",
            lambda spec: replace(spec, scheduling_gates=()),
        )
        reason = f"waiting for scheduling gates: [{' '.join(names)}]"
        return [Hold(cluster.nodes.all, reason, lasting=True, change=change)]
