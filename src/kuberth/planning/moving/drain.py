"""What `kubectl drain` would do, and where the pods would land."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kuberth.framework.columns import Mask
from kuberth.objects.errors import InputError
from kuberth.objects.lineage import owner_of
from kuberth.objects.roles import is_daemon, is_per_node, is_virtual
from kuberth.objects.selectors import EVERYTHING, Selector
from kuberth.objects.workloads import DaemonSet
from kuberth.planning.moving.answers import Blocker, Cause, Drain, Move
from kuberth.planning.moving.doubts import caveats_of, unknown_among
from kuberth.planning.moving.eviction import (
    Overrides,
    goes_with_node,
    is_uncontrolled,
    objections,
    why_marked,
)
from kuberth.planning.moving.jobs import is_of_job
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
    waves: Sequence[Sequence[str]] = ()
    """An earlier plan's pods, as `namespace/name`, whose order is kept. Any others come last."""


class Evictions(NamedTuple):
    """What came of asking some pods to leave. `leaving` are those that nothing forbids to."""

    leaving: list[PodInfo]
    moves: tuple[Move, ...]
    blockers: tuple[Blocker, ...]
    deleted: tuple[str, ...]
    restarted: tuple[str, ...]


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
    budgets = mover.budgets(rules.budgets)
    cache.close(nodes)
    blockers, staying, asked = list[Blocker](), list[PodInfo](), list[PodInfo]()
    for row in rows:
        for pod in cache.pods_on[row]:
            if not (rules.pods or EVERYTHING).matches(pod.signature.labels):
                staying.append(pod)
            elif not goes_with_node(pod.pod):
                asked.append(pod)
            elif is_daemon(pod.pod) and not rules.ignore_daemonsets:
                blockers.append(mover.blocker(pod, row, "Pinned", "belongs to a DaemonSet"))
            elif not rules.overrides.annotated and (
                mark := why_marked(pod.pod, cache.settings.now)
            ):
                blockers.append(mover.blocker(pod, row, "Annotation", mark))
            else:
                staying.append(pod)
    _warn_of_custom_daemons(mover, staying)
    done = move_in_waves(mover, asked, rules, budgets)
    mover.warn_of_returns(done.leaving)
    replaced = [pod for pod in done.leaving if not is_uncontrolled(pod.pod)]
    return Drain(
        nodes=tuple(sorted(mover.names[row] for row in rows)),
        moves=done.moves,
        blockers=tuple(sorted([*blockers, *done.blockers], key=lambda b: (b.node, b.pod))),
        deleted=done.deleted,
        staying=tuple(pod.pod.key for pod in staying),
        restarted=done.restarted,
        unknown=unknown_among(mover, replaced),
        caveats=caveats_of(mover, replaced, with_losses=False),
    )


def move_in_waves(
    mover: Mover,
    pods: list[PodInfo],
    rules: DrainRules,
    budgets: DisruptionBudgets,
    before: Callable[[Sequence[PodInfo]], None] = lambda _: None,
) -> Evictions:
    """Evict those of the pods that may be, and schedule their replacements.

    `before` is given each wave as it begins.
    """
    cache, refused = mover.cache, refusals(mover, pods, rules, budgets)
    blockers = list(refused.values())
    leaving = [pod for pod in pods if pod not in refused]
    evicted = {pod.pod.key: pod for pod in leaving}

    waves, moves, deleted = _waves(mover.in_order(leaving), budgets, rules), list[Move](), []
    for number, wave in enumerate(waves, 1):
        before(wave)
        for pod in (pod for pod in wave if is_uncontrolled(pod.pod)):
            mover.evict(pod)
            waves.lost(pod)
            deleted.append(pod.pod.key)
        for step in mover.relocate([pod for pod in wave if pod in cache.row_of]):
            if step.result.row is None:
                waves.lost(evicted[step.pod.pod.key])
                blockers.append(mover.stranded(step))
            else:
                moves.append(mover.move(step, number))
    for pod, budget in waves.held_back():
        reason = f"the disruption budget {budget} is spent on pods that do not come back"
        blockers.append(mover.blocker(pod, cache.row_of[pod], "DisruptionBudget", reason))
    restarted = tuple(move.pod for move in moves if is_of_job(evicted[move.pod].pod))
    return Evictions(leaving, tuple(moves), tuple(blockers), tuple(deleted), restarted)


def _waves(pods: list[PodInfo], budgets: DisruptionBudgets, rules: DrainRules) -> Waves:
    if not rules.waves:
        return Waves(pods, budgets)
    rank = {key: (n, i) for n, wave in enumerate(rules.waves) for i, key in enumerate(wave)}
    last = len(rules.waves), 0
    pods = sorted(pods, key=lambda pod: rank.get(pod.pod.key, last))
    return Waves(pods, budgets, [rank.get(pod.pod.key, last)[0] for pod in pods])


def refusals(
    mover: Mover, pods: list[PodInfo], rules: DrainRules, budgets: DisruptionBudgets
) -> dict[PodInfo, Blocker]:
    """The pods that may not be evicted. Each has every reason, so lifting one reveals no other."""
    cache, found = mover.cache, dict[PodInfo, list[tuple[Cause, str]]]()
    irreplaceable = mover.irreplaceable(pods, disrupted=rules.budgets)
    for pod in pods:
        found[pod] = list(objections(pod.pod, cache.world, rules.overrides, cache.settings.now))
        if is_virtual(cache.nodes.objects[cache.row_of[pod]]):
            found[pod].append(("Pinned", "is on a virtual node, whose provider is not modelled"))
        if pod in irreplaceable:
            found[pod].append(irreplaceable[pod])
    unready = [pod for pod in pods if not (found[pod] or pod.pod.is_healthy)]
    for pod in pods:
        if refusal := budgets.refusal(pod, unready):
            found[pod].append(("DisruptionBudget", refusal))
    held = {budgets.gang_of(pod): pod for pod in pods if found[pod]}
    for pod in pods:
        if not found[pod] and (gang := budgets.gang_of(pod)) and gang in held:
            reason = f"the gang {gang} moves whole, and {held[gang].pod.key} is blocked"
            found[pod].append((found[held[gang]][0][0], reason))
    return {
        pod: mover.blocker(pod, cache.row_of[pod], why[0][0], "; ".join(text for _, text in why))
        for pod, why in found.items()
        if why
    }


def _warn_of_custom_daemons(mover: Mover, staying: list[PodInfo]) -> None:
    for pod in (each.pod for each in staying if is_per_node(each.pod)):
        if (owner := owner_of(pod)) and owner[0] != DaemonSet.GROUP_KIND:
            mover.caution(
                f"the plan leaves pods such as {pod.key} on their nodes, but kubectl would evict "
                f"them, since {owner[0]} is not an apps/v1 DaemonSet"
            )
            return
