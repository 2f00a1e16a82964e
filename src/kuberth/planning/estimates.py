"""What fits in a member cluster, from the little that Karmada tells an estimator of a pod.

That is its requests and the nodes that it accepts. No rule couples such pods, so sets are packed
first-fit, as Karmada's estimator does, and whole runs of them at a step.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import numpy as np

from kuberth.objects.world import World
from kuberth.planning.allowances import allowances
from kuberth.planning.members import Member
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.features import Features
from kuberth.pods.framework.plugin import FilterPlugin
from kuberth.pods.framework.profile import Profile
from kuberth.pods.plugins.registry import DEFAULT_PLUGINS
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.settings import Settings

UNLIMITED = 2**31 - 1

_FILTERS = "NodeUnschedulable", "TaintToleration", "NodeAffinity", "NodeResourcesFit"


def estimating_settings() -> Settings:
    """Settings with only the filters that Karmada's estimator has.

    Rules about other pods are left out, as they would misjudge a pod that comes without its labels.
    """
    plugins = (DEFAULT_PLUGINS[name].make({}, Features(), "") for name in _FILTERS)
    filters = [each for each in plugins if isinstance(each, FilterPlugin)]
    return Settings([Profile("default-scheduler", filters)], datetime.min.replace(tzinfo=UTC))


def estimate(
    scheduler: Scheduler, members: Sequence[Member], assumed: Sequence[Member] = ()
) -> int:
    """How many whole sets the nodes and the quotas take, once the `assumed` pods have come."""
    if not scheduler.cache.nodes:
        return 0
    packing = _Packing(scheduler)
    for member in assumed:
        packing.place(packing.shape(member), member.replicas)
    by_quotas = _by_quotas(scheduler.cache.world, members, assumed)
    return min([packing.count(members), *by_quotas, UNLIMITED])


def _by_quotas(world: World, members: Sequence[Member], assumed: Sequence[Member]) -> Iterable[int]:
    # A line that the requests do not speak of may yet be met by limits, or by a LimitRange.
    lines = [line for line in allowances(world, members, recount=False) if line.each]
    coming = allowances(world, assumed, recount=False) if lines else ()
    taken = {(line.quota.key, line.resource): line.each for line in coming}
    for line in lines:
        left = line.hard - line.used - taken.get((line.quota.key, line.resource), 0)
        yield max(left, 0) // line.each


class _Shape:
    """What one kind of pod takes, and the nodes that may still have room for it, last first."""

    def __init__(self, scheduler: Scheduler, pod: PodInfo) -> None:
        self.amounts = pod.requests.amounts | {"pods": 1}
        allowed = scheduler.rules(pod).allowed
        self.rows: list[int] = np.flatnonzero(allowed)[::-1].tolist()


class _Packing:
    """Works on its own copy of what is free."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._free: dict[str, list[int]] = {}
        self._shapes: dict[tuple[PodSignature, PodRequests], _Shape] = {}

    def shape(self, member: Member) -> _Shape:
        pod = self._scheduler.cache.pod_info(member.pod)
        if (key := (pod.signature, pod.requests)) not in self._shapes:
            self._shapes[key] = _Shape(self._scheduler, pod)
            for resource in self._shapes[key].amounts.keys() - self._free.keys():
                column = self._scheduler.cache.free[resource]
                self._free[resource] = column.astype(np.int64).tolist()
        return self._shapes[key]

    def place(self, shape: _Shape, pods: int) -> Counter[tuple[str, int]] | None:
        """What they took of each resource on each node, or None if only some of them fit."""
        free, taken = self._free, Counter[tuple[str, int]]()
        while pods and shape.rows:
            row = shape.rows[-1]
            fit = min(pods, *(free[name][row] // each for name, each in shape.amounts.items()))
            if fit <= 0:
                shape.rows.pop()
                continue
            pods -= fit
            for resource, each in shape.amounts.items():
                free[resource][row] -= fit * each
                taken[resource, row] = fit * each
        return None if pods else taken

    def count(self, members: Sequence[Member]) -> int:
        shapes = [(self.shape(member), member.replicas) for member in members]
        if len(shapes) < 2:
            return self._copies(shapes[0][0]) // shapes[0][1] if shapes else UNLIMITED
        free, sets = self._free, 0
        while True:
            layout = Counter[tuple[str, int]]()
            for shape, replicas in shapes:
                if (taken := self.place(shape, replicas)) is None:
                    return sets
                layout.update(taken)
            # The next sets go to the same nodes, for as long as those have room.
            again = min(free[resource][row] // each for (resource, row), each in layout.items())
            for (resource, row), each in layout.items():
                free[resource][row] -= again * each
            sets += 1 + again

    def _copies(self, shape: _Shape) -> int:
        fits = [np.array(self._free[name]) // each for name, each in shape.amounts.items()]
        return int(np.min(fits, axis=0)[shape.rows].clip(0, UNLIMITED).sum())
