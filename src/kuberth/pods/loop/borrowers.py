"""The order of the pods that wait to borrow: at each lender, the pool with the least share."""

from collections.abc import Callable, Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np

from kuberth.framework.columns import Mask, Rows
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.result import ScheduleResult
from kuberth.pods.pools.table import Pools
from kuberth.pods.scheduler import Scheduler


class Want(NamedTuple):
    """What the pods in one line of borrowers have in common."""

    home: str
    lenders: frozenset[str]
    """The pools that had room for them when they were last tried."""
    needs: frozenset[str] = frozenset()
    """For gangs that did not fit in the lenders of an earlier turn: those that they do fit in."""


class Turn(NamedTuple):
    """The line that goes next, and the pools that its first pod may not borrow from yet."""

    want: Want
    busy: frozenset[str]


class BorrowerOrder:
    """Tells the queue all that it needs to know of pools."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._lines: tuple[Pools, list[Want], Rows, Mask] | None = None
        self._masks: dict[frozenset[str], Mask] = {}
        self._only_lender: int | None = None
        """The lender for which all the lines wait, if they wait for no other."""

    def home(self, pod: PodInfo) -> str:
        """The pool in whose line a pod belongs."""
        pools = self._scheduler.pools
        return pools.names[pools.number(pod.signature.pool or "")]

    def everyone(self) -> frozenset[str]:
        """The names of all pools."""
        return self._scheduler.pools.all_names

    def governs(self, pod: PodInfo) -> bool:
        """Whether there are pools, and the pod is in one."""
        return self._scheduler.pools.home(pod.signature) is not None

    def want(self, pod: PodInfo, result: ScheduleResult, turn: Turn | None) -> Want:
        """The line for a pod that awaits lenders, after a turn among the borrowers or in its pool.

        A gang's needs only grow, so it cannot go from line to line for ever.
        """
        if not (turn and result.needs_lenders):
            return Want(self.home(pod), result.awaits_lenders)
        needs = turn.want.needs | result.needs_lenders
        return Want(self.home(pod), turn.want.lenders | result.awaits_lenders | needs, needs)

    def turn(self, wants: list[Want], head: Callable[[Want], tuple[float, ...]]) -> Turn:
        """Choose among the lines, of which `head` gives the first pod's sort key.

        A pool is next at a lender if no pool that waits for that lender has a smaller share of it.
        Of the pods whose pools are next where they fit, the first in the queue's order goes.
        """
        shares = self._scheduler.shares
        homes, wanted = self._as_arrays(shares.pools, wants)
        if self._only_lender is not None:  # The usual case, and several times quicker.
            held = shares.table[:, self._only_lender][homes].tolist()
            least = min(held)
            tied = [want for want, share in zip(wants, held, strict=True) if share == least]
            return Turn(min(tied, key=head), frozenset())
        own = shares.table[homes]
        is_next = own <= np.where(wanted, own, np.inf).min(axis=0)
        somewhere = (is_next & wanted).any(axis=1).nonzero()[0].tolist()
        needs = {n: list(map(shares.pools.number, w.needs)) for n, w in enumerate(wants) if w.needs}
        if ready := [n for n in somewhere if n not in needs or is_next[n, needs[n]].all()]:
            chosen = min(ready, key=lambda n: head(wants[n]))
        else:  # Gangs would wait for each other, each being next at a lender that the other needs.
            chosen = min(needs, key=lambda n: (own[n, needs[n]].max(), head(wants[n])))
        busy = frozenset(compress(shares.pools.names, (~is_next[chosen]).tolist()))
        return Turn(wants[chosen], busy - wants[chosen].needs)

    def ahead_of(self, turn: Turn, names: Iterable[str]) -> list[str]:
        """Those of the named pools that would go before the turn, if their pods were active."""
        shares = self._scheduler.shares
        pools, table = shares.pools, shares.table
        home, lenders = pools.number(turn.want.home), turn.want.lenders - turn.busy

        def is_ahead(pool: int, lender: int) -> bool:
            is_less = table[pool, lender] < table[home, lender]
            return pool == lender or (is_less and not pools.why_not_lend(pool, lender))

        return [n for n in names if any(is_ahead(*map(pools.number, (n, at))) for at in lenders)]

    def _as_arrays(self, pools: Pools, wants: list[Want]) -> tuple[Rows, Mask]:
        """For each line: the number of its pool, and a row that marks its lenders."""
        if not (self._lines and self._lines[0] is pools):
            self._lines, self._masks = None, {}
        if not (self._lines and self._lines[1] == wants):
            known, self._masks = self._masks, {}
            for lenders in (each.lenders for each in wants):
                if (mask := known.get(lenders)) is None:
                    mask = np.zeros(len(pools.names), bool)
                    mask[list(map(pools.number, lenders))] = True
                self._masks[lenders] = mask
            homes = np.array([pools.number(each.home) for each in wants])
            self._lines = pools, wants, homes, np.array([self._masks[w.lenders] for w in wants])
            names = frozenset[str]().union(*self._masks)
            is_simple = len(names) == 1 and all(w.lenders and not w.needs for w in wants)
            self._only_lender = pools.number(*names) if is_simple else None
        return self._lines[2:]
