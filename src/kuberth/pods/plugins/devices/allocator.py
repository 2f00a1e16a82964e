"""Finds devices for some claims on every node, and keeps the answers up to date.

All pods whose claims have equal specs share one Allocator. It searches once for the nodes that are
alike, and after an allocation looks again only at the nodes that reach the changed pool.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np

from kuberth.framework.columns import Column, Mask
from kuberth.framework.recent import Recent
from kuberth.objects.meta import fingerprint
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
    Usage,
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


class _Part:
    """What one pool has that bears on the claims. All the nodes that reach it share this."""

    def __init__(
        self, pool: DevicePool, devices: list[PoolDevice], look: int, values: list[Any]
    ) -> None:
        self.pool, self.devices = pool, devices
        self.ids = [each.id for each in devices]
        self.look = look
        """Equal for the pools whose devices differ only in their names."""
        self.values = values
        """The values of the constraints' attributes, in the order that the look numbers them."""
        self.state: object = None
        """Equal only for parts with equal usage and counters."""
        self.problems: list[_Problem] = []


class _Problem:
    """The nodes that have the same pools, and the answer there."""

    broken: Broken | None = None
    invalid: InvalidPool | None = None
    picks: Picks = ()
    setback: Setback | None = None

    def __init__(self) -> None:
        self.rows: list[int] = []
        self.parts: list[_Part] = []
        self.numbers: list[int] = []
        """A number for each value of each part, which shows the values that parts share."""
        self.look = 0
        """Equal for the nodes that are alike while nothing is allocated."""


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
        self._looks: dict[tuple[Any, ...], int] = {}
        self._described: dict[int, tuple[Any, ...]] = {}
        self._states = Recent[object, object](_SEARCHES_KEPT)
        self._searches = Recent[object, Picks | Setback](_SEARCHES_KEPT)
        self._parts: dict[DevicePool, _Part | None] = {}
        self._parts_of = defaultdict[PoolId, list[_Part]](list)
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
            parts = [part for pool in changed for part in self._parts_of.get(pool, ())]
            for part in parts:
                self._read_state(part)
            for problem in {each for part in parts for each in part.problems}:
                self._solve(problem)
            self._clock = self.allocations.clock

    def setbacks(self) -> Iterator[tuple[Setback, Mask]]:
        """Each reason why there is no allocation, with its nodes."""
        for setback in sorted(self._setbacks, key=repr):
            yield setback, self._codes == self._code_of[setback]

    def picks(self, row: int) -> list[tuple[int, PoolDevice]] | None:
        """The allocation on a node, as pairs of an option and a device, if there is one."""
        problem = self._problems[row]
        devices = [each for part in problem.parts for each in part.devices]
        return None if problem.setback else [(n, devices[device]) for n, device in problem.picks]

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
        problem, numbers = _Problem(), dict[object, int]()
        for pool in pools:
            if pool.invalid or pool.is_incomplete:
                self._note_fault(problem, pool)
            if pool not in self._parts:
                self._parts[pool] = None if pool.invalid else self._part(pool)
            if part := self._parts[pool]:
                part.problems.append(problem)
                problem.parts.append(part)
                problem.numbers += [numbers.setdefault(each, len(numbers)) for each in part.values]
        key = tuple([part.look for part in problem.parts]), *problem.numbers
        problem.look = self._looks.setdefault(key, len(self._looks))
        return problem

    def _part(self, pool: DevicePool) -> _Part | None:
        verdicts = list(zip(*[each.verdicts(pool) for each in self.requests], strict=True))
        matters = [not _IRRELEVANT.issuperset(each) for each in verdicts]
        if not any(matters):
            return None
        # Values are numbered as they come, so pools stay alike although their values differ.
        numbers: dict[object, int] = {}
        values = [
            [
                None if each is None else numbers.setdefault(each, len(numbers))
                for each in pool.values(name)
            ]
            for name in self.attributes
        ]
        fields = zip(
            verdicts,
            zip(*values, strict=True) if values else repeat(()),
            _draws(pool) if pool.counters else repeat(()),
            pool.capacities if self.inventory.features.dra_consumable_capacity else repeat(None),
            strict=False,
        )
        described = tuple(compress(fields, matters))
        look = self._looks.setdefault(
            (described, len(numbers), len(pool.counters)), len(self._looks)
        )
        self._described.setdefault(look, described)
        part = _Part(pool, list(compress(pool.devices, matters)), look, list(numbers))
        self._parts_of[pool.id].append(part)
        self._read_state(part)
        return part

    def _read_state(self, part: _Part) -> None:
        left = self.allocations.counters_left(part.pool).values() if part.pool.counters else ()
        part.state = self._states.recall(
            (*map(self.allocations.usage.get, part.ids), *left), object
        )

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
        key = problem.look, *[part.state for part in problem.parts]
        if (known := self._searches.get(key)) is not None:
            return known
        devices, usage, counters, first = [], list[Usage](), list[int](), 0
        for part in problem.parts:
            # Each part has numbered its own values and counters from 0.
            for verdicts, values, draws, capacity in self._described[part.look]:
                numbers = tuple([None if n is None else problem.numbers[first + n] for n in values])
                drawn = tuple([(len(counters) + n, amount) for n, amount in draws])
                devices.append(Candidate(verdicts, numbers, drawn, capacity))
            usage += [self.allocations.usage.get(each, IDLE) for each in part.ids]
            counters += self.allocations.counters_left(part.pool).values()
            first += len(part.values)
        found = Search(self.choices, self.options, devices, usage, counters).run()
        return self._searches.put(key, OutOfBudget() if found is None else found)


def _draws(pool: DevicePool) -> Iterator[tuple[tuple[int, int], ...]]:
    """What each device draws from the pool's counters, by their numbers."""
    numbers = {name: number for number, name in enumerate(pool.counters)}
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
