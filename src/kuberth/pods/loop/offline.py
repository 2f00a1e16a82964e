"""Drives the scheduling loop without a cluster, on a virtual clock.

The driver stands in for an API server on which every write succeeds at once: a victim is gone as
soon as it is evicted, and a claim is served as soon as it has a node. Decisions take no time, so
the clock moves only when every remaining pod is backing off.
"""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from kuberth.admission.resource_claims import release_claims
from kuberth.objects.pod import Pod
from kuberth.objects.resource_claims import ResourceClaimStatus
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.gangs.deadlock import place_or_unlock
from kuberth.pods.loop.actions import Action, Bind, Deallocate, Evict, PreBind, Refuse
from kuberth.pods.loop.gangs import GroupPlacer
from kuberth.pods.loop.loop import SchedulingLoop
from kuberth.pods.loop.order import QueueSort
from kuberth.pods.plugins.devices.claims import claims_of, is_extended
from kuberth.pods.scheduler import Scheduler


class OfflineDriver:
    """Runs a loop over a scheduler's cache, which keeps the result. Use a trial to undo it."""

    def __init__(
        self,
        scheduler: Scheduler,
        order: QueueSort | None = None,
        placer: GroupPlacer | None = place_or_unlock,
        retries: bool = True,
    ) -> None:
        """Without `retries`, a refusal is final. The other arguments are the loop's."""
        self.loop = SchedulingLoop(scheduler, order, placer)
        self.now = 0.0
        self._retries = retries
        # By then, every pod that was backing off has had another attempt.
        self._patience = 2 * scheduler.settings.backoff[1]

    def run(self, pods: Iterable[PodInfo] = ()) -> Iterator[Action]:
        """Queue the pods, and yield each action, until nothing more happens without help.

        When an action is yielded, the cache is as that decision left it. An Evict is carried out
        when the next action is asked for. Pods that are left stay queued for another run.
        """
        loop, progressed = self.loop, self.now
        loop.add(pods, self.now)
        while True:
            if loop.step(self.now) is None:
                # Gangs that give up kept room can wake each other for ever, to no effect.
                if not loop.queue.size("backoff") or loop.queue.due() > progressed + self._patience:
                    return
                self.now = loop.queue.due()
            while loop.actions:
                for action in loop.take_actions():
                    yield action
                    if type(action) is Bind:
                        progressed = self.now
                    else:
                        self._carry_out(action)

    def _carry_out(self, action: Action) -> None:
        loop = self.loop
        match action:
            case PreBind():
                loop.stop_waiting(action.pod)
            case Deallocate(_, change):
                changed, deleted = ([change.new], []) if change.new else ([], [change.either])
                loop.apply(changed, deleted, self.now)
            case Evict():
                for victim in action.victims:
                    is_ours = victim in loop.queue.pods
                    loop.remove_pod(victim, self.now)
                    self._free_claims(victim.pod, is_ours)
                    if is_ours:  # It never ran, so it only has to find another node.
                        loop.scheduler.cache.add_pod(victim)
                        loop.add([victim], self.now)
            # What fails offline, such as a rule that is not modelled, would only fail again.
            case Refuse(pod, result) if result.row is None and pod in loop.queue.pods:
                if result.cause == "SchedulerError" or not (self._retries or result.release):
                    loop.drop(pod)

    def _free_claims(self, victim: Pod, is_placed_again: bool) -> None:
        changed, deleted = release_claims(
            victim, claims_of(victim, self.loop.scheduler.cache.world)
        )
        if is_placed_again:
            changed += [
                replace(c, status=ResourceClaimStatus()) for c in deleted if not is_extended(c)
            ]
            deleted = list(filter(is_extended, deleted))
        if changed or deleted:
            self.loop.apply(changed, deleted, self.now)
