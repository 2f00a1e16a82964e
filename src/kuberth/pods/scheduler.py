"""Decides for one pod at a time, and carries decisions out on the cluster's state."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from kuberth.framework.columns import Column, Mask
from kuberth.framework.recent import Recent
from kuberth.objects.errors import Warn
from kuberth.objects.meta import GroupKind
from kuberth.objects.node import Node
from kuberth.objects.policy import PodDisruptionBudget
from kuberth.objects.teams import POD_GROUP, POOL
from kuberth.objects.world import World
from kuberth.pods.budgets import Budgets
from kuberth.pods.catalog import Catalog, PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.demand import FRACTION, Demand
from kuberth.pods.devices import Indexes
from kuberth.pods.extenders import Extender
from kuberth.pods.features import Features
from kuberth.pods.outcome import FULL_REACH, Outcome, Reach
from kuberth.pods.plan import Plan
from kuberth.pods.plugins.unmodelled import NotModelled
from kuberth.pods.pools.lending import idlest
from kuberth.pods.preemption import NoPreemption, Preemptor
from kuberth.pods.profile import Profile, kubelet_profile
from kuberth.pods.ranking import Ranking
from kuberth.pods.room import OUT, Rooms
from kuberth.pods.rules import DecisionError, Hold
from kuberth.pods.settling import settle
from kuberth.pods.traits import Traits
from kuberth.pods.verdict import Verdict
from kuberth.pods.view import View

_WARNINGS = 4096
_BEAR_ON_VICTIMS = frozenset((Node.GROUP_KIND, PodDisruptionBudget.GROUP_KIND, POOL, POD_GROUP))


@dataclass(frozen=True)
class Settings:
    profiles: Sequence[Profile]
    now: datetime
    """Stands in for the creation or start time of a pod that has none."""
    features: Features = field(default_factory=Features)
    extenders: Sequence[Extender] = ()
    seed: int | None = None
    """Ties go to the first node by name, or in the order that a seed shuffles them into."""
    shortcuts: bool = True
    """Without them every pod takes the plain pass, and must land on the same node."""
    live: bool = False
    """Then no GPU is shared, and pools govern only the pods of these profiles."""
    kinds_kept: int = 256
    """For how many kinds of pod the prepared rules and counts are kept."""


class Weighing(NamedTuple):
    """The plain pass for one pod, with all that an explanation shows."""

    fitting: Mask
    """In any pool that the pod may use."""
    verdict: Verdict
    """With only the pool that was chosen left feasible."""
    scores: dict[str, Column]
    outcome: Outcome


class Scheduler:
    """Owns a copy of the world, so the one that it is given stays as it was."""

    def __init__(self, world: World, settings: Settings, warn: Warn) -> None:
        self.settings = settings
        self.cluster = Cluster(world.copy(), self._in_order(world), 2 * settings.kinds_kept)
        self.catalog = Catalog(
            settings.features, [p.name for p in settings.profiles], settings.live
        )
        self._warn = warn
        self._warned = Recent[str, bool](_WARNINGS)
        self._profiles = {profile.name: profile for profile in settings.profiles}
        self._kubelet = kubelet_profile(settings.features)
        self._rooms: dict[Profile, Rooms] = {}
        self._rankings = Recent[Traits, Ranking](settings.kinds_kept)
        self._refusals = Recent[tuple[Traits, Demand, Reach, int], Outcome](settings.kinds_kept)
        self.preemptor = Preemptor(self.cluster, settings.now)
        self.pending = settle(self.cluster, self.catalog, warn)

    def _in_order(self, world: World) -> list[Node]:
        nodes = sorted(world.all(Node), key=lambda node: node.name)
        if self.settings.seed is not None:
            random.Random(self.settings.seed).shuffle(nodes)
        return nodes

    def revise(self, kinds: Collection[GroupKind]) -> None:
        """Take in the changes that were made to these kinds in `cluster.world`, pods apart."""
        if Node.GROUP_KIND in kinds:
            self.cluster.set_nodes(self._in_order(self.cluster.world))
            self._rooms.clear()
        else:
            self.cluster.drop_indexes()
        if not _BEAR_ON_VICTIMS.isdisjoint(kinds):
            self.preemptor = Preemptor(self.cluster, self.settings.now)
        self._rankings.clear()
        self._refusals.clear()

    def decide(self, pod: PodInfo, reach: Reach = FULL_REACH) -> Outcome:
        """Changes nothing."""
        if not (self._may_take_shortcut(pod) and self.cluster.nodes.names):
            return self._decide_plainly(pod, reach)
        ranking, pools = self._ranking(pod), self.cluster.pools
        home, total = pools.home(pod.traits), ranking.unrated(pod)
        row = ranking.best(
            pod, total if home is None else np.where(pools.members[home], total, OUT)
        )
        if row is not None:
            return Outcome(row)
        if home is not None and not self.may_preempt(pod, reach, hopeful=True):
            lender = self._lender(pod, total > OUT, reach)
            if isinstance(lender, int):
                return Outcome(ranking.best(pod, np.where(pools.members[lender], total, OUT)))
            if lender:
                return lender
        if ranking.plan.profile.reads_whole_pod:
            return self._decide_plainly(pod, reach)
        # A refusal changes nothing, so the next pod like this one gets the same.
        key = pod.traits, pod.demand, reach, self.cluster.clock
        return self._refusals.recall(key, lambda: self._decide_plainly(pod, reach))

    def _decide_plainly(self, pod: PodInfo, reach: Reach) -> Outcome:
        try:
            return self.weigh(pod, reach).outcome
        except DecisionError as error:
            self.warn_once(str(error))
            return Outcome(message=str(error), keeps_nomination=True, cause="SchedulerError")

    def decide_run(self, pod: PodInfo, count: int) -> list[int]:
        """The nodes for up to `count` pods like this one in a row, if a shortcut can tell."""
        if not self._may_take_shortcut(pod):
            return []
        ranking, pools = self._ranking(pod), self.cluster.pools
        home = pools.home(pod.traits)
        within = None if home is None else pools.members[home]
        return ranking.repeat(pod, count, within) if ranking.is_self_contained() else []

    def allowed(self, pod: PodInfo) -> Mask:
        """The nodes that would take the pod if they had no others."""
        return self._ranking(pod).plan.allowed

    def judge(self, pod: PodInfo) -> Verdict:
        verdict = Verdict(self._ranking(pod).plan, pod, View(self.cluster))
        verdict.consult(self._extenders(pod))
        return verdict

    def weigh(self, pod: PodInfo, reach: Reach = FULL_REACH, explaining: bool = False) -> Weighing:
        """A pod tries its own pool, then preempts there, and then borrows."""
        whole = verdict = self.judge(pod)
        home = self.cluster.pools.home(pod.traits)
        if home is not None:
            verdict = self._confined(whole, home)
        if not verdict.feasible.any():
            outcome = self._refusal(verdict, reach)
            if home is None or outcome.victims or self.preemptor.awaits_victims(pod):
                return Weighing(whole.feasible, verdict, {}, outcome)
            lender = self._lender(pod, whole.feasible, reach)
            if not isinstance(lender, int):
                outcome = lender or replace(outcome, awaits_room=bool(whole.resolvable.any()))
                return Weighing(whole.feasible, verdict, {}, outcome)
            verdict = self._confined(whole, lender)
        contested = explaining or verdict.feasible.sum() > 1
        scores = verdict.scores(self._extenders(pod)) if contested else {}
        return Weighing(whole.feasible, verdict, scores, Outcome(verdict.best(scores)))

    def _confined(self, verdict: Verdict, pool: int) -> Verdict:
        pools = self.cluster.pools
        detail = f"has room, but the pool {pools.names[pool]} comes first"
        return verdict.confined(pools.members[pool], "node(s) were in another pool", detail)

    def _lender(self, pod: PodInfo, fitting: Mask, reach: Reach) -> int | Outcome | None:
        """The pool to borrow from, or the outcome of having to wait for one."""
        pools = self.cluster.pools
        found = pools.among(fitting) if reach.borrows else []
        if free := [pool for pool in found if pools.names[pool] not in reach.busy]:
            return idlest(self.cluster, pod, free)
        return (
            Outcome(awaits_lender=pools.names[found[0]], keeps_nomination=True) if found else None
        )

    def may_preempt(self, pod: PodInfo, reach: Reach, hopeful: bool = False) -> bool:
        """With `hopeful`, only if there may be a victim."""
        pools = self.cluster.pools
        home = pools.home(pod.traits)
        return (
            reach.evicts
            and self.profile(pod.traits).preempts
            and (home is None or not pools.rules[home].disable_preemption)
            and (not hopeful or self.preemptor.has_candidates(pod))
        )

    def _refusal(self, verdict: Verdict, reach: Reach) -> Outcome:
        """Where no node fits, try preemption and word the refusal."""
        message = verdict.message()
        if isinstance(verdict.refusal, NotModelled):
            self.warn_once(f"{verdict.pod.pod.describe()} is left unplaced: {message}", message)
            return Outcome(message=message, keeps_nomination=True, cause="SchedulerError")
        if isinstance(verdict.refusal, Hold):
            return Outcome(message=message, keeps_nomination=True, cause="SchedulingGated")
        standing = [(plugin, each) for _, plugin, each in verdict.rejections if each.where.any()]
        refused = Outcome(
            message=message,
            awaits=frozenset(each.awaits for _, each in standing if each.awaits),
            awaits_room=bool(verdict.resolvable.any()),
            rejected_by=frozenset(plugin for plugin, _ in standing),
        )
        if not self.may_preempt(verdict.pod, reach) or not self.cluster.nodes:
            return replace(refused, keeps_nomination=True)
        found = self.preemptor.attempt(verdict, self._extenders(verdict.pod))
        if isinstance(found, NoPreemption):
            message = f"{message} preemption: {found.reason}"
            return replace(refused, message=message, keeps_nomination=found.keeps_nomination)
        return replace(refused, row=found.row, victims=found.victims)

    def carry_out(self, pod: PodInfo, outcome: Outcome) -> None:
        cluster = self.cluster
        if outcome.row is None:
            if not outcome.keeps_nomination:
                cluster.nominate(pod, None)
            return
        if outcome.victims:
            for victim in outcome.victims:
                cluster.derived(Budgets).draw(victim)
                cluster.unbind(victim)
            self.outrank(pod, outcome.row)
        self.place(pod, outcome.row)

    def outrank(self, pod: PodInfo, row: int) -> list[PodInfo]:
        """A pod that preempts on a node takes the nominations of lesser pods. Returns those."""
        nominees = [other for other, at in self.cluster.nominated.items() if at == row]
        lesser = [o for o in nominees if self.cluster.pools.outranks(pod.traits, o.traits, row)]
        for other in lesser:
            self.cluster.nominate(other, None)
        return lesser

    def place(self, pod: PodInfo, row: int) -> None:
        cluster = self.cluster
        for plugin in self.profile(pod.traits).reservers:
            plugin.reserve(pod, cluster, row)
            cluster.on_undo(plugin.unreserve, pod, cluster.nodes.names[row])
        if pod in cluster.nominated:
            cluster.nominate(pod, None)
        cluster.bind(pod, row, self.devices_for(pod, row) if pod.traits.gpu_fraction else None)

    def devices_for(self, pod: PodInfo, row: int) -> Indexes | None:
        """None leaves the choice to best fit."""
        packer = self.profile(pod.traits).packer
        if packer is None or FRACTION not in pod.demand.held:
            return None
        return (packer.device(pod, self.cluster, row),)

    def withdraw(self, pod: PodInfo, node: str) -> None:
        """Tell the plugins that a pod which was placed will not run there."""
        for plugin in reversed(self.profile(pod.traits).reservers):
            plugin.unreserve(pod, node)

    def warn_once(self, message: str, topic: str = "") -> None:
        if not self._warned.get(topic or message):
            self._warned.put(topic or message, True)
            self._warn(message)

    def _may_take_shortcut(self, pod: PodInfo) -> bool:
        settings = self.settings
        return (
            settings.shortcuts
            and pod not in self.cluster.nominated
            and not (settings.extenders and self._extenders(pod))
        )

    def _extenders(self, pod: PodInfo) -> list[Extender]:
        if pod.traits.pinned_to:
            return []
        return [each for each in self.settings.extenders if each.is_interested(pod.pod)]

    def _ranking(self, pod: PodInfo) -> Ranking:
        ranking = self._rankings.get(pod.traits) if self.settings.shortcuts else None
        if ranking is None or not ranking.plan.is_current():
            profile = self.profile(pod.traits)
            if profile not in self._rooms:
                self._rooms[profile] = Rooms(profile, self.cluster)
            ranking = Ranking(Plan(profile, pod, self.cluster), self._rooms[profile], self.cluster)
            self._rankings.put(pod.traits, ranking)
        return ranking

    def profile(self, traits: Traits) -> Profile:
        if traits.pinned_to:
            return self._kubelet
        name = traits.scheduler_name
        if name not in self._profiles:
            first = self._profiles[name] = self.settings.profiles[0]
            self._warn(f"no profile is named {name}, so its pods are placed as {first.name} would")
        return self._profiles[name]
