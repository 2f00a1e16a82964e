"""Tries the places that need the fewest moves first, until none that is left can do better.

A plan cordons the nodes that pods leave, so each pod goes straight to room that is free. The lower
bound also covers plans in which one move makes room for the next.
"""

import heapq
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from kuberth.framework.columns import Mask, Rows
from kuberth.planning.moving.answers import Blocker
from kuberth.planning.moving.drain import DrainRules
from kuberth.planning.moving.mover import Mover
from kuberth.planning.room.bounds import Bounds
from kuberth.planning.room.demand import Demand, Need, Place
from kuberth.planning.room.movable import Movable, Unit
from kuberth.planning.room.play import Moves, play
from kuberth.planning.room.program import Program, Proposal, likeness
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.status import DecisionError, without

# Limits on work and not on time, so that every run gives the same answer.
_WORK = 10_000
"""In pods scheduled. Solving a program counts as `_SOLVE`, and any trial as `_TRIAL` more."""
_SOLVE, _TRIAL = 60, 5
_TRIES_IN_A_PLACE = 8
_SETS_TRIED = 500
_KINDS_WITHOUT_ROOM = 8


class Search:
    """One search for a demand that does not fit as things are. It leaves the cache as it was."""

    def __init__(self, mover: Mover, rules: DrainRules, movable: Movable, demand: Demand) -> None:
        self._mover, self._cache, self._rules = mover, mover.cache, rules
        self._movable, self._demand = movable, demand
        self._hopeful = Bounds(mover.cache, movable.unit, demand.needs)
        self._strict = Bounds(mover.cache, movable.free_unit, demand.needs)
        self._places = demand.places()
        self._work = 0
        self._useful: Mask | None = None
        self._failed: Sequence[Blocker] = ()
        self.best: Moves | None = None
        self.at_least = math.inf
        """No plan has fewer moves. It is infinite if there can be no plan."""

    def run(self) -> None:
        for bound, place in self._ranked():
            if bound >= self._moves or self._work > _WORK:
                self.at_least = min(self.at_least, bound)
                break
            bound = max(bound, self._try_place(place))
            self.at_least = min(self.at_least, bound)
        self._allow_for_chains()
        self.at_least = max(self.at_least, 1)
        if self.at_least < self._moves:
            self._work = min(self._work, _WORK // 2)
            if not self.best and (landing := self._landing(self._all_units)) is not None:
                self._repair(Proposal([], landing))
            self._try_every_small_set()

    def obstacles(self) -> tuple[str, Sequence[Blocker]]:
        """Without a plan: the scheduler's reason if all that may move were gone, and blockers."""
        bound, place = min(self._hopes, default=(math.inf, 0))
        blockers = self._failed
        if not (blockers or math.isinf(bound)):
            rows = self._hopeful.shortlist(self._places[place].rows)
            if proposal := Program(self._cache, self._hopeful, rows).solve()[1]:
                blockers = list(filter(None, map(self._movable.blocker, proposal.units)))
        with self._cache.trial():
            self._evict(self._all_units)
            refusal = self._mover.start(self._demand.pods)
        return refusal.message if refusal else "", blockers

    @property
    def _moves(self) -> float:
        return len(self.best.pods) if self.best else math.inf

    @cached_property
    def _all_units(self) -> list[Unit]:
        units = map(self._movable.free_unit, list(self._cache.row_of))
        return list(dict.fromkeys(filter(None, units)))

    # Bounds

    @cached_property
    def _hopes(self) -> list[tuple[float, int]]:
        """The bound of each place if no pod were blocked, with its index."""
        return [(self._hopeful.least(p.rows), n) for n, p in enumerate(self._places)]

    def _ranked(self) -> Iterator[tuple[float, Place]]:
        """The places by their bounds. Pods are judged only when their place may be the next."""
        heap = [(bound, True, index) for bound, index in self._hopes]
        heapq.heapify(heap)
        while heap:
            bound, is_hope, index = heapq.heappop(heap)
            place = self._places[index]
            if is_hope and bound < self._moves:
                heapq.heappush(heap, (self._strict.least(place.rows), False, index))
            else:
                yield bound, place

    def _allow_for_chains(self) -> None:
        """Lower the bound for the places with pods that could move after other moves."""
        postponed, needs = self._movable.postponed, self._demand.needs
        for hope, index in sorted(self._hopes) if postponed else ():
            if hope >= self.at_least or self.at_least <= 2:
                return
            rows = self._places[index].rows.tolist()
            rows += [self._cache.row_of[p] for n in needs for row in rows for p in n.rivals(row)]
            if pods := [pod for row in rows for pod in postponed.get(row, ())]:
                has_room = any(self._movable.room_for(pod).any() for pod in pods)
                self.at_least = min(self.at_least, max(hope, 2 if has_room else self._chain))

    @cached_property
    def _chain(self) -> float:
        """The fewest moves of a plan that moves any pod for which no node has room now."""
        movable, pods = self._movable, self._cache.row_of
        kinds = {pod.requests: pod for pod in pods if movable.unit(pod)}
        stuck = {kind: pod for kind, pod in kinds.items() if not movable.room_for(pod).any()}
        gangs = (movable.unit(pod) or () for pod in pods if pod.signature.gang)
        uneven = [len(u) for u in set(gangs) if len({pod.requests for pod in u}) > 1]
        if len(stuck) > _KINDS_WITHOUT_ROOM:
            return 2

        def unit_of(pod: PodInfo) -> Unit | None:
            return None if pod.requests in stuck else movable.unit(pod)

        # The first of them to move needs room that pods of other sizes have left.
        rows = np.arange(len(self._cache.nodes))
        needs = (Need(self._mover, pod, 1, sums_only=True) for pod in stuck.values())
        return min([*uneven, *(1 + Bounds(self._cache, unit_of, [n]).least(rows) for n in needs)])

    # Proposals

    def _try_place(self, place: Place) -> float:
        """Look for a better plan in the place. Return a bound on its moves, or 0 for none."""
        rows, proven = place.rows, 0.0
        caps, forbidden = dict[Hashable, int](), list[list[Unit]]()
        for attempt in range(_TRIES_IN_A_PLACE):
            rows = rows if self._useful is None else rows[self._useful[rows]]
            if self._work > _WORK or self._strict.least(rows) >= self._moves:
                break
            shortlist = self._strict.shortlist(rows)
            bound, proposal = self._propose(shortlist, caps, forbidden)
            if not attempt and len(shortlist) == len(place.rows):
                proven = bound
            if not proposal or sum(map(len, proposal.units)) >= self._moves:
                break
            if (landing := self._landing(proposal.units)) is None:
                self._repair(proposal)
                if self._useful is None:
                    self._useful = self._useful_nodes()
                    if not self._useful[proposal.targets].all():
                        continue
                rows = np.setdiff1d(rows, proposal.targets[:1])
                continue
            if (blockers := self._verify(proposal.units, proposal.targets, landing)) is None:
                break
            pods = {pod.pod.key: pod for unit in proposal.units for pod in unit}
            blocked = [pods[each.pod] for each in blockers]
            moved = Counter(map(likeness, pods.values()))
            caps |= {k: moved[k] - n for k, n in Counter(map(likeness, blocked)).items()}
            forbidden.append(proposal.units)
            if len(shortlist) < len(rows):
                rows = np.setdiff1d(rows, [self._cache.row_of[pod] for pod in blocked])
        return proven

    def _propose(
        self, shortlist: list[int], caps: dict[Hashable, int], forbidden: list[list[Unit]]
    ) -> tuple[float, Proposal | None]:
        self._work += _SOLVE
        program = Program(self._cache, self._strict, shortlist)
        program.cap(caps)
        for units in forbidden:
            program.forbid(units)
        return program.solve()

    def _useful_nodes(self) -> Mask:
        """The nodes that are worth trying, going by the rules that the program does not see."""
        scheduler, found = self._mover.scheduler, self._cache.nodes.none
        for need in self._demand.needs:
            try:
                findings = scheduler.run_filters(need.pod).findings
                with self._cache.trial():
                    self._evict(self._all_units)
                    if_empty = scheduler.run_filters(need.pod).feasible
            except DecisionError:
                return self._cache.nodes.all
            lasting = (r for _, by, r in findings if r.unresolvable or by == "PodTopologySpread")
            nodes = if_empty if if_empty.any() else need.allowed
            narrower = without(nodes, lasting)
            found = found | (narrower if narrower.any() else nodes)
        return found

    def _repair(self, proposal: Proposal) -> None:
        """Where the program is blind: empty the nodes, and put back all that need not go."""
        pods = (pod for row in proposal.targets.tolist() for pod in self._cache.pods_on[row])
        units = list(
            dict.fromkeys([*proposal.units, *filter(None, map(self._movable.free_unit, pods))])
        )
        if (landing := self._landing(units)) is None:
            return
        smallest_first = sorted(units, key=lambda unit: unit[0].requests.largest_first)[::-1]
        for unit in sorted(smallest_first, key=len, reverse=True):
            rest = [each for each in units if each != unit]
            if self._work <= _WORK and (found := self._landing(rest)) is not None:
                units, landing = rest, found
        if sum(map(len, units)) < self._moves:
            self._verify(units, landing)

    def _try_every_small_set(self) -> None:
        units, tried = self._all_units if len(self._cache.row_of) <= _SETS_TRIED else [], 0
        for size in range(1, len(units) + 1):
            if size >= self._moves or (tried := tried + math.comb(len(units), size)) > _SETS_TRIED:
                return
            for chosen in combinations(units, size):
                if self._work > _WORK:
                    return
                is_better = self.at_least <= sum(map(len, chosen)) < self._moves
                if is_better and (landing := self._landing(chosen)) is not None:
                    self._verify(chosen, landing)

    # The scheduler's word

    def _evict(self, units: Iterable[Unit]) -> None:
        for unit in units:
            for pod in unit:
                self._mover.evict(pod)

    def _landing(self, units: Iterable[Unit]) -> Rows | None:
        """The nodes that the waiting pods get if these units simply vanish, or None."""
        pods = self._demand.pods
        self._work += _TRIAL + len(pods)
        with self._cache.trial():
            self._evict(units)
            if self._mover.start(pods):
                return None
            return np.unique([self._cache.row_of[pod] for pod in pods])

    def _verify(self, units: Sequence[Unit], *targets: Rows) -> Sequence[Blocker] | None:
        """Play the moves, and keep them as the best if they hold. Otherwise return any blockers.

        It is safest to cordon the waiting pods' `targets` too, but the moves may need their room.
        """
        cache, demand = self._cache, self._demand
        moving = [pod for unit in units for pod in unit]
        sources = cache.nodes.mask([cache.row_of[pod] for pod in moving])
        wide = [
            sources | np.any([n.around(rows) for n in demand.needs], axis=0) for rows in targets
        ]
        blockers: Sequence[Blocker] = ()
        for cordoned in {each.tobytes(): each for each in (*wide, sources)}.values():
            self._work += _TRIAL + len(moving) + len(demand.pods)
            with cache.trial():
                budgets = self._movable.budgets
                played = play(
                    self._mover, Moves(moving, cordoned), demand.pods, self._rules, budgets
                )
            if played.holds:
                self.best = Moves(moving, cordoned)
                return None
            blockers = played.evictions.blockers or blockers
        self._failed = self._failed or blockers
        return blockers
