"""Looks for a plan in two stages: the first makes room for the pods that the second moves."""

import math

import numpy as np

from kuberth.planning.moving.drain import DrainRules
from kuberth.planning.moving.mover import Mover
from kuberth.planning.room.bounds import Bounds
from kuberth.planning.room.demand import Demand
from kuberth.planning.room.movable import Movable, Unit
from kuberth.planning.room.play import Moves, play
from kuberth.planning.room.program import Program, Proposal
from kuberth.planning.room.search import Search
from kuberth.pods.cache.pod_info import PodInfo

_PLACES = 8
_PODS_READ = 40_000
"""Each place costs a search that reads every running pod, so a large cluster gets fewer."""


def in_two_stages(
    mover: Mover, rules: DrainRules, movable: Movable, demand: Demand, best: Moves | None
) -> Moves | None:
    """Return a plan that is shorter than `best`, or else that one."""
    cache, gangs = mover.cache, {pod.signature.gang for pod in demand.pods}
    if len(demand.pods) > 1 and (len(gangs) > 1 or None in gangs):
        return best  # A pod that waits for no other could take the room between the stages.

    def unit_of(pod: PodInfo) -> Unit | None:
        blocker = (unit := movable.unit(pod)) and movable.blocker(unit)
        return None if blocker and blocker.cause != "NoRoom" else unit

    bounds, places = Bounds(cache, unit_of, demand.needs), demand.places()
    ranked = sorted((bounds.least(place.rows), index) for index, place in enumerate(places))
    for bound, index in ranked[: min(_PLACES, 1 + _PODS_READ // (1 + len(cache.row_of)))]:
        limit = len(best.pods) if best else math.inf
        if bound + 1 >= limit:
            break
        proposal = Program(cache, bounds, bounds.shortlist(places[index].rows)).solve()[1]
        moves = proposal and proposal.units and _with_first_stage(mover, rules, demand, proposal)
        if moves and len(moves.pods) < limit:
            with cache.trial():
                if play(mover, moves, demand.pods, rules, movable.budgets).holds:
                    best = moves
    return best


def _with_first_stage(
    mover: Mover, rules: DrainRules, demand: Demand, proposal: Proposal
) -> Moves | None:
    cache, pods = mover.cache, [pod for unit in proposal.units for pod in unit]
    cordoned = cache.nodes.mask([cache.row_of[pod] for pod in pods])
    cordoned = cordoned | np.any([n.around(proposal.targets) for n in demand.needs], axis=0)
    replacements = [mover.replacements.of(pod) for pod in pods]
    with cache.trial():
        cache.close(cordoned)
        for pod in pods:
            mover.evict(pod)
        movable = Movable(mover, rules, [*demand.pods, *replacements])
        search = Search(mover, rules, movable, Demand(mover, replacements, ()))
        search.run()
    if not (first := search.best):
        return None
    return Moves(
        [*first.pods, *pods], cordoned | first.cordoned, first.pods, first.cordoned & ~cordoned
    )
