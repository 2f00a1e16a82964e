"""The clusters as columns, and which of them an affinity picks."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from kuberth.framework.columns import LabelTable, Mask, frozen
from kuberth.framework.fleet.columns import ClusterColumns, UncheckedRequirement
from kuberth.framework.recent import Recent
from kuberth.karmada.cluster import Cluster
from kuberth.karmada.placement import ClusterAffinity
from kuberth.objects.meta import fingerprint
from kuberth.objects.node import Taint

_AFFINITIES = 4096


class ClusterTable(ClusterColumns[Cluster]):
    """What the filters read of all clusters, with the answers that bindings share.

    It is kept until some cluster's `filter_inputs` change, so its resource amounts may be stale.
    """

    def __init__(self, clusters: Iterable[Cluster]) -> None:
        super().__init__(clusters)
        self.fields = LabelTable([cluster.topology for cluster in self.objects])
        self.down = self.where(cluster.is_down for cluster in self.objects)
        self._matching = Recent[bytes, Mask](_AFFINITIES)
        self._serving: dict[tuple[str, str], Mask] = {}

    def matching(self, affinity: ClusterAffinity) -> Mask:
        """Return the clusters that match all of an affinity, as a read-only mask."""

        def match() -> Mask:
            mask = np.ones(len(self), bool)
            for passing, _ in self.demands(affinity):
                mask &= passing
            return frozen(mask)

        return self._matching.recall(fingerprint(affinity), match)

    def demands(self, affinity: ClusterAffinity) -> Iterator[tuple[Mask, str]]:
        """For each part of an affinity, yield the clusters that pass and why the others do not."""
        if affinity.exclude:
            yield ~self.named(affinity.exclude), "is excluded"
        if affinity.cluster_names:
            yield self.named(affinity.cluster_names), "is not among the clusterNames"
        try:
            for each in affinity.label_selector.requirements() if affinity.label_selector else ():
                yield self.labels[each.key].passing(each), f"its labels do not match {each}"
            for field in (
                affinity.field_selector.match_expressions if affinity.field_selector else ()
            ):
                yield self._passing(field)
        except ValueError as error:
            yield self.named(()), f"an invalid selector matches nothing: {error}"

    def serving(self, api_version: str, kind: str) -> Mask:
        """Return the clusters whose `apiEnablements` list the kind."""
        if (mask := self._serving.get((api_version, kind))) is None:
            mask = self._serving[api_version, kind] = self.where(
                any(
                    resource.kind == kind
                    for api in cluster.status.api_enablements
                    if api.group_version == api_version
                    for resource in api.resources
                )
                for cluster in self.objects
            )
        return mask

    @cached_property
    def tainted(self) -> dict[tuple[Taint, ...], Mask]:
        """Each distinct list of taints, and the clusters that have it."""
        lists = [cluster.spec.taints for cluster in self.objects]
        return {each: self.where(own == each for own in lists) for each in dict.fromkeys(lists)}

    def _passing(self, field: UncheckedRequirement) -> tuple[Mask, str]:
        if field.key != "zone":
            wanted = field.checked()
            return self.fields[field.key].passing(wanted), f"does not match {wanted}"
        if field.operator in ("In", "NotIn"):
            among = set(field.values)
            mask = self.where(among.intersection(each.spec.zones) for each in self.objects)
        else:
            UncheckedRequirement(field.key, field.operator).checked()
            mask = self.fields["zone"].present
        detail = f"does not match zone {field.operator} ({','.join(field.values)})"
        return (mask if field.operator in ("In", "Exists") else ~mask), detail
