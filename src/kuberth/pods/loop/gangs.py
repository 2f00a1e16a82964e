"""A gang's pods queue one by one, but the turn of any of them decides for all."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from kuberth.objects.gangs import Gang
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.result import ScheduleResult
from kuberth.pods.gangs.deadlock import PendingPods
from kuberth.pods.gangs.placing import too_few
from kuberth.pods.gangs.together import Placement
from kuberth.pods.loop.lines import QueuedPod
from kuberth.pods.loop.queue import SchedulingQueue
from kuberth.pods.scheduler import Scheduler

GroupPlacer = Callable[[Scheduler, Gang, PendingPods, frozenset[str]], Placement | ScheduleResult]
"""Finds nodes for as many pods as a short gang lacks, or gives one refusal for all of them.

It is told each gang's pending pods and the busy pools. It may nominate pods, and binds none.
"""


class PendingGangs:
    """The queued pods of each gang."""

    def __init__(self, scheduler: Scheduler, queue: SchedulingQueue, placer: GroupPlacer) -> None:
        self._scheduler = scheduler
        self._queue = queue
        self._placer = placer
        self._queued: dict[Gang, dict[QueuedPod, None]] = {}
        self.may_be_half_placed = False
        """Set it when a gang may have lost or gained running pods other than by our decision."""

    def __bool__(self) -> bool:
        return bool(self._queued)

    def join(self, queued: QueuedPod) -> None:
        if gang := queued.pod.signature.gang:
            self._queued.setdefault(gang, {})[queued] = None
            self.may_be_half_placed = True

    def leave(self, queued: QueuedPod) -> None:
        if gang := queued.pod.signature.gang:
            del self._queued[gang][queued]
            if not self._queued[gang]:
                del self._queued[gang]

    def members(self, gang: Gang | None) -> list[PodInfo]:
        """The gang's pods that could be placed now."""
        pods = (queued.pod for queued in self._unplaced(gang))
        return [p for p in pods if not (p.pod.source.problem or p.signature.spec.scheduling_gates)]

    def decide(self, turn: QueuedPod, gang: Gang, busy: frozenset[str], now: float) -> Placement:
        """Begin the attempts of the pods that are decided along with `turn`, and give the results.

        Pods beyond `minMember` are left out, and keep their own places in the queue.
        """
        if refusal := too_few(self._scheduler, gang, len(self._queued[gang])):
            return [(turn.pod, refusal)]
        found = self._placer(self._scheduler, gang, self.members, busy)
        if isinstance(found, ScheduleResult):
            found = [(pod, found) for pod in self.members(gang)]
        elif any(result.victims for _, result in found):
            # None is bound until the victims have gone, but all have their room kept.
            message = f"the {gang.kind.kind} {gang} waits for evictions"
            events = frozenset([gang.whole_object])
            waiting = ScheduleResult(message=message, awaits_room=True, events=events)
            found = [(pod, replace(waiting, row=r.row, victims=r.victims)) for pod, r in found]
        else:
            for queued in self._unplaced(gang):
                if queued.stage in ("backoff", "unschedulable"):
                    self._queue.activate(queued, "UnschedulablePodUpdate")
        decided = {self._queue.pods[pod]: None for pod, _ in found}
        for queued in decided:
            if queued is not turn:
                self._queue.take(queued, now)
        if turn not in decided:
            self._queue.put_back(turn)
        return found

    def next_try(self, gang: Gang) -> float:
        """Until when a new member backs off. Otherwise each would have its gang tried again."""
        eldest = next(iter(self._unplaced(gang)), None)
        if eldest and eldest.refusal and eldest.refusal.awaits_room:
            first_backoff = self._scheduler.settings.backoff[0]
            return eldest.last_tried + first_backoff if self._scheduler.gangs.is_short(gang) else 0
        return 0

    def hurry_half_placed(self) -> None:
        """Have a gang whose binding was cut short finished before anything can take its room."""
        self.may_be_half_placed = False
        for gang in filter(self._scheduler.gangs.is_half_placed, self._queued):
            for queued in self._unplaced(gang):
                if queued.stage == "active":
                    self._queue.hurry(queued)

    def _unplaced(self, gang: Gang | None) -> Iterable[QueuedPod]:
        return (each for each in (self._queued.get(gang, ()) if gang else ()) if not each.node)
