"""A node that a plan empties takes no pod, not even one that tolerates a cordon."""

from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.rules import Check, FilterPlugin, Rejection


class Closed(FilterPlugin):
    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> Check:
        reason = "node(s) were unschedulable"
        return lambda *_: [Rejection(cluster.closed, reason, "is being emptied", lasting=True)]
