"""The kubelet's check of `spec.os`, which the scheduler does not make."""

from kuberth.admission.plain import written
from kuberth.framework.columns import Mask
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.signature import PodSignature

_OS = "kubernetes.io/os"


class OperatingSystems:
    """Tells which kubelets would refuse a pod. It reads no pod unless the nodes' systems differ."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self.are_mixed = len({n.metadata.labels.get(_OS) for n in cache.nodes.objects} - {None}) > 1
        self._wanted: dict[PodSignature, object] = {}

    def refusal(self, pod: PodInfo, row: int) -> str:
        """Why the node's kubelet would refuse the pod, or "" if it would not."""
        if not (self.are_mixed and (wanted := self._of(pod))):
            return ""
        node = self._cache.nodes.objects[row]
        if (has := node.metadata.labels.get(_OS, wanted)) == wanted:
            return ""
        return (
            f"the scheduler picks {node.name}, whose kubelet runs {has} and refuses a pod with "
            f"spec.os {wanted}; give the pod a nodeSelector for {_OS}"
        )

    def may_refuse(self, pod: PodInfo, among: Mask) -> bool:
        """Whether the kubelet of any of these nodes would refuse the pod."""
        rows = among.nonzero()[0].tolist() if self._of(pod) else ()
        return any(self.refusal(pod, row) for row in rows)

    def _of(self, pod: PodInfo) -> object:
        if pod.signature not in self._wanted:
            self._wanted[pod.signature] = written(pod.pod, "spec", "os").get("name")
        return self._wanted[pod.signature]
