"""The resource rules' total for each size of request, kept up to date row by row."""

from collections import Counter
from typing import Any

import numpy as np

from kuberth.framework.columns import Column, Mask
from kuberth.framework.recent import Recent
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.view import Excerpt, View
from kuberth.pods.fastpath.kernel import Kernel, is_loaded
from kuberth.pods.fastpath.tracing import Trace, UntraceableError
from kuberth.pods.framework.plugin import ResourceFilter, ResourceScore
from kuberth.pods.framework.profile import Profile
from kuberth.pods.framework.scores import Scores

TOTAL = np.float32
"""Totals are whole numbers. Half the bytes of float64 leave the processor's cache to Python."""
OUT = -np.inf
"""The total of a node that cannot take the pod. It survives any sum."""

COMPILE_AFTER = 300
"""NumPy passes. Loading the compiler takes as long as several hundred, so short runs do without."""

COLUMNS_KEPT = 256
_COMPILE_AGAIN_AFTER = 30
_NEVER = -1
# With more than this share of the nodes changed, picking rows costs more than it saves.
_WORTH_PICKING = 0.2

Shape = tuple[str, ...]
"""Which resources a pod requests. Requests of one shape take the same branches in the rules."""


class _Totals:
    """The column of one size of request, and the clock when it was last brought up to date."""

    __slots__ = "address", "amounts", "clock", "column", "shape"

    def __init__(self, size: int) -> None:
        self.column: Column = np.empty(size, TOTAL)
        self.address = self.column.ctypes.data
        self.clock = _NEVER
        self.shape: Shape = ()
        self.amounts: tuple[int, ...] = ()

    def assign(self, requests: PodRequests) -> "_Totals":
        amounts, scored, held = requests.amounts, requests.scored, requests.held
        self.clock = _NEVER
        self.shape = *amounts, "", *scored, "", *held
        self.amounts = *amounts.values(), *scored.values(), *held.values()
        return self


class _TracedView(View):
    def __init__(self, cache: Cache, trace: Trace) -> None:
        super().__init__(cache)
        self._trace = trace

    def allocatable(self, resource: str) -> Any:
        return self._trace.column(super().allocatable(resource))

    def free(self, resource: str) -> Any:
        return self._trace.column(super().free(resource))

    def open(self) -> Any:
        return self._trace.column(super().open())


class ResourceScores:
    """A profile's resource filters and scores, for as long as the cache has the same `free`."""

    def __init__(self, profile: Profile, cache: Cache) -> None:
        self.free = cache.free
        self._filters = [each for each in profile.filters if isinstance(each, ResourceFilter)]
        self._scorers = [(p, w) for p, w in profile.scorers if isinstance(p, ResourceScore)]
        self._cache = cache
        self._scratch = _Totals(len(cache.nodes))
        """For requests that only one pod makes. It stays in the processor's cache."""
        self._spare: list[_Totals] = []
        self._totals = Recent[PodRequests, _Totals](COLUMNS_KEPT, self._spare.append)
        self._kernels: dict[Shape, Kernel | None] = {}
        self._passes = Counter[Shape]()

    def of(self, requests: PodRequests) -> Column:
        """The weighted sum for each node, or OUT. The next call may overwrite it."""
        cache = self._cache
        if cache.mix.get(requests) == 1:
            totals = self._scratch.assign(requests)
        elif known := self._totals.get(requests):
            totals = known
        else:
            totals = self._spare.pop() if self._spare else _Totals(len(cache.nodes))
            self._totals.put(requests, totals.assign(requests))
        if kernel := self._kernels.get(totals.shape):
            kernel.run(totals.address, totals.clock, *totals.amounts)
        else:
            self._redo(requests, totals)
        totals.clock = cache.clock
        return totals.column

    def compute(self, requests: PodRequests, view: View) -> Column | float:
        """Run the rules on a view, without any cache."""
        total: Scores = 0
        for scorer, weight in self._scorers:
            total = total + weight * scorer.rate(requests, view)
        full: Mask | None = None
        for plugin in self._filters:
            for rejection in plugin.check(requests, view):
                full = rejection.where if full is None else full | rejection.where
        return total if full is None else np.where(full, OUT, total)

    def _redo(self, requests: PodRequests, totals: _Totals) -> None:
        cache = self._cache
        rows = cache.changed_since(totals.clock)
        if len(rows) > _WORTH_PICKING * len(cache.nodes):
            totals.column[:] = self.compute(requests, View(cache))
        elif len(rows):
            totals.column[rows] = self.compute(requests, Excerpt(cache, rows))
        self._passes[totals.shape] += 1
        enough = min(COMPILE_AFTER, _COMPILE_AGAIN_AFTER) if is_loaded() else COMPILE_AFTER
        if self._passes[totals.shape] >= enough and totals.shape not in self._kernels:
            self._kernels[totals.shape] = self._compile(requests)

    def _compile(self, requests: PodRequests) -> Kernel | None:
        trace = Trace()
        parts = requests.amounts, requests.scored, requests.held
        amounts: Any = [{name: trace.parameter() for name in part} for part in parts]
        try:
            total = self.compute(PodRequests(*amounts), _TracedView(self._cache, trace))
            return Kernel(trace, total, self._cache.block_changed_at, len(self._cache.nodes))
        except UntraceableError:
            return None
