"""Plays a set of new nodes through in full, and adds to it until moves and margins hold."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kuberth.admission.controllers.daemonsets import node_of
from kuberth.framework.answers import Decision
from kuberth.framework.columns import Column
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.roles import is_daemon
from kuberth.objects.world import World
from kuberth.planning.engine import planning_scheduler
from kuberth.planning.margins import Margins, Reserve
from kuberth.planning.moving.answers import Drain
from kuberth.planning.moving.drain import DrainRules, drain
from kuberth.planning.moving.eviction import Overrides
from kuberth.planning.moving.mover import Mover
from kuberth.planning.outcome import Outcome
from kuberth.planning.safety import Safety, quiet_mover, safety_of
from kuberth.planning.sizing.shapes import Offer
from kuberth.planning.sizing.trials import Counts, Trials
from kuberth.pods.batch import Batch
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.loop.order import QueueSort
from kuberth.pods.settings import Settings

_SPARE_NODES = 240
"""About this many further nodes are on offer in one round."""
_ROUNDS = 40
_TRIMMING, _PER_PLAY = 20_000, 400
"""The work that trimming may take, and what one play takes beside its pods, in placements."""


@dataclass(frozen=True)
class Played:
    """The cluster once the new nodes have joined, the pending pods are placed and the old go."""

    counts: Counts
    scheduled: World
    """The objects before any move."""
    old: Collection[str]
    mover: Mover
    decisions: dict[PodInfo, Decision]
    drain: Drain | None
    homeless: list[PodInfo]
    """The pods that were meant to get a node, and did not."""

    def world(self) -> World:
        return with_pending(Outcome(self.mover.cache).world(), self.scheduled, self.old)


def running_only(world: World) -> World:
    """The world less its pending pods, which a Mover would otherwise place in its own way."""
    rest = world.copy()
    for pod in filter(_is_pending, world.all(Pod)):
        rest.remove(pod)
    return rest


def with_pending(world: World, source: World, old: Collection[str]) -> World:
    """Add the pending pods of `source` to the world, less the `old` nodes' DaemonSet pods."""
    for pod in filter(_is_pending, source.all(Pod)):
        if not (is_daemon(pod) and node_of(pod) in old):
            world.add(pod)
    return world


def _is_pending(pod: Pod) -> bool:
    return not (pod.is_bound or pod.finished)


@dataclass(frozen=True)
class Growth:
    """Judges sets of new nodes by the whole plan, where `Trials` only places pending pods."""

    world: World
    settings: Settings
    trials: Trials
    order: QueueSort | None
    old: Collection[str]
    """The nodes to replace."""
    expected: Collection[str]
    """The keys of the pending pods that new nodes are known to help."""
    margins: Margins

    def play(self, counts: Counts, spare: Collection[str] = ()) -> Played:
        """Play the plan with these new nodes, of which those named in `spare` stay closed."""
        world = with_pending(running_only(self.world), self.world, self.old)
        for obj in self.trials.objects(counts):
            world.add(obj)
        decisions: dict[PodInfo, Decision] = {}
        if any(map(_is_pending, world.all(Pod))):
            scheduler = planning_scheduler(world, self.settings, lambda _: None, closing=True)
            scheduler.cache.close(scheduler.cache.nodes.named([*self.old, *spare]))
            batch = Batch(scheduler, self.order)
            batch.run()
            world, decisions = batch.world(), batch.decisions
        mover = quiet_mover(running_only(world), self.settings)
        cache = mover.cache
        cache.close(closed := cache.nodes.named([*self.old, *spare]))
        unplaced = [info.pod for info, each in decisions.items() if not each.node]
        homeless, plan = [cache.pod_info(p) for p in unplaced if p.key in self.expected], None
        if self.old:
            plan = drain(mover, closed, DrainRules(Overrides(empty_dirs=True)))
            stranded = {each.pod for each in plan.blockers if each.cause == "NoRoom"}
            evicted = (p for pods in mover.residents for p in pods if p.pod.key in stranded)
            homeless += map(mover.replacements.of, evicted)
        return Played(counts, world, self.old, mover, decisions, plan, homeless)

    def grown(self, counts: Counts, offers: Sequence[Offer], prices: Column | None) -> Played:
        """These nodes, with as few more as the search finds to be needed and of help."""
        bulk = np.array([offer.bulk for offer in offers])
        bulk = (bulk / np.maximum(bulk.max(axis=0), 1)).mean(axis=1)
        costs = np.ones(len(offers)) if prices is None else prices / (prices.max() or 1)
        weights = costs + 1e-4 * bulk + 1e-9
        start = (
            counts
            if counts.any() or self.world.all(Node)
            else np.eye(1, len(offers), dtype=np.intp)[0]
        )
        played = self.play(start)
        faults = self._faults(played)
        for _ in range(_ROUNDS):
            if not any(faults) or not (more := self._lacking(played, bulk / weights)).any():
                break
            played = self.play(played.counts + more)
            faults = self._faults(played)
        if not self.old and (played.counts == counts).all():
            return played
        variations = _cheaper(played.counts, weights)
        for _ in range(_TRIMMING // (_PER_PLAY + 2 * len(self.world.all(Pod)))):
            if (fewer := next(variations, None)) is None:
                break
            if fewer.any() or self.world.all(Node):
                found = self._faults(tried := self.play(fewer))
                if all(new <= old for new, old in zip(found, faults, strict=True)):
                    played, faults, variations = tried, found, _cheaper(fewer, weights)
        return played

    def safety(self, played: Played) -> Safety:
        return safety_of(played.world(), self.settings, self.margins)

    def _faults(self, played: Played) -> tuple[int, ...]:
        if not self.margins:
            return (len(played.homeless),)
        safety = self.safety(played)
        stranded = safety.after.stranded if self.margins.survive else 0
        return len(played.homeless), stranded, not safety.has_headroom

    def _lacking(self, played: Played, value: Column) -> Counts:
        """The further nodes that would help. The best `value` comes first, in even numbers."""
        counts, each = played.counts, max(_SPARE_NODES // len(played.counts), 3)
        spare = sorted(
            (-round(value[offer], 2), number, offer, new.node.name)
            for offer, count in enumerate(counts.tolist())
            for number, new in enumerate(self.trials.copies(offer, count + each))
            if number >= count
        )
        offer_of = {name: offer for *_, offer, name in spare}
        wider = self.play(counts + each, offer_of)
        nodes = wider.mover.cache.nodes
        rows = np.array([nodes.row[name] for name in offer_of], np.intp)
        needed = Reserve(wider.mover, self.margins, rows).needed(wider.homeless)
        chosen = np.array([offer_of[nodes.names[row]] for row in needed], np.intp)
        return np.bincount(chosen, minlength=len(counts))


def _cheaper(counts: Counts, weights: Column) -> Iterator[Counts]:
    """The counts less one node, and then with one node swapped for the next cheaper ones."""
    order, one = np.argsort(-weights, kind="stable"), np.eye(len(counts), dtype=np.intp)
    used = sorted(np.flatnonzero(counts), key=lambda offer: (-weights[offer], -counts[offer]))
    yield from (counts - one[offer] for offer in used)
    for offer in used:
        yield from (counts - one[offer] + one[o] for o in order if weights[o] < weights[offer])
