"""A pod that the API server would refuse to create goes nowhere, and says why."""

from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.plugin import FilterPlugin
from kuberth.pods.framework.status import Hold, Rejection


class Admission(FilterPlugin[str]):
    """The only filter that such a pod meets. No scheduler's profile has it."""

    def read(self, pod: PodSignature) -> str | None:
        return pod.refusal or None

    def prepare_filter(self, wanted: str, lister: Lister) -> list[Rejection]:
        return [Hold(lister.nodes.all, wanted, unresolvable=True)]
