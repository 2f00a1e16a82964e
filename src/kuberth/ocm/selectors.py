"""Label and claim selectors, as predicates and decision groups have them."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from kuberth.framework.columns import LabelTable, Mask
from kuberth.objects.meta import fingerprint
from kuberth.objects.selectors import NodeRequirement
from kuberth.ocm.attempt import Attempt
from kuberth.ocm.hub import Hub
from kuberth.ocm.kinds import ManagedCluster
from kuberth.ocm.placement import GroupSelector


class Requirements(NamedTuple):
    labels: tuple[NodeRequirement, ...]
    claims: tuple[NodeRequirement, ...] = ()

    def parts(self, hub: Hub) -> Iterator[tuple[str, NodeRequirement, Mask]]:
        """Each requirement, and the clusters that meet it."""
        for each in self.labels:
            yield "label", each, hub.shared(each, None, partial(_passing, hub.columns.labels, each))
        for each in self.claims:
            make = partial(_passing, hub.claims, each)
            yield "claim", each, hub.shared(("claim", each), "claims", make)

    def passing(self, hub: Hub) -> Mask:
        mask = np.ones(len(hub.columns), bool)
        for _, _, meeting in self.parts(hub):
            mask &= meeting
        return mask

    def accepts(self, cluster: ManagedCluster) -> bool:
        labels, claims = cluster.metadata.labels, cluster.claims if self.claims else {}
        return all(each.accepts(labels.get(each.key)) for each in self.labels) and all(
            each.accepts(claims.get(each.key)) for each in self.claims
        )


def requirements_of(selector: GroupSelector, attempt: Attempt) -> Requirements:
    """Raises ValueError."""

    def check() -> Requirements:
        labels, claims = selector.label_selector, selector.claim_selector.match_expressions
        return Requirements(tuple(labels.requirements()), tuple(each.checked() for each in claims))

    key = fingerprint((selector.label_selector, selector.claim_selector))
    found = attempt.hub.shared(key, None, check)
    attempt.reads.update(("label", each.key) for each in found.labels)
    attempt.reads.update(("claim", each.key) for each in found.claims)
    return found


def _passing(table: LabelTable, requirement: NodeRequirement) -> Mask:
    return table[requirement.key].passing(requirement)
