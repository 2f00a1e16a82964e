"""The rules that keep pods apart, as limits on how many of them a node or a domain takes.

Each limit holds for every placement that the scheduler could reach, whatever the order.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.objects.node import HOSTNAME
from kuberth.pods.cache.labels import Topology
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.plugin import AtMostOne, MaxSkew
from kuberth.pods.scheduler import Scheduler

Signatures = frozenset[PodSignature]


@dataclass(frozen=True)
class NodeLimit:
    """A limit on how many pods of the `members` each node takes."""

    members: Signatures
    room: Column
    """How many more of them each node takes."""


@dataclass(frozen=True)
class DomainLimit:
    """A limit on how many pods of the `members` each topology domain takes."""

    members: Signatures
    domain: Rows
    """Of each node, or -1 where the limit does not apply."""
    room: Column
    """How many more each domain takes, and one more for each that the emptiest domain gains."""
    leads: dict[int, float] = field(default_factory=dict)
    """How far each existing domain is ahead of the emptiest. Without any, the room is fixed."""


SpreadLimit = NodeLimit | DomainLimit


@dataclass(frozen=True)
class SpreadLimits:
    """Turns what the filter plugins declare into limits for the model."""

    scheduler: Scheduler
    existing: Mask
    most: Callable[[Signatures], Column]
    """For each node, how many of these pods it could take at best."""
    strict: bool
    """Whether to open as many domains as `minDomains` may need, which no bound can assume."""

    def on(self, pods: Sequence[PodInfo]) -> Iterator[SpreadLimit]:
        """The limits that the filters declare for these pods."""
        everyone = {pod.signature: pod for pod in pods}
        apart: defaultdict[AtMostOne, set[PodSignature]] = defaultdict(set)
        spreading: dict[object, tuple[MaxSkew, set[PodSignature]]] = {}
        for signature, pod in everyone.items():
            for each in self.scheduler.rules(pod).limits():
                if isinstance(each, AtMostOne):
                    apart[each].add(signature)
                else:
                    seen = each.key, each.skew, each.pods, each.topology.members.tobytes()
                    spreading.setdefault(seen, (each, set()))[1].add(signature)
        for limit, members in apart.items():
            yield self._one_each(frozenset(members), limit.key or HOSTNAME)
        for spread, members in spreading.values():
            # A peer without the constraint could fill the emptiest domain, and so lift the limit.
            if members == everyone.keys() & self.scheduler.cache.counts[spread.pods].signatures:
                yield from self._even(frozenset(members), spread)

    def _one_each(self, members: Signatures, key: str) -> SpreadLimit:
        topology = self.scheduler.cache.nodes.labels.topology(key)
        if key == HOSTNAME:
            return NodeLimit(members, np.where(topology.labelled, 1, np.inf))
        return DomainLimit(members, _domains(topology), np.ones(topology.slots))

    def _even(self, members: Signatures, spread: MaxSkew) -> Iterator[SpreadLimit]:
        topology, found = spread.topology, self.scheduler.cache.counts[spread.pods]
        peers = found.by_domain(topology).column()
        rows = np.flatnonzero(topology.members & self.existing)
        present = np.unique(topology.domain[rows])
        if self.strict and len(present) < max(spread.min_domains, 1):
            present = present[:0]
        elif not len(present):
            return
        if spread.key == HOSTNAME:
            own = found.on_node.column()
            fewest = (own + self.most(members))[rows].min() if len(present) else 0
            room = np.maximum(fewest + spread.skew - own, 0)
            yield NodeLimit(members, np.where(topology.members, room, np.inf))
        else:
            leads = peers - (peers[present].min() if len(present) else 0)
            room = np.maximum(spread.skew - leads, 0)
            yield DomainLimit(
                members, _domains(topology), room, {d: leads[d] for d in present.tolist()}
            )


def _domains(topology: Topology) -> Rows:
    return np.where(topology.members, topology.domain, -1)
