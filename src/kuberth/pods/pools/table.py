"""Which pool each node and pod belongs to, and who may borrow from whom."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kuberth.framework.columns import Mask, Rows, frozen
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object
from kuberth.objects.selectors import selector_of
from kuberth.objects.teams import POOL, Pool, PoolSpec, viewed
from kuberth.objects.world import World
from kuberth.pods.catalog import PodInfo
from kuberth.pods.nodes import NodeTable
from kuberth.pods.traits import Traits

DEFAULT = 0
"""The pool of the nodes and pods that have no other."""

_DEFAULT_RULES = PoolSpec(disable_preemption=True, disable_borrowing=True)
_UNREADABLE = PoolSpec(disable_borrowing=True)


class Fault(NamedTuple):
    subject: Object
    reason: str
    message: str
    is_fatal: bool = False
    """Offline, that is. A live scheduler goes on without what it cannot use."""


class Pools:
    """A pool is known by its number. It is false in a world without pools."""

    def __init__(self, world: World, nodes: NodeTable, placed: Mapping[PodInfo, int]) -> None:
        self.objects = {pool.name: pool for pool in world.of_kind(POOL)}
        self.faults: list[Fault] = []
        self.names = [
            "(default)" if "default" in self.objects else "default",
            *sorted(self.objects),
        ]
        self._number = {"": DEFAULT} | {name: number for number, name in enumerate(self.names)}
        self.rules = [_DEFAULT_RULES, *(self._read(self.objects[name]) for name in self.names[1:])]
        self.of_node: Rows = frozen(self._membership(nodes))
        self.members: list[Mask] = [frozen(self.of_node == n) for n in range(len(self.names))]
        self._placed = placed
        self._borrowers: list[int] | None = None

    def __bool__(self) -> bool:
        return bool(self.objects)

    def _read(self, pool: Object) -> PoolSpec:
        try:
            rules = viewed(pool, Pool).spec
        except InputError as error:
            self.faults.append(Fault(pool, "InvalidPool", str(error), is_fatal=True))
            return _UNREADABLE
        for name in (name for name in rules.borrowing_pools if not self.knows(name)):
            problem = pool.error("spec.borrowingPools", f"there is no pool named {name}")
            self.faults.append(Fault(pool, "UnknownLender", str(problem), is_fatal=True))
        return rules

    def _membership(self, nodes: NodeTable) -> Rows:
        selectors = (selector_of(rules.node_selector) for rules in self.rules)
        claims = np.array([nodes.labels.passing(each.requirements) for each in selectors])
        claimants = claims.sum(axis=0)
        for row in np.flatnonzero(claimants > 1).tolist():
            names = " and ".join(self.names[number] for number in np.flatnonzero(claims[:, row]))
            node = nodes.objects[row]
            problem = f"the pools {names} select it, so it is in the default pool"
            self.faults.append(Fault(node, "PoolConflict", f"{node.describe()}: {problem}"))
        return np.where(claimants == 1, claims.argmax(axis=0), DEFAULT)

    def among(self, nodes: Mask) -> list[int]:
        """The pools that have any of these nodes."""
        return list(np.bincount(self.of_node[nodes]).nonzero()[0].tolist())

    def knows(self, name: str) -> bool:
        return name in self._number

    def named(self, name: str) -> str:
        """The pool of the pods that give this name."""
        return self.names[self._number.get(name, DEFAULT)]

    def home(self, traits: Traits) -> int | None:
        """None for a pod that pools do not govern."""
        if traits.pool is None or not self.objects:
            return None
        return self._number.get(traits.pool, DEFAULT)

    def is_borrower(self, traits: Traits, row: int) -> bool:
        home = self.home(traits)
        return home is not None and home != self.of_node[row]

    def outranks(self, traits: Traits, other: Traits, row: int) -> bool:
        """On a node, any borrower is beneath any other pod. Otherwise priority decides."""
        if self.objects and self.is_borrower(traits, row) != self.is_borrower(other, row):
            return self.is_borrower(other, row)
        return traits.priority > other.priority

    def why_not_lend(self, home: int, lender: int) -> str:
        """Empty if it does."""
        rules, name = self.rules[home], self.names[home]
        if rules.disable_borrowing:
            return f"the pool {name} does not borrow"
        if rules.borrowing_pools and lender not in map(self._number.get, rules.borrowing_pools):
            return f"its pool is not among the borrowingPools of {name}"
        return "its pool does not share" if self.rules[lender].disable_sharing else ""

    def has_borrowers(self, pool: int) -> bool:
        if self._borrowers is None:
            self._borrowers = [0] * len(self.names)
            for pod, row in self._placed.items():
                self.count(pod.traits, row, 1)
        return bool(self._borrowers[pool])

    def count(self, traits: Traits, row: int, pods: int) -> None:
        if self._borrowers is not None and self.is_borrower(traits, row):
            self._borrowers[self.of_node[row]] += pods
