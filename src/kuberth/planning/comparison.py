"""The same pods, placed under one scheduler configuration after another."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct

from kuberth.framework.answers import Decision
from kuberth.framework.display import Answer
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.node import Node
from kuberth.objects.roles import is_daemon, is_static
from kuberth.objects.world import World
from kuberth.planning.fragmentation import waste
from kuberth.planning.simulation import Replay, Switches
from kuberth.pods.batch import Batch
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.usage import Usage, usage_of
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.settings import Settings


class ResourceUse(Struct, frozen=True, kw_only=True):
    """One resource, summed over nodes: cpu in cores, and all else in bytes or whole units."""

    allocatable: float
    requested: float
    utilisation: float
    """From 0 to 1: the share that is requested, on the nodes in use."""
    free: float
    fragmented: float
    """Free, on nodes that would not take one more of the average pod that asks for it."""
    stranded: float
    """Free, on nodes that would not take one more of any pod that asks for it."""


class ConfigResult(Answer, frozen=True, kw_only=True):
    """What one configuration makes of the pods. This type is public, as is the one above."""

    placed: int
    unplaced: int
    evicted: int
    nodes_used: int
    """Those with a pod other than DaemonSet and static ones."""
    resources: dict[str, ResourceUse]
    decisions: tuple[Decision, ...]

    def __repr__(self) -> str:
        pods = self.placed + self.unplaced
        return (
            f"<ConfigResult: {self.placed} of {pods} pods placed, {self.nodes_used} nodes in use>"
        )


@dataclass(frozen=True)
class Compared:
    """The result and the final usage of each configuration, by its name."""

    results: dict[str, ConfigResult]
    usage: dict[str, Usage]


def compare(
    world: World,
    configs: Mapping[str, Settings],
    warn: Warn,
    afresh: bool,
    progress: Callable[[int], None] | None = None,
) -> Compared:
    """Place the pending pods under each configuration, or with `afresh` all that can move."""
    if not world.all(Node):
        raise InputError("the input has no nodes: add the output of `kubectl get nodes -o json`")
    results, usage = {}, {}
    for done, (name, settings) in enumerate(configs.items(), 1):
        scheduler, workload, decisions = _place(world, settings, warn, afresh)
        usage[name] = usage_of(scheduler.cache)
        results[name] = _measure(scheduler, workload, decisions, usage[name])
        if progress:
            progress(done)
    return Compared(results, usage)


def _place(
    world: World, settings: Settings, warn: Warn, afresh: bool
) -> tuple[Scheduler, list[PodInfo], list[Decision]]:
    """Also gives the workload. It is taken before any eviction, so that every side has the same."""
    replay = Replay(world, Switches(), settings, warn) if afresh else None
    scheduler = replay.scheduler if replay else Scheduler(world, settings, warn)
    everyone = *scheduler.cache.row_of, *scheduler.pending
    workload = [pod for pod in everyone if not (is_daemon(pod.pod) or is_static(pod.pod))]
    if replay is None:
        return scheduler, workload, Batch(scheduler).run()
    replay.run()
    return scheduler, workload, replay.decisions


def _measure(
    scheduler: Scheduler, workload: Sequence[PodInfo], decisions: Sequence[Decision], usage: Usage
) -> ConfigResult:
    cache = scheduler.cache
    in_use = cache.nodes.mask(cache.row_of[pod] for pod in workload if pod in cache.row_of)
    asked = {name for requests in {pod.requests for pod in workload} for name in requests.amounts}
    names = [r for r in dict.fromkeys([*usage.allocatable, *sorted(asked)]) if r != "pods"]
    resources = {}
    for name, wasted in waste(scheduler, workload, names).items():
        size, unit = cache.nodes.allocatable(name).astype(float), 1000 if name == "cpu" else 1
        requested = size - cache.left(name)
        if size.any():
            resources[name] = ResourceUse(
                allocatable=float(size.sum()) / unit,
                requested=round(float(requested.sum()) / unit, 6),
                utilisation=round(float(requested[in_use].sum() / (size[in_use].sum() or 1)), 6),
                **{key: round(amount / unit, 6) for key, amount in wasted._asdict().items()},
            )
    placed = sum(each.node is not None for each in decisions)
    return ConfigResult(
        placed=placed,
        unplaced=len(decisions) - placed,
        evicted=sum(len(each.victims) for each in decisions),
        nodes_used=int(in_use.sum()),
        resources=resources,
        decisions=tuple(decisions),
    )
