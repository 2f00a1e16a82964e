"""Tries the sudden loss of each node, or of each group of nodes."""

from collections import defaultdict
from collections.abc import Callable

from kuberth.objects.errors import InputError, Warn
from kuberth.objects.node import REGION, ZONE
from kuberth.planning.moving.answers import Loss, Resilience
from kuberth.planning.moving.eviction import is_uncontrolled, why_pinned
from kuberth.planning.moving.mover import Mover
from kuberth.pods.cache.nodes import NodeTable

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
    losses = []
    for name, rows in domains.items():
        with mover.cache.trial():
            losses.append(_lose(mover, name, rows))
        if progress:
            progress(len(losses))
    losses.sort(key=lambda loss: (-len(loss.stranded), -loss.displaced, loss.name))
    return Resilience(by=_LABELS.get(by, by), losses=tuple(losses))


def _lose(mover: Mover, name: str, rows: list[int]) -> Loss:
    """No budget or annotation holds off a failure. The nodes stay, as empty and tainted domains."""
    cache = mover.cache
    cache.close(cache.nodes.mask(rows))
    displaced = [pod for row in rows for pod in mover.residents[row]]
    pinned = {pod: why for pod in displaced if (why := why_pinned(pod.pod, cache.world))}
    stranded = [mover.blocker(p, cache.row_of[p], "Pinned", why) for p, why in pinned.items()]
    steps = mover.relocate(mover.in_order(pod for pod in displaced if pod not in pinned))
    stranded += [mover.stranded(step) for step in steps if step.result.row is None]
    return Loss(
        name=name,
        nodes=tuple(sorted(mover.names[row] for row in rows)),
        displaced=len(displaced),
        stranded=tuple(stranded),
        uncontrolled=tuple(pod.pod.key for pod in displaced if is_uncontrolled(pod.pod)),
    )
