"""The pods that could move, summed up into what the remaining nodes must supply."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows, count
from kuberth.planning.compression.covering import Needs
from kuberth.planning.moving.mover import Mover
from kuberth.pods.catalog import PodInfo
from kuberth.pods.plugins.inter_pod_affinity import InterPodAffinity
from kuberth.pods.plugins.node_ports import NodePorts
from kuberth.pods.plugins.node_resources_fit import NodeResourcesFit
from kuberth.pods.traits import Traits

_GROUPS = 40
"""Needs are stated for this many groups of nodes. Leaving others out only loosens them."""


class Workload:
    """Pods that only some nodes may take need enough room among those, for each such group."""

    def __init__(self, mover: Mover) -> None:
        self._mover, cluster = mover, mover.cluster
        self._nodes = nodes = cluster.nodes
        self._pods = pods = [pod for residents in mover.residents for pod in residents]
        self._home: Rows = np.array([cluster.row_of[pod] for pod in pods], np.intp)
        self._examples = {pod.traits: pod for pod in pods}
        self.allowed = {traits: mover.allowed(pod) for traits, pod in self._examples.items()}
        self.resources = self._enforced()
        self._asks = {resource: self._asked(resource) for resource in self.resources}
        self._free = {r: np.maximum(cluster.free[r], 0).astype(float) for r in self._asks}
        choices = {traits: count(mask) for traits, mask in self.allowed.items()}
        self.anchored = nodes.mask(
            row
            for pod, row in zip(pods, self._home.tolist(), strict=True)
            if choices[pod.traits] == self.allowed[pod.traits][row]
        )
        """The nodes with a pod that no other node may take."""

    def _enforced(self) -> list[str]:
        profiles = {self._mover.scheduler.profile(traits) for traits in self._examples}
        fits = [f for each in profiles for f in each.filters if isinstance(f, NodeResourcesFit)]
        asked = {"pods"}.union(*(each.requests for each in {pod.demand for pod in self._pods}))
        enforced = (r for r in sorted(asked) if all(fit.enforces(r) for fit in fits))
        return list(enforced) if len(fits) == len(profiles) else []

    def _asked(self, resource: str) -> Column:
        amounts = {
            each: min(each.held.get(resource, 0), each.requests.get(resource, resource == "pods"))
            for each in {pod.demand for pod in self._pods}
        }
        return np.array([amounts[pod.demand] for pod in self._pods], float)

    def _on_each_node(self, amounts: Column) -> Column:
        return np.bincount(self._home, amounts, len(self._nodes))

    def needs_of_any_placement(self) -> Needs:
        """What holds even if every pod may move. A lower bound follows from these."""
        rows = list(self._apart())
        for group, confined in self._groups([self.allowed[pod.traits] for pod in self._pods]):
            for resource, asks in self._asks.items():
                room = (self._free[resource] + self._on_each_node(asks)) * group
                rows.append((room, asks[confined & group[self._home]].sum()))
        return self._needs(rows)

    def needs_of_a_plan(self) -> Needs:
        """In a plan, a kept node keeps its pods, and a pod that is spread keeps to its zone."""
        rows = list(self._apart())
        for group, confined in self._groups(list(self._within_domains())):
            for resource, asks in self._asks.items():
                held = self._on_each_node(asks * confined)
                rows.append((self._free[resource] * group + held, held.sum()))
        return self._needs(rows)

    def _needs(self, rows: list[tuple[Column, float]]) -> Needs:
        supply = np.array([row for row, _ in rows], float).reshape(-1, len(self._nodes))
        return Needs(supply, np.array([wanted for _, wanted in rows], float))

    def _groups(self, masks: list[Mask]) -> Iterator[tuple[Mask, Mask]]:
        """The commonest sets of nodes, each with the pods that can go nowhere else."""
        if not masks:
            return
        number: dict[bytes, int] = {}
        distinct = {id(mask): mask for mask in masks}
        kind = {key: number.setdefault(m.tobytes(), len(number)) for key, m in distinct.items()}
        kind_of = np.array([kind[id(mask)] for mask in masks])
        sets = np.array([np.frombuffer(each, bool) for each in number])
        commonest = np.argsort(-np.bincount(kind_of), kind="stable")[:_GROUPS]
        for group in np.vstack([sets[commonest], sets.any(axis=0)]):
            yield group, ((sets > group).sum(axis=1) == 0)[kind_of]

    def _within_domains(self) -> Iterator[Mask]:
        known: dict[tuple[Traits, int], Mask] = {}
        labels = {traits: self._spread_by(traits) for traits in self._examples}
        for pod, row in zip(self._pods, self._home.tolist(), strict=True):
            allowed, codes = self.allowed[pod.traits], labels[pod.traits]
            if codes is None:
                yield allowed
            else:
                if (key := (pod.traits, codes[row])) not in known:
                    known[key] = allowed & (codes == codes[row])
                yield known[key]

    def _spread_by(self, traits: Traits) -> Rows | None:
        for each in traits.spec.topology_spread_constraints:
            label = self._nodes.labels[each.topology_key]
            strict = each.when_unsatisfiable == "DoNotSchedule" and each.max_skew == 1
            if (
                strict
                and each.node_taints_policy != "Honor"
                and len(label.values) < len(self._nodes)
            ):
                return label.codes
        return None

    def _apart(self) -> Iterator[tuple[Column, float]]:
        """Pods that cannot share a node never need fewer nodes than they are on."""
        lonely = {traits for traits in self._examples if self._keeps_apart(traits)}
        hosts = defaultdict[Traits, set[int]](set)
        for pod, row in zip(self._pods, self._home.tolist(), strict=True):
            if pod.traits in lonely:
                hosts[pod.traits].add(row)
        most: dict[bytes, int] = {}
        for traits, rows in hosts.items():
            key = (self.allowed[traits] | self._nodes.mask(rows)).tobytes()
            most[key] = max(most.get(key, 0), len(rows))
        for key in sorted(most, key=lambda key: -most[key])[:_GROUPS]:
            yield np.frombuffer(key, bool), most[key]

    def _keeps_apart(self, traits: Traits) -> bool:
        if not traits.host_ports and not traits.terms:
            return False
        plugins = {type(each) for each in self._mover.scheduler.profile(traits).filters}
        return (NodePorts in plugins and bool(traits.host_ports)) or any(
            InterPodAffinity in plugins
            and not (term.attracts or term.weight)
            and traits.namespace in term.namespaces
            and term.selector.matches(traits.labels)
            and self._nodes.labels[term.key].present.all()
            for term in traits.terms
        )

    def merits(self) -> Column:
        """From 0 to 1: how good a node is to keep, by its room for such pods and by its own."""
        held = self._on_each_node(np.ones(len(self._pods)))
        common = [r for r, asks in self._asks.items() if 2 * count(asks > 0) > len(asks)]
        more = [self._free[r] / self._asks[r].mean() for r in common]
        takes = 1.5 * held + (np.min(more, axis=0) if more else 0)
        merits: Column = takes / (takes.max() or 1)
        return merits

    def is_constrained(self, pod: PodInfo) -> bool:
        """Whether a rule that counts other pods or volumes limits where it goes."""
        traits = pod.traits
        terms = (*traits.terms, *self._mover.cluster.terms.aimed_at(traits))
        spreads = traits.spec.topology_spread_constraints
        return (
            bool(traits.host_ports or traits.claims)
            or any(not term.weight for term in terms)
            or any(each.when_unsatisfiable == "DoNotSchedule" for each in spreads)
        )
