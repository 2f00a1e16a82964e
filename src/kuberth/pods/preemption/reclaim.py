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
        self.over = {pool: share for pool, share in column if pool != home and self.allows(share)}
        """The pools that may have pods to spare, with their shares."""

    def allows(self, share: float) -> bool:
        """Whether another pool may be left with this share."""
        return share >= self._after and share > self._before


class OverShare(VictimCandidates):
    """The candidates of one reclaim. A node has only as many as may all go together.

    The pool with the largest share ranks lowest, and priority orders the pods of each pool.
    """

    def __init__(self, cache: Cache, reclaim: Reclaim, now: datetime) -> None:
        super().__init__(cache, Rank(0, reclaim.lender, None), now)
        self._reclaim = reclaim
        priorities = sorted(level for level, pods in cache.priorities.items() if pods)
        levels = {level: place for place, level in enumerate(priorities)}
        shares = sorted(set(reclaim.over.values()), reverse=True)
        self._places = levels, {p: shares.index(s) * len(levels) for p, s in reclaim.over.items()}
        self._expendable: set[PodInfo] = set()
        self._verdicts: dict[object, bool] = {}
        self._members: dict[Gang, list[PodInfo] | None] = {}
        self.catch_up()

    def priority(self, pod: PodInfo) -> int:
        if pod.signature.terminating:
            return -1
        of_priority, of_pool = self._places
        return of_pool[self._home(pod)] + of_priority[pod.signature.priority]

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
        if self._expendable:
            super()._order(row)

    def _may_evict(self, pod: PodInfo) -> bool:
        return pod in self._expendable

    def _cost(self, pod: PodInfo) -> tuple[bool, int, bool, float]:
        budgets = self._budgets.covering(pod.signature)
        is_protected = any(each.object.status.disruptions_allowed < 1 for each in budgets)
        return is_protected, self.priority(pod), bool(pod.signature.gang), -self.started(pod)

    def _spared_by_their_pools(self, pods: list[PodInfo]) -> Iterable[PodInfo]:
        """Take the pods in order, and pass over each that would leave its pool with too little."""
        lost = defaultdict[int, dict[PodInfo, None]](dict)
        taken = Counter[Gang | None]()
        for pod in pods:
            home, gang = self._home(pod), pod.signature.gang
            breaks = gang and 0 <= self._gangs.spare(gang) <= taken[gang]
            going = self._borrowed_by(gang, home) if gang and breaks else [pod]
            if going and self._can_lose(home, more := lost[home] | dict.fromkeys(going)):
                lost[home] = more
                taken[gang] += 1
                yield pod

    def _can_lose(self, home: int, pods: Iterable[PodInfo]) -> bool:
        key, reclaim = (home, *[pod.requests for pod in pods]), self._reclaim
        if key not in self._verdicts:
            self._verdicts[key] = reclaim.allows(
                reclaim.shares.after(home, reclaim.lender, go=pods)
            )
        return self._verdicts[key]

    def _borrowed_by(self, gang: Gang, home: int) -> list[PodInfo] | None:
        """The gang's pods at this lender, or None if it may not be broken from here.

        Breaking a gang lowers its pool's share of all its lenders. Only the first of them may do
        that, or a reclaim at each could undo one at the other for ever.
        """
        if gang not in self._members:
            lender, pods = self._reclaim.lender, self._gangs.placed(gang)
            hosts = {pod: self._pools.of_node[self._cache.row_of[pod]] for pod in pods}
            is_first = all(host == home or host >= lender for host in hosts.values())
            may_break = is_first and all(self._home(pod) == home for pod in pods)
            self._members[gang] = [p for p in pods if hosts[p] == lender] if may_break else None
        return self._members[gang]

    def _home(self, pod: PodInfo) -> int:
        return self._pools.number(pod.signature.pool or "")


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
