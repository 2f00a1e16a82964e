"""Answers Karmada's questions about room from the nodes of member clusters."""

from collections.abc import Mapping, Sequence

import msgspec

from kuberth.karmada.amounts import footprint
from kuberth.karmada.binding import Binding, Component, NodeClaim, ReplicaRequirements, Targets
from kuberth.karmada.cache import units
from kuberth.karmada.estimates import EstimateRequest, Estimates
from kuberth.karmada.templates import ReplicatedWorkload, ResourceTemplate
from kuberth.objects.decode import from_manifest
from kuberth.objects.errors import Warn
from kuberth.objects.pod import Pod
from kuberth.planning.fleets.member import MemberCluster, Part
from kuberth.planning.fleets.table import FleetSettings


class MemberEstimator:
    """Stands in offline for the estimators of the member clusters whose nodes are in the input."""

    def __init__(
        self,
        settings: FleetSettings,
        templates: Mapping[tuple[str, str], ResourceTemplate],
        warn: Warn,
    ) -> None:
        self._templates = templates
        self._clusters = {
            name: settings.running.get(name) or MemberCluster(name, world, settings.pods, warn)
            for name, world in settings.members.items()
        }

    def count(self, binding: Binding, inquiry: EstimateRequest) -> Estimates:
        """Count how many more replicas fit on each member's nodes.

        Karmada does not estimate components that may go to several clusters, so nor does this.
        """
        if binding.spec.components and not inquiry.components:
            return Estimates()
        parts, names = self._parts(binding), inquiry.clusters
        counts = {n: self._clusters[n].count(parts) for n in names if n in self._clusters and parts}
        return Estimates(counts, are_exact=True)

    def limit(self, binding: Binding, cluster: str) -> str:
        """Word what limits the count on one member's nodes."""
        return self._clusters[cluster].limit(self._parts(binding))

    def carry_out(self, binding: Binding, targets: Targets) -> None:
        """Start and stop pods on the members' nodes, so that they hold the new `targets`."""
        spec = binding.spec
        before, after = units(spec, spec.targets), units(spec, targets)
        for name, cluster in self._clusters.items():
            if (change := after.get(name, 0) - before.get(name, 0)) > 0:
                cluster.start(self._parts(binding), change)
            elif change:
                resource, pods = spec.resource, sum(each.replicas for each in footprint(spec))
                cluster.stop(resource.kind, resource.namespace, resource.name, -change * pods)

    def _parts(self, binding: Binding) -> Sequence[Part]:
        """The whole pod template if the input has it, or else what the binding says of it."""
        template = self._templates.get((binding.namespace, binding.name))
        if template and isinstance(template.obj, ReplicatedWorkload):
            return [Part(template.obj, 1)]
        components = (each for each in footprint(binding.spec) if each.replicas)
        return [Part(_pod(binding, each, n), each.replicas) for n, each in enumerate(components)]


def _pod(binding: Binding, component: Component, number: int) -> Pod:
    needs = component.replica_requirements or ReplicaRequirements()
    claim, amounts = needs.node_claim or NodeClaim(), needs.resource_request
    hard = {"requiredDuringSchedulingIgnoredDuringExecution": claim.hard_node_affinity}
    spec = {
        "containers": [{"name": "main", "resources": {"requests": amounts, "limits": amounts}}],
        "affinity": {"nodeAffinity": hard},
        "nodeSelector": claim.node_selector,
        "tolerations": msgspec.to_builtins(claim.tolerations),
        "priorityClassName": needs.priority_class_name,
    }
    of = binding.spec.resource
    owner = {"apiVersion": of.api_version, "kind": of.kind, "name": of.name}
    meta = {"name": f"{of.name}-{number}", "namespace": of.namespace, "ownerReferences": [owner]}
    manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": spec}
    pod = from_manifest(manifest, binding.describe())
    assert isinstance(pod, Pod)
    return pod
