"""Adds nodes to the cluster, and lets the scheduler place the pending pods."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from kuberth.admission.resource_claims import ClaimMaker
from kuberth.framework.answers import Decision
from kuberth.framework.columns import Rows
from kuberth.objects.meta import Object
from kuberth.planning.sizing.new_nodes import NewNode
from kuberth.pods.batch import Batch, naming_its_claims
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.usage import Usage, usage_of
from kuberth.pods.loop.order import QueueSort
from kuberth.pods.plugins.devices.claims import claims_of
from kuberth.pods.scheduler import Scheduler

Counts = Rows
"""How many nodes of each offer."""

# What a trial takes beside its placements, in the time of one placement.
_PER_TRIAL, _PER_KIND, _PER_NODE, _PER_BOUND_POD = 20, 4, 0.2, 0.01
_COSTLY = 10_000
"""A trial that takes more work than this takes seconds."""


@dataclass(frozen=True)
class Trial:
    """What the scheduler made of the pending pods, with `counts` new nodes of each offer."""

    counts: Counts
    placed: dict[PodInfo, Decision]
    unplaced: dict[PodInfo, Decision]
    usage: Usage
    work: float
    """What it took, in placements."""


class Trials:
    """Runs trials on one scheduler, and undoes each, so the running pods are loaded only once."""

    def __init__(
        self,
        scheduler: Scheduler,
        templates: Sequence[NewNode],
        order: QueueSort | None,
        progress: Callable[[int], None] | None,
    ) -> None:
        self.scheduler = scheduler
        self.work = 0.0
        """Counted and not timed, so that every run gives the same answer."""
        self._templates = templates
        self._progress = progress
        self._copies: list[list[NewNode]] = [[] for _ in templates]
        self._order = order
        self._kinds = len({pod.signature for pod in scheduler.pending})
        self.are_costly = len(scheduler.pending) + _PER_KIND * self._kinds > _COSTLY
        self._done: dict[bytes, Trial] = {}

    def run(self, counts: Counts) -> Trial:
        """Schedule the pending pods with these new nodes. Equal counts give the same Trial."""
        if (key := counts.tobytes()) not in self._done:
            before = self.work
            with self._joined(self.new_nodes(counts)):
                batch = Batch(self.scheduler, self._order)
                batch.run()
                usage = usage_of(self.scheduler.cache)
            decisions = batch.decisions.items()
            placed = {pod: each for pod, each in decisions if each.node}
            unplaced = {pod: each for pod, each in decisions if not each.node}
            self.work += len(decisions) + _PER_KIND * self._kinds
            self._done[key] = Trial(counts, placed, unplaced, usage, self.work - before)
            if self._progress:
                self._progress(len(self._done))
        return self._done[key]

    def new_nodes(self, counts: Counts) -> list[NewNode]:
        """The new nodes that the counts stand for."""
        return [each for wanted in enumerate(counts.tolist()) for each in self.copies(*wanted)]

    def objects(self, counts: Counts) -> list[Object]:
        """The new nodes with all that they bring, such as their pods and those pods' claims."""
        cache, found, new_nodes = self.scheduler.cache, list[Object](), self.new_nodes(counts)
        with self._joined(new_nodes):
            for each in new_nodes:
                found += each.objects()
                for pod in cache.pods_on[cache.nodes.row[each.node.name]]:
                    found += (
                        naming_its_claims(pod.pod, cache.world),
                        *claims_of(pod.pod, cache.world),
                    )
        return found

    def copies(self, offer: int, count: int) -> list[NewNode]:
        """The first `count` new nodes of one offer. They have the same names in every trial."""
        copies = self._copies[offer]
        copies += map(self._templates[offer].numbered, range(len(copies) + 1, count + 1))
        return copies[:count]

    @contextmanager
    def after(self, trial: Trial | None, probed: bool = False) -> Iterator[Rows]:
        """Put the cache, for the `with` block, as a trial left it, or with None as it began.

        With `probed` it adds one empty node of each offer, and gives the rows of those.
        """
        scheduler, spare = self.scheduler, self._templates if probed else []
        with self._joined([*(self.new_nodes(trial.counts) if trial else ()), *spare]):
            row_of = scheduler.cache.nodes.row
            for pod, decision in trial.placed.items() if trial else ():
                scheduler.assume(pod, row_of[decision.node or ""])
            yield np.array([row_of[each.node.name] for each in spare], np.intp)

    @contextmanager
    def _joined(self, new_nodes: Sequence[NewNode]) -> Iterator[None]:
        cache = self.scheduler.cache
        with cache.trial():
            cache.apply(obj for each in new_nodes for obj in each.objects())
            self.work += (
                _PER_TRIAL + _PER_NODE * len(cache.nodes) + _PER_BOUND_POD * len(cache.row_of)
            )
            for each in new_nodes:
                for pod in each.pods:
                    self._start(pod, cache.nodes.row[each.node.name])
            yield

    def _start(self, pod: PodInfo, row: int) -> None:
        """Put a pod on the new node that it comes with, and give it any devices that it needs."""
        scheduler, cache = self.scheduler, self.scheduler.cache
        if pod.signature.spec.resource_claims or pod.signature.extended:
            pod = replace(pod, pod=ClaimMaker(cache.world).serve(pod.pod))
            if scheduler.reservers(pod) and scheduler.run_filters(pod).feasible[row]:
                scheduler.assume(pod, row)
                return
        cache.bind(pod, row)
