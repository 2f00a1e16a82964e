"""The pending pods of a live scheduler: active, backing off, or waiting for a change."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import count
from typing import Any, Generic, Literal, TypeVar

from kuberth.pods.scheduler import Outcome

K = TypeVar("K", bound=Hashable)
Stage = Literal["active", "backoff", "unschedulable", "gated", "placed"]

PARKED_SECONDS = 300.0
"""Then a pod is tried again even if nothing that we watch has changed, as an extender may have."""


@dataclass(eq=False, slots=True)
class Ticket(Generic[K]):
    key: K
    profile: str
    priority: int
    created: float
    stage: Stage = "placed"
    attempts: int = 0
    first_tried: float = 0.0
    last_tried: float = 0.0
    backoff_ends: float = 0.0
    refusal: Outcome | None = None
    turn: int = -1
    """Its one valid entry in a heap. Others are left behind, and skipped."""


class Backlog(Generic[K]):
    """A pod has a ticket until it is bound or gone, so that its attempts are remembered."""

    def __init__(self, first_backoff: float, longest_backoff: float) -> None:
        self._first_backoff = first_backoff
        self._longest_backoff = longest_backoff
        self._turns = count()
        self._active: list[tuple[Any, int, Ticket[K]]] = []
        self._timers: list[tuple[Any, int, Ticket[K]]] = []
        self._parked: dict[Outcome, dict[Ticket[K], None]] = {}
        """By what they wait for, so that a change is held against each kind of refusal once."""
        self.tickets: dict[K, Ticket[K]] = {}
        self.sizes = Counter[Stage]()
        self.arrivals = Counter[tuple[Stage, str]]()
        """How many pods have entered each stage, by the event that sent them."""
        self.rejections = Counter[tuple[str, str]]()
        """How many of the unschedulable pods each profile's plugins have rejected."""

    def add(self, ticket: Ticket[K], now: float) -> None:
        self.tickets[ticket.key] = ticket
        self.sizes[ticket.stage] += 1
        self._activate(ticket, "UnschedulablePodAdd", now)

    def remove(self, key: K) -> None:
        if ticket := self.tickets.pop(key, None):
            self._leave(ticket)

    def pop(self, now: float) -> Ticket[K] | None:
        """The highest priority, and then whichever has been active longest."""
        while self._timers and self._timers[0][0] <= now:
            _, turn, ticket = heapq.heappop(self._timers)
            if turn == ticket.turn:
                late = "BackoffComplete" if ticket.stage == "backoff" else "UnschedulableTimeout"
                self._activate(ticket, late, now)
        while self._active:
            _, turn, ticket = heapq.heappop(self._active)
            if turn == ticket.turn:
                self._enter(ticket, "placed")
                ticket.first_tried = ticket.first_tried if ticket.attempts else now
                ticket.last_tried = now
                ticket.attempts += 1
                return ticket
        return None

    def due(self) -> float:
        """When `pop` may next give a pod, if nothing changes."""
        if self.sizes["active"]:
            return -math.inf
        return float(self._timers[0][0]) if self._timers else math.inf

    def refuse(self, ticket: Ticket[K], outcome: Outcome, now: float) -> None:
        if outcome.cause == "SchedulingGated":
            ticket.attempts = 0
            self._enter(ticket, "gated")
            return
        doublings = min(ticket.attempts - 1, 32)
        ticket.backoff_ends = now + min(self._first_backoff * 2**doublings, self._longest_backoff)
        if outcome.cause == "SchedulerError":
            self._resume(ticket, "ScheduleAttemptFailure", now)
            return
        self._enter(ticket, "unschedulable", "ScheduleAttemptFailure")
        self._push(self._timers, max(now + PARKED_SECONDS, ticket.backoff_ends), ticket)
        ticket.refusal = Outcome(
            awaits=outcome.awaits, awaits_room=outcome.awaits_room, rejected_by=outcome.rejected_by
        )
        self._parked.setdefault(ticket.refusal, {})[ticket] = None
        self.rejections.update((ticket.profile, plugin) for plugin in outcome.rejected_by)

    def wake(self, may_help: Callable[[Outcome], bool], event: str, now: float) -> None:
        for refusal in [each for each in self._parked if may_help(each)]:
            for ticket in list(self._parked[refusal]):
                self._resume(ticket, event, now)

    def wake_one(self, key: K, now: float) -> None:
        ticket = self.tickets[key]
        if ticket.stage in ("unschedulable", "gated"):
            self._resume(ticket, "UnschedulablePodUpdate", now)

    def _resume(self, ticket: Ticket[K], event: str, now: float) -> None:
        if ticket.backoff_ends <= now:
            self._activate(ticket, event, now)
        else:
            self._enter(ticket, "backoff", event)
            self._push(self._timers, ticket.backoff_ends, ticket)

    def _activate(self, ticket: Ticket[K], event: str, now: float) -> None:
        self._enter(ticket, "active", event)
        self._push(self._active, (-ticket.priority, now, ticket.created), ticket)

    def _enter(self, ticket: Ticket[K], stage: Stage, event: str = "") -> None:
        self._leave(ticket)
        ticket.stage = stage
        self.sizes[stage] += 1
        if event:
            self.arrivals[stage, event] += 1

    def _leave(self, ticket: Ticket[K]) -> None:
        self.sizes[ticket.stage] -= 1
        ticket.turn = -1
        if refusal := ticket.refusal:
            ticket.refusal = None
            self.rejections.subtract((ticket.profile, plugin) for plugin in refusal.rejected_by)
            del self._parked[refusal][ticket]
            if not self._parked[refusal]:
                del self._parked[refusal]

    def _push(self, heap: list[tuple[Any, int, Ticket[K]]], rank: Any, ticket: Ticket[K]) -> None:
        # A standby never pops, so the entries that are left behind have to be swept up.
        if len(heap) > 2 * len(self.tickets) + 64:
            heap[:] = sorted(entry for entry in heap if entry[1] == entry[2].turn)
        ticket.turn = next(self._turns)
        heapq.heappush(heap, (rank, ticket.turn, ticket))
