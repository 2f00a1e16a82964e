"""Examines the nodes that a plan leaves: could one of them be emptied as well?"""

from collections.abc import Iterable

import numpy as np

from kuberth.framework.columns import count
from kuberth.objects.quantity import format_amount
from kuberth.planning.compression.dry_run import DryRun
from kuberth.planning.compression.protection import Reason
from kuberth.planning.moving.mover import Relocation
from kuberth.pods.cache.pod_info import PodInfo


def spare_nodes(
    dry_run: DryRun, rows: Iterable[int], limit: int
) -> tuple[list[int], dict[int, Reason]]:
    """Find which of `rows` could also be emptied, one after the other, and why the rest cannot.

    It moves the pods of the spare nodes, so call it inside a trial.
    """
    mover, cache = dry_run.mover, dry_run.mover.cache
    residents = {pod for pods in mover.residents for pod in pods}
    spare, reasons = list[int](), dict[int, Reason]()

    def empty(row: int, pods: list[PodInfo]) -> Reason | None:
        cache.close(cache.closed | cache.nodes.mask([row]))
        failed = (step for step in mover.relocate(mover.in_order(pods)) if step.result.row is None)
        return next((no_room(step, row) for step in failed), None)

    for row in rows:
        if count(cache.closed) >= limit:
            break
        pods = [pod for pod in cache.pods_on[row] if pod in residents]
        reason, hardest = _check_room(dry_run, row, pods)
        for tried in filter(None, (hardest, pods)):
            with cache.trial():
                reason = reason or empty(row, tried)
        if reason or (reason := empty(row, pods)):
            reasons[row] = reason
        else:
            spare.append(row)
    return spare, reasons


def no_room(step: Relocation, row: int) -> Reason:
    """The reason to keep the node in `row`, given a move that failed while it was closed."""
    subject = step.pod.pod.key if step.source == row else f"without it, {step.pod.pod.key}"
    return "NoRoom", f"{subject} would fit nowhere: {step.result.message}"


def _check_room(
    dry_run: DryRun, row: int, pods: list[PodInfo]
) -> tuple[Reason | None, list[PodInfo]]:
    """Judges a node by free resources alone, which is much quicker than moving its pods.

    It gives a reason if the sums fall short, and otherwise any few pods that cannot all fit.
    """
    cache, movable = dry_run.mover.cache, dry_run.movable
    resources = movable.resources
    if not pods or not resources:
        return None, []
    rows = np.flatnonzero(~cache.closed & ~cache.nodes.mask([row]))
    fits = np.array([movable.allowed[pod.signature][rows] for pod in pods])
    if not (suited := fits.any(axis=0)).any():
        return None, []
    asks = np.array([[p.requests.amounts.get(r, r == "pods") for p in pods] for r in resources])
    free = np.maximum(np.array([cache.free[r][rows] for r in resources], float), 0)
    fits &= (asks[:, :, None] <= free[:, None]).all(axis=0)

    for resource, amounts, room in zip(resources, asks, free[:, suited], strict=True):
        if (asked := amounts.sum(dtype=float)) > (left := room.sum()):
            needs, have = (format_amount(resource, int(amount)) for amount in (asked, left))
            reason = f"its pods need {needs} {resource}; nodes that suit them have {have}"
            return ("NoRoom", reason), []
    if not (placeable := fits.any(axis=1)).all():
        return None, [pods[placeable.argmin()]]
    for amounts, room in zip(asks, free[:, suited], strict=True):
        # The n largest pods need n gaps that are each as large as the least of them.
        order = np.argsort(-amounts, kind="stable")[: count(amounts > 0)]
        gaps = np.floor(room / amounts[order, None]).sum(axis=1)
        if (short := gaps <= np.arange(len(order))).any():
            return None, [pods[each] for each in order[: short.argmax() + 1]]
    return None, []
