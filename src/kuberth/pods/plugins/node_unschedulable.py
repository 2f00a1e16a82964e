"""A cordoned node takes only the pods that tolerate it."""

from kuberth.objects.node import CORDON
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.plugins.taint_toleration import tolerating
from kuberth.pods.rules import FilterPlugin, Rejection


class NodeUnschedulable(FilterPlugin):
    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> list[Rejection]:
        cordoned = cluster.nodes.cordoned
        if not cordoned.any() or any(t.tolerates(CORDON) for t in pod.traits.spec.tolerations):
            return []
        reason = "node(s) were unschedulable"
        return [Rejection(cordoned, reason, "cordoned", lasting=True, change=tolerating(CORDON))]
