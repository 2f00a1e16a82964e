"""Which pool each node and pod belongs to, and who may borrow from whom."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec.structs import replace

from kuberth.framework.columns import Mask, Rows, frozen
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object
from kuberth.objects.selectors import selector_of
from kuberth.objects.teams import POOL, POOL_ANNOTATION, Pool, PoolSpec, viewed
from kuberth.pods.cache.lister import Index, Lister
from kuberth.pods.cache.matchers import PodMatcher
from kuberth.pods.cache.signature import PodSignature

if TYPE_CHECKING:
    from kuberth.pods.framework.diagnosis import Diagnosis

DEFAULT = 0
"""The pool of the nodes and pods that have no other."""

_DEFAULT_RULES = PoolSpec(disable_preemption=True, disable_borrowing=True)
_UNREADABLE = PoolSpec(disable_borrowing=True)


class Fault(NamedTuple):
    """Something wrong with a Pool, a PodGroup or a node. Live, it becomes an event."""

    subject: Object
    reason: str
    message: str
    is_fatal: bool = False
    """Whether it is an error offline. A live scheduler goes on without what it cannot use."""


class Pools(Index):
    """The pools, each known by its place in `names`.

    `bool(pools)` is False when there is no Pool, so callers can skip pool logic.
    """

    KINDS = (POOL,)

    def __init__(self, lister: Lister) -> None:
        self._lister = lister
        self.objects = {pool.name: pool for pool in lister.of_kind(POOL)}
        self.faults: list[Fault] = []
        self.names = [
            "(default)" if "default" in self.objects else "default",
            *sorted(self.objects),
        ]
        self.all_names = frozenset(self.names)
        self._number = {"": DEFAULT} | {name: number for number, name in enumerate(self.names)}
        self.rules = [_DEFAULT_RULES, *(self._read(self.objects[name]) for name in self.names[1:])]
        self.of_node: Rows = frozen(self._membership(lister))
        self.members: list[Mask] = [frozen(self.of_node == n) for n in range(len(self.names))]
        self._owners = frozenset(self.of_node.tolist())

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
        if not rules.weight > 0:
            problem = pool.error("spec.weight", f"expected a number above 0, got {rules.weight:g}")
            self.faults.append(Fault(pool, "InvalidWeight", str(problem), is_fatal=True))
            return replace(rules, weight=1)
        return rules

    def _membership(self, lister: Lister) -> Rows:
        selectors = (selector_of(rules.node_selector) for rules in self.rules)
        claims = np.array([lister.labels.passing(each.requirements) for each in selectors])
        claimants = claims.sum(axis=0)
        for row in np.flatnonzero(claimants > 1).tolist():
            names = " and ".join(self.names[number] for number in np.flatnonzero(claims[:, row]))
            node = lister.node_reference(row)
            problem = f"the pools {names} select it, so it is in the default pool"
            self.faults.append(Fault(node, "PoolConflict", f"{node.describe()}: {problem}"))
        return np.where(claimants == 1, claims.argmax(axis=0), DEFAULT)

    def among(self, nodes: Mask) -> list[int]:
        """The pools that have any of these nodes."""
        return list(np.bincount(self.of_node[nodes]).nonzero()[0].tolist())

    def knows(self, name: str) -> bool:
        return name in self._number

    def number(self, name: str) -> int:
        """The pool that a pod is in if its annotation gives this name."""
        return self._number.get(name, DEFAULT)

    def home(self, signature: PodSignature) -> int | None:
        """The pod's own pool, or None if pools do not govern the pod."""
        if signature.pool is None or not self.objects:
            return None
        return self._number.get(signature.pool, DEFAULT)

    def is_borrower(self, signature: PodSignature, row: int) -> bool:
        home = self.home(signature)
        return home is not None and home != self.of_node[row]

    def outranks(self, signature: PodSignature, other: PodSignature, row: int) -> bool:
        """Whether a pod ranks above another on a node: any above a borrower, else by priority.

        Priority says nothing between the borrowers of different pools.
        """
        if self.objects:
            borrows, other_borrows = self.is_borrower(signature, row), self.is_borrower(other, row)
            if borrows != other_borrows or (borrows and self.home(signature) != self.home(other)):
                return not borrows
        return signature.priority > other.priority

    def why_not_lend(self, home: int, lender: int) -> str:
        """Why the pods of one pool may not use another's nodes, or "" if they may."""
        rules, name = self.rules[home], self.names[home]
        if rules.disable_borrowing:
            return f"the pool {name} does not borrow"
        if rules.borrowing_pools and lender not in map(self._number.get, rules.borrowing_pools):
            return f"its pool is not among the borrowingPools of {name}"
        return "its pool does not share" if self.rules[lender].disable_sharing else ""

    def has_borrowers(self, pool: int) -> bool:
        """Whether any node of the pool runs a pod of another pool."""
        if pool not in self._owners:
            return False
        counts = self._lister.counts
        governed = counts[_InPool(self, None)].on_node.column()
        own = counts[_InPool(self, pool)].on_node.column()
        return bool(((governed > own) & self.members[pool]).any())

    def confine(self, diagnosis: "Diagnosis", pool: int | None) -> "Diagnosis":
        """The diagnosis with only one pool's nodes left to choose from. None leaves all."""
        if pool is None:
            return diagnosis
        reason = "node(s) were in another pool"
        detail = f"has room, but the pool {self.names[pool]} comes first"
        return diagnosis.confined(self.members[pool], "ResourcePools", reason, detail)


class _InPool(PodMatcher, frozen=True):
    """The pods of one pool, or with None of any."""

    pools: Pools
    pool: int | None

    def count(self, pod: PodSignature) -> int:
        home = self.pools.home(pod)
        return home is not None and self.pool in (None, home)


def unknown_pool(name: str) -> str:
    """The warning for a pod that names a pool which does not exist."""
    return f"the annotation {POOL_ANNOTATION} names no pool ({name}), so it is in the default pool"
