"""A cordoned node takes only the pods that tolerate it."""

from collections.abc import Sequence

from kuberth.objects.node import CORDON, Toleration
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.plugin import FilterPlugin
from kuberth.pods.framework.status import Rejection
from kuberth.pods.plugins.taint_toleration import Tainted


class NodeUnschedulable(FilterPlugin[Sequence[Toleration]]):
    def read(self, pod: PodSignature) -> Sequence[Toleration]:
        return pod.spec.tolerations

    def prepare_filter(self, wanted: Sequence[Toleration], lister: Lister) -> list[Rejection]:
        cordoned = lister.taints.cordoned
        if not cordoned.any() or any(each.tolerates(CORDON) for each in wanted):
            return []
        return [Tainted(cordoned, "node(s) were unschedulable", "cordoned", unresolvable=True)]
