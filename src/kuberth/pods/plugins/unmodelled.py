"""A pod that depends on something we do not evaluate is never placed as if it did not."""

from collections.abc import Iterator

from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.demand import FRACTION, fraction_of
from kuberth.pods.features import Features
from kuberth.pods.rules import FilterPlugin, Hold, Rejection


class NotModelled(Hold, frozen=True):
    """The real scheduler may well place this pod."""


class Unmodelled(FilterPlugin):
    """Part of every profile. Its arguments are the profile's plugins that we lack."""

    def __init__(self, missing_plugins: list[str], features: Features) -> None:
        super().__init__(missing_plugins, features)

    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> list[Rejection]:
        return [
            NotModelled(cluster.nodes.all, f"not modelled: {what}", lasting=True)
            for what in self._unmodelled(pod)
        ]

    def _unmodelled(self, pod: PodInfo) -> Iterator[str]:
        spec = pod.traits.spec
        if spec.resource_claims:
            names = ", ".join(claim.name for claim in spec.resource_claims)
            yield f"dynamic resource allocation (DRA) in spec.resourceClaims ({names})"
        if any(toleration.operator in ("Lt", "Gt") for toleration in spec.tolerations):
            yield "the operators Lt and Gt in spec.tolerations"
        if pod.traits.gpu_fraction is not None and FRACTION not in pod.demand.held:
            fraction_of(pod.pod)  # An amount that is wrong is the first thing to hear of.
            yield f"the annotation {FRACTION}, which on a live cluster needs a device plugin"
        for name in self.args:
            yield f"the plugin {name} in its scheduler profile"
