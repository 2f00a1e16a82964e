"""Which running pods may move, and which have somewhere to go."""

from collections.abc import Sequence
from functools import cached_property

from kuberth.framework.columns import Mask, count
from kuberth.objects.affinity import NodeAffinity
from kuberth.objects.gangs import Gang
from kuberth.objects.node import CORDON
from kuberth.objects.selectors import EVERYTHING
from kuberth.planning.moving.answers import Blocker, Cause
from kuberth.planning.moving.drain import DrainRules, refusals
from kuberth.planning.moving.eviction import goes_with_node
from kuberth.planning.moving.mover import Mover
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.signature import PodSignature

_ANYWHERE = NodeAffinity()

Unit = tuple[PodInfo, ...]
"""Pods that move together: a gang, or one pod."""


class Movable:
    """Judges the running pods one unit at a time, when they are first asked about."""

    def __init__(self, mover: Mover, rules: DrainRules, waiting: Sequence[PodInfo]) -> None:
        self._mover, self._cache, self._rules = mover, mover.cache, rules
        self.budgets = mover.budgets(rules.budgets)
        self._own_gangs = {pod.signature.gang for pod in waiting} - {None}
        self._gangs: dict[Gang, Unit] = {}
        self._blockers: dict[Unit, Blocker | None] = {}
        self._room: dict[PodRequests, Mask] = {}
        self._allowed: dict[PodSignature, Mask] = {}
        self.postponed: dict[int, set[PodInfo]] = {}
        """By row, the blocked pods that other moves could set free."""

    def unit(self, pod: PodInfo) -> Unit | None:
        """The pods that would move with this one, or None for one that stays in any plan."""
        signature, row = pod.signature, self._cache.row_of[pod]
        if (
            goes_with_node(pod.pod)
            or self._mover.running.get(pod) != row
            or self._cache.closed[row]
        ):
            return None
        if signature.gang is None:
            return (pod,)
        if signature.gang in self._own_gangs:
            return None
        if (gang := self.budgets.gang_of(pod)) and gang not in self._gangs:
            placed = self._mover.scheduler.gangs.placed(gang)
            self._gangs[gang] = tuple(sorted(placed, key=lambda each: each.pod.key))
        return self._gangs[gang] if gang else (pod,)

    def free_unit(self, pod: PodInfo) -> Unit | None:
        """As `unit`, but None also if the unit is blocked."""
        if not (unit := self.unit(pod)):
            return None
        if (blocker := self.blocker(unit)) and (
            blocker.cause == "NoRoom" or (blocker.cause == "DisruptionBudget" and self._may_mend)
        ):
            self.postponed.setdefault(self._cache.row_of[pod], set()).add(pod)
        return None if blocker else unit

    def blocker(self, unit: Unit) -> Blocker | None:
        """Why the unit cannot be the first to move, if it cannot."""
        if unit not in self._blockers:
            self._blockers[unit] = self._judge(unit)
        return self._blockers[unit]

    def room_for(self, pod: PodInfo) -> Mask:
        """The nodes that have the pod's requests free."""
        if pod.requests not in self._room:
            nodes = ~self._cache.closed
            for resource, amount in self._mover.scheduler.rules(pod).needs(pod.requests).items():
                nodes = nodes & (self._cache.free[resource] >= amount)
            self._room[pod.requests] = nodes
        return self._room[pod.requests]

    def _judge(self, unit: Unit) -> Blocker | None:
        if refused := refusals(self._mover, list(unit), self._rules, self.budgets):
            return min(refused.values(), key=lambda each: " moves whole, and " in each.reason)
        is_even = len({pod.requests for pod in unit}) == 1
        for pod in unit:
            row = self._cache.row_of[pod]
            # The pods of a gang leave at once, so one may take the room of another.
            if why := self._pinning(pod) or (is_even and self._lack(pod, row, len(unit) == 1)):
                return self._mover.blocker(pod, row, *why)
        return None

    def _pinning(self, pod: PodInfo) -> tuple[Cause, str] | None:
        if not (self._rules.pods or EVERYTHING).matches(pod.signature.labels):
            return "Pinned", "does not match the pod selector"
        spec = self._mover.replacements.of(pod).signature.spec
        if any(each.tolerates(CORDON) for each in spec.tolerations):
            return "Pinned", "tolerates a cordon, so nothing would keep it from coming back"
        return None

    def _lack(self, pod: PodInfo, row: int, is_alone: bool) -> tuple[Cause, str] | None:
        room, signature = self.room_for(pod), pod.signature
        chooses = signature.spec.node_selector or signature.spec.affinity.node_affinity != _ANYWHERE
        if is_alone and (chooses or signature.claims):
            if signature not in self._allowed:
                self._allowed[signature] = self._mover.allowed(pod)
            allowed = self._allowed[signature]
            if count(allowed) <= allowed[row] and not signature.spec.resource_claims:
                return "Pinned", "can run on no other node"
            room = room & allowed
        if count(room) <= (is_alone and room[row]):
            return "NoRoom", "no other node has room for it"
        return None

    @cached_property
    def _may_mend(self) -> bool:
        """Whether the move of some unready pod would let a budget recover."""
        return any(self.budgets.mended_by(p) for p in self._cache.row_of if not p.pod.is_healthy)
