"""Holds a stored plan against the cluster as it is now."""

from collections.abc import Collection
from hashlib import sha256

from msgspec.structs import replace

from kuberth.api.moving import plan_drain
from kuberth.api.question import Question
from kuberth.execution.cluster import CORDONED_BY
from kuberth.objects.errors import InputError
from kuberth.objects.meta import fingerprint
from kuberth.objects.node import CORDON, Node
from kuberth.objects.pod import Pod
from kuberth.objects.selector_text import parse_selector
from kuberth.objects.world import World
from kuberth.planning.fleets.hub import own_pods_only
from kuberth.planning.moving.answers import Drain
from kuberth.planning.moving.drain import DrainRules, Evictions
from kuberth.planning.moving.eviction import Overrides
from kuberth.planning.moving.mover import Mover
from kuberth.planning.room.play import Moves, play
from kuberth.planning.stored_plan import (
    RoomPlan,
    StoredPlan,
    bound_pods,
    causes_against,
    cluster_uid,
)
from kuberth.reports.text import some


class StopError(Exception):
    """The plan cannot go on."""


class BudgetError(StopError):
    """Only disruption budgets are in the way, and their status may merely lag."""


def check_cluster(plan: StoredPlan, world: World, server: str) -> None:
    """Raise InputError unless the plan was made for this cluster.

    A plan from a dump without namespaces is recognised by the uid of any of its nodes.
    """
    if plan.cluster:
        is_same = plan.cluster == cluster_uid(world)
    else:
        uids = {node.metadata.uid for node in world.all(Node)}
        is_same = not plan.nodes or any(node.uid in uids for node in plan.nodes)
    if not is_same:
        raise InputError(f"the plan was made for another cluster than the one at {server}")


def check_rest(plan: StoredPlan, question: Question, cordoned: bool) -> set[str]:
    """Return the uids of the pods that are still to be evicted, or raise StopError.

    If `cordoned`, all the plan's nodes are expected to be.
    """
    world = question.world
    if not (names := _nodes_left(plan, world, cordoned)):
        return set()
    if question.unknown:
        raise StopError("the cluster has workloads whose pods cannot be predicted")
    # The plan's overrides hold for single pods, so those objections are judged below.
    overrides = Overrides(uncontrolled=True, empty_dirs=True, annotated=True)
    selector = parse_selector(plan.pod_selector or None, "podSelector")
    waves = [[each.pod for each in wave] for wave in plan.waves]
    rules = DrainRules(overrides, pods=selector, waves=waves)
    if isinstance(plan, RoomPlan):
        left = _check_room(plan, question, rules)
    else:
        left = _left(plan, question, plan_drain(question, names, None, rules)[0])
    if left and (doubts := question.doubts()):
        raise StopError(f"the plan cannot be checked: {doubts[0].reason}")
    return left


def mark_of(plan: StoredPlan) -> str:
    """Return what tells this plan's cordons from all others."""
    uids = [node.uid for node in plan.nodes], [each.uid for each in plan.evictions]
    return sha256(fingerprint(uids)).hexdigest()[:16]


def due_to_reopen(plan: StoredPlan, world: World) -> Collection[str]:
    """Return the nodes that are to be uncordoned by now, as the plan's first pods have left."""
    if not (isinstance(plan, RoomPlan) and plan.reopened):
        return ()
    running = (pod.metadata.uid for pod in world.all(Pod) if not (pod.terminating or pod.finished))
    return plan.reopened if plan.first_uids.isdisjoint(running) else ()


def _left(plan: StoredPlan, question: Question, played: Drain | Evictions) -> set[str]:
    world, planned, left = question.world, {each.uid: each for each in plan.evictions}, set()
    for pod in bound_pods(world, (*(each.pod for each in played.moves), *played.deleted)):
        if pod.metadata.uid not in planned:
            raise StopError(f"the plan no longer holds: it does not know the pod {pod.key}")
        for cause, reason in causes_against(pod, world, question.settings.now).items():
            if cause not in planned[pod.metadata.uid].despite:
                raise StopError(f"the plan no longer holds: {pod.key}: {reason}")
        left.add(pod.metadata.uid)
    if played.blockers:
        reasons = some([f"{each.pod}: {each.reason}" for each in played.blockers], False)
        may_pass = all(each.cause == "DisruptionBudget" for each in played.blockers)
        raise (BudgetError if may_pass else StopError)(f"the plan no longer holds: {reasons}")
    return left


def _check_room(plan: RoomPlan, question: Question, rules: DrainRules) -> set[str]:
    """Play the moves that are left, and then the waiting pods. If none waits, none has to move."""
    pods = {pod.metadata.uid: pod for pod in question.world.all(Pod)}
    awaited, planned = {each.uid for each in plan.waiting}, {each.uid for each in plan.evictions}
    if lost := [each.pod for each in plan.waiting if each.uid and each.uid not in pods]:
        raise StopError(f"the plan no longer holds: {lost[0]}, which it makes room for, is gone")
    if "" not in awaited and all(pods[uid].is_bound for uid in awaited):
        return set()
    world = _uncordoned(question.world, mark_of(plan))
    mover = Mover(own_pods_only(world), question.settings, question.warn, as_is=True)
    nodes = mover.cache.nodes.named([node.name for node in plan.nodes])
    running = [pod for pod in mover.running if not pod.pod.terminating]
    moving = [pod for pod in running if pod.pod.metadata.uid in planned]
    if "" in awaited and moving:  # A pod that is yet to be made cannot be played.
        known = {*plan.staying, *planned, *awaited}
        held = nodes & ~mover.cache.nodes.named(plan.reopened)
        for pod in (each for each in running if held[mover.running[each]]):
            if pod.pod.metadata.uid not in known:
                raise StopError(f"the plan no longer holds: it does not know the pod {pod.pod.key}")
    waiting = [pod for pod in mover.scheduler.pending if pod.pod.metadata.uid in awaited - {""}]
    first_uids, reopened = plan.first_uids, mover.cache.nodes.named(plan.reopened)
    first = [pod for pod in moving if pod.pod.metadata.uid in first_uids]
    played = play(mover, Moves(moving, nodes, first, reopened), waiting, rules, mover.budgets())
    left = _left(plan, question, played.evictions)
    if played.refusal:
        raise StopError(f"the plan no longer makes room: {played.refusal.message}")
    return left


def _uncordoned(world: World, mark: str) -> World:
    """The world without the cordons that have this mark."""
    world = world.copy()
    for node in list(world.all(Node)):
        # The taint of a cordon outlasts it for a moment.
        is_lifted = not node.spec.unschedulable and any(
            t.key == CORDON.key for t in node.spec.taints
        )
        if is_lifted or node.metadata.annotations.get(CORDONED_BY) == mark:
            taints = tuple(each for each in node.spec.taints if each.key != CORDON.key)
            world.add(replace(node, spec=replace(node.spec, unschedulable=False, taints=taints)))
    return world


def _nodes_left(plan: StoredPlan, world: World, cordoned: bool) -> list[str]:
    """An autoscaler may delete a node as soon as it is empty, which is no fault in a drain."""
    names, reopened = [], due_to_reopen(plan, world)
    for planned in plan.nodes:
        if node := world.get(Node, planned.name):
            if node.metadata.uid != planned.uid:
                raise StopError(f"the plan no longer holds: {node.name} is a new node of that name")
            if cordoned and not (node.spec.unschedulable or node.name in reopened):
                raise StopError(f"somebody has uncordoned {node.name}")
            names.append(node.name)
        elif isinstance(plan, RoomPlan):
            raise StopError(f"the plan no longer holds: the node {planned.name} is gone")
    return names
