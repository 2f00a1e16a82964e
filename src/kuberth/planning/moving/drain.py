"""What `kubectl drain` would do, and where the pods would land."""

from collections.abc import Collection
from dataclasses import dataclass

from kuberth.framework.columns import Mask
from kuberth.objects.errors import InputError
from kuberth.objects.roles import is_daemon
from kuberth.objects.selectors import EVERYTHING, Selector
from kuberth.planning.moving.answers import Blocker, Drain, Move
from kuberth.planning.moving.eviction import Overrides, goes_with_node, is_uncontrolled, objections
from kuberth.planning.moving.mover import Mover
from kuberth.planning.moving.waves import DisruptionBudgets, Waves
from kuberth.pods.cache.nodes import NodeTable
from kuberth.pods.cache.pod_info import PodInfo


@dataclass(frozen=True)
class DrainRules:
    """The options of `kubectl drain`. `pods` limits the drain to the pods that it selects."""

    overrides: Overrides
    ignore_daemonsets: bool = True
    budgets: bool = True
    pods: Selector | None = None


def chosen_nodes(nodes: NodeTable, names: Collection[str], selector: Selector | None) -> Mask:
    """The nodes that have these names, or that match the selector. Exactly one must be given."""
    if bool(names) == bool(selector):
        raise InputError(f"name the nodes to drain, or give a selector{', not both' * bool(names)}")
    if selector:
        if not (matching := nodes.labels.passing(selector.requirements)).any():
            raise InputError(f"no node has the labels {selector}")
        return matching
    if not all(isinstance(name, str) for name in names):
        raise InputError("nodes: expected names; pass several as drain(world, *names)")
    bare = [_without_kind(name) for name in names]
    if unknown := [name for name in bare if name not in nodes.row]:
        from difflib import get_close_matches

        close = get_close_matches(unknown[0], nodes.names, 1, 0.7)
        hint = f"; did you mean {close[0]}?" if close else ""
        raise InputError(f"the input has no node named {unknown[0]}{hint}")
    return nodes.named(bare)


def _without_kind(name: str) -> str:
    kind, _, rest = name.partition("/")
    return rest if kind.lower() in ("no", "node", "nodes") and rest else name


def drain(mover: Mover, nodes: Mask, rules: DrainRules) -> Drain:
    """Cordon the nodes and move their pods in waves. The cache keeps the result."""
    cache, rows = mover.cache, nodes.nonzero()[0].tolist()
    budgets = DisruptionBudgets(cache.world, rules.budgets)
    cache.close(nodes)
    blockers, staying, leaving = list[Blocker](), list[PodInfo](), list[PodInfo]()
    for row in rows:
        for pod in cache.pods_on[row]:
            selected = (rules.pods or EVERYTHING).matches(pod.signature.labels)
            if selected and is_daemon(pod.pod) and not rules.ignore_daemonsets:
                blockers.append(mover.blocker(pod, row, "Pinned", "belongs to a DaemonSet"))
            elif not selected or goes_with_node(pod.pod):
                staying.append(pod)
            elif blocker := _blocker(mover, pod, rules.overrides, budgets):
                blockers.append(blocker)
            else:
                leaving.append(pod)

    waves, moves, deleted = Waves(mover.in_order(leaving), budgets), list[Move](), []
    for number, wave in enumerate(waves, 1):
        for pod in (pod for pod in wave if is_uncontrolled(pod.pod)):
            mover.evict(pod)
            waves.lost(pod)
            deleted.append(pod.pod.key)
        for step in mover.relocate([pod for pod in wave if pod in cache.row_of]):
            if step.result.row is None:
                waves.lost(step.pod)
                blockers.append(mover.stranded(step))
            else:
                moves.append(mover.move(step, number))
    for pod, budget in waves.held_back():
        reason = f"the disruption budget {budget} is spent on pods that do not come back"
        blockers.append(mover.blocker(pod, cache.row_of[pod], "DisruptionBudget", reason))
    mover.warn_of_returns(leaving)
    return Drain(
        nodes=tuple(sorted(mover.names[row] for row in rows)),
        moves=tuple(moves),
        blockers=tuple(sorted(blockers, key=lambda each: (each.node, each.pod))),
        deleted=tuple(deleted),
        staying=tuple(pod.pod.key for pod in staying),
    )


def _blocker(
    mover: Mover, pod: PodInfo, overrides: Overrides, budgets: DisruptionBudgets
) -> Blocker | None:
    """Why the pod may not be evicted. It lists every reason, so lifting one reveals no other."""
    found = list(objections(pod.pod, mover.cache.world, overrides))
    if refusal := budgets.refusal(pod):
        found.append(("DisruptionBudget", refusal))
    if not found:
        return None
    reason = "; ".join(reason for _, reason in found)
    return mover.blocker(pod, mover.cache.row_of[pod], found[0][0], reason)
