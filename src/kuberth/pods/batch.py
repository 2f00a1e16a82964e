"""Places a batch of pending pods offline, and reports the decisions and the world afterwards."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from kuberth.admission.budgets import credit_budgets
from kuberth.admission.quotas import release_from_statuses
from kuberth.framework.answers import Decision
from kuberth.objects.pod import Condition, ExtendedResourceClaimStatus, Pod
from kuberth.objects.world import World
from kuberth.pods.cache.gpus import DEVICES_ANNOTATION
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.decisions import decision_of, refusal_of
from kuberth.pods.loop.actions import Bind, Evict, Refuse
from kuberth.pods.loop.offline import OfflineDriver
from kuberth.pods.loop.order import QueueSort
from kuberth.pods.plugins.devices.claims import claims_of, is_extended
from kuberth.pods.scheduler import Scheduler


class Batch:
    """One offline run, whose placements stay in the scheduler's cache."""

    def __init__(
        self, scheduler: Scheduler, order: QueueSort | None = None, retries: bool = True
    ) -> None:
        """The default order is kube-scheduler's. Without `retries`, each pod is tried once."""
        self._scheduler = scheduler
        self._driver = OfflineDriver(scheduler, order, retries=retries)
        self.decisions: dict[PodInfo, Decision] = {}
        """In the order made. A refusal stands at the pod's first attempt."""
        self._evicted: list[PodInfo] = []

    def run(
        self, pods: Iterable[PodInfo] | None = None, progress: Callable[[int], None] | None = None
    ) -> list[Decision]:
        """Decide for these pods, or by default for all that the world had pending."""
        scheduler, decisions = self._scheduler, self.decisions
        cache, pools, row_of = scheduler.cache, scheduler.pools, scheduler.cache.nodes.row
        victims: dict[PodInfo, list[PodInfo]] = {}
        for action in self._driver.run(scheduler.pending if pods is None else pods):
            pod = action.pod
            if type(action) is Bind:
                decisions.pop(pod, None)
                row = row_of[action.node]
                decisions[pod] = decision_of(pod, row, victims.get(pod, ()), cache, pools)
            elif type(action) is Refuse and action.result.row is None and pod not in decisions:
                decisions[pod] = refusal_of(pod, action.result.message, pools)
            elif type(action) is Evict:
                victims.setdefault(pod, []).extend(action.victims)
                self._evicted += [v for v in action.victims if not decisions.pop(v, None)]
            if progress and not len(decisions) % 64:
                progress(len(decisions))
        for pod, evicted in victims.items():
            # A preemptor may lose its room again, but the pods that were running stay evicted.
            if pod in decisions and not decisions[pod].node:
                keys = tuple(each.pod.key for each in evicted if each.pod.is_bound)
                decisions[pod] = replace(decisions[pod], victims=keys)
        return list(decisions.values())

    def world(self) -> World:
        """The objects after the run: pods bound, victims gone, claims and budgets drawn on."""
        cache = self._scheduler.cache
        world = cache.world.copy()
        for victim in self._evicted:
            world.remove(victim.pod)
        release_from_statuses(world, (victim.pod for victim in self._evicted))
        for info, decision in self.decisions.items():
            pod = info.pod
            if decision.node:
                world.add(naming_its_claims(bound_to(pod, decision.node), world))
            elif pod.source.refusal:
                world.remove(pod)
            elif info.signature.pinned_to:
                world.remove(pod)  # It would read back as running. Its workload makes it again.
            elif pod.status.nominated_node_name and info not in cache.nominated:
                world.add(replace(pod, status=replace(pod.status, nominated_node_name="")))
        credit_budgets(world, (info.pod for info, each in self.decisions.items() if each.node))
        for info, gpus in cache.gpus.of.items() if cache.gpus.is_sharing else ():
            pod = world.get(Pod, info.pod.name, info.pod.namespace) or info.pod
            notes = pod.metadata.annotations | {DEVICES_ANNOTATION: ",".join(map(str, gpus))}
            world.add(replace(pod, metadata=replace(pod.metadata, annotations=notes)))
        return world


def naming_its_claims(pod: Pod, world: World) -> Pod:
    """The pod with the status that names any claim which was made for its extended resources."""
    claims = claims_of(pod, world)
    if not (claims and is_extended(claims[-1])):
        return pod
    from kuberth.pods.plugins.devices.extended import request_mappings

    named = ExtendedResourceClaimStatus(claims[-1].name, tuple(request_mappings(pod, claims[-1])))
    return replace(pod, status=replace(pod.status, extended_resource_claim_status=named))


def bound_to(pod: Pod, node: str) -> Pod:
    """The pod as running on the node. A pod from a dump would still say that it is pending."""
    status = replace(pod.status, nominated_node_name="")
    if status.phase or status.conditions:
        running = Condition("PodScheduled", "True"), Condition("Ready", "True")
        status = replace(status, phase="Running", conditions=running)
    source, spec = replace(pod.source, generated=False), replace(pod.spec, node_name=node)
    return replace(pod, source=source, spec=spec, status=status)
