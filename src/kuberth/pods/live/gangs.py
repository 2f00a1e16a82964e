"""A gang's pods have a ticket each, but are woken and decided together."""

from collections.abc import Iterable

from msgspec.structs import replace

from kuberth.objects.meta import Object
from kuberth.objects.teams import POD_GROUP_LABEL
from kuberth.pods.catalog import PodInfo
from kuberth.pods.gangs.deadlock import place_or_unlock
from kuberth.pods.gangs.placing import lacks_pods, too_few
from kuberth.pods.live.backlog import Backlog, Ticket
from kuberth.pods.live.mirror import Mirror, PodKey, key_of
from kuberth.pods.outcome import Outcome
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.traits import Gang


class PendingGangs:
    def __init__(self, scheduler: Scheduler, mirror: Mirror, backlog: Backlog[PodKey]) -> None:
        self._scheduler = scheduler
        self._gangs = scheduler.cluster.gangs
        self._mirror = mirror
        self._backlog = backlog

    def members(self, gang: Gang | None) -> list[PodInfo]:
        """Those that are ours to place now."""
        pods = (self._mirror.pods[ticket.key] for ticket in self._tickets(gang))
        return [
            pod for pod in pods if not (pod.pod.source.problem or pod.pod.spec.scheduling_gates)
        ]

    def decide(
        self, pod: PodInfo, gang: Gang, busy: frozenset[str], now: float
    ) -> dict[PodInfo, Outcome]:
        """For the pod whose turn it is and the others of its gang, whatever their stage."""
        if refusal := too_few(self._scheduler, gang, len(self._mirror.unbound[gang])):
            return {pod: refusal}
        pending = self.members(gang)
        found = place_or_unlock(self._scheduler, gang, self.members, busy)
        outcomes = dict.fromkeys(pending, found) if isinstance(found, Outcome) else dict(found)
        if any(outcome.victims for outcome in outcomes.values()):
            # None is bound until the victims have gone, but all have their room kept.
            waiting = Outcome(message=f"the PodGroup {gang} waits for evictions", awaits_room=True)
            kept = {p: replace(waiting, row=o.row, victims=o.victims) for p, o in outcomes.items()}
            outcomes = kept | {each: waiting for each in pending if each not in kept}
        for member in pending:
            ticket = self._backlog.tickets[key_of(member.pod)]
            if member not in outcomes:
                self._backlog.activate(ticket, "UnschedulablePodUpdate", now)
            elif member is not pod:
                self._backlog.try_now(ticket, now)
        return outcomes

    def next_try(self, gang: Gang) -> float:
        """A newcomer backs off with a gang that did not fit, or each would have it tried again."""
        eldest = next(iter(self._tickets(gang)), None)
        if eldest and eldest.refusal and eldest.refusal.awaits_room and self._gangs.is_short(gang):
            return eldest.last_tried + self._backlog.first_backoff
        return 0.0

    def group_changed(self, group: Object, event: str, now: float) -> None:
        for pod in self.members(Gang(group.namespace, group.name)):
            self._backlog.wake_one(key_of(pod.pod), now, event)

    def pods_changed(self, pods: Iterable[Object], now: float) -> None:
        """A pod that appears on a node has no turn of its own, yet may be what a gang lacked."""
        named = (Gang(p.namespace, p.metadata.labels.get(POD_GROUP_LABEL, "")) for p in pods)
        for gang in filter(self._gangs.placed, dict.fromkeys(named)):
            pending = self.members(gang)
            for pod in () if too_few(self._scheduler, gang, len(pending)) else pending:
                if lacks_pods(self._backlog.tickets[key := key_of(pod.pod)].refusal):
                    self._backlog.wake_one(key, now)

    def hurry_half_placed(self, now: float) -> None:
        """A gang whose binding was cut short is finished before anything can take its room."""
        for gang in filter(self._gangs.is_half_placed, self._mirror.unbound):
            for ticket in self._tickets(gang):
                self._backlog.hurry(ticket, now)

    def _tickets(self, gang: Gang | None) -> Iterable[Ticket[PodKey]]:
        mirror, tickets = self._mirror, self._backlog.tickets
        keys = mirror.unbound.get(gang, ()) if gang else ()
        return (tickets[key] for key in keys if key in tickets and key not in mirror.assumed)
