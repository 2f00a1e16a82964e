"""A pod that names its node goes nowhere else."""

from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.rules import FilterPlugin, Rejection


class NodeName(FilterPlugin):
    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> list[Rejection]:
        name = pod.traits.pinned_to
        if not name:
            return []
        return [
            Rejection(
                ~cluster.nodes.named([name]),
                "node(s) didn't match the requested node name",
                f"is not {name}, which spec.nodeName asks for",
                lasting=True,
            )
        ]
