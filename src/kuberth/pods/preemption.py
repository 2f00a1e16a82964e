"""Finds the cheapest evictions that make room for a pod, trying every node at once."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from itertools import compress
from typing import NamedTuple

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows, count
from kuberth.framework.recent import Recent
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.extenders import Eviction, Extender
from kuberth.pods.lineup import Evicted, Lineup, Rank
from kuberth.pods.plan import views_for
from kuberth.pods.verdict import Verdict, count_reasons, unavailable
from kuberth.pods.view import View

_NOT_HELPFUL = "Preemption is not helpful for scheduling"
_NO_VICTIMS = "No preemption victims found for incoming pod"


class Preemption(NamedTuple):
    row: int
    victims: list[PodInfo]


class NoPreemption(NamedTuple):
    reason: str
    keeps_nomination: bool = False


class Preemptor:
    def __init__(self, cluster: Cluster, now: datetime) -> None:
        self._cluster = cluster
        self._now = now
        self._lineups = Recent[Rank, Lineup](2 * len(cluster.pools.names))

    def attempt(self, verdict: Verdict, extenders: Sequence[Extender]) -> Preemption | NoPreemption:
        """For a pod that fits nowhere."""
        found = self._search(verdict, extenders)
        if isinstance(found, NoPreemption):
            return found
        victims = self._cluster.gangs.with_their_gangs(found.victims)
        if len(victims) > len(found.victims) and not extenders:
            victims = self._still_needed(verdict, found.row, victims)
        return Preemption(found.row, victims)

    def _still_needed(self, verdict: Verdict, row: int, victims: list[PodInfo]) -> list[PodInfo]:
        """A broken gang may leave more room on the node than was counted on."""
        cluster, pod = self._cluster, verdict.pod
        here = [each for each in victims if cluster.row_of[each] == row]
        broken = {p.traits.gang for p in compress(victims, cluster.gangs.breakers(victims))}
        others = {p: cluster.devices.of.get(p) for p in here if p.traits.gang not in broken}
        spared = set()
        with cluster.trial():
            for each in here if others else ():
                cluster.unbind(each)
            for each, devices in others.items():
                cluster.bind(each, row, devices)
                if verdict.plan.passing(pod, views_for(pod, View(cluster)))[row]:
                    spared.add(each)
                else:
                    cluster.unbind(each)
        return [each for each in victims if each not in spared]

    def has_candidates(self, pod: PodInfo) -> bool:
        """False only if there is surely nobody whom the pod may evict."""
        cluster, priority = self._cluster, pod.traits.priority
        home = cluster.pools.home(pod.traits)
        return any(pods for level, pods in cluster.priorities.items() if level < priority) or (
            home is not None and cluster.pools.has_borrowers(home)
        )

    def _search(self, verdict: Verdict, extenders: Sequence[Extender]) -> Preemption | NoPreemption:
        cluster, pod = self._cluster, verdict.pod
        if reason := self._why_ineligible(verdict):
            return NoPreemption(f"not eligible due to {reason}.", keeps_nomination=True)
        if not self.has_candidates(pod) or not verdict.resolvable.any():
            return self._failure(verdict, cluster.nodes.none, Counter())

        gang = pod.traits.gang if cluster.gangs.may_evict_fellow(pod.traits) else None
        rank = Rank(pod.traits.priority, cluster.pools.home(pod.traits), gang)
        lineup = self._lineups.recall(rank, lambda: Lineup(cluster, rank, self._now))
        lineup.catch_up()
        tried = verdict.resolvable & (lineup.length > 0)
        evicted = Evicted(lineup, tried)
        views = views_for(pod, View(cluster, (evicted,)))
        fits = tried & verdict.plan.passing(pod, views)
        if not fits.any():
            emptied = Verdict(verdict.plan, pod, views[-1])
            return self._failure(verdict, tried, count_reasons(emptied.reasons, tried))

        # Each node takes its pods back one by one, and keeps every one that leaves room.
        for place in range(int(lineup.length[fits].max())):
            waiting = evicted.gone[place].copy()
            evicted.mark(place, cluster.nodes.none)
            evicted.mark(place, waiting > verdict.plan.passing(pod, views))
        fits &= evicted.gone.any(axis=0)
        if not fits.any():
            return self._failure(verdict, cluster.nodes.none, Counter())
        if extenders:
            return self._negotiate(pod, lineup, evicted, fits, extenders)
        row = _cheapest(lineup, evicted.gone, fits)
        return Preemption(row, sorted(evicted.on(row), key=lineup.importance))

    def _why_ineligible(self, verdict: Verdict) -> str | None:
        pod = verdict.pod
        if pod.traits.spec.preemption_policy == "Never":
            return "preemptionPolicy=Never"
        row = self._cluster.nominated.get(pod)
        if row is not None and verdict.resolvable[row] and self.awaits_victims(pod):
            return "a terminating pod on the nominated node"
        return None

    def awaits_victims(self, pod: PodInfo) -> bool:
        cluster = self._cluster
        row = cluster.nominated.get(pod)
        return row is not None and any(
            _is_being_preempted(other) and cluster.pools.outranks(pod.traits, other.traits, row)
            for other in cluster.pods_on[row]
        )

    @staticmethod
    def _failure(verdict: Verdict, tried: Mask, reasons: Counter[str]) -> NoPreemption:
        reasons[_NOT_HELPFUL] = count(~verdict.resolvable)
        reasons[_NO_VICTIMS] = count(verdict.resolvable > tried)
        return NoPreemption(unavailable(len(tried), reasons))

    def _negotiate(
        self,
        pod: PodInfo,
        lineup: Lineup,
        evicted: Evicted,
        fits: Mask,
        extenders: Sequence[Extender],
    ) -> Preemption | NoPreemption:
        """Extenders may drop nodes and name other victims, so the choice is made on their lists."""
        cluster, names = self._cluster, self._cluster.nodes.names
        rows = np.flatnonzero(fits).tolist()
        residents = {names[row]: [each.pod for each in cluster.pods_on[row]] for row in rows}
        offers = {
            names[row]: Eviction(
                [victim.pod for victim in sorted(evicted.on(row), key=lineup.importance)],
                count(evicted.gone[: lineup.violators[row], row]),
            )
            for row in rows
        }
        for extender in extenders:
            offers = dict(extender.preempt(pod.pod, offers, residents))
            if not offers:
                return NoPreemption("no candidate node for preemption", keeps_nomination=True)

        def priced(name: str) -> tuple[tuple[float, ...], Preemption]:
            row, keys = cluster.nodes.row[name], {victim.key for victim in offers[name].victims}
            victims = [each for each in cluster.pods_on[row] if each.pod.key in keys]
            victims.sort(key=lineup.importance)
            burden = sum(lineup.priority(victim) + 2**31 for victim in victims)
            top, started = lineup.priority(victims[0]), lineup.started(victims[0])
            breakers = compress(victims, cluster.gangs.breakers(victims))
            broken = max(map(cluster.gangs.size, breakers), default=0)
            cost = offers[name].violations, top, broken, burden, len(victims), -started, row
            return cost, Preemption(row, victims)

        return min(map(priced, offers))[1]


def _is_being_preempted(pod: PodInfo) -> bool:
    target = pod.pod.status.condition("DisruptionTarget")
    return pod.traits.terminating and (target.status, target.reason) == (
        "True",
        "PreemptionByScheduler",
    )


def _cheapest(lineup: Lineup, gone: Mask, fits: Mask) -> int:
    """By broken budgets, the top victim, broken gangs, all victims, and the latest started."""
    violations = (gone & (np.arange(lineup.depth)[:, None] < lineup.violators)).sum(axis=0)
    top = np.where(gone, lineup.priorities(), -np.inf).max(axis=0)
    rows = _least(
        np.flatnonzero(fits), violations[fits], top[fits], lineup.broken_gangs(gone)[fits]
    )
    gone, priorities = gone[:, rows], lineup.priorities()[:, rows]
    # The offset keeps every victim a cost, whatever its priority.
    burden = ((priorities + 2**31) * gone).sum(axis=0)
    foremost = gone & (priorities == top[rows])
    started = np.where(foremost, lineup.start_times()[:, rows], np.inf).min(axis=0)
    return int(_least(rows, burden, gone.sum(axis=0), -started)[0])


def _least(rows: Rows, *costs: Column) -> Rows:
    """Those with the least of the first cost, and among them of the next."""
    kept = np.ones(len(rows), bool)
    for cost in costs:
        kept &= cost == cost[kept].min()
    return rows[kept]
