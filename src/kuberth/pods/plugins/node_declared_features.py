"""A pod that uses a new feature of the kubelet goes only to the nodes that declare it."""

from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.plugin import FilterPlugin
from kuberth.pods.framework.status import Rejection


class NodeDeclaredFeatures(FilterPlugin[list[str]]):
    def read(self, pod: PodSignature) -> list[str] | None:
        spec, needed = pod.spec, []
        containers = spec.containers + spec.init_containers
        rules = (rule for each in containers for rule in each.restart_policy_rules)
        if any(rule.action == "RestartAllContainers" for rule in rules):
            needed.append("RestartAllContainersOnContainerExits")
        if spec.host_network and spec.host_users is False and self.features.declared_host_network:
            needed.append("UserNamespacesHostNetworkSupport")
        return needed or None

    def prepare_filter(self, wanted: list[str], lister: Lister) -> list[Rejection]:
        return [
            Rejection(
                ~lister.declared.nodes_with(feature),
                "node(s) didn't match Pod's required features",
                f"does not declare the feature {feature}",
                unresolvable=True,
            )
            for feature in wanted
        ]
