"""A pod stays in the topology domain of its gang. `gangs.domains` chooses that for the first."""

from collections.abc import Iterator
from typing import NamedTuple

from kuberth.objects.errors import InputError
from kuberth.objects.gangs import (
    GANG_ANNOTATIONS,
    GROUP_KINDS,
    NATIVE_GROUP,
    POD_GROUP,
    POD_SET,
    REQUIRED_TOPOLOGY,
    Gang,
    GangSpec,
    gang_specs,
)
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.cache.view import View
from kuberth.pods.framework.plugin import FilterPlugin, FilterRule
from kuberth.pods.framework.status import NotModelled, Rejection
from kuberth.pods.gangs.table import InGang

OUTSIDE = "node(s) were outside the topology domain of the pod's gang"


class _Member(NamedTuple):
    gang: Gang
    own_key: str
    """The topology key that the pod itself requires."""


class GangTopology(FilterPlugin[_Member]):
    """Part of every profile. It does nothing for a pod that is in no gang."""

    KINDS = GROUP_KINDS
    ANNOTATIONS = GANG_ANNOTATIONS
    COUNTS_PODS = True

    def read(self, pod: PodSignature) -> _Member | None:
        if pod.gang is None:
            return None
        key = pod.metadata.annotations.get(REQUIRED_TOPOLOGY, "")
        return _Member(pod.gang, key) if key or pod.gang.kind != POD_GROUP else None

    def couples_nodes(self, wanted: _Member) -> bool:
        return True

    def prepare_filter(self, wanted: _Member, lister: Lister) -> FilterRule:
        gang, everywhere = wanted.gang, lister.nodes.all
        spec = _spec_of(gang, lister)
        if spec is None and gang.kind == NATIVE_GROUP:  # It may have a topology key.
            unread = f"not modelled: a pod without its PodGroup {gang}"
            return [NotModelled(everywhere, unread, unresolvable=True)]
        if spec and spec.unmodelled:
            reasons = (f"not modelled: {what}" for what in spec.unmodelled)
            return [NotModelled(everywhere, each, unresolvable=True) for each in reasons]
        fellows = {wanted.own_key: InGang(gang, wanted.own_key)} if wanted.own_key else {}
        fellows |= dict.fromkeys(spec.topology_keys if spec else (), InGang(gang))
        levels = [(key, lister.labels.topology(key), each) for key, each in fellows.items()]

        def check(requests: PodRequests, view: View) -> Iterator[Rejection]:
            for key, topology, matcher in levels:
                placed, outside = lister.counts[matcher], ~topology.labelled
                if placed.total:
                    outside = outside | (placed.around(topology) == 0)
                yield Rejection(outside, OUTSIDE, f"is not in the gang's {key}", unresolvable=True)

        return check if levels else ()


def _spec_of(gang: Gang, lister: Lister) -> GangSpec | None:
    group = None if gang.kind == POD_SET else lister.find(gang.kind, gang.name, gang.namespace)
    try:
        return gang_specs(group).get(gang.part) if group else None
    except InputError:  # `Gangs` reports it.
        return None
