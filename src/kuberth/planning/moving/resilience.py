"""Tries the sudden loss of each node, or of each group of nodes."""

import re
from collections import defaultdict
from collections.abc import Callable

from msgspec.structs import replace

from kuberth.objects.errors import InputError, Warn
from kuberth.objects.node import REGION, ZONE
from kuberth.objects.roles import is_virtual
from kuberth.planning.moving.answers import Blocker, Loss, Resilience
from kuberth.planning.moving.eviction import goes_with_node, is_uncontrolled, why_pinned
from kuberth.planning.moving.mover import Mover, Relocation
from kuberth.planning.moving.services import Services
from kuberth.pods.cache.nodes import NodeTable
from kuberth.pods.cache.pod_info import PodInfo

BY_NODE = "node"
_LABELS = {"zone": ZONE, "region": REGION}


def failure_domains(nodes: NodeTable, by: str, warn: Warn) -> dict[str, list[int]]:
    """The rows of the nodes that fail together: each node alone, or by the value of a label."""
    if by == BY_NODE:
        return {name: [row] for name, row in nodes.row.items()}
    key = _LABELS.get(by, by)
    domains = defaultdict(list)
    for row, node in enumerate(nodes.objects):
        if key in node.metadata.labels:
            domains[node.metadata.labels[key]].append(row)
    if not domains:
        raise InputError(f"no node has the label {key}")
    if unlabelled := len(nodes) - sum(map(len, domains.values())):
        warn(f"{unlabelled} node(s) lack the label {key}, so their loss is not tried")
    return domains


def resilience(
    mover: Mover,
    by: str,
    domains: dict[str, list[int]],
    progress: Callable[[int], None] | None = None,
) -> Resilience:
    """Lose each domain in turn, and report the pods that find no node. The cache is unchanged."""
    losses, services = [], Services(mover)
    if any(map(is_virtual, mover.cache.nodes.objects)):
        mover.caution("the pods on virtual nodes are left to their provider, and are not displaced")
    for name, rows in domains.items():
        with mover.cache.trial():
            losses.append(_lose(mover, services, name, rows))
        if progress:
            progress(len(losses))
    losses.sort(key=lambda loss: (-len(loss.stranded), -loss.displaced, loss.name))
    pending = (each.pod for each in mover.scheduler.pending if each.signature.priority >= 0)
    unplaced = tuple(pod.key for pod in pending if pod.is_new and not goes_with_node(pod))
    return Resilience(by=_LABELS.get(by, by), losses=tuple(losses), unplaced=unplaced)


def _lose(mover: Mover, services: Services, name: str, rows: list[int]) -> Loss:
    """No budget or annotation holds off a failure. The nodes stay, as empty and tainted domains."""
    cache = mover.cache
    cache.close(cache.nodes.mask(rows))
    displaced = [pod for row in rows for pod in mover.residents[row]]
    gone = mover.irreplaceable(displaced)
    gone |= {p: ("Pinned", pin) for p in displaced if (pin := why_pinned(p.pod, cache.world))}
    down = [(pod, mover.blocker(pod, cache.row_of[pod], *why)) for pod, why in gone.items()]
    for pod in gone:
        mover.evict(pod)
    down += _replace(mover, services, [pod for pod in displaced if pod not in gone], len(rows))

    unbearable = services.unbearable(down)
    stranded, waiting = list[Blocker](), list[Blocker]()
    for place, (pod, why) in enumerate(down):
        if pod in unbearable:
            down[place] = pod, replace(why, reason=f"{why.reason}, and {unbearable[pod]}")
        # A negative priority marks a pod that is there to give way.
        gives_way = pod.signature.priority < 0 and why.cause in ("NoRoom", "Preempted")
        may_wait = gives_way or (why.cause == "Volume" and pod not in unbearable)
        (waiting if may_wait else stranded).append(down[place][1])
    workloads = services.shortfalls(down, {each.pod for each in stranded})
    return Loss(
        name=name,
        nodes=tuple(sorted(mover.names[row] for row in rows)),
        displaced=len(displaced),
        stranded=tuple(stranded),
        uncontrolled=tuple(pod.pod.key for pod in displaced if is_uncontrolled(pod.pod)),
        waiting=tuple(waiting),
        preempted=tuple(why.pod for _, why in down if why.cause == "Preempted"),
        workloads=tuple(sorted(workloads, key=lambda w: (-w.stranded, w.namespace, w.name))),
    )


def _replace(
    mover: Mover, services: Services, pods: list[PodInfo], lost: int
) -> list[tuple[PodInfo, Blocker]]:
    """Schedule the replacements. Return those that find no node, and the others' victims."""
    down = []
    for step in mover.relocate(mover.in_order(pods)):
        pod = step.pod
        if step.result.row is not None:
            continue
        if services.is_tied(pod):
            reason = "waits for its volume, which only the lost nodes reach"
            down.append((pod, mover.blocker(pod, step.source, "Volume", reason)))
        elif _may_go_singly(mover, step) and mover.place(pod):
            continue
        elif victims := mover.preempt(pod):
            reason = f"is preempted by the replacement of {pod.pod.key}"
            for victim in (each for each in victims if not each.signature.terminating):
                row = mover.running.get(victim, mover.cache.row_of[pod])
                down.append((victim, mover.blocker(victim, row, "Preempted", reason)))
        else:
            blocker = mover.stranded(step)
            down.append((pod, replace(blocker, reason=_as_lost(blocker.reason, lost))))
    return down


def _may_go_singly(mover: Mover, step: Relocation) -> bool:
    """Whether the pod's gang lacks only room, which some of its pods may make by preemption."""
    pod, lacks_room = step.pod, step.result.awaits_room
    return bool(pod.signature.gang and lacks_room and mover.scheduler.preemptor.has_candidates(pod))


def _as_lost(message: str, lost: int) -> str:
    """Tell the lost nodes from the cordoned ones, which the scheduler's message counts as one."""

    def reworded(found: re.Match[str]) -> str:
        cordoned = max(int(found[1]) - lost, 0)
        rest = f", {cordoned} node(s) were unschedulable" if cordoned else ""
        return f"{int(found[1]) - cordoned} node(s) were lost{rest}"

    return re.sub(r"(\d+) node\(s\) were unschedulable", reworded, message)
