"""Finds devices for some claims on every node, and keeps the answers up to date.

All pods whose claims have equal specs share one Allocator. It searches once for the nodes that are
alike, and after an allocation looks again only at the nodes that reach the changed pool.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress, count, repeat
from typing import Any, NamedTuple

import numpy as np

from kuberth.framework.columns import Column, Mask
from kuberth.framework.recent import Recent
from kuberth.objects.meta import fingerprint
from kuberth.objects.resource_claims import DeviceDemand, DeviceRequest, ResourceClaim
from kuberth.pods.plugins.devices.inventory import Allocations, Inventory
from kuberth.pods.plugins.devices.pools import DeviceId, DevicePool, PoolDevice, PoolId, consumption
from kuberth.pods.plugins.devices.requests import Request
from kuberth.pods.plugins.devices.search import (
    BLOCKED,
    IDLE,
    Broken,
    Candidate,
    Misfit,
    Option,
    Picks,
    Search,
    Stuck,
)

MOST_ALTERNATIVES = 8
_SEARCHES_KEPT = 4096
_IRRELEVANT = frozenset(Misfit).difference(BLOCKED)


class InvalidPool(NamedTuple):
    """There is no allocation, but a pool had to be left out."""

    problem: str


class OutOfBudget(NamedTuple):
    problem: str = "the search for devices ran out of its budget"


Setback = Stuck | Broken | InvalidPool | OutOfBudget


class _Shape:
    """The candidates of all the nodes that are alike. It is compared by identity."""

    def __init__(self, described: Sequence[tuple[Any, ...]]) -> None:
        self.candidates = [Candidate(*each) for each in described]


class _Problem:
    """What the nodes with the same pools have that bears on the claims, and the answer there."""

    shape: _Shape
    ids: list[DeviceId]
    broken: Broken | None = None
    invalid: InvalidPool | None = None
    picks: Picks = ()
    setback: Setback | None = None

    def __init__(self) -> None:
        self.rows: list[int] = []
        self.devices: list[PoolDevice] = []
        self.counted: list[DevicePool] = []
        """The pools that have counters."""


class Allocator:
    """For a list of unallocated claims, whose classes must exist. Get one from `allocator_for`."""

    def __init__(
        self, claims: Sequence[ResourceClaim], inventory: Inventory, allocations: Allocations
    ) -> None:
        self.inventory, self.allocations = inventory, allocations
        self.requests: list[Request] = []
        """One for each of `options`."""
        self.options: list[Option] = []
        self.choices: list[list[int]] = []
        """For each request of each claim, its options."""
        self.attributes: list[str] = []
        """What each constraint compares."""
        self._points: dict[int, int] = {}
        for number, claim in enumerate(claims):
            self._add(number, claim)
        size = len(inventory.pools)
        self.points: Column = np.zeros(size)
        """For each node that can serve the claims: how early its alternatives are listed."""
        self._codes = np.zeros(size, np.int32)
        self._code_of: dict[Setback | None, int] = {None: 0}
        self._setbacks = Counter[Setback]()
        self._shapes: dict[object, _Shape] = {}
        self._searches = Recent[object, Picks | Setback](_SEARCHES_KEPT)
        self._reaching = defaultdict[PoolId, list[_Problem]](list)
        problems = {pools: self._problem(pools) for pools in dict.fromkeys(inventory.pools)}
        self._problems = [problems[pools] for pools in inventory.pools]
        for row, problem in enumerate(self._problems):
            problem.rows.append(row)
        for problem in problems.values():
            self._solve(problem)
        self._clock = allocations.clock

    def catch_up(self) -> None:
        if self._clock != self.allocations.clock:
            changed = self.allocations.changed_since(self._clock)
            for problem in {each for pool in changed for each in self._reaching.get(pool, ())}:
                self._solve(problem)
            self._clock = self.allocations.clock

    def setbacks(self) -> Iterator[tuple[Setback, Mask]]:
        """Each reason why there is no allocation, with its nodes."""
        for setback in sorted(self._setbacks, key=repr):
            yield setback, self._codes == self._code_of[setback]

    def picks(self, row: int) -> list[tuple[int, PoolDevice]] | None:
        """The allocation on a node, as pairs of an option and a device, if there is one."""
        problem = self._problems[row]
        return None if problem.setback else [(n, problem.devices[d]) for n, d in problem.picks]

    def _add(self, number: int, claim: ResourceClaim) -> None:
        written, first = claim.spec.devices, len(self.attributes)
        self.attributes += [
            c.match_attribute or c.distinct_attribute or "" for c in written.constraints
        ]
        for index, request in enumerate(written.requests):
            self.choices.append([])
            for rank, (name, field, demand) in enumerate(alternatives(request)):
                constraints = tuple(
                    (n, not each.match_attribute)
                    for n, each in enumerate(written.constraints, first)
                    if not each.requests or request.name in each.requests or name in each.requests
                )
                if request.first_available:
                    self._points[len(self.options)] = MOST_ALTERNATIVES - rank
                is_admin = bool(request.exactly and request.exactly.admin_access)
                path = f"spec.devices.requests[{index}].{field}"
                self.choices[-1].append(len(self.options))
                self.options.append(Option(number, demand.count, is_admin, constraints))
                self.requests.append(Request(name, demand, claim, path, self.inventory))

    def _problem(self, pools: Sequence[DevicePool]) -> _Problem:
        problem, described = _Problem(), list[tuple[Any, ...]]()
        numbers: dict[object, int | None] = {None: None}
        for pool in pools:
            if pool.invalid or pool.is_incomplete:
                self._note_fault(problem, pool)
            if pool.invalid or not self.requests:
                continue
            verdicts = list(zip(*[each.verdicts(pool) for each in self.requests], strict=True))
            matters = [not _IRRELEVANT.issuperset(each) for each in verdicts]
            if not any(matters):
                continue
            # Values are numbered as they come, so nodes stay alike although their values differ.
            values = [
                [numbers.setdefault(value, len(numbers)) for value in pool.values(name)]
                for name in self.attributes
            ]
            fields = zip(
                verdicts,
                zip(*values, strict=True) if values else repeat(()),
                _draws(pool, problem.counted) if pool.counters else repeat(()),
                pool.capacities
                if self.inventory.features.dra_consumable_capacity
                else repeat(None),
                strict=False,
            )
            described += compress(fields, matters)
            problem.devices += compress(pool.devices, matters)
            problem.counted += [pool] * bool(pool.counters)
            self._reaching[pool.id].append(problem)
        problem.ids = [each.id for each in problem.devices]
        if (shape := self._shapes.get(key := tuple(described))) is None:
            shape = self._shapes[key] = _Shape(described)
        problem.shape = shape
        return problem

    def _note_fault(self, problem: _Problem, pool: DevicePool) -> None:
        for_all = [number for number, option in enumerate(self.options) if not option.wanted]
        invalid = f"pool {pool} is invalid: {pool.invalid}"
        if for_all:
            state = "being updated" if pool.is_incomplete else "invalid"
            text = f": asks for all devices, but resource pool {pool} is currently {state}"
            problem.broken = Broken(for_all[0], text)
        elif pool.invalid and self.inventory.features.dra_complete_pools:
            problem.invalid = InvalidPool(invalid)
        elif pool.invalid and self.options:
            problem.broken = Broken(0, f": {invalid}")

    def _solve(self, problem: _Problem) -> None:
        found = problem.broken or self._search(problem)
        if isinstance(found, Stuck) and problem.invalid:
            found = problem.invalid
        before, points = problem.setback, 0
        if isinstance(found, Setback):
            problem.setback = found
            self._setbacks[found] += 1
        else:
            problem.setback, problem.picks = None, found
            if self._points:
                points = sum(self._points.get(option, 0) for option in dict(found))
        if before:
            self._setbacks[before] -= 1
            if not self._setbacks[before]:
                del self._setbacks[before]
        if before != problem.setback:
            self._codes[problem.rows] = self._code_of.setdefault(
                problem.setback, len(self._code_of)
            )
        if self._points:
            self.points[problem.rows] = points

    def _search(self, problem: _Problem) -> Picks | Setback:
        held, counters = tuple(map(self.allocations.usage.get, problem.ids)), list[int]()
        for pool in problem.counted:
            counters += self.allocations.counters_left(pool).values()
        key = problem.shape, held, *counters
        if (known := self._searches.get(key)) is not None:
            return known
        usage = [each or IDLE for each in held]
        found = Search(self.choices, self.options, problem.shape.candidates, usage, counters).run()
        return self._searches.put(key, OutOfBudget() if found is None else found)


def _draws(pool: DevicePool, before: Sequence[DevicePool]) -> Iterator[tuple[tuple[int, int], ...]]:
    """What each device draws from the counters, which are numbered on from those `before`."""
    numbers = dict(zip(pool.counters, count(sum(len(each.counters) for each in before))))
    for each in pool.devices:
        yield tuple([(numbers[name], amount) for name, amount in consumption(each.device).items()])


def allocator_for(
    claims: Sequence[ResourceClaim], inventory: Inventory, allocations: Allocations
) -> Allocator:
    """The up-to-date Allocator for such claims. Raises InputError or NotInstalledError."""
    key = fingerprint(
        [(each.spec.devices.requests, each.spec.devices.constraints) for each in claims]
    )
    found: Allocator | None = inventory.kept.get(key)
    if found is None or found.allocations is not allocations:
        found = Allocator(claims, inventory, allocations)
        inventory.kept.put(key, found)
    found.catch_up()
    return found


def alternatives(request: DeviceRequest) -> list[tuple[str, str, DeviceDemand]]:
    """The ways to serve a request: each one's name in an allocation, its field, and its demand."""
    if request.exactly:
        return [(request.name, "exactly", request.exactly)]
    return [
        (f"{request.name}/{each.name}", f"firstAvailable[{index}]", each)
        for index, each in enumerate(request.first_available)
    ]
