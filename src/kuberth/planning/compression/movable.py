"""The pods that could move, summed up into what the remaining nodes must supply."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows, count
from kuberth.planning.compression.covering import Constraints
from kuberth.planning.devices import DeviceAmounts
from kuberth.planning.moving.mover import Mover
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.plugin import AtMostOne, MaxSkew

_GROUPS = 40
"""Needs are stated for this many groups of nodes. Leaving others out only loosens them."""


class MovablePods:
    """The pods that would move if their nodes went, and the constraints that they imply.

    Pods that only some nodes may take need enough room among those, for each such set of nodes.
    """

    def __init__(self, mover: Mover) -> None:
        self._mover, cache = mover, mover.cache
        self._nodes = nodes = cache.nodes
        self._pods = pods = [pod for residents in mover.residents for pod in residents]
        self._home: Rows = np.array([cache.row_of[pod] for pod in pods], np.intp)
        self._examples = {pod.signature: pod for pod in pods}
        self.allowed = {signature: mover.allowed(pod) for signature, pod in self._examples.items()}
        rules = mover.scheduler.rules
        self._limits = {each: list(rules(pod).limits()) for each, pod in self._examples.items()}
        devices = DeviceAmounts(mover.scheduler, pods)
        self.resources = [each for each in self._enforced() if each not in devices.served]
        self._asks = {resource: self._asked(resource) for resource in self.resources}
        self._free = {r: np.maximum(cache.free[r], 0).astype(float) for r in self._asks}
        for resource in devices.resources:
            asks = np.array([devices.asks(pod).get(resource, 0) for pod in pods], float)
            self._asks[resource] = asks
            self._free[resource] = np.maximum(devices.size(resource) - self._on_each_node(asks), 0)
        choices = {signature: count(mask) for signature, mask in self.allowed.items()}
        self.anchored = nodes.mask(
            row
            for pod, row in zip(pods, self._home.tolist(), strict=True)
            if choices[pod.signature] == self.allowed[pod.signature][row]
        )
        """The nodes with a pod that no other node may take."""

    def _enforced(self) -> list[str]:
        """The resources that every pod's profile holds nodes to."""
        scheduler, sizes = self._mover.scheduler, {pod.requests for pod in self._pods}
        anything = PodRequests({name: 1 for each in sizes for name in each.amounts}, {}, {})
        samples = {scheduler.profile(signature): pod for signature, pod in self._examples.items()}
        needs = [scheduler.rules(pod).needs(anything).keys() for pod in samples.values()]
        return sorted({"pods", *anything.amounts}.intersection(*needs))

    def _asked(self, resource: str) -> Column:
        amounts = {
            each: min(each.held.get(resource, 0), each.amounts.get(resource, resource == "pods"))
            for each in {pod.requests for pod in self._pods}
        }
        return np.array([amounts[pod.requests] for pod in self._pods], float)

    def _on_each_node(self, amounts: Column) -> Column:
        return np.bincount(self._home, amounts, len(self._nodes))

    def placement_constraints(self) -> Constraints:
        """The constraints that hold even if every pod may move. They give the lower bound."""
        rows = list(self._apart())
        for group, confined in self._groups([self.allowed[pod.signature] for pod in self._pods]):
            for resource, asks in self._asks.items():
                room = (self._free[resource] + self._on_each_node(asks)) * group
                rows.append((room, asks[confined & group[self._home]].sum()))
        return self._constraints(rows)

    def plan_constraints(self) -> Constraints:
        """Tighter constraints, in which kept nodes keep their pods and spread pods their zones."""
        rows = list(self._apart())
        for group, confined in self._groups(list(self._within_domains())):
            for resource, asks in self._asks.items():
                held = self._on_each_node(asks * confined)
                rows.append((self._free[resource] * group + held, held.sum()))
        return self._constraints(rows)

    def _constraints(self, rows: list[tuple[Column, float]]) -> Constraints:
        supply = np.array([row for row, _ in rows], float).reshape(-1, len(self._nodes))
        return Constraints(supply, np.array([wanted for _, wanted in rows], float))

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
            yield group, (~(sets & ~group).any(axis=1))[kind_of]

    def _within_domains(self) -> Iterator[Mask]:
        known: dict[tuple[PodSignature, int], Mask] = {}
        labels = {signature: self._spread_by(signature) for signature in self._examples}
        for pod, row in zip(self._pods, self._home.tolist(), strict=True):
            allowed, codes = self.allowed[pod.signature], labels[pod.signature]
            if codes is None:
                yield allowed
            else:
                if (key := (pod.signature, codes[row])) not in known:
                    known[key] = allowed & (codes == codes[row])
                yield known[key]

    def _spread_by(self, signature: PodSignature) -> Rows | None:
        """Each node's domain, if a limit on skew would send a moved pod back to its own."""
        # Under this policy a domain whose nodes are all cordoned no longer counts.
        constraints = signature.spec.topology_spread_constraints
        lifted = {each.topology_key for each in constraints if each.node_taints_policy == "Honor"}
        for limit in self._limits[signature]:
            if isinstance(limit, MaxSkew) and limit.skew == 1 and limit.key not in lifted:
                label = self._nodes.labels[limit.key]
                if len(label.values) < len(self._nodes):
                    return label.codes
        return None

    def _apart(self) -> Iterator[tuple[Column, float]]:
        """Pods that cannot share a node never need fewer nodes than they are on."""
        lonely = {signature for signature in self._examples if self._keeps_apart(signature)}
        hosts = defaultdict[PodSignature, set[int]](set)
        for pod, row in zip(self._pods, self._home.tolist(), strict=True):
            if pod.signature in lonely:
                hosts[pod.signature].add(row)
        most: dict[bytes, int] = {}
        for signature, rows in hosts.items():
            key = (self.allowed[signature] | self._nodes.mask(rows)).tobytes()
            most[key] = max(most.get(key, 0), len(rows))
        for key in sorted(most, key=lambda key: -most[key])[:_GROUPS]:
            yield np.frombuffer(key, bool), most[key]

    def _keeps_apart(self, signature: PodSignature) -> bool:
        labels = self._nodes.labels
        return any(
            isinstance(limit, AtMostOne)
            and (not limit.key or labels.topology(limit.key).labels_all)
            for limit in self._limits[signature]
        )

    def scores(self) -> Column:
        """A score from 0 to 1 for each node: the more pods it has or could take, the higher."""
        held = self._on_each_node(np.ones(len(self._pods)))
        common = [r for r, asks in self._asks.items() if 2 * count(asks > 0) > len(asks)]
        more = [self._free[r] / self._asks[r].mean() for r in common]
        takes = 1.5 * held + (np.min(more, axis=0) if more else 0)
        scores: Column = takes / (takes.max() or 1)
        return scores

    def is_constrained(self, pod: PodInfo) -> bool:
        """Whether a rule that counts other pods or volumes limits where it goes."""
        return bool(pod.signature.claims or self._mover.scheduler.rules(pod).checks)
