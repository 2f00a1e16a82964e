"""Finds devices for some claims on every node, and keeps the answers up to date.

All pods whose claims have equal specs share one Allocator. It searches once for the nodes that are
alike, and after an allocation looks again only at the nodes that reach the changed pool.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kuberth.framework.columns import Column, Mask
from kuberth.framework.recent import Recent
from kuberth.objects.meta import fingerprint
from kuberth.objects.quantity import milli
from kuberth.objects.resource_claims import DeviceDemand, DeviceRequest, ResourceClaim
from kuberth.pods.plugins.devices.inventory import Allocations, Inventory
from kuberth.pods.plugins.devices.pools import DevicePool, PoolDevice, PoolId, consumption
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
    Verdict,
)
from kuberth.pods.plugins.devices.selectors import attribute

MOST_ALTERNATIVES = 8
_SEARCHES_KEPT = 4096
_IRRELEVANT = frozenset(Misfit).difference(BLOCKED)


class InvalidPool(NamedTuple):
    """There is no allocation, but a pool had to be left out."""

    problem: str


class OutOfBudget(NamedTuple):
    problem: str = "the search for devices ran out of its budget"


Setback = Stuck | Broken | InvalidPool | OutOfBudget


class _Problem:
    """What the nodes with the same pools have that bears on the claims."""

    def __init__(self) -> None:
        self.rows: list[int] = []
        self.devices: list[PoolDevice] = []
        self.counted: list[DevicePool] = []
        self.candidates: tuple[Candidate, ...] = ()
        self.shape = 0
        """Equal for equal candidates."""
        self.broken: Broken | None = None
        self.invalid: InvalidPool | None = None
        self.picks: Picks = ()
        self.setback: Setback | None = None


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
        self._shapes: dict[tuple[Candidate, ...], int] = {}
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
        problem, candidates = _Problem(), list[Candidate]()
        values: dict[object, int] = {}
        counters: dict[object, int] = {}
        for pool in pools:
            if pool.invalid or pool.is_incomplete:
                self._note_fault(problem, pool)
                if pool.invalid:
                    continue
            if pool.counters:
                problem.counted.append(pool)
                counters |= {(pool, name): n for n, name in enumerate(pool.counters, len(counters))}
            before = len(candidates)
            verdicts = zip(*[request.verdicts(pool) for request in self.requests], strict=True)
            for each, its in zip(pool.devices, verdicts, strict=False):
                if not _IRRELEVANT.issuperset(its):
                    problem.devices.append(each)
                    candidates.append(self._candidate(each, its, pool, values, counters))
            if len(candidates) > before:
                self._reaching[pool.id].append(problem)
        problem.candidates = tuple(candidates)
        problem.shape = self._shapes.setdefault(problem.candidates, len(self._shapes))
        return problem

    def _candidate(
        self,
        each: PoolDevice,
        verdicts: tuple[Verdict, ...],
        pool: DevicePool,
        values: dict[object, int],
        counters: dict[object, int],
    ) -> Candidate:
        """Values are numbered as they come, so nodes stay alike although their values differ."""
        device, numbers, capacity = each.device, list[int | None](), None
        for name in self.attributes:
            value = attribute(each.id[0], device, name)
            numbers.append(None if value is None else values.setdefault(value, len(values)))
        draws = consumption(device).items() if pool.counters else ()
        if device.allow_multiple_allocations and self.inventory.features.dra_consumable_capacity:
            capacity = tuple([(name, milli(size.value)) for name, size in device.capacity.items()])
        drawn = tuple([(counters[pool, name], amount) for name, amount in draws])
        return Candidate(verdicts, tuple(numbers), drawn, capacity)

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
        held, left = self.allocations.usage, self.allocations.counters_left
        usage = tuple([held.get(each.id, IDLE) for each in problem.devices])
        counters = tuple([amount for pool in problem.counted for amount in left(pool).values()])
        key = problem.shape, usage, counters
        if (known := self._searches.get(key)) is not None:
            return known
        found = Search(self.choices, self.options, problem.candidates, usage, counters).run()
        return self._searches.put(key, OutOfBudget() if found is None else found)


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
