"""The fewest or cheapest nodes to add, and how far that answer may be from the best."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kuberth.framework.columns import Column, Rows
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.manifest import manifest
from kuberth.objects.meta import Object
from kuberth.objects.node import CONTROL_PLANE_ROLES, HOSTNAME, Node
from kuberth.objects.pod import Pod
from kuberth.objects.roles import is_daemon
from kuberth.objects.selectors import Selector
from kuberth.objects.world import World
from kuberth.planning.compression.compress import warn_of_losses
from kuberth.planning.engine import planning_scheduler
from kuberth.planning.margins import Margins
from kuberth.planning.moving.drain import chosen_nodes
from kuberth.planning.moving.resilience import failure_domains
from kuberth.planning.outcome import Outcome
from kuberth.planning.prices import Prices, instance_type, node_prices
from kuberth.planning.safety import compared, is_judged, quiet_mover, safety_of
from kuberth.planning.sizing.answers import Addition, Misfit, Sizing
from kuberth.planning.sizing.catalog import OfferCatalog
from kuberth.planning.sizing.gangs import check_keys, gang_keys
from kuberth.planning.sizing.growth import Growth, running_only, with_pending
from kuberth.planning.sizing.model import PackingModel
from kuberth.planning.sizing.new_nodes import new_nodes_of, over_quota
from kuberth.planning.sizing.problem import PackingProblem, packing_problem
from kuberth.planning.sizing.search import SizeSearch
from kuberth.planning.sizing.shapes import Choice, Offer, offers_of
from kuberth.planning.sizing.trials import Trial, Trials
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.usage import Usage, usage_of
from kuberth.pods.framework.status import DecisionError
from kuberth.pods.loop.order import QueueSort
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.settings import Settings


@dataclass(frozen=True)
class Sized:
    """The answer of `size`, with the new objects and the usage that reports show."""

    answer: Sizing
    objects: Sequence[Object]
    before: Usage
    after: Usage
    world: Callable[[], World]
    """Makes the objects after the plan."""


@dataclass(frozen=True)
class Goal:
    """What the new nodes are for, beside the pending pods."""

    margins: Margins = dataclasses.field(default_factory=Margins)
    replace: Selector | None = None
    """The nodes that are to be emptied."""


def size(
    world: World,
    settings: Settings,
    warn: Warn,
    choice: Choice,
    goal: Goal,
    prices: Prices | None = None,
    largest_first: bool = False,
    progress: Callable[[int], None] | None = None,
) -> Sized:
    """Find the fewest new nodes, or with `prices` the cheapest, that place the most pending pods.

    `progress` is called with the number of trials so far.
    """
    if not world.all(Node) and not world.all(Pod):
        raise InputError("the input has no nodes and no pods")
    start, old = _vacated(world, settings, goal.replace) if goal.replace else (world, [])
    if old and not (choice.shapes or choice.like):
        others = (n for n in start.all(Node) if not n.metadata.labels.keys() & CONTROL_PLANE_ROLES)
        choice = dataclasses.replace(choice, like=[node.name for node in others] or old)
    scheduler = planning_scheduler(start, settings, warn, may_be_empty=True)
    keys = gang_keys(scheduler)
    offers = offers_of(world, choice, keys)
    costs = None if prices is None else node_prices([each.priced for each in offers], prices, warn)
    order = _largest_first(offers) if largest_first else None
    new_nodes = new_nodes_of(offers, world, scheduler.cache.pod_info, warn)
    # A drain moves the largest pods first.
    trials = Trials(scheduler, new_nodes, _largest_first(offers) if old else order, progress)
    before = usage_of(scheduler.cache)
    best, bound = _search(trials, offers, costs, keys)

    expected, margins = {pod.pod.key for pod in best.placed}, goal.margins
    growth = Growth(world, settings, trials, order, set(old), expected, margins)
    counts, after, played = best.counts, best.usage, None
    placed, unplaced = tuple(best.placed.values()), _misfits(trials, best, offers)
    if old or margins:
        played = growth.grown(counts, offers, costs)
        counts, after = played.counts, usage_of(played.mover.cache)
        after = after.only(np.flatnonzero(~played.mover.cache.closed).tolist())
        placed = tuple(each for each in played.decisions.values() if each.node)
        shapes = {each.pod: each.shapes for each in unplaced}
        unplaced = tuple(
            Misfit(pod=p.pod.key, message=each.message or "", shapes=shapes.get(p.pod.key, {}))
            for p, each in played.decisions.items()
            if not each.node
        )
        if margins.survive:  # For its error and its warning about the label.
            failure_domains(played.mover.cache.nodes, margins.survive, warn)
    moves, blockers = (
        (played.drain.moves, played.drain.blockers) if played and played.drain else ((), ())
    )
    if played and old:
        mover = quiet_mover(running_only(world), settings)
        mover.warn, before, moved = warn, usage_of(mover.cache), {move.pod for move in moves}
        warn_of_losses(mover, [pod for pod in mover.cache.row_of if pod.pod.key in moved])

    def world_after() -> World:
        return (played or growth.play(counts)).world() if counts.any() or world.all(Node) else world

    safety = None
    if is_judged(world, margins):
        safety = safety_of(world_after(), settings, margins)
        if safety.after.harmful and world.all(Node):
            safety = compared(safety, quiet_mover(running_only(world), settings))
    cost = None if costs is None else round(float(counts @ costs), 6)
    objects = trials.objects(counts)
    for pod, why in over_quota(world, trials.new_nodes(counts)):
        unplaced += (Misfit(pod=pod.key, message=why, shapes={}),)
    answer = Sizing(
        additions=tuple(
            Addition(
                shape=offer.model.name,
                instance_type=instance_type(offer.template) or None,
                zone=offer.zone or None,
                count=count,
                price=None if costs is None else float(costs[number]),
                nodes=tuple(each.node.name for each in trials.copies(number, count)),
                topology={k: v for k, v in offer.template.metadata.labels.items() if k in keys},
            )
            for number, (offer, count) in enumerate(zip(offers, counts.tolist(), strict=True))
            if count
        ),
        cost=cost,
        lower_bound=min(math.ceil(bound - 1e-4), int(counts.sum()))
        if cost is None
        else min(round(float(bound), 6), cost),
        placed=placed,
        unplaced=unplaced,
        manifests=tuple(map(manifest, objects)),
        unit=prices.unit if prices else "",
        replaced=tuple(old),
        moves=moves,
        blockers=blockers,
        safety=safety,
    )
    return Sized(answer, objects, before, after, world_after)


def _vacated(world: World, settings: Settings, selector: Selector) -> tuple[World, list[str]]:
    """The world without the selected nodes and with their pods pending, and the nodes' names."""
    mover = quiet_mover(running_only(world), settings)
    mover.cache.close(old := chosen_nodes(mover.cache.nodes, (), selector))
    rows = np.flatnonzero(old).tolist()
    for pod in (pod for row in rows for pod in mover.residents[row]):
        mover.evict(pod)
    names = sorted(mover.names[row] for row in rows)
    return with_pending(Outcome(mover.cache).world(), world, set(names)), names


def _search(
    trials: Trials, offers: Sequence[Offer], prices: Column | None, domain_keys: Sequence[str]
) -> tuple[Trial, float]:
    """The best trial, and a bound on what any nodes cost that hold the pods which it places."""
    scheduler, nothing = trials.scheduler, np.zeros(len(offers), np.intp)
    if any(pod.signature.gang for pod in scheduler.pending):
        with trials.after(None, probed=True):
            check_keys(scheduler)
    start = None if trials.are_costly and _is_overfull(scheduler) else trials.run(nothing)
    if start and not start.unplaced:
        return start, 0
    keys = {
        term.key for pod in scheduler.pending for term in pod.signature.terms if not term.weight
    }
    keys, costs = keys - {HOSTNAME}, np.ones(len(offers)) if prices is None else prices
    problem = _problem(trials, scheduler.pending, costs)
    if (start and len(start.unplaced) <= problem.hopeless) or not problem.groups:
        return trials.run(nothing), 0
    catalog = OfferCatalog(offers, prices, problem, sorted(keys.union(domain_keys)))
    model = PackingModel(problem, catalog.undominated)
    best, pods = SizeSearch(trials, problem, model, catalog, start).run(), scheduler.pending
    if len(best.unplaced) > problem.hopeless:
        best = min(trials.run(nothing), best, key=lambda trial: len(trial.unplaced))
    if best.counts.any() and len(best.unplaced) > problem.hopeless:
        # Some pods are given up, so the model has to be told which ones the nodes are for.
        problem, model = _for_placed(trials, best, catalog)
        if (better := SizeSearch(trials, problem, model, catalog, best).run()) is not best:
            best, (_, model) = better, _for_placed(trials, better, catalog)
        pods = list(best.placed)
    if best.counts.any() and any(pod.signature.gang for pod in pods):
        # The bound has to hold whichever domains the gangs take.
        problem = _problem(trials, pods, None)
        model = PackingModel(
            problem, OfferCatalog(offers, prices, problem, sorted(keys)).undominated
        )
    return best, model.bound(catalog.costs) if best.counts.any() else 0


def _problem(trials: Trials, pods: Sequence[PodInfo], costs: Column | None) -> PackingProblem:
    with trials.after(None, probed=True) as probes:
        return packing_problem(trials.scheduler, pods, probes, strict=False, costs=costs)


def _is_overfull(scheduler: Scheduler) -> bool:
    """Whether the pending pods ask for more cpu or memory than all the nodes have free."""
    return any(
        sum(pod.requests.amounts.get(resource, 0) for pod in scheduler.pending)
        > np.maximum(scheduler.cache.free[resource], 0).sum(dtype=float)
        for resource in ("cpu", "memory")
    )


def _for_placed(
    trials: Trials, trial: Trial, catalog: OfferCatalog
) -> tuple[PackingProblem, PackingModel]:
    problem = _problem(trials, list(trial.placed), catalog.costs)
    problem = dataclasses.replace(problem, hopeless=len(trial.unplaced))
    return problem, PackingModel(problem, catalog.undominated)


def _misfits(trials: Trials, best: Trial, offers: Sequence[Offer]) -> tuple[Misfit, ...]:
    if not best.unplaced:
        return ()
    known: dict[object, dict[str, tuple[str, ...]]] = {}
    misfits = []
    with trials.after(best, probed=True) as probes:
        for pod, decision in best.unplaced.items():
            if (key := (pod.signature, pod.requests, decision.message)) not in known:
                known[key] = _obstacles(trials.scheduler, pod, offers, probes)
            misfits.append(
                Misfit(pod=pod.pod.key, message=decision.message or "", shapes=known[key])
            )
    return tuple(misfits)


def _obstacles(
    scheduler: Scheduler, pod: PodInfo, offers: Sequence[Offer], probes: Rows
) -> dict[str, tuple[str, ...]]:
    try:
        rejections = scheduler.run_filters(pod).findings
    except DecisionError:
        return {}  # The message says what failed.
    found: dict[str, dict[str, None]] = {}
    for offer, row in zip(offers, probes, strict=True):
        details = [
            each.describe(view, row[None]) for view, _, each in rejections if each.where[row]
        ]
        found.setdefault(offer.model.name, {}).update(dict.fromkeys(details))
    return {shape: tuple(details) for shape, details in found.items()}


def _largest_first(offers: Sequence[Offer]) -> QueueSort:
    """Within each priority, the largest pods go first, and before them any that has one node."""
    cpu, memory = np.maximum(np.mean([offer.bulk for offer in offers], axis=0), 1)

    def key(pod: PodInfo, cycle: int) -> tuple[float, ...]:
        asks = pod.requests.amounts
        is_scarce = pod.requests.has_gpus or any("/" in name for name in asks)
        is_scarce |= bool(pod.signature.spec.resource_claims)
        share = max(asks.get("cpu", 0) / cpu, asks.get("memory", 0) / memory)
        return -pod.signature.priority, cycle, not is_daemon(pod.pod), not is_scarce, -share

    return key
