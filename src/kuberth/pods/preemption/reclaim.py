"""Which borrowers a pool that is under its share of a lender may evict there.

A pool loses pods only while its share stays no smaller than the one that the preemptor's pool
ends with, and larger than the one that it began with. The pools with the least share of a lender
thus never lose a pod there, which is why evictions come to an end.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime

from kuberth.objects.gangs import Gang
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.pools.shares import Shares
from kuberth.pods.preemption.budgets import Budget
from kuberth.pods.preemption.candidates import Rank, VictimCandidates


class Reclaim:
    """One pod's claim to room that other pools have borrowed from one lender."""

    def __init__(self, cache: Cache, shares: Shares, pod: PodInfo, lender: int) -> None:
        self.shares, self.lender = shares, lender
        pools, row = shares.pools, cache.nominated.get(pod)
        home = pools.number(pod.signature.pool or "")
        counted = [pod] if row is not None and pools.of_node[row] == lender else []
        self._before = shares.after(home, lender, go=counted)
        self._after = shares.after(home, lender, [pod], counted)
        column = enumerate(shares.table[:, lender].tolist())
        over = {pool: share for pool, share in column if pool != home and self.allows(share)}
        ranked = sorted(set(over.values()), reverse=True)
        self.over = {pool: ranked.index(share) for pool, share in over.items()}
        """The pools that may have pods to spare, each with how many shares are larger than its."""

    def can_lose(self, pool: int, pods: Iterable[PodInfo]) -> bool:
        """Whether another pool keeps enough without these pods."""
        return self.allows(self.shares.after(pool, self.lender, go=pods))

    def allows(self, share: float) -> bool:
        """Whether another pool may be left with this share."""
        return share >= self._after and share > self._before


class OverShare(VictimCandidates):
    """The candidates for reclaims at one lender. A node has only as many as may all go together.

    The pool with the largest share ranks lowest, and priority orders the pods of each pool.
    """

    def __init__(self, cache: Cache, reclaim: Reclaim, now: datetime) -> None:
        super().__init__(cache, Rank(0, reclaim.lender, None), now)
        self._reclaim = reclaim
        self._levels = _levels(cache)
        self._expendable: set[PodInfo] = set()
        # All that the nodes' orders took to be true, beside what is on each node.
        self._verdicts: dict[object, tuple[int, Iterable[PodInfo], bool]] = {}
        self._protects: dict[Budget, bool] = {}
        self._seen_gangs: dict[Gang, tuple[int, dict[PodInfo, int]]] = {}

    def serves(self, reclaim: Reclaim) -> bool:
        """Take on a later reclaim at the same lender, if only the changed nodes need ordering."""
        before, self._reclaim = self._reclaim, reclaim
        return (
            self.is_current()
            and (before.over, self._levels) == (reclaim.over, _levels(self._cache))
            and all(
                reclaim.can_lose(pool, pods) == could
                for pool, pods, could in self._verdicts.values()
            )
            and all(_protects(budget) == did for budget, did in self._protects.items())
            and all(self._state(gang) == was for gang, was in self._seen_gangs.items())
        )

    def priority(self, pod: PodInfo) -> int:
        if pod.signature.terminating:
            return -1
        levels = self._levels
        return self._reclaim.over[self._home(pod)] * len(levels) + levels[pod.signature.priority]

    def _order(self, row: int) -> None:
        borrowers = [
            p for p in self._cache.pods_on[row] if self._pools.is_borrower(p.signature, row)
        ]
        leaving = [pod for pod in borrowers if pod.signature.terminating]
        running = [
            pod
            for pod in borrowers
            if not pod.signature.terminating and self._home(pod) in self._reclaim.over
        ]
        running.sort(key=self._cost)
        self._expendable = {*leaving, *self._spared_by_their_pools(running)}
        super()._order(row)

    def _may_evict(self, pod: PodInfo) -> bool:
        return pod in self._expendable

    def _cost(self, pod: PodInfo) -> tuple[bool, int, bool, float]:
        budgets = self._budgets.covering(pod.signature)
        is_protected = any(self._protects.setdefault(each, _protects(each)) for each in budgets)
        return is_protected, self.priority(pod), bool(pod.signature.gang), -self.started(pod)

    def _spared_by_their_pools(self, pods: list[PodInfo]) -> Iterable[PodInfo]:
        """Take the pods in order, and pass over each that would leave its pool with too little."""
        lost = defaultdict[int, dict[PodInfo, None]](dict)
        taken = Counter[Gang | None]()
        for pod in pods:
            home, gang = self._home(pod), pod.signature.gang
            going = self._going_with(pod, gang, taken[gang]) if gang else [pod]
            if going and self._can_lose(home, more := lost[home] | dict.fromkeys(going)):
                lost[home] = more
                taken[gang] += 1
                yield pod

    def _can_lose(self, home: int, pods: Iterable[PodInfo]) -> bool:
        key = home, *[pod.requests for pod in pods]
        if key not in self._verdicts:
            self._verdicts[key] = home, pods, self._reclaim.can_lose(home, pods)
        return self._verdicts[key][2]

    def _going_with(self, pod: PodInfo, gang: Gang, taken: int) -> list[PodInfo]:
        """The pods that leave this lender if a gang loses one more, or none if it may not.

        Breaking a gang lowers its pool's share of all its lenders. Only the first of them may do
        that, or a reclaim at each could undo one at the other for ever.
        """
        if gang not in self._seen_gangs:
            self._seen_gangs[gang] = self._state(gang)
        spare, hosts = self._seen_gangs[gang]
        if not 0 <= spare <= taken:
            return [pod]
        home, lender = self._home(pod), self._reclaim.lender
        if any(home != at < lender or self._home(each) != home for each, at in hosts.items()):
            return []
        return [each for each, at in hosts.items() if at == lender]

    def _state(self, gang: Gang) -> tuple[int, dict[PodInfo, int]]:
        """How many pods the gang can spare, and the pool in which each of its pods runs."""
        pool_of, row_of = self._pools.of_node.item, self._cache.row_of
        return self._gangs.spare(gang), {p: pool_of(row_of[p]) for p in self._gangs.placed(gang)}

    def _home(self, pod: PodInfo) -> int:
        return self._pools.number(pod.signature.pool or "")


def _levels(cache: Cache) -> dict[int, int]:
    """The place of each priority that running pods have, the lowest first."""
    priorities = sorted(level for level, pods in cache.priorities.items() if pods)
    return {level: place for place, level in enumerate(priorities)}


def _protects(budget: Budget) -> bool:
    return budget.object.status.disruptions_allowed < 1


def leaves_fair_shares(shares: Shares, evictions: Iterable[tuple[PodInfo, int, PodInfo]]) -> bool:
    """Whether, with a gang placed, no victim's pool has less than the gang's where it lost a pod.

    Each eviction is a preemptor, its node's row, and a victim.
    """
    pools, table = shares.pools, shares.table
    for pod, row, victim in (each for each in evictions if not each[2].signature.terminating):
        winner, loser = (pools.number(each.signature.pool or "") for each in (pod, victim))
        if table[loser, pools.of_node[row]] < table[winner, pools.of_node[row]]:
            return False
    return True
