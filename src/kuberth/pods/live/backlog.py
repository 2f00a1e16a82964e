"""The pending pods of a live scheduler: active, backing off, or waiting for a change."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import count
from typing import Any, Generic, Literal, TypeVar

from kuberth.pods.outcome import Outcome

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
    pool: str = ""
    """The name that the pod gives."""
    queue: str | None = ""
    """While it is active: the pool in whose queue it stands, or None if it goes before all."""
    is_borrowing: bool = False
    stage: Stage = "placed"
    attempts: int = 0
    first_tried: float = 0.0
    last_tried: float = 0.0
    backoff_ends: float = 0.0
    refusal: Outcome | None = None
    turn: int = -1
    """Its one valid entry in a heap. Others are left behind, and skipped."""


class Backlog(Generic[K]):
    """A pod has a ticket until it is bound or gone, so that its attempts are remembered.

    Each pool has its own queue of active pods, and the queues take turns.
    """

    def __init__(
        self, first_backoff: float, longest_backoff: float, home: Callable[[str], str] = str
    ) -> None:
        """`home` gives the pool of the pods that give a name."""
        self._home = home
        self.first_backoff = first_backoff
        self._longest_backoff = longest_backoff
        self._turns = count()
        self._active: dict[str | None, list[tuple[Any, int, Ticket[K]]]] = {}
        self._own = Counter[str]()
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
        self._resume(ticket, "UnschedulablePodAdd", now)

    def remove(self, key: K) -> None:
        if ticket := self.tickets.pop(key, None):
            self._leave(ticket)

    def pop(self, now: float) -> Ticket[K] | None:
        """From the next queue: the highest priority, and then whichever has waited longest."""
        while self._timers and self._timers[0][0] <= now:
            _, turn, ticket = heapq.heappop(self._timers)
            if turn == ticket.turn:
                late = "BackoffComplete" if ticket.stage == "backoff" else "UnschedulableTimeout"
                self.activate(ticket, late, now)
        while self._active:
            name = None if None in self._active else next(iter(self._active))
            queue = self._active.pop(name)
            _, turn, ticket = heapq.heappop(queue)
            if queue:
                self._active[name] = queue
            if turn == ticket.turn:
                self.try_now(ticket, now)
                return ticket
        return None

    def try_now(self, ticket: Ticket[K], now: float) -> None:
        """Take it out of whichever stage it is in."""
        was_borrowing = ticket.is_borrowing
        self._enter(ticket, "placed")
        ticket.first_tried = ticket.first_tried if ticket.attempts else now
        ticket.last_tried = now
        ticket.attempts += not was_borrowing

    def busy(self) -> frozenset[str]:
        """The pools that have active pods of their own."""
        return frozenset(self._own)

    def queue_behind(self, ticket: Ticket[K], lender: str, now: float) -> None:
        """It goes after that pool's own pods, and so stays in the attempt that it is in."""
        self._stand(ticket, lender, True, "", now)

    def hurry(self, ticket: Ticket[K], now: float) -> None:
        if ticket.stage == "active" and ticket.queue is not None:
            self._stand(ticket, None, False, "", now)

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
        ticket.backoff_ends = now + min(self.first_backoff * 2**doublings, self._longest_backoff)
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

    def wake_one(self, key: K, now: float, event: str = "UnschedulablePodUpdate") -> None:
        ticket = self.tickets[key]
        if ticket.stage in ("unschedulable", "gated"):
            self._resume(ticket, event, now)

    def _resume(self, ticket: Ticket[K], event: str, now: float) -> None:
        if ticket.backoff_ends <= now:
            self.activate(ticket, event, now)
        else:
            self._enter(ticket, "backoff", event)
            self._push(self._timers, ticket.backoff_ends, ticket)

    def activate(self, ticket: Ticket[K], event: str, now: float) -> None:
        self._stand(ticket, self._home(ticket.pool), False, event, now)

    def _stand(
        self, ticket: Ticket[K], queue: str | None, borrows: bool, event: str, now: float
    ) -> None:
        self._enter(ticket, "active", event)
        ticket.queue, ticket.is_borrowing = queue, borrows
        if queue is not None and not borrows:
            self._own[queue] += 1
        rank = borrows, -ticket.priority, now, ticket.created
        self._push(self._active.setdefault(queue, []), rank, ticket)

    def _enter(self, ticket: Ticket[K], stage: Stage, event: str = "") -> None:
        self._leave(ticket)
        ticket.stage = stage
        self.sizes[stage] += 1
        if event:
            self.arrivals[stage, event] += 1

    def _leave(self, ticket: Ticket[K]) -> None:
        self.sizes[ticket.stage] -= 1
        if ticket.stage == "active" and ticket.queue is not None and not ticket.is_borrowing:
            self._own[ticket.queue] -= 1
            if not self._own[ticket.queue]:
                del self._own[ticket.queue]
        ticket.turn, ticket.is_borrowing = -1, False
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
