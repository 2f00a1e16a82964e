"""Finds the cheapest evictions that make room for a pod, trying every node at once.

As in kube-scheduler, each node first loses every pod that the preemptor may evict. If the pod then
fits, the node takes them back one by one, and keeps each that still leaves room.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import compress
from typing import NamedTuple

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows, count
from kuberth.framework.recent import Recent
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.view import View
from kuberth.pods.fastpath.victims import victims_by_resources
from kuberth.pods.framework.diagnosis import Diagnosis, count_reasons, unavailable
from kuberth.pods.framework.extenders import Eviction, Extender
from kuberth.pods.framework.rules import views_for
from kuberth.pods.gangs.table import Gangs
from kuberth.pods.pools.shares import Shares
from kuberth.pods.pools.table import Pools
from kuberth.pods.preemption.candidates import Evicted, Rank, VictimCandidates, Victims
from kuberth.pods.preemption.reclaim import OverShare, Reclaim

_NOT_HELPFUL = "Preemption is not helpful for scheduling"
_NO_VICTIMS = "No preemption victims found for incoming pod"
# Added to each victim's priority, so that every victim is a cost.
_OFFSET = 2**31
_RANKS_KEPT = 64
_RECLAIMS_KEPT = 16


class Preemption(NamedTuple):
    row: int
    victims: list[PodInfo]


class NoPreemption(NamedTuple):
    reason: str
    keeps_nomination: bool = False


class Preemptor:
    """The search for victims in one cache. It changes nothing."""

    def __init__(self, cache: Cache, now: datetime, fast_path: bool) -> None:
        self._cache = cache
        self._now = now
        self._fast_path = fast_path
        self._candidates = Recent[Rank, VictimCandidates](_RANKS_KEPT)
        self._over_share = Recent[object, OverShare](_RECLAIMS_KEPT)

    def attempt(
        self, diagnosis: Diagnosis, extenders: Sequence[Extender], reclaim: Reclaim | None = None
    ) -> Preemption | NoPreemption:
        """Choose a node and its victims for a pod that fits nowhere.

        With `reclaim`, the victims are other pools' borrowers, whatever their priority.
        """
        found = self._search(diagnosis, extenders, reclaim)
        gangs = self._cache.index(Gangs)
        if isinstance(found, NoPreemption) or not gangs:
            return found
        victims = gangs.with_their_gangs(found.victims)
        if len(victims) > len(found.victims) and not extenders:
            victims = self._still_needed(diagnosis, found.row, victims)
        return Preemption(found.row, victims)

    def reclaims(
        self, whole: Diagnosis, extenders: Sequence[Extender], shares: Shares
    ) -> Iterator[tuple[str, Preemption]]:
        """Each lender at which the pod can reclaim room, those that its pool has least of first."""
        pools, table = shares.pools, shares.table
        home = pools.number(whole.pod.signature.pool or "")
        lenders = [pool for pool in pools.among(whole.resolvable) if pool != home]
        for lender in sorted(lenders, key=lambda pool: table[home, pool]):
            if (claim := Reclaim(self._cache, shares, whole.pod, lender)).over:
                found = self.attempt(pools.confine(whole, lender), extenders, claim)
                if isinstance(found, Preemption):
                    yield pools.names[lender], found

    def has_candidates(self, pod: PodInfo) -> bool:
        """False only if there is surely no pod that this one may evict."""
        pools, priority = self._cache.index(Pools), pod.signature.priority
        home = pools.home(pod.signature)
        return any(n for level, n in self._cache.priorities.items() if level < priority) or (
            home is not None and pools.has_borrowers(home)
        )

    def awaits_victims(self, pod: PodInfo) -> bool:
        """Whether pods that were preempted are still terminating on the pod's nominated node."""
        cache = self._cache
        row = cache.nominated.get(pod)
        if row is None:
            return False
        pools, its = cache.index(Pools), pod.signature
        return any(
            pools.is_borrower(other.signature, row) or pools.outranks(its, other.signature, row)
            for other in filter(_is_being_preempted, cache.pods_on[row])
        )

    def _search(
        self, diagnosis: Diagnosis, extenders: Sequence[Extender], reclaim: Reclaim | None = None
    ) -> Preemption | NoPreemption:
        cache, pod, rules = self._cache, diagnosis.pod, diagnosis.rules
        if reason := self._why_ineligible(diagnosis):
            return NoPreemption(f"not eligible due to {reason}.", keeps_nomination=True)
        if not (reclaim or self.has_candidates(pod)) or not count(diagnosis.resolvable):
            return _failure(diagnosis, cache.nodes.none, Counter())

        candidates = self._borrowers_for(reclaim) if reclaim else self._candidates_for(pod)
        tried = diagnosis.resolvable & (candidates.length > 0)
        evicted = Evicted(candidates)
        views = views_for(pod, cache, View(cache, (evicted,)))
        fits = tried & rules.passing(pod.requests, views)
        if not count(fits):
            emptied = Diagnosis(rules, pod, cache, views[-1])
            return _failure(diagnosis, tried, count_reasons(emptied.reasons, tried))

        found = None
        if self._fast_path and not extenders:
            found = victims_by_resources(diagnosis, candidates, evicted, views, fits)
        if found is None:
            for place in range(int(candidates.length[fits].max())):
                evicted.spare(place, cache.nodes.all)
                evicted.spare(place, rules.passing(pod.requests, views))
            found = evicted.victims(np.flatnonzero(fits))
        if not (needs_victims := found.gone.any(axis=1)).all():
            found = found.only(np.flatnonzero(needs_victims))
        if not len(found.rows):
            return _failure(diagnosis, cache.nodes.none, Counter())
        if extenders:
            return self._negotiate(pod, candidates, found, extenders)
        return _cheapest(candidates, found)

    def _candidates_for(self, pod: PodInfo) -> VictimCandidates:
        cache, its = self._cache, pod.signature
        gang = its.gang if its.gang and cache.index(Gangs).may_evict_fellow(its) else None
        rank = Rank(its.priority, cache.index(Pools).home(its), gang)
        found = self._candidates.get(rank)
        if found is None or not (self._fast_path and found.is_current()):
            found = self._candidates.put(rank, VictimCandidates(cache, rank, self._now))
        found.catch_up()
        return found

    def _borrowers_for(self, reclaim: Reclaim) -> OverShare:
        key = reclaim.lender, *reclaim.over.items()
        found = self._over_share.get(key)
        if found is None or not (self._fast_path and found.serves(reclaim)):
            found = self._over_share.put(key, OverShare(self._cache, reclaim, self._now))
        found.catch_up()
        return found

    def _why_ineligible(self, diagnosis: Diagnosis) -> str | None:
        pod = diagnosis.pod
        if pod.signature.spec.preemption_policy == "Never":
            return "preemptionPolicy=Never"
        row = self._cache.nominated.get(pod)
        if row is not None and diagnosis.resolvable[row] and self.awaits_victims(pod):
            return "a terminating pod on the nominated node"
        return None

    def _still_needed(
        self, diagnosis: Diagnosis, row: int, victims: list[PodInfo]
    ) -> list[PodInfo]:
        """Spare the victims that are needless once a broken gang has left the node as well."""
        cache, pod = self._cache, diagnosis.pod
        here = [each for each in victims if cache.row_of[each] == row]
        broken = {p.signature.gang for p in compress(victims, cache.index(Gangs).breakers(victims))}
        others = {p: cache.gpus.of.get(p) for p in here if p.signature.gang not in broken}
        spared = set()
        with cache.trial():
            for each in here if others else ():
                cache.unbind(each)
            for each, gpus in others.items():
                cache.bind(each, row, gpus)
                if diagnosis.rules.passing(pod.requests, views_for(pod, cache, View(cache)))[row]:
                    spared.add(each)
                else:
                    cache.unbind(each)
        return [each for each in victims if each not in spared]

    def _negotiate(
        self,
        pod: PodInfo,
        candidates: VictimCandidates,
        found: Victims,
        extenders: Sequence[Extender],
    ) -> Preemption | NoPreemption:
        """Extenders may drop nodes and name other victims, so the choice is made on their lists."""
        cache, names, gangs = self._cache, self._cache.nodes.names, self._cache.index(Gangs)
        residents = {names[row]: [each.pod for each in cache.pods_on[row]] for row in found.rows}
        offers = {
            names[row]: Eviction(
                [victim.pod for victim in _victims(candidates, found, number)],
                count(found.gone[number] & (found.places[number] < candidates.violators[row])),
            )
            for number, row in enumerate(found.rows)
        }
        for extender in extenders:
            offers = dict(extender.preempt(pod.pod, offers, residents))
            if not offers:
                return NoPreemption("no candidate node for preemption", keeps_nomination=True)

        def priced(name: str) -> tuple[tuple[float, ...], Preemption]:
            row, keys = cache.nodes.row[name], {victim.key for victim in offers[name].victims}
            victims = [each for each in cache.pods_on[row] if each.pod.key in keys]
            victims.sort(key=candidates.importance)
            burden = sum(candidates.priority(victim) + _OFFSET for victim in victims)
            top, started = candidates.priority(victims[0]), candidates.started(victims[0])
            breakers = compress(victims, gangs.breakers(victims))
            broken = max((gangs.min_member(p.signature.gang) or 0 for p in breakers), default=0)
            cost = offers[name].violations, top, broken, burden, len(victims), -started, row
            return cost, Preemption(row, victims)

        return min(map(priced, offers))[1]


def _failure(diagnosis: Diagnosis, tried: Mask, reasons: Counter[str]) -> NoPreemption:
    resolvable = count(diagnosis.resolvable)
    reasons[_NOT_HELPFUL], reasons[_NO_VICTIMS] = len(tried) - resolvable, resolvable - count(tried)
    return NoPreemption(unavailable(len(tried), reasons))


def _is_being_preempted(pod: PodInfo) -> bool:
    if not pod.signature.terminating:
        return False
    target = pod.pod.status.condition("DisruptionTarget")
    return (target.status, target.reason) == ("True", "PreemptionByScheduler")


def _victims(candidates: VictimCandidates, found: Victims, number: int) -> list[PodInfo]:
    """The victims on one of the nodes, the most important first."""
    pods, places = candidates.pods[found.rows[number]], found.places[number][found.gone[number]]
    return sorted((pods[place] for place in places.tolist()), key=candidates.importance)


def _cheapest(candidates: VictimCandidates, found: Victims) -> Preemption:
    """Choose among the nodes by kube-scheduler's criteria, to which we add broken gangs.

    In order: the fewest broken budgets, the lowest top priority, the smallest broken gang, the
    lowest sum of priorities, the fewest victims, and the latest start of a top victim.
    """
    rows, places, gone = found
    priorities, gangs = found.values(candidates.priorities()), candidates.broken_gangs()
    top = np.where(gone, priorities, -np.inf).max(axis=1)
    kept = _least(
        (gone & (places < candidates.violators[rows, None])).sum(axis=1),
        top,
        *([] if gangs is None else [(found.values(gangs) * gone).max(axis=1)]),
        ((priorities + _OFFSET) * gone).sum(axis=1),
        gone.sum(axis=1),
    )
    foremost = gone[kept] & (priorities[kept] == top[kept, None])
    started = np.where(foremost, found.only(kept).values(candidates.start_times()), np.inf)
    chosen = kept[started.min(axis=1).argmax()]
    return Preemption(int(rows[chosen]), _victims(candidates, found, chosen))


def _least(first: Column, *others: Column) -> Rows:
    """The positions with the least of the first cost, and among those of the next."""
    kept: Rows = (first == first.min()).nonzero()[0]
    for cost in others:
        if len(kept) > 1:
            kept = kept[cost[kept] == cost[kept].min()]
    return kept
