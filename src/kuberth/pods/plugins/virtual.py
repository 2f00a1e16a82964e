"""A plan moves no pod to a virtual node, which is no machine and is billed by the pod."""

from collections.abc import Collection

from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.features import Features
from kuberth.pods.framework.plugin import FilterPlugin
from kuberth.pods.framework.status import Rejection


class NotVirtual(FilterPlugin[bool]):
    """Part of the profiles of the plans that move pods."""

    def __init__(self, names: Collection[str], features: Features) -> None:
        super().__init__(None, features)
        self._names = names

    def read(self, pod: PodSignature) -> bool:
        return True

    def prepare_filter(self, wanted: bool, lister: Lister) -> list[Rejection]:
        virtual = lister.nodes.named(self._names)
        return [Rejection(virtual, "node(s) were virtual", "is virtual", unresolvable=True)]
