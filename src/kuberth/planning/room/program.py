"""The integer program that proposes which pods leave some nodes, for the waiting pods to fit."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kuberth.framework.columns import Rows
from kuberth.planning.linear import LinearProgram
from kuberth.planning.moving.jobs import is_of_job
from kuberth.planning.room.bounds import Bounds
from kuberth.planning.room.demand import Need
from kuberth.planning.room.gpus import shared_gpus
from kuberth.planning.room.movable import Unit
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import GPU
from kuberth.pods.cache.shares import WHOLE

_PREFERENCE = 1e-3
"""The most that a move costs beyond 1, so that small pods go first and Jobs last."""

_Terms = list[tuple[int, float]]


class Proposal(NamedTuple):
    """The units to move, and the nodes that the waiting pods would take."""

    units: list[Unit]
    targets: Rows


def likeness(pod: PodInfo) -> Hashable:
    """What pods have in common that find a node equally well."""
    return (
        pod.signature.namespace,
        pod.requests,
        tuple(r.uid for r in pod.pod.metadata.owner_references),
    )


class Program:
    """Whole numbers say how many pods of each need go to each node, and which units move."""

    def __init__(self, cache: Cache, bounds: Bounds, rows: Iterable[int]) -> None:
        self._cache, self._unit_of = cache, bounds.unit_of
        self._program, self._size = LinearProgram(quick=False), 0
        self._moved: dict[Unit, int] = {}
        self._placed: dict[tuple[Need, int], int] = {}
        for row in rows:
            most = {need: len(bounds.curve(need, row)) for need in bounds.needs}
            here = {need: self._variable(n) for need, n in most.items() if n}
            self._placed |= {(need, row): variable for need, variable in here.items()}
            self._add_resources(row, here)
            self._add_gpus(row, here)
            for need, variable in here.items():
                for pod in need.rivals(row):
                    self._at_most([(variable, 1), *self._freed({pod: most[need]})], 0)
        self._is_possible = {need for need, _ in self._placed} == set(bounds.needs)
        for need in bounds.needs:
            self._at_most([(v, -1) for (n, _), v in self._placed.items() if n is need], -need.count)
        sharing = defaultdict[Hashable, _Terms](list)
        for (need, row), variable in self._placed.items():
            for limit in set(need.limits):
                if (code := need.codes(limit.key)[row]) >= 0:
                    sharing[limit, code].append((variable, 1))
        for terms in sharing.values():
            self._at_most(terms, 1)

    def cap(self, caps: Mapping[Hashable, int]) -> None:
        """Let only so many pods of each likeness move."""
        for like, most in caps.items():
            counts = ((v, sum(likeness(p) == like for p in u)) for u, v in self._moved.items())
            self._at_most([(variable, n) for variable, n in counts if n], most)

    def forbid(self, units: Sequence[Unit]) -> None:
        """Rule out the proposals that move all of these units."""
        if all(unit in self._moved for unit in units):
            self._at_most([(self._moved[unit], 1) for unit in units], len(units) - 1)

    def solve(self) -> tuple[float, Proposal | None]:
        """Return a lower bound on the moves, and the best proposal that was found."""
        costs = np.zeros(self._size)
        order = sorted(self._moved, key=lambda unit: unit[0].requests.largest_first, reverse=True)
        ranks = {r: n for n, r in enumerate(dict.fromkeys(unit[0].requests for unit in order))}
        for unit, variable in self._moved.items():
            dislike = (ranks[unit[0].requests] / len(ranks) + is_of_job(unit[0].pod)) / 2
            costs[variable] = len(unit) * (1 + _PREFERENCE * dislike)
        found = self._is_possible and self._program.minimise(np.arange(self._size), costs, True)
        if not found:
            return math.inf, None
        bound = (
            found.bound
            if math.isinf(found.bound)
            else math.ceil(found.bound / (1 + _PREFERENCE) - 1e-4)
        )
        values = np.rint(found.values)
        if not np.allclose(values, found.values, rtol=0, atol=1e-4):
            return bound, None
        targets = sorted({row for (_, row), variable in self._placed.items() if values[variable]})
        return bound, Proposal([u for u, v in self._moved.items() if values[v]], np.array(targets))

    def _add_resources(self, row: int, here: dict[Need, int]) -> None:
        pods = self._cache.pods_on[row]
        for resource in sorted({name for need in here for name in need.amounts}):
            asking = {need: v for need, v in here.items() if resource in need.amounts}
            free = float(self._cache.free[resource][row])
            if sum(need.amounts[resource] * need.count for need in asking) > free:
                held = {pod: n for pod in pods if (n := pod.requests.held.get(resource))}
                taken: _Terms = [(v, need.amounts[resource]) for need, v in asking.items()]
                self._share_out(taken, self._freed(held), free, sum(n.count for n in asking))

    def _add_gpus(self, row: int, here: dict[Need, int]) -> None:
        """Each GPU is either left idle for whole requests, or shared."""
        parts = {v: (need.share, need.count) for need, v in here.items() if need.share}
        taken: _Terms = [(v, need.amounts[GPU]) for need, v in here.items() if GPU in need.amounts]
        shared = shared_gpus(self._cache, row)
        if not (parts or (taken and shared)):
            return
        card, total = self._cache.card(row), sum(s.devices * n for s, n in parts.values())
        fresh = min(total, int(self._cache.nodes.allocatable(GPU)[row]))
        slots: dict[int, _Terms] = {v: [(v, share.devices)] for v, (share, _) in parts.items()}
        freed = self._freed(
            {p: n for p in self._cache.pods_on[row] if (n := p.requests.held.get(GPU))}
        )
        for device in [*shared, *[{}] * fresh]:
            flipped = self._variable(1)  # A shared GPU becomes idle, or an idle one shared.
            terms: _Terms = []
            for placed, (share, _) in parts.items():
                on_it = self._variable(int(WHOLE // share.part(card)))
                terms.append((on_it, share.part(card)))
                slots[placed].append((on_it, -1))
                self._at_most(
                    [(on_it, 1), (placed, -1)], 0
                )  # A pod's shares are on different GPUs.
            terms += [(flipped, WHOLE if device else -WHOLE), *self._freed(device)]
            self._at_most(terms, max(WHOLE - sum(device.values()), 0) if device else 0)
            (freed if device else taken).append((flipped, -1 if device else 1))
        for terms in slots.values():
            self._at_most(terms, 0)
        idle = float(self._cache.free[GPU][row]) - len(shared)
        self._share_out(taken, freed, idle, sum(need.count for need in here))

    def _share_out(self, taken: _Terms, freed: _Terms, free: float, most: int) -> None:
        """What is taken must be free or freed. An overcommitted node may stay so if nothing is."""
        if free < 0:
            used = self._variable(1)
            self._at_most([*((variable, 1) for variable, _ in taken), (used, -most)], 0)
            taken, free = [*taken, (used, -free)], 0
        self._at_most([*taken, *freed], free)

    def _freed(self, held: Mapping[PodInfo, float]) -> _Terms:
        amounts = defaultdict[int, float](float)
        for pod, amount in held.items():
            if unit := self._unit_of(pod):
                if unit not in self._moved:
                    self._moved[unit] = self._variable(1)
                amounts[self._moved[unit]] -= amount
        return list(amounts.items())

    def _variable(self, most: int) -> int:
        self._size += 1
        return int(self._program.variables(np.array([most]))[0])

    def _at_most(self, terms: _Terms, limit: float) -> None:
        if terms:
            variables, factors = map(np.array, zip(*terms, strict=True))
            scale = np.abs(factors).max()  # Bytes of memory would be beyond the solver's precision.
            self._program.at_most([(variables, factors / scale)], limit / scale)
