"""The answer to `explain --make-room`."""

import math
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from kuberth.framework.columns import Mask
from kuberth.objects.quantity import format_amount
from kuberth.objects.roles import is_virtual
from kuberth.planning.engine import planning_scheduler
from kuberth.planning.moving.answers import Blocker, Room
from kuberth.planning.moving.drain import DrainRules
from kuberth.planning.moving.mover import Mover
from kuberth.planning.moving.waves import DisruptionBudgets
from kuberth.planning.room.chains import in_two_stages
from kuberth.planning.room.demand import Demand, Groups, by_topology
from kuberth.planning.room.movable import Movable
from kuberth.planning.room.play import Moves, play
from kuberth.planning.room.search import Search
from kuberth.pods.batch import Batch
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.result import ScheduleResult
from kuberth.pods.gangs.placing import too_few


def make_room(mover: Mover, waiting: Sequence[PodInfo], rules: DrainRules) -> Room:
    """Find the fewest moves after which all these pods fit. The cache keeps any plan's result."""
    room, gangs = _make_room(mover, waiting, rules), mover.scheduler.gangs
    if room.outcome in ("impossible", "notFound"):
        for gang, pods in Counter(pod.signature.gang for pod in waiting).items():
            if gang and 0 < (least := (gangs.needed(gang, pods) or 0) - gangs.running(gang)) < pods:
                note = (
                    f"that is for all {pods} waiting pods of {gang}, which can start with {least}"
                )
                return replace(room, reason=f"{room.reason.removesuffix('.')}; {note}")
    return room


def _make_room(mover: Mover, waiting: Sequence[PodInfo], rules: DrainRules) -> Room:
    cache, budgets = mover.cache, mover.budgets(rules.budgets)
    room = Room(outcome="fits", pods=tuple(pod.pod.key for pod in waiting))
    for pod in waiting:
        cache.nominate(pod, None)
    with cache.trial():
        refusal = mover.start(waiting)
    if refusal is None:
        mover.start(waiting)
        return replace(room, placements=_placements(mover, waiting))
    if placements := _on_virtual_nodes(mover, waiting):
        return replace(room, placements=placements)
    gangs = {pod.signature.gang for pod in waiting if pod.signature.gang}
    lacks_group = any(mover.scheduler.gangs.needed(gang, 0) is None for gang in gangs)
    if refusal.cause == "SchedulerError" or lacks_group:
        return replace(room, outcome="unknown", reason=refusal.message)
    if reason := _why_hopeless(mover, waiting, refusal):
        return replace(room, outcome="impossible", reason=reason)

    groups, blockers = by_topology(mover, waiting), tuple[Blocker, ...]()
    for settles in (False, True):
        with cache.trial():
            found, at_least = _in_turn(mover, rules, groups, settles)
            if isinstance(found, Search):
                return _without_plan(room, found, at_least)
        with cache.trial():
            played = play(mover, found, waiting, rules, budgets)
        if played.holds:
            break
        blockers = played.evictions.blockers
    else:
        reason = "there is room for each gang, but not for all at once"
        return replace(room, outcome="notFound", reason=reason, blockers=blockers)
    rival = _first_in_line(mover, found, waiting, rules, budgets)
    evictions = play(mover, found, waiting, rules, budgets).evictions
    mover.warn_of_returns(found.pods)
    first = {pod.pod.key for pod in found.first}
    return replace(
        room,
        outcome="unknown" if rival else "moves",
        reason=f"the pending pod {rival.pod.key} would take the room first" if rival else "",
        moves=evictions.moves,
        at_least=int(min(at_least, len(found.pods))),
        domain=_domain(mover, *groups[0]) if len(groups) == 1 else "",
        cordoned=_names(mover, found.cordoned),
        reopened=() if found.reopened is None else _names(mover, found.reopened),
        reopened_after=max((move.wave for move in evictions.moves if move.pod in first), default=0),
        placements=_placements(mover, waiting),
        restarted=evictions.restarted,
    )


def _first_in_line(
    mover: Mover,
    moves: Moves,
    waiting: Sequence[PodInfo],
    rules: DrainRules,
    budgets: DisruptionBudgets,
) -> PodInfo | None:
    """Another pending pod that the queue would give the room to, at the waiting pods' cost."""
    cache, pending, own = mover.cache, mover.scheduler.pending, set(waiting)
    if own.issuperset(pending):
        return None
    with cache.trial():
        play(mover, moves, (), rules, budgets)
        mover.start(pending)
        if all(pod in cache.row_of for pod in waiting):
            return None
        placed = [pod for pod in pending if pod not in own and pod in cache.row_of]
        return next((pod for pod in placed if moves.cordoned[cache.row_of[pod]]), None)


def _in_turn(
    mover: Mover, rules: DrainRules, groups: Groups, settles: bool
) -> tuple[Moves | Search, float]:
    """Make room for one group after the other. Return the moves or a failed search, and a bound.

    Unless it `settles` them, the moved pods take no room yet, and so spoil none for a later group.
    """
    cache, waiting = mover.cache, [pod for pods, _ in groups for pod in pods]
    moving, cordoned, at_least = list[PodInfo](), cache.nodes.none, 1.0
    for number, (pods, keys) in enumerate(groups):
        with cache.trial():
            fits = len(groups) > 1 and mover.start(pods) is None
        if fits:
            mover.start(pods)
            cordoned = cordoned | cache.nodes.mask([cache.row_of[pod] for pod in pods])
            continue
        movable, demand = Movable(mover, rules, waiting), Demand(mover, pods, keys)
        search = Search(mover, rules, movable, demand)
        search.run()
        best, at_least = search.best, at_least if number else search.at_least
        if len(groups) == 1 and at_least < (len(best.pods) if best else math.inf):
            best = in_two_stages(mover, rules, movable, demand, best)
        if not best or len(groups) == 1:
            return best or search, at_least
        moving, cordoned = moving + best.pods, cordoned | best.cordoned
        if settles:
            play(mover, Moves(best.pods, cordoned), pods, rules, movable.budgets)
        else:
            for pod in best.pods:
                mover.evict(pod)
            mover.start(pods)
    return Moves(moving, cordoned), at_least


def _on_virtual_nodes(mover: Mover, waiting: Sequence[PodInfo]) -> dict[str, str]:
    """The pods' nodes if all fit with the help of virtual ones, to which no plan moves a pod."""
    if not any(map(is_virtual, mover.cache.nodes.objects)):
        return {}
    scheduler = planning_scheduler(mover.world, mover.settings, mover.warn)
    keys = {pod.pod.key for pod in waiting}
    decisions = Batch(scheduler).run([pod for pod in scheduler.pending if pod.pod.key in keys])
    placed = {f"{each.namespace}/{each.name}": each.node for each in decisions if each.node}
    return placed if placed.keys() == keys else {}


def _why_hopeless(mover: Mover, waiting: Sequence[PodInfo], refusal: ScheduleResult) -> str:
    """The reasons that have nothing to do with where the running pods are."""
    scheduler, gangs = mover.scheduler, Counter(pod.signature.gang for pod in waiting)
    if refusal.cause == "SchedulingGated":
        return refusal.message
    for gang, pods in gangs.items():
        if gang and scheduler.gangs.is_short(gang) and (short := too_few(scheduler, gang, pods)):
            return short.message
    asked = Counter[str]()
    for pod in waiting:
        asked.update(scheduler.rules(pod).needs(pod.requests))
    for resource, amount in asked.items():
        if (free := mover.cache.free[resource].clip(0).sum()) < amount:
            has, needs = (format_amount(resource, int(each)) for each in (free, amount))
            return f"it needs {needs} of {resource}, and all the nodes together have {has} free"
    return ""


def _without_plan(room: Room, search: Search, at_least: float) -> Room:
    message, blockers = search.obstacles()
    if message:
        reason = f"it does not fit even without all the pods that can move: {message}"
    elif blockers:
        reason = "the pods in the way cannot all move to other nodes"
    else:
        reason = "after each set of moves that was tried, the scheduler still refused it"
    room = replace(room, reason=reason, blockers=tuple(blockers))
    if math.isinf(at_least):
        return replace(room, outcome="impossible")
    return replace(room, outcome="notFound", at_least=int(at_least))


def _names(mover: Mover, nodes: Mask) -> tuple[str, ...]:
    return tuple(sorted(mover.names[row] for row in nodes.nonzero()[0].tolist()))


def _placements(mover: Mover, pods: Sequence[PodInfo]) -> dict[str, str]:
    return {pod.pod.key: mover.cache.node_of(pod) for pod in pods}


def _domain(mover: Mover, pods: Sequence[PodInfo], keys: Sequence[str]) -> str:
    node = mover.cache.nodes.objects[mover.cache.row_of[pods[0]]]
    values = (f"{key}={node.metadata.labels.get(key, '')}" for key in keys)
    return node.name if len(pods) == 1 else ", ".join(values)
