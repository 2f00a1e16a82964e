"""The backtracking search for devices that serve all of a pod's requests together.

It sees no names, only what bears on the outcome, so its result holds for all nodes that are alike.
It finds the first allocation in the order of the requests, their alternatives and the devices.
"""

from collections.abc import Sequence
from enum import IntEnum, auto
from typing import NamedTuple

MOST_DEVICES = 32
"""What the API lets one claim hold."""
BUDGET = 100_000
"""How many devices one search may try."""

Amounts = tuple[tuple[str, int], ...]
"""Capacities by name, in thousandths."""


class Misfit(IntEnum):
    """Why a device cannot serve a request, whatever else is allocated."""

    CLASS = auto()
    SELECTOR = auto()
    CAPACITY = auto()
    FEATURE = auto()
    TAINT = auto()
    PARTITION = auto()


Verdict = Amounts | Misfit | str
"""What a request would take of a device's capacity, why it cannot, or a selector's error."""
BLOCKED = Misfit.TAINT, Misfit.PARTITION
"""A request for all devices includes these, and so fails."""


class Usage(NamedTuple):
    """How many claims hold a device whole, how many share it, and what those consume."""

    owners: int
    shares: int
    consumed: Amounts


IDLE = Usage(0, 0, ())


class Candidate(NamedTuple):
    """One device. Equal ones with equal usage can stand in for each other."""

    verdicts: tuple[Verdict, ...]
    """For each option."""
    values: tuple[int | None, ...]
    """For each constraint, a number that stands for its attribute's value."""
    counters: tuple[tuple[int, int], ...]
    """The counters that it draws on, and by how much."""
    capacity: Amounts | None
    """None unless several requests can share it."""


class Option(NamedTuple):
    """An exact request, or one alternative of `firstAvailable`."""

    claim: int
    wanted: int
    """How many devices, or 0 for all."""
    is_admin: bool
    constraints: tuple[tuple[int, bool], ...]
    """The constraints on it: each one's number, and whether the values must differ."""


Picks = tuple[tuple[int, int], ...]
"""An allocation: pairs of an option and a device."""


class Stuck(NamedTuple):
    """There is no allocation. This request cannot be served, alone or after those before it."""

    request: int


class Broken(NamedTuple):
    """kube-scheduler fails with an error, which is about this option's claim."""

    option: int
    problem: str


class _BrokenError(Exception):
    pass


class _BudgetError(Exception):
    pass


class Search:
    """One search. `requests` lists each request's options, in order of preference."""

    def __init__(
        self,
        requests: Sequence[Sequence[int]],
        options: Sequence[Option],
        devices: Sequence[Candidate],
        usage: Sequence[Usage],
        counters: Sequence[int],
    ) -> None:
        self._requests, self._options, self._devices = requests, options, devices
        self._usage, self._counters = usage, list(counters)
        self._room = [_room(*each) for each in zip(devices, usage, strict=True)]
        self._takers: list[list[int]] = [[] for _ in devices]
        """For each device, the claims that this search has given it to."""
        self._values: dict[int, dict[int, int | None]] = {
            number: {} for option in options for number, _ in option.constraints
        }
        """For each constraint, the values that the next device is compared with."""
        self._order_matters = any(
            is_distinct and each.wanted != 1
            for each in options
            for _, is_distinct in each.constraints
        )
        kinds: dict[object, int] = {}
        self._kinds = [kinds.setdefault(k, len(kinds)) for k in zip(devices, usage, strict=True)]
        self._picks: list[tuple[int, int]] = []
        self._held = dict.fromkeys((option.claim for option in options), 0)
        self._steps = self._deepest = 0
        self._eligible = [self._eligible_for(number) for number in range(len(options))]
        self._wanted = [o.wanted or len(e) for o, e in zip(options, self._eligible, strict=True)]

    def run(self) -> Picks | Stuck | Broken | None:
        """Return None if the budget ran out, which leaves open whether there is an allocation."""
        try:
            self._check_sizes()
            if (request := self._short_request()) is not None:
                return Stuck(request)
            return tuple(self._picks) if self._serve(0) else Stuck(self._deepest)
        except _BrokenError as error:
            return Broken(*error.args)
        except (_BudgetError, RecursionError):
            return None

    def _eligible_for(self, number: int) -> list[int]:
        """The devices that an option has to look at. For all devices, it needs every one."""
        option, found = self._options[number], []
        for device, candidate in enumerate(self._devices):
            verdict = candidate.verdicts[number]
            if isinstance(verdict, str):
                is_eligible = not option.wanted or self._is_free(option, device)
            elif isinstance(verdict, Misfit):
                is_eligible = not option.wanted and verdict in BLOCKED
            elif option.wanted:
                is_eligible = self._can_take(number, device) and self._agrees(option, device)
            else:
                is_eligible = self._has_room(device, verdict)
            if is_eligible:
                found.append(device)
        return found

    def _check_sizes(self) -> None:
        for number, option in enumerate(self._options):
            for device in () if option.wanted else self._eligible[number]:
                self._check_selector(number, device)
        least = dict.fromkeys(self._held, 0)
        for options in self._requests:
            least[self._options[options[0]].claim] += min(self._wanted[each] for each in options)
        for number, option in enumerate(self._options):
            if (total := least[option.claim]) > MOST_DEVICES:
                limit = f"exceeds the claim limit of {MOST_DEVICES}"
                raise _BrokenError(number, f": number of requested devices {total} {limit}")

    def _short_request(self) -> int | None:
        """A request for which counting alone shows that too few devices are free."""
        pairs = ((n, device) for n, devices in enumerate(self._eligible) for device in devices)
        if any(isinstance(self._devices[device].verdicts[n], str) for n, device in pairs):
            return None  # The search may come to the selector's error first.
        if any(option.constraints and not option.wanted for option in self._options):
            return None  # Or to the error of a request for all devices that breaks a constraint.
        needs: list[tuple[int, set[int]]] = []
        for request, options in enumerate(self._requests):
            open_to = [n for n in options if 0 < self._wanted[n] <= len(self._eligible[n])]
            if not open_to:
                return request
            devices = {device for n in open_to for device in self._eligible[n]}
            is_shared = any(self._devices[each].capacity is not None for each in devices)
            if not (is_shared or self._options[options[0]].is_admin):
                needs.append((min(self._wanted[n] for n in open_to), devices))
                for among in devices, set().union(*(each for _, each in needs)):
                    if sum(count for count, each in needs if each <= among) > len(among):
                        return request
        return None

    def _serve(self, request: int) -> bool:
        """Serve this request and all later ones, or leave everything as it was."""
        if request == len(self._requests):
            return True
        self._deepest = max(self._deepest, request)
        for number in self._requests[request]:
            wanted, held = self._wanted[number], self._held[self._options[number].claim]
            if 0 < wanted <= MOST_DEVICES - held and self._pick(request, number, wanted, 0):
                return True
        return False

    def _pick(self, request: int, number: int, missing: int, start: int) -> bool:
        """Pick `missing` more devices for an option, from its eligible ones after `start`."""
        if not missing:
            return self._serve(request + 1)
        option, eligible, failed = self._options[number], self._eligible[number], set[int]()
        for place in range(start, len(eligible) if option.wanted else start + 1):
            self._steps += 1
            if self._steps > BUDGET:
                raise _BudgetError
            device = eligible[place]
            if self._is_free(option, device):
                self._check_selector(number, device)
            # A device that is just like one which led nowhere would lead nowhere too.
            is_unique = self._order_matters or self._takers[device]
            kind = -1 - device if is_unique else self._kinds[device]
            if kind in failed or len(eligible) - place < missing:
                continue
            if not self._can_take(number, device):
                continue
            if not self._agrees(option, device):
                if not option.wanted:
                    raise _BrokenError(number, ": not all of its devices meet a claim constraint")
                continue
            self._take(number, device, 1)
            if self._pick(request, number, missing - 1, place + 1):
                return True
            self._take(number, device, -1)
            failed.add(kind)
        return False

    def _check_selector(self, number: int, device: int) -> None:
        if isinstance(verdict := self._devices[device].verdicts[number], str):
            raise _BrokenError(number, verdict)

    def _is_free(self, option: Option, device: int) -> bool:
        usage, takers = self._usage[device], self._takers[device]
        if self._devices[device].capacity is not None:
            return option.is_admin or not usage.owners
        return option.claim not in takers if option.is_admin else not takers and usage == IDLE

    def _has_room(self, device: int, amounts: Amounts) -> bool:
        room = self._room[device]
        return all(amount <= room[name] for name, amount in amounts)

    def _draws(self, device: int) -> tuple[tuple[int, int], ...]:
        """What one more taker draws from the counters. A shared device draws on them once."""
        candidate = self._devices[device]
        is_open = self._usage[device].shares or self._takers[device]
        return () if candidate.capacity is not None and is_open else candidate.counters

    def _can_take(self, number: int, device: int) -> bool:
        verdict = self._devices[device].verdicts[number]
        return (
            isinstance(verdict, tuple)
            and self._is_free(self._options[number], device)
            and self._has_room(device, verdict)
            and all(amount <= self._counters[each] for each, amount in self._draws(device))
        )

    def _agrees(self, option: Option, device: int) -> bool:
        for number, is_distinct in option.constraints:
            value, others = self._devices[device].values[number], self._values[number]
            if value is None or (others and (value in others.values()) == is_distinct):
                return False
        return True

    def _take(self, number: int, device: int, times: int) -> None:
        """Give a device to an option, or with `times` of -1 undo the last such step."""
        option, candidate = self._options[number], self._devices[device]
        if times < 0:
            self._takers[device].pop()
            self._picks.pop()
        for counter, amount in self._draws(device):
            self._counters[counter] -= times * amount
        if times > 0:
            self._takers[device].append(option.claim)
            self._picks.append((number, device))
        verdict = candidate.verdicts[number]
        for name, amount in verdict if isinstance(verdict, tuple) else ():
            self._room[device][name] -= times * amount
        for constraint, is_distinct in option.constraints:
            # For distinctAttribute, kube-scheduler remembers only each request's latest device.
            key = number if is_distinct else len(self._picks) - (times > 0)
            if times > 0:
                self._values[constraint][key] = candidate.values[constraint]
            else:
                self._values[constraint].pop(key, None)
        self._held[option.claim] += times


def _room(device: Candidate, usage: Usage) -> dict[str, int]:
    consumed = dict(usage.consumed)
    return {name: size - consumed.get(name, 0) for name, size in device.capacity or ()}
