"""What the waiting pods need of a node, as far as sums and counts can tell.

All of it is necessary, and it may not be enough: only the scheduler says that a pod fits.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kuberth.framework.columns import Mask, Rows
from kuberth.objects.gangs import Gang
from kuberth.planning.moving.mover import Mover
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.signature import PodSignature, Term
from kuberth.pods.framework.plugin import AtMostOne
from kuberth.pods.framework.status import without
from kuberth.pods.plugins.node_ports import Listening

Groups = list[tuple[list[PodInfo], list[str]]]
"""Waiting pods, each group with the topology keys whose domain it has to share."""


class Place(NamedTuple):
    """Some nodes that could take all the pods, such as a rack."""

    name: str
    rows: Rows


class Need:
    """What each of `count` like pods needs."""

    def __init__(self, mover: Mover, pod: PodInfo, count: int, sums_only: bool = False) -> None:
        """With `sums_only`, it needs just its requests, as any pod that has the same does."""
        self._cache = mover.cache
        self.pod, self.count = pod, count
        rules = mover.scheduler.rules(pod)
        self.amounts = {name: n for name, n in rules.needs(pod.requests).items() if n}
        self.share = None if sums_only else pod.requests.share
        self.limits = [each for each in rules.limits() if isinstance(each, AtMostOne)]
        self.allowed = mover.cache.nodes.all if sums_only else _allowed(mover, pod)
        """The nodes that no rule denies the pod whatever moves."""
        plugins = {each.plugin.name for each in rules.filters if not sums_only}
        self._codes: dict[str | None, Rows] = {}
        self._rivals = defaultdict[tuple[str | None, int], list[PodInfo]](list)
        self._keys: set[str | None] = set()
        self._find_rivals("NodePorts" in plugins, "InterPodAffinity" in plugins)

    def rivals(self, row: int) -> list[PodInfo]:
        """The pods whose host ports or anti-affinity keep this one off the node."""
        found = (self._rivals.get((key, self.codes(key)[row]), ()) for key in self._keys)
        return list({pod: None for pods in found for pod in pods})

    def around(self, rows: Rows) -> Mask:
        """These nodes, and those from which a rival would keep the pod off one of them."""
        nodes = self._cache.nodes.mask(rows.tolist())
        for key, code in self._rivals:
            if key and code in (codes := self.codes(key))[rows]:
                nodes = nodes | (codes == code)
        return nodes

    def codes(self, key: str | None) -> Rows:
        """Each node's domain for a topology key, or -1. With None, each node is its own."""
        if key not in self._codes:
            nodes = self._cache.nodes
            self._codes[key] = (
                np.where(nodes.labels[key].present, nodes.labels[key].codes, -1)
                if key
                else np.arange(len(nodes))
            )
        return self._codes[key]

    def _find_rivals(self, by_ports: bool, by_terms: bool) -> None:
        cache, own = self._cache, self.pod.signature
        ports = [Listening(port) for port in own.host_ports if by_ports]
        if not (ports or by_terms):
            return
        repelled = cache.terms.selecting(own.namespace, own.labels)

        def keys_against(other: PodSignature) -> set[str | None]:
            terms = [term for term in other.terms if term in repelled]
            if own.terms:
                selecting = cache.terms.selecting(other.namespace, other.labels)
                terms += [term for term in own.terms if term in selecting]
            keys: set[str | None] = {t.key for t in terms if by_terms and _repels(t)}
            return keys | {None} if any(port.count(other) for port in ports) else keys

        known: dict[PodSignature, set[str | None]] = {}
        for pod, row in cache.row_of.items():
            if (keys := known.get(pod.signature)) is None:
                keys = known[pod.signature] = keys_against(pod.signature)
            for key in keys:
                if (code := int(self.codes(key)[row])) >= 0:
                    self._keys.add(key)
                    self._rivals[key, code].append(pod)


def _repels(term: Term) -> bool:
    return not (term.attracts or term.weight)


def _allowed(mover: Mover, pod: PodInfo) -> Mask:
    scheduler, nodes = mover.scheduler, ~mover.cache.closed
    # A pod that moves gives back its devices and its ephemeral volumes.
    freed = {"DynamicResources"}
    if pod.signature.claims and any(
        volume.ephemeral for other in mover.running for volume in other.signature.claims.values()
    ):
        freed.add("VolumeBinding")
    for each in scheduler.rules(pod).filters:
        if each.plugin.name == "GangTopology" and callable(each.filter):  # Its fellows stay put.
            nodes = without(nodes, each.filter(pod.requests, scheduler.view))
        elif each.plugin.name not in freed:
            nodes = without(nodes, each.rejections)
    return nodes


class Demand:
    """Waiting pods that have to share a domain of each of the topology `keys`."""

    def __init__(self, mover: Mover, pods: Sequence[PodInfo], keys: Sequence[str]) -> None:
        self._nodes = mover.cache.nodes
        self.pods, self._keys = pods, keys
        alike = defaultdict[object, list[PodInfo]](list)
        for pod in sorted(pods, key=lambda pod: pod.requests.largest_first):
            rules = mover.scheduler.rules(pod)
            # Pods of an indexed Job differ in a label, which no rule may read.
            alike[rules.filters, pod.requests].append(pod)
        self.needs = [Need(mover, group[0], len(group)) for group in alike.values()]

    def places(self) -> list[Place]:
        """Each domain of the keys. Without keys, it is the cluster, or for a lone pod each node."""
        rows = np.flatnonzero(np.any([need.allowed for need in self.needs], axis=0)).tolist()
        found = defaultdict[str, list[int]](list)
        for row in rows:
            labels = self._nodes.objects[row].metadata.labels
            if len(self.pods) == 1:
                found[self._nodes.names[row]].append(row)
            elif all(key in labels for key in self._keys):
                found[", ".join(f"{key}={labels[key]}" for key in self._keys)].append(row)
        return [Place(name, np.array(found[name])) for name in sorted(found)]


def by_topology(mover: Mover, pods: Sequence[PodInfo]) -> Groups:
    """Split the pods by the domains that they share. Those that share none come last."""
    groups = defaultdict[tuple[Gang | None, tuple[str, ...]], list[PodInfo]](list)
    for pod in pods:
        keys = tuple(sorted(set(mover.scheduler.gangs.required_keys(pod.signature))))
        groups[pod.signature.gang if keys else None, keys].append(pod)
    found = [
        (group, sorted({*keys, *_keys_of_affinity(mover, group, pods)}))
        for (_, keys), group in groups.items()
    ]
    return sorted(found, key=lambda each: (not each[1], -len(each[0])))


def _keys_of_affinity(mover: Mover, group: list[PodInfo], pods: Sequence[PodInfo]) -> set[str]:
    """The keys of required affinity to the group itself, while no other pod could satisfy it."""
    cache, members = mover.cache, {pod.signature for pod in group}
    terms = {term for term in group[0].signature.terms if term.attracts and not term.weight}
    if not terms:
        return set()
    filters = mover.scheduler.rules(group[0]).filters
    if not any(each.plugin.name == "InterPodAffinity" for each in filters):
        return set()
    for each in members:
        terms &= {*each.terms} & {*cache.terms.selecting(each.namespace, each.labels)}
    for other in {pod.signature for pod in (*cache.row_of, *pods)} - members:
        terms -= {*cache.terms.selecting(other.namespace, other.labels)}
    if any(pod.signature in members for pod in cache.row_of):
        return set()
    return {term.key for term in terms}
