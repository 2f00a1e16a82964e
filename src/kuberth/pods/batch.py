"""Places every pending pod, each decision seeing the earlier ones."""

from collections import defaultdict
from collections.abc import Callable

from msgspec.structs import replace

from kuberth.admission.budgets import credit_budgets
from kuberth.framework.answers import Decision
from kuberth.objects.pod import Condition, Pod
from kuberth.objects.world import World
from kuberth.pods.catalog import PodInfo
from kuberth.pods.decisions import decision_of
from kuberth.pods.devices import DEVICES_ANNOTATION
from kuberth.pods.gangs.deadlock import place_or_unlock
from kuberth.pods.outcome import FULL_REACH, Outcome, Reach
from kuberth.pods.queue import Queue
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.traits import Gang

# Fewer look-alike pods than this are quicker one at a time.
_SHORTEST_RUN = 8


class Batch:
    def __init__(self, scheduler: Scheduler, retries: bool = True) -> None:
        self._scheduler = scheduler
        self._retries = retries
        self._cluster = cluster = scheduler.cluster
        self._queue = Queue(scheduler.pending, scheduler.settings.now, cluster.gangs)
        self._decisions: dict[PodInfo, Decision] = {}
        self._evicted: list[PodInfo] = []
        self._alone = 0
        """This many pods at the head of the queue are known not to form a run."""
        self._at_home = Reach(busy=frozenset(cluster.pools.names))
        self._members = defaultdict[Gang, list[PodInfo]](list)
        for pod in scheduler.pending:
            if pod.traits.gang:
                self._members[pod.traits.gang].append(pod)
        self._standing_for: dict[Gang, PodInfo] = {}
        """For a gang that has been tried and is short, the one pod that is queued for it."""
        self._released: set[Gang] = set()
        """The gangs that have given up kept room. Once wakes the others, so that it ends."""

    def run(self, progress: Callable[[int], None] | None = None) -> list[Decision]:
        """One decision for each pod, in the order made. A refusal stands at its first attempt."""
        queue = self._queue
        while queue.advance():
            if self._alone or not self._place_run():
                self._alone = max(0, self._alone - 1)
                reach = FULL_REACH if queue.has_only_borrowers() else self._at_home
                pod = queue.pop()
                if pod.traits.gang is None:
                    self._carry_out(pod, self._scheduler.decide(pod, reach))
                elif pod not in self._cluster.row_of:
                    self._place_member(pod, pod.traits.gang, reach)
            if progress:
                progress(len(self._decisions))
        return list(self._decisions.values())

    def _place_run(self) -> bool:
        pods = self._queue.run(_SHORTEST_RUN)
        if not pods:
            return False
        rows = self._scheduler.decide_run(pods[0], len(pods))
        outcomes = {row: Outcome(row) for row in set(rows)}
        for pod, row in zip(pods, rows, strict=False):
            self._scheduler.place(pod, row)
            self._decisions[pod] = decision_of(pod, outcomes[row], self._cluster)
        self._queue.skip(len(rows))
        self._alone = len(pods) - len(rows)
        return bool(rows)

    def _place_member(self, pod: PodInfo, gang: Gang, reach: Reach) -> None:
        if not self._cluster.gangs.is_short(gang):
            self._carry_out(pod, self._scheduler.decide(pod, reach))
            return
        if self._standing_for.setdefault(gang, pod) is not pod:
            return
        pending = self._pending_of(gang)
        kept_room = any(each in self._cluster.nominated for each in pending)
        found = place_or_unlock(self._scheduler, gang, self._pending_of, reach.busy)
        is_queued = isinstance(found, Outcome) and found.awaits_lender
        if kept_room and not is_queued and gang not in self._released:
            self._released.add(gang)
            self._queue.evicted(pod)
        if isinstance(found, Outcome):
            self._requeue(pod, found)
            for each in () if found.awaits_lender else pending:
                self._refuse(each, found)
            return
        del self._standing_for[gang]
        for each, outcome in found:
            self._carry_out(each, outcome)
        for each in (each for each in pending if each not in self._cluster.row_of):
            self._decisions.pop(each, None)
            self._queue.push(each)

    def _pending_of(self, gang: Gang) -> list[PodInfo]:
        return [each for each in self._members[gang] if each not in self._cluster.row_of]

    def _carry_out(self, pod: PodInfo, outcome: Outcome) -> None:
        cluster = self._cluster
        if outcome.row is None:
            self._requeue(pod, outcome)
            if not outcome.awaits_lender:
                self._refuse(pod, outcome)
            return
        victims = outcome.victims
        homes = [cluster.nodes.names[cluster.row_of[each]] for each in victims] if victims else ()
        self._scheduler.carry_out(pod, outcome)
        self._decisions.pop(pod, None)
        self._decisions[pod] = decision_of(pod, outcome, cluster)
        self._queue.placed(pod)
        if victims:
            self._queue.evicted(pod)
            for victim, node in zip(victims, homes, strict=True):
                self._evict(victim, node)

    def _requeue(self, pod: PodInfo, outcome: Outcome) -> None:
        if outcome.awaits_lender:
            self._queue.push(pod, borrows=True)
        elif self._retries and (outcome.awaits or outcome.awaits_room):
            self._queue.park(pod, outcome.awaits)

    def _refuse(self, pod: PodInfo, outcome: Outcome) -> None:
        self._scheduler.carry_out(pod, outcome)
        if pod not in self._decisions:
            self._decisions[pod] = decision_of(pod, outcome, self._cluster)

    def _evict(self, victim: PodInfo, node: str) -> None:
        # A pod that we placed ourselves was never running: it only has to find another node.
        if self._decisions.pop(victim, None):
            self._scheduler.withdraw(victim, node)
            self._queue.push(victim)
        else:
            self._evicted.append(victim)

    def world(self) -> World:
        """The objects after the run: pods bound, victims gone, claims and budgets drawn on."""
        cluster = self._cluster
        world = cluster.world.copy()
        for victim in self._evicted:
            world.remove(victim.pod)
        for info, decision in self._decisions.items():
            pod = info.pod
            if decision.node:
                world.add(_bound(pod, decision.node))
            elif info.traits.pinned_to:
                world.remove(pod)  # It would read back as running. Its workload makes it again.
            elif pod.status.nominated_node_name and info not in cluster.nominated:
                world.add(replace(pod, status=replace(pod.status, nominated_node_name="")))
        credit_budgets(world, (info.pod for info, each in self._decisions.items() if each.node))
        for info, devices in cluster.devices.of.items() if cluster.devices.is_sharing else ():
            pod = world.get(Pod, info.pod.name, info.pod.namespace) or info.pod
            notes = pod.metadata.annotations | {DEVICES_ANNOTATION: ",".join(map(str, devices))}
            world.add(replace(pod, metadata=replace(pod.metadata, annotations=notes)))
        return world


def _bound(pod: Pod, node: str) -> Pod:
    """It is taken to run. A pod from a dump still says that it is pending, and why."""
    status = replace(pod.status, nominated_node_name="")
    if status.phase or status.conditions:
        running = Condition("PodScheduled", "True"), Condition("Ready", "True")
        status = replace(status, phase="Running", conditions=running)
    source, spec = replace(pod.source, generated=False), replace(pod.spec, node_name=node)
    return replace(pod, source=source, spec=spec, status=status)
