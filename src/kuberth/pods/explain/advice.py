"""The smallest changes that make a pod fit. Each is tried on the engine before it is offered."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from kuberth.framework.answers import Suggestion
from kuberth.framework.columns import Mask
from kuberth.objects.node import CONTROL_PLANE_ROLES, Node
from kuberth.objects.quantity import milli
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.explain.obstacles import Group, Obstacles
from kuberth.pods.framework.diagnosis import Diagnosis
from kuberth.pods.framework.status import Change
from kuberth.pods.scheduler import Scheduler

_GROUPS_TRIED = 32
_OFFERED = 5
_ROUNDS = 3
_ACCELERATOR = re.compile(r"gpu|tpu\b|neuron|gaudi|nvidia\.com/")


class Repair(NamedTuple):
    """Edits to a pod, and the nodes that take it with all of them."""

    changes: list[Change]
    feasible: Mask
    row: int
    """The node that it was made for."""


def suggestions(scheduler: Scheduler, obstacles: Obstacles) -> tuple[Suggestion, ...]:
    """The smallest sets of edits with which the pod fits, each with the nodes that then take it."""
    names = scheduler.cache.nodes.names
    return tuple(
        Suggestion(
            changes=tuple(change.summary for change in changes),
            nodes=tuple(sorted(names[row] for row in np.flatnonzero(feasible))),
        )
        for changes, feasible, _ in repairs(scheduler, obstacles)[:_OFFERED]
    )


def repairs(scheduler: Scheduler, obstacles: Obstacles) -> list[Repair]:
    """The edits behind `suggestions`, the smallest first, and those for reserved nodes last."""
    groups = [group for group in obstacles.groups if _may_be_mended(group)][:_GROUPS_TRIED]
    tried = (_repair(scheduler, obstacles.diagnosis, _nearest(group)) for group in groups)
    found = [repair for repair in tried if repair]
    # One that ends on other nodes than its own gives up more than those nodes need.
    found = [repair for repair in found if repair.feasible[repair.row]] or found
    kept: dict[frozenset[str], Repair] = {}
    nodes, pod = scheduler.cache.nodes.objects, obstacles.diagnosis.pod

    def rank(repair: Repair) -> tuple[bool, int, float]:
        rows = np.flatnonzero(repair.feasible).tolist()
        intrudes = all(_is_reserved(nodes[row], pod) for row in rows)
        return intrudes, len(repair.changes), sum(each.size for each in repair.changes)

    for repair in sorted(found, key=rank):
        summaries = frozenset(change.summary for change in repair.changes)
        if not any(smaller <= summaries for smaller in kept):
            kept[summaries] = repair
    return list(kept.values())


def _is_reserved(node: Node, pod: PodInfo) -> bool:
    """Whether the node is of the control plane, or has accelerators that the pod would not use."""
    marks = *node.metadata.labels, *(taint.key for taint in node.spec.taints)
    if any(mark in CONTROL_PLANE_ROLES for mark in marks):
        return True
    asks = pod.requests
    if asks.has_gpus or pod.signature.spec.resource_claims or _names_accelerator(asks.amounts):
        return False
    offered = (name for name, amount in node.allocatable.items() if milli(amount))
    return _names_accelerator((*offered, *(taint.key for taint in node.spec.taints)))


def _names_accelerator(names: Iterable[str]) -> bool:
    return any(map(_ACCELERATOR.search, names))


def _nearest(group: Group) -> int:
    """The node of a group that the pod misses by least."""
    nearness = np.ones(len(group.findings[0].rejection.where))
    for view, _, rejection in group.findings:
        nearness = np.minimum(nearness, rejection.nearness(view))
    return int(group.rows[nearness[group.rows].argmax()])


def _may_be_mended(group: Group) -> bool:
    row = _nearest(group)
    return all(rejection.remedy(view, row) for view, _, rejection in group.findings)


def _repair(scheduler: Scheduler, diagnosis: Diagnosis, row: int) -> Repair | None:
    """Lift all that rejects one node. A change may uncover more, as it can move spread domains."""
    pod, changes = diagnosis.pod, dict[str, Change]()
    for _ in range(_ROUNDS):
        said = set[str]()
        for view, _, rejection in diagnosis.findings:
            subject = rejection.detail or rejection.reason
            if rejection.where[row] and subject not in said:
                said.add(subject)
                change = rejection.remedy(view, row)
                if change is None:
                    return None
                changes.setdefault(change.summary, change)
        diagnosis = _retry(scheduler, pod, list(changes.values()))
        if diagnosis.feasible.any():
            return _pare(scheduler, pod, Repair(list(changes.values()), diagnosis.feasible, row))
    return None


def _pare(scheduler: Scheduler, pod: PodInfo, repair: Repair) -> Repair:
    """Leave out each change that the others have made needless."""
    for change in repair.changes:
        if fewer := [other for other in repair.changes if other is not change]:
            feasible = _retry(scheduler, pod, fewer).feasible
            if feasible.any():
                repair = Repair(fewer, feasible, repair.row)
    return repair


def _retry(scheduler: Scheduler, pod: PodInfo, changes: list[Change]) -> Diagnosis:
    spec = pod.pod.spec
    for change in changes:
        spec = change.edit(spec)
    with scheduler.cache.trial():
        # The changed pod takes the place of the old one, which must keep no room from it.
        scheduler.cache.nominate(pod, None)
        return scheduler.run_filters(scheduler.cache.pod_info(replace(pod.pod, spec=spec)))
