"""Places every pending pod, each decision seeing the earlier ones."""

from collections.abc import Callable

from msgspec.structs import replace

from kuberth.framework.answers import Decision
from kuberth.objects.pod import Pod
from kuberth.objects.world import World
from kuberth.pods.catalog import PodInfo
from kuberth.pods.queue import Queue
from kuberth.pods.scheduler import Outcome, Scheduler

# Fewer look-alike pods than this are quicker one at a time.
_SHORTEST_RUN = 8


class Batch:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._names = scheduler.cluster.nodes.names
        self._queue = Queue(scheduler.pending, scheduler.settings.now)
        self._decisions: dict[PodInfo, Decision] = {}
        self._evicted: list[PodInfo] = []
        self._alone = 0
        """This many pods at the head of the queue are known not to form a run."""

    def run(self, progress: Callable[[int], None] | None = None) -> list[Decision]:
        """One decision for each pod, in the order made. A refusal stands at its first attempt."""
        queue = self._queue
        while queue.advance():
            if self._alone or not self._place_run():
                self._alone = max(0, self._alone - 1)
                self._place_one(queue.pop())
            if progress:
                progress(len(self._decisions))
        return list(self._decisions.values())

    def _place_run(self) -> bool:
        pods = self._queue.run()
        rows = self._scheduler.decide_run(pods[0], len(pods)) if len(pods) >= _SHORTEST_RUN else []
        for pod, row in zip(pods, rows, strict=False):
            self._scheduler.place(pod, row)
            meta = pod.pod.metadata
            self._decisions[pod] = Decision(
                namespace=meta.namespace, name=meta.name, node=self._names[row]
            )
        self._queue.skip(len(rows))
        self._alone = len(pods) - len(rows)
        return bool(rows)

    def _place_one(self, pod: PodInfo) -> None:
        outcome = self._scheduler.decide(pod)
        self._scheduler.carry_out(pod, outcome)
        if outcome.row is None:
            if outcome.awaits or outcome.awaits_room:
                self._queue.park(pod, outcome.awaits)
            self._decisions.setdefault(pod, self._decision(pod, outcome))
            return
        self._decisions.pop(pod, None)
        self._decisions[pod] = self._decision(pod, outcome)
        self._queue.placed(pod)
        for victim in outcome.victims:
            # A pod that we placed ourselves was never running: it only has to find another node.
            if self._decisions.pop(victim, None):
                self._scheduler.withdraw(victim, self._names[outcome.row])
                self._queue.push(victim)
            else:
                self._evicted.append(victim)
        if outcome.victims:
            self._queue.evicted(pod)

    def _decision(self, pod: PodInfo, outcome: Outcome) -> Decision:
        meta = pod.pod.metadata
        if outcome.row is None:
            return Decision(namespace=meta.namespace, name=meta.name, message=outcome.message)
        node = self._names[outcome.row]
        if not outcome.victims:
            return Decision(namespace=meta.namespace, name=meta.name, node=node)
        victims = tuple(victim.pod.key for victim in outcome.victims)
        return Decision(
            namespace=meta.namespace,
            name=meta.name,
            node=node,
            nominated_node=node,
            victims=victims,
        )

    def world(self) -> World:
        """The objects after the run: pods bound, victims gone, claims and budgets drawn on."""
        cluster = self._scheduler.cluster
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
        return world


def _bound(pod: Pod, node: str) -> Pod:
    # A pod from a dump still carries the condition that says why it was pending.
    conditions = tuple(
        replace(each, status="True", reason="", message="") if each.type == "PodScheduled" else each
        for each in pod.status.conditions
    )
    return replace(
        pod,
        source=replace(pod.source, generated=False),
        spec=replace(pod.spec, node_name=node),
        status=replace(pod.status, nominated_node_name="", conditions=conditions),
    )
