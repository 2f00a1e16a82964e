"""How many more copies fit, and what stops the next one: the nodes, a quota or a LimitRange."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec import Struct, structs

from kuberth.admission.creation import PodCreator
from kuberth.admission.limit_ranges import LIMIT_RANGER
from kuberth.admission.refusals import quantity
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.gangs import POD_SET
from kuberth.objects.lineage import identity
from kuberth.objects.pod import Pod
from kuberth.objects.workloads import Workload
from kuberth.objects.world import World
from kuberth.planning.allowances import Allowance, allowances
from kuberth.planning.copies import MOST_PLACED, PlacedCopies, Stop, place_copies, world_with_copies
from kuberth.planning.engine import planning_scheduler
from kuberth.planning.gang_copies import each_alone, with_whole_gangs
from kuberth.planning.members import Member
from kuberth.planning.plan import Plan
from kuberth.planning.templates import Copyable, Template, one_set, templates_of, with_owners
from kuberth.pods.framework.plugin import ResourceFilter
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.settings import Settings

StopType = Literal[
    "Unschedulable",
    "QuotaExceeded",
    "LimitRangeViolated",
    "Forbidden",
    "LimitReached",
    "SchedulingGated",
    "SchedulerError",
]


class CopiedPod(Struct, frozen=True, kw_only=True):
    """The copies of one pod, or of one workload's pod."""

    kind: str
    namespace: str
    name: str
    per_set: int
    """1, unless whole sets or gangs are counted."""
    nodes: dict[str, int]
    """How many copies each node takes, if it takes any."""
    stopped_by: dict[str, tuple[str, ...]] = {}
    """For the pod that fitted nowhere: kube-scheduler's reasons, by node."""
    gang: str | None = None
    """The gang of which each set has a whole copy, as `namespace/name`."""


class QuotaLine(Struct, frozen=True, kw_only=True):
    """One resource of one ResourceQuota. Amounts are quantities, such as `500m`."""

    namespace: str
    name: str
    resource: str
    hard: str
    used: str
    each: str
    """What one copy or set takes."""
    allows: int


class Capacity(Plan, frozen=True, kw_only=True):
    """How many more copies of a pod, or whole sets of several, fit."""

    count: int
    """Pods, or sets if they are counted `together`. A gang's pods count only in whole gangs."""
    stop: StopType
    message: str
    """Why there are no more."""
    pods: tuple[CopiedPod, ...]
    quotas: tuple[QuotaLine, ...] = ()
    """Those that bear on the copies, the tightest first."""
    gangs: int | None = None
    """How many whole gangs that is, if all the pods are in one gang."""


@dataclass(frozen=True)
class Estimate:
    """A capacity, with the pods that were copied and the scheduler, which reports need."""

    capacity: Capacity
    members: Sequence[Member]
    scheduler: Scheduler
    start: World
    sets: int
    """How many times all the members fit."""

    def world(self) -> World:
        """The objects with the copies placed. The templates' workloads are not among them."""
        if (pods := self.sets * sum(m.replicas for m in self.members)) > MOST_PLACED:
            raise InputError(f"{pods} copies are too many to keep: give a limit")
        world = world_with_copies(self.scheduler, self.members, self.sets)
        # A workload that was added only to own the copies would make pods of its own when read.
        for obj in [obj for obj in world if isinstance(obj, Workload)]:
            if (original := self.start.find(*identity(obj))) is None:
                world.remove(obj)
            else:
                world.add(original)
        for pod in [pod for pod in world.all(Pod) if not self.start.find(*identity(pod))]:
            world.add(_with_own_controller(pod))
        return world


def _with_own_controller(copy: Pod) -> Pod:
    """The copy under an owner that no world has, as its real one would scale it away again."""
    owners = tuple(
        structs.replace(each, name=f"{each.name}-more-copies", uid=f"{each.uid}-more-copies")
        for each in copy.metadata.owner_references
    )
    return structs.replace(copy, metadata=structs.replace(copy.metadata, owner_references=owners))


def estimate(
    world: World,
    origins: Sequence[Copyable],
    settings: Settings,
    warn: Warn,
    together: bool = False,
    limit: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> list[Estimate]:
    """Count the copies that fit of each origin on its own, or the sets of them all `together`.

    The origins that are in one gang always count together, in whole gangs.
    """
    templates = templates_of(PodCreator(world, warn), origins, warn)
    scheduler = planning_scheduler(with_owners(world, templates), settings, warn)
    wanted = one_set(templates, warn) if together else templates
    wanted = with_whole_gangs(scheduler, wanted, warn)
    found = []
    for group in [wanted] if together else each_alone(wanted):
        members = [each.member for each in group]
        unit = 1 if together else sum(each.replicas for each in members)
        capacity = _capacity(scheduler, group, unit, limit, progress)
        found.append(Estimate(capacity, members, scheduler, world, capacity.count // unit))
    return found


def _capacity(
    scheduler: Scheduler,
    templates: Sequence[Template],
    unit: int,
    limit: int | None,
    progress: Callable[[int], None] | None,
) -> Capacity:
    """Each set counts as `unit`. A limit within a gang is rounded up to the whole gang."""
    world, members = scheduler.cache.world, [each.member for each in templates]
    quotas = allowances(world, members)
    bounds: list[tuple[int, StopType, str]] = [
        (0, "LimitRangeViolated" if why.plugin == LIMIT_RANGER else "Forbidden", why.message)
        for each in templates
        if (why := each.refusal)
    ]
    bounds += [(0, "SchedulerError", why) for why in _unknown_gangs(scheduler, members)]
    if limit is not None:
        sets = -(-limit // unit)
        bounds.append((sets, "LimitReached", f"the count stops at the limit of {limit}"))
    bounds += [(each.sets, "QuotaExceeded", _exceeded(each)) for each in quotas]
    bound = min(bounds, key=lambda each: each[0], default=None)
    if bound is None:
        _check_bounded(scheduler, members)
    copies = place_copies(scheduler, members, bound[0] if bound else None, progress)
    stop: StopType
    if copies.stop:
        stop, message = copies.stop.cause, copies.stop.message
    elif bound and copies.sets == bound[0]:
        _, stop, message = bound
    else:
        stop, message = "LimitReached", f"no more than {MOST_PLACED} pods are placed one by one"
        scheduler.warn_once(f"more copies may fit: {message}")
    pods = tuple(_copied(templates, copies, scheduler.cache.nodes.names))
    lines = tuple(map(_line, quotas))
    is_gang = all(each.gang and each.gang == members[0].gang for each in members)
    return Capacity(
        count=copies.sets * unit,
        stop=stop,
        message=message,
        pods=pods,
        quotas=lines,
        gangs=copies.sets if is_gang else None,
    )


def _unknown_gangs(scheduler: Scheduler, members: Sequence[Member]) -> Iterator[str]:
    """A message for each gang whose size no object gives."""
    for gang in (each.gang for each in members if each.gang and each.gang.kind != POD_SET):
        if scheduler.gangs.min_member(gang) is None:
            yield f"there is no {gang.kind.kind} {gang}, which the pod names"


def _check_bounded(scheduler: Scheduler, members: Sequence[Member]) -> None:
    profiles = [scheduler.profile(scheduler.cache.pod_info(each.pod).signature) for each in members]
    if not any(isinstance(rule, ResourceFilter) for each in profiles for rule in each.filters):
        raise InputError(
            f"the profile {profiles[0].name} does not filter by NodeResourcesFit, so no node ever "
            "fills up: give a limit on the number of copies"
        )


def _copied(
    templates: Sequence[Template], copies: PlacedCopies, names: list[str]
) -> Iterator[CopiedPod]:
    for index, (template, counts) in enumerate(zip(templates, copies.on_nodes, strict=True)):
        origin, stop = template.origin, copies.stop
        yield CopiedPod(
            kind=origin.kind,
            namespace=origin.namespace,
            name=origin.name,
            per_set=template.member.replicas,
            gang=str(template.member.gang) if template.member.gang else None,
            nodes={name: n for name, n in sorted(zip(names, counts.tolist(), strict=True)) if n},
            stopped_by=_by_node(stop, names) if stop and stop.member == index else {},
        )


def _by_node(stop: Stop, names: list[str]) -> dict[str, tuple[str, ...]]:
    reasons: dict[str, tuple[str, ...]] = {}
    for reason, where in stop.reasons.items():
        for row in np.flatnonzero(where).tolist() if reason else ():
            reasons[names[row]] = (*reasons.get(names[row], ()), reason)
    return dict(sorted(reasons.items()))


def _exceeded(allowance: Allowance) -> str:
    line = _line(allowance)
    subject = f"ResourceQuota {allowance.quota.key} limits {line.resource} to {line.hard}"
    if allowance.unstated_by:
        return f"{subject}, and so refuses container {allowance.unstated_by}, which sets none"
    return f"{subject}: {line.used} is in use, and each copy takes {line.each}"


def _line(allowance: Allowance) -> QuotaLine:
    amounts = allowance.hard, allowance.used, allowance.each
    hard, used, each = (quantity(allowance.resource, amount) for amount in amounts)
    return QuotaLine(
        namespace=allowance.quota.namespace,
        name=allowance.quota.name,
        resource=allowance.resource,
        hard=hard,
        used=used,
        each=each,
        allows=allowance.sets,
    )
