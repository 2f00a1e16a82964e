"""A pod that depends on something we do not evaluate is never placed as if it did not."""

from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.features import Features
from kuberth.pods.framework.plugin import FilterPlugin
from kuberth.pods.framework.status import NotModelled, Rejection


class Unmodelled(FilterPlugin[list[str]]):
    """Part of every profile. Its arguments are the names of the profile's plugins that we lack."""

    def __init__(self, missing_plugins: list[str], features: Features) -> None:
        super().__init__(missing_plugins, features)

    def read(self, pod: PodSignature) -> list[str] | None:
        spec, found = pod.spec, []
        if spec.resource_claims and pod.pinned_to:
            names = ", ".join(claim.name for claim in spec.resource_claims)
            found.append(f"spec.resourceClaims ({names}) in a pod that names its node")
        # No API server takes such a pod without the gate, so the cluster may well have it on.
        if not self.features.comparing_tolerations and any(t.compares for t in spec.tolerations):
            found.append(
                "the operators Lt and Gt in spec.tolerations, without Kubernetes 1.35 or later "
                "and the feature gate TaintTolerationComparisonOperators"
            )
        found += [f"the field spec.{key[:100]}" for key in spec.unknown_keys]
        found += pod.unmodelled
        found += [f"the plugin {name} in its scheduler profile" for name in self.args]
        return found or None

    def prepare_filter(self, wanted: list[str], lister: Lister) -> list[Rejection]:
        everywhere = lister.nodes.all
        return [
            NotModelled(everywhere, f"not modelled: {what}", unresolvable=True)
            for what in dict.fromkeys(wanted)
        ]
