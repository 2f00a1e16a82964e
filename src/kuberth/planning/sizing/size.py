"""The fewest or cheapest nodes to add, and how far that answer may be from the best."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kuberth.framework.columns import Column, Rows
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.manifest import manifest
from kuberth.objects.meta import Object
from kuberth.objects.node import HOSTNAME, Node
from kuberth.objects.pod import Pod
from kuberth.objects.roles import is_daemon
from kuberth.objects.world import World
from kuberth.planning.engine import planning_scheduler
from kuberth.planning.prices import instance_type, node_prices
from kuberth.planning.sizing.answers import Addition, Misfit, Sizing
from kuberth.planning.sizing.catalog import OfferCatalog
from kuberth.planning.sizing.model import PackingModel
from kuberth.planning.sizing.new_nodes import new_nodes_of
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


def size(
    world: World,
    settings: Settings,
    warn: Warn,
    choice: Choice,
    prices: Mapping[str, float] | None = None,
    largest_first: bool = False,
    progress: Callable[[int], None] | None = None,
) -> Sized:
    """Find the fewest new nodes, or with `prices` the cheapest, that place the most pending pods.

    `progress` is called with the number of trials so far.
    """
    if not world.all(Node) and not world.all(Pod):
        raise InputError("the input has no nodes and no pods")
    offers = offers_of(world, choice)
    costs = None if prices is None else node_prices([each.priced for each in offers], prices)
    scheduler = planning_scheduler(world, settings, warn, may_be_empty=True)
    order = _largest_first(offers) if largest_first else None
    new_nodes = new_nodes_of(offers, world, scheduler.cache.pod_info, warn)
    trials = Trials(scheduler, new_nodes, order, progress)
    before = usage_of(scheduler.cache)
    best, bound = _search(trials, offers, costs)

    cost = None if costs is None else round(float(best.counts @ costs), 6)
    objects = trials.objects(best.counts)
    answer = Sizing(
        additions=tuple(
            Addition(
                shape=offer.model.name,
                instance_type=instance_type(offer.template) or None,
                zone=offer.zone or None,
                count=count,
                price=None if costs is None else float(costs[number]),
                nodes=tuple(each.node.name for each in trials.copies(number, count)),
            )
            for number, (offer, count) in enumerate(zip(offers, best.counts.tolist(), strict=True))
            if count
        ),
        cost=cost,
        lower_bound=math.ceil(bound - 1e-4) if cost is None else min(round(bound, 6), cost),
        placed=tuple(best.placed.values()),
        unplaced=_misfits(trials, best, offers),
        manifests=tuple(map(manifest, objects)),
    )
    return Sized(answer, objects, before, best.usage)


def _search(trials: Trials, offers: Sequence[Offer], prices: Column | None) -> tuple[Trial, float]:
    """The best trial, and a bound on what any nodes cost that hold the pods which it places."""
    scheduler, nothing = trials.scheduler, np.zeros(len(offers), np.intp)
    start = None if trials.are_costly and _is_overfull(scheduler) else trials.run(nothing)
    if start and not start.unplaced:
        return start, 0
    with trials.after(None, probed=True) as probes:
        problem = packing_problem(scheduler, scheduler.pending, probes, strict=False)
    if (start and len(start.unplaced) <= problem.hopeless) or not problem.groups:
        return trials.run(nothing), 0
    keys = {
        term.key for pod in scheduler.pending for term in pod.signature.terms if not term.weight
    }
    catalog = OfferCatalog(offers, prices, problem, sorted(keys - {HOSTNAME}))
    model = PackingModel(problem, catalog.undominated)
    best = SizeSearch(trials, problem, model, catalog, start).run()
    if len(best.unplaced) > problem.hopeless:
        best = min(trials.run(nothing), best, key=lambda trial: len(trial.unplaced))
    if best.counts.any() and len(best.unplaced) > problem.hopeless:
        # Some pods are given up, so the model has to be told which ones the nodes are for.
        problem, model = _for_placed(trials, best, catalog)
        if (better := SizeSearch(trials, problem, model, catalog, best).run()) is not best:
            best, (_, model) = better, _for_placed(trials, better, catalog)
    return best, model.bound(catalog.costs) if best.counts.any() else 0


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
    with trials.after(None, probed=True) as probes:
        problem = packing_problem(trials.scheduler, list(trial.placed), probes, strict=False)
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
