"""Decides for one pod at a time, and carries decisions out on the cluster's state."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from kuberth.framework.columns import Column, Mask
from kuberth.framework.recent import Recent
from kuberth.objects.errors import Warn
from kuberth.objects.meta import GroupKind
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.policy import PodDisruptionBudget
from kuberth.objects.world import World
from kuberth.pods.budgets import Budgets
from kuberth.pods.catalog import Catalog, PodInfo
from kuberth.pods.census import Measure
from kuberth.pods.cluster import Cluster
from kuberth.pods.demand import Demand
from kuberth.pods.extenders import Extender
from kuberth.pods.features import Features
from kuberth.pods.plan import Plan
from kuberth.pods.plugins.unmodelled import NotModelled
from kuberth.pods.preemption import NoPreemption, Preemptor
from kuberth.pods.profile import Profile, kubelet_profile
from kuberth.pods.ranking import Ranking
from kuberth.pods.room import Rooms
from kuberth.pods.rules import DecisionError, Hold
from kuberth.pods.traits import Traits
from kuberth.pods.verdict import Verdict
from kuberth.pods.view import View

_WARNINGS = 4096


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
    kinds_kept: int = 256
    """For how many kinds of pod the prepared rules and counts are kept."""


class Outcome(Struct, frozen=True, gc=False):
    row: int | None = None
    """The node that takes the pod, once the victims are gone if there are any."""
    victims: Sequence[PodInfo] = ()
    message: str = ""
    """Why no node takes it as things stand."""
    keeps_nomination: bool = False
    awaits: frozenset[Measure] = frozenset()
    """Placing a pod that counts in one of these may help."""
    awaits_room: bool = False
    """Whether another pod's leaving may help."""
    rejected_by: frozenset[str] = frozenset()
    """The plugins and extenders that rejected a node."""
    cause: Literal["Unschedulable", "SchedulingGated", "SchedulerError"] = "Unschedulable"
    """As the PodScheduled condition has it. Autoscalers add nodes for the first."""


class Scheduler:
    """Owns a copy of the world, so the one that it is given stays as it was."""

    def __init__(self, world: World, settings: Settings, warn: Warn) -> None:
        self.settings = settings
        self.cluster = Cluster(world.copy(), self._in_order(world), 2 * settings.kinds_kept)
        self.catalog = Catalog(settings.features)
        self._warn = warn
        self._warned = Recent[str, bool](_WARNINGS)
        self._profiles = {profile.name: profile for profile in settings.profiles}
        self._kubelet = kubelet_profile(settings.features)
        self._rooms: dict[Profile, Rooms] = {}
        self._rankings = Recent[Traits, Ranking](settings.kinds_kept)
        self._refusals = Recent[tuple[Traits, Demand, int], Outcome](settings.kinds_kept)
        self._preemptor = Preemptor(self.cluster, settings.now)
        self.pending = self._settle()

    def _in_order(self, world: World) -> list[Node]:
        nodes = sorted(world.all(Node), key=lambda node: node.name)
        if self.settings.seed is not None:
            random.Random(self.settings.seed).shuffle(nodes)
        return nodes

    def _settle(self) -> list[PodInfo]:
        """Put the bound pods on their nodes, and return those that wait for one."""
        cluster, row_of = self.cluster, self.cluster.nodes.row
        pending, strays = [], []
        for pod in cluster.world.all(Pod):
            if pod.finished:
                continue
            if not pod.is_bound:
                if not pod.terminating:
                    pending.append(self.catalog(pod))
                    if pod.status.nominated_node_name in row_of:
                        cluster.nominate(pending[-1], row_of[pod.status.nominated_node_name])
            elif pod.spec.node_name in row_of:
                cluster.bind(self.catalog(pod), row_of[pod.spec.node_name])
            else:
                strays.append(pod)
        if strays:
            self._warn(
                f"{len(strays)} pod(s) are on nodes that are not in the input, and hold no room: "
                f"the first is {strays[0].key} on {strays[0].spec.node_name}"
            )
        return pending

    def revise(self, kinds: Collection[GroupKind]) -> None:
        """Take in the changes that were made to these kinds in `cluster.world`, pods apart."""
        if Node.GROUP_KIND in kinds:
            self.cluster.set_nodes(self._in_order(self.cluster.world))
            self._rooms.clear()
        else:
            self.cluster.drop_indexes()
        if Node.GROUP_KIND in kinds or PodDisruptionBudget.GROUP_KIND in kinds:
            self._preemptor = Preemptor(self.cluster, self.settings.now)
        self._rankings.clear()
        self._refusals.clear()

    def decide(self, pod: PodInfo) -> Outcome:
        """Changes nothing."""
        if not self._may_take_shortcut(pod):
            return self._decide_plainly(pod)
        ranking = self._ranking(pod)
        row = ranking.best(pod)
        if row is not None:
            return Outcome(row)
        if ranking.plan.profile.reads_whole_pod:
            return self._decide_plainly(pod)
        # A refusal changes nothing, so the next pod like this one gets the same.
        key = pod.traits, pod.demand, self.cluster.clock
        return self._refusals.recall(key, lambda: self._decide_plainly(pod))

    def _decide_plainly(self, pod: PodInfo) -> Outcome:
        try:
            verdict = self.judge(pod)
            contested = verdict.feasible.sum() > 1
            return self.conclude(verdict, verdict.best(self.scores(verdict) if contested else {}))
        except DecisionError as error:
            self.warn_once(str(error))
            return Outcome(message=str(error), keeps_nomination=True, cause="SchedulerError")

    def decide_run(self, pod: PodInfo, count: int) -> list[int]:
        """The nodes for up to `count` pods like this one in a row, if a shortcut can tell."""
        if not self._may_take_shortcut(pod):
            return []
        ranking = self._ranking(pod)
        return ranking.repeat(pod, count) if ranking.is_self_contained() else []

    def allowed(self, pod: PodInfo) -> Mask:
        """The nodes that would take the pod if they had no others."""
        return self._ranking(pod).plan.allowed

    def judge(self, pod: PodInfo) -> Verdict:
        verdict = Verdict(self._ranking(pod).plan, pod, View(self.cluster))
        verdict.consult(self._extenders(pod))
        return verdict

    def scores(self, verdict: Verdict) -> dict[str, Column]:
        return verdict.scores(self._extenders(verdict.pod))

    def conclude(self, verdict: Verdict, row: int | None) -> Outcome:
        """Where no node fits, try preemption and word the refusal."""
        if row is not None:
            return Outcome(row)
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
        if not verdict.plan.profile.preempts or not self.cluster.nodes:
            return replace(refused, keeps_nomination=True)
        found = self._preemptor.attempt(verdict, self._extenders(verdict.pod))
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
        lesser = [other for other in nominees if other.traits.priority < pod.traits.priority]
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
        cluster.bind(pod, row)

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
