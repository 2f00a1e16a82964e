"""Label and claim selectors, as predicates and decision groups have them."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from kuberth.framework.columns import Mask, frozen
from kuberth.objects.meta import fingerprint
from kuberth.objects.selectors import NodeRequirement
from kuberth.ocm.attempt import PlacementAttempt
from kuberth.ocm.hub import Hub
from kuberth.ocm.kinds import ManagedCluster
from kuberth.ocm.placement import GroupSelector


class ClusterRequirements(NamedTuple):
    """Valid requirements on a cluster's labels and claims, all of which must hold."""

    labels: tuple[NodeRequirement, ...]
    claims: tuple[NodeRequirement, ...] = ()

    def parts(self, hub: Hub) -> Iterator[tuple[str, NodeRequirement, Mask]]:
        """Yield "label" or "claim", the requirement, and the clusters that meet it, for each."""
        for each in self.labels:
            yield "label", each, hub.columns.labels[each.key].passing(each)
        for each in self.claims:
            yield "claim", each, hub.claims[each.key].passing(each)

    def passing(self, hub: Hub) -> Mask:
        mask = hub.columns.labels.passing(self.labels)
        for each in self.claims:
            mask &= hub.claims[each.key].passing(each)
        return mask

    def accepts(self, cluster: ManagedCluster) -> bool:
        labels, claims = cluster.metadata.labels, cluster.claims if self.claims else {}
        return all(each.accepts(labels.get(each.key)) for each in self.labels) and all(
            each.accepts(claims.get(each.key)) for each in self.claims
        )


class Selection(NamedTuple):
    """A selector's requirements, the clusters that meet them, and the keys that it reads."""

    requirements: ClusterRequirements
    passing: Mask
    reads: list[Hashable]


def select(selector: GroupSelector, attempt: PlacementAttempt) -> Selection:
    """Match a selector against all clusters, and add its keys to `attempt.reads`.

    Raises ValueError if the selector is invalid.
    """
    labels, claims = selector.label_selector, selector.claim_selector.match_expressions

    def make() -> Selection:
        checked = ClusterRequirements(
            tuple(labels.requirements()), tuple(c.checked() for c in claims)
        )
        reads: list[Hashable] = [("label", each.key) for each in checked.labels]
        reads += [("claim", each.key) for each in claims]
        return Selection(checked, frozen(checked.passing(attempt.hub)), reads)

    found = attempt.hub.shared(fingerprint((labels, claims)), "claims" if claims else None, make)
    attempt.reads.update(found.reads)
    return found
