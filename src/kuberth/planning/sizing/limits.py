"""The rules that keep pods apart, as limits on how many of them a node or a domain takes.

Each limit holds for every placement that the scheduler could reach, whatever the order.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.objects.node import HOSTNAME
from kuberth.pods.catalog import PodInfo
from kuberth.pods.nodes import Topology
from kuberth.pods.plugins.inter_pod_affinity import InterPodAffinity
from kuberth.pods.plugins.node_ports import NodePorts
from kuberth.pods.plugins.pod_topology_spread import Peers, PodTopologySpread, Spread
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.terms import TermIndex
from kuberth.pods.traits import HostPort, Mark, Term, Traits

Members = frozenset[Traits]


@dataclass(frozen=True)
class NodeLimit:
    members: Members
    room: Column
    """How many more of them each node takes."""


@dataclass(frozen=True)
class DomainLimit:
    members: Members
    domain: Rows
    """Of each node, or -1 where the limit does not apply."""
    room: Column
    """How many more each domain takes, and one more for each that the emptiest domain gains."""
    leads: dict[int, float] = field(default_factory=dict)
    """How far each existing domain is ahead of the emptiest. Without any, the room is fixed."""


Limit = NodeLimit | DomainLimit


@dataclass(frozen=True)
class Limits:
    scheduler: Scheduler
    existing: Mask
    most: Callable[[Members], Column]
    """For each node, how many of these pods it could take at best."""
    strict: bool
    """Whether to open as many domains as `minDomains` may need, which no bound can assume."""

    def on(self, pods: Sequence[PodInfo]) -> Iterator[Limit]:
        cluster, everyone = self.scheduler.cluster, dict.fromkeys(pod.traits for pod in pods)
        apart: defaultdict[Term | HostPort, set[Traits]] = defaultdict(set)
        spreading: dict[object, tuple[Spread, set[Traits]]] = {}
        bearers: defaultdict[Mark, list[Traits]] = defaultdict(list)
        terms = TermIndex(cluster.world)
        for traits in everyone:
            terms.add(traits.terms)
            for mark in traits.marks:
                bearers[mark].append(traits)
        for traits in everyone:
            for plugin in self.scheduler.profile(traits).filters:
                for rule in _exclusive(plugin, traits, terms):
                    apart[rule].add(traits)
                if isinstance(plugin, PodTopologySpread):
                    for each in plugin.spreads(traits, cluster, "DoNotSchedule"):
                        key = each.constraint.topology_key, each.constraint.max_skew, each.peers
                        seen = *key, each.topology.members.tobytes()
                        spreading.setdefault(seen, (each, set()))[1].add(traits)
        for rule, members in apart.items():
            yield self._one_each(
                frozenset(members), rule.key if isinstance(rule, Term) else HOSTNAME
            )
        for spread, members in spreading.values():
            # A peer without the constraint could fill the emptiest domain, and so lift the limit.
            if members == _peers(spread.peers, bearers):
                yield from self._even(frozenset(members), spread)

    def _one_each(self, members: Members, key: str) -> Limit:
        topology = self.scheduler.cluster.nodes.topology(key)
        if key == HOSTNAME:
            return NodeLimit(members, np.where(topology.labelled, 1, np.inf))
        return DomainLimit(members, _domains(topology), np.ones(topology.slots))

    def _even(self, members: Members, spread: Spread) -> Iterator[Limit]:
        topology, constraint = spread.topology, spread.constraint
        peers = self.scheduler.cluster.census.tally(spread.peers).by_domain(topology)
        rows = np.flatnonzero(topology.members & self.existing)
        present = np.unique(topology.domain[rows])
        if self.strict and len(present) < max(constraint.min_domains, 1):
            present = present[:0]
        elif not len(present):
            return
        if constraint.topology_key == HOSTNAME:
            own = self.scheduler.cluster.census.tally(spread.peers).on_node
            fewest = (own + self.most(members))[rows].min() if len(present) else 0
            room = np.maximum(fewest + constraint.max_skew - own, 0)
            yield NodeLimit(members, np.where(topology.members, room, np.inf))
        else:
            leads = peers - (peers[present].min() if len(present) else 0)
            room = np.maximum(constraint.max_skew - leads, 0)
            yield DomainLimit(
                members, _domains(topology), room, {d: leads[d] for d in present.tolist()}
            )


def _exclusive(plugin: object, traits: Traits, terms: TermIndex) -> Sequence[Term | HostPort]:
    """The rules by which the pod keeps away its own kind."""
    if isinstance(plugin, NodePorts):
        return traits.host_ports
    if isinstance(plugin, InterPodAffinity):
        own = (term for term in traits.terms if not (term.attracts or term.weight))
        return [term for term in own if term in terms.aimed_at(traits)]
    return ()


def _peers(peers: Peers, bearers: defaultdict[Mark, list[Traits]]) -> set[Traits]:
    marks = min(peers.leads(), key=lambda marks: sum(len(bearers[mark]) for mark in marks))
    return {traits for mark in marks for traits in bearers[mark] if peers.of(traits)}


def _domains(topology: Topology) -> Rows:
    return np.where(topology.members, topology.domain, -1)
