"""A pod that names its node goes nowhere else."""

from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.plugin import FilterPlugin
from kuberth.pods.framework.status import Rejection


class NodeName(FilterPlugin[str]):
    def read(self, pod: PodSignature) -> str | None:
        return pod.pinned_to or None

    def prepare_filter(self, wanted: str, lister: Lister) -> list[Rejection]:
        reason = "node(s) didn't match the requested node name"
        detail = f"is not {wanted}, which spec.nodeName asks for"
        return [Rejection(~lister.nodes.named([wanted]), reason, detail, unresolvable=True)]
