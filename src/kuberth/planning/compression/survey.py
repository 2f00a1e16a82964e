"""Examines the nodes that a plan leaves: could one of them be emptied as well?"""

from collections.abc import Iterable

import numpy as np

from kuberth.framework.columns import count
from kuberth.objects.quantity import format_amount
from kuberth.planning.compression.protection import Reason
from kuberth.planning.compression.rehearsal import Rehearsal
from kuberth.planning.moving.eviction import goes_with_node
from kuberth.planning.moving.mover import Step
from kuberth.pods.cache.pod_info import PodInfo


def survey(
    rehearsal: Rehearsal, rows: Iterable[int], limit: int
) -> tuple[list[int], dict[int, Reason]]:
    """Those that could, one after the other, and the reasons of the rest. Call it in a trial."""
    mover, cache = rehearsal.mover, rehearsal.mover.cache
    spare, reasons = list[int](), dict[int, Reason]()

    def empty(row: int, pods: list[PodInfo]) -> Reason | None:
        cache.close(cache.closed | cache.nodes.mask([row]))
        failed = (step for step in mover.relocate(pods) if step.result.row is None)
        return next((no_room(step, row) for step in failed), None)

    for row in rows:
        if count(cache.closed) >= limit:
            break
        pods = mover.in_order(p for p in cache.pods_on[row] if not goes_with_node(p.pod))
        with cache.trial():
            reason = _shortage(rehearsal, row, pods) or empty(row, pods)
        if reason or (reason := empty(row, pods)):
            reasons[row] = reason
        else:
            spare.append(row)
    return spare, reasons


def no_room(step: Step, row: int) -> Reason:
    subject = step.pod.pod.key if step.source == row else f"without it, {step.pod.pod.key}"
    return "NoRoom", f"{subject} would fit nowhere: {step.result.message}"


def _shortage(rehearsal: Rehearsal, row: int, pods: list[PodInfo]) -> Reason | None:
    """Sums tell for most nodes of a full cluster, and sooner than moving their pods would."""
    cache, workload = rehearsal.mover.cache, rehearsal.workload
    masks = [workload.allowed[signature] for signature in {pod.signature for pod in pods}]
    others = np.any([cache.nodes.none, *masks], axis=0) > cache.closed
    others[row] = False
    for resource in workload.resources if others.any() else ():
        asked = sum(pod.requests.amounts.get(resource, resource == "pods") for pod in pods)
        free = int(np.maximum(cache.free[resource][others], 0).sum(dtype=float))
        if asked > free:
            needs, have = (format_amount(resource, amount) for amount in (asked, free))
            return "NoRoom", f"its pods need {needs} {resource}; nodes that suit them have {have}"
    return None
