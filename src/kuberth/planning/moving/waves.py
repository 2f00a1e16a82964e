"""Disruption budgets as the eviction API applies them, and the waves that follow from them."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence

from kuberth.objects.gangs import Gang
from kuberth.objects.policy import PodDisruptionBudget
from kuberth.objects.selectors import Selector, selector_of
from kuberth.objects.world import World
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.gangs.table import Gangs


class DisruptionBudgets:
    """Tells which PodDisruptionBudget an eviction draws on. Unless `enforced`, there are none."""

    def __init__(self, world: World, enforced: bool = True, gangs: Gangs | None = None) -> None:
        self._gangs = gangs
        self._budgets = defaultdict[str, list[tuple[Selector, PodDisruptionBudget]]](list)
        self._covering: dict[PodSignature, list[PodDisruptionBudget]] = {}
        for budget in world.all(PodDisruptionBudget) if enforced else ():
            self._budgets[budget.namespace].append((selector_of(budget.spec.selector), budget))

    def refusal(self, pod: PodInfo, unready: Sequence[PodInfo] = ()) -> str:
        """Why the pod cannot be evicted in any wave, or "" if it can.

        The `unready` pods leave too, and their replacements may make its budget recover.
        """
        if len(budgets := self.of(pod)) > 1:
            names = " and ".join(each.name for each in budgets)
            return f"is under the disruption budgets {names}, and eviction allows only one"
        if not (budget := self.drawn_on(pod)):
            return ""
        if (allowed := budget.status.disruptions_allowed) <= 0:
            allowed = _width(budget, sum(self.mended_by(each) is budget for each in unready))
        if allowed <= 0:
            return f"the disruption budget {budget.key} allows no eviction"
        if self._gangs and (gang := self.gang_of(pod)):
            size = sum(self.drawn_on(each) is budget for each in self._gangs.placed(gang))
            if size > budget.status.disruptions_allowed:
                return (
                    f"the gang {gang} moves whole, and the disruption budget {budget.key} "
                    f"does not allow {size} evictions at once"
                )
        return ""

    def gang_of(self, pod: PodInfo) -> Gang | None:
        """The pod's gang, if that needs more than one pod to run."""
        gang = pod.signature.gang
        return gang if gang and self._gangs and (self._gangs.needed(gang, 0) or 0) > 1 else None

    def mended_by(self, pod: PodInfo) -> PodDisruptionBudget | None:
        """The budget that gains a healthy pod when this one is replaced."""
        budgets = self.of(pod)
        return budgets[0] if len(budgets) == 1 and not self.drawn_on(pod) else None

    def drawn_on(self, pod: PodInfo) -> PodDisruptionBudget | None:
        """The budget that evicting the pod uses up. An unhealthy pod may use none."""
        for budget in self.of(pod):
            status = budget.status
            spares_unhealthy = (
                budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
                or status.current_healthy >= status.desired_healthy > 0
            )
            return None if spares_unhealthy and not pod.pod.is_healthy else budget
        return None

    def of(self, pod: PodInfo) -> list[PodDisruptionBudget]:
        """The budgets that an eviction of the pod is checked against."""
        signature = pod.signature
        if signature.namespace not in self._budgets or pod.pod.status.phase == "Pending":
            return []
        if signature not in self._covering:
            budgets = self._budgets[signature.namespace]
            self._covering[signature] = [each for s, each in budgets if s.matches(signature.labels)]
        return self._covering[signature]


def _width(budget: PodDisruptionBudget, gained: int) -> int:
    """How many evictions the budget allows once it has `gained` healthy pods, or lost some."""
    status = budget.status
    if gained > 0:
        # A status that needs no pod may be that of a controller that has failed.
        lacking = status.desired_healthy - status.current_healthy
        gained = max(gained - max(lacking, 0), 0) if status.desired_healthy else 0
    return max(status.disruptions_allowed + gained, 0)


class Waves:
    """Gives each wave as many pods as the budgets allow, in the order in which they came.

    A budget recovers between waves, and gains the replacements of its unready pods, except for the
    pods that are reported as `lost`. The pods of a gang are all in one wave.
    """

    def __init__(
        self, pods: Sequence[PodInfo], budgets: DisruptionBudgets, stages: Sequence[int] = ()
    ) -> None:
        """`stages` has a rising number for each pod. No wave then holds pods of two stages."""
        self._pods = pods
        self._stages = stages
        self._budgets = budgets
        self._free: list[int] = []
        self._queues = defaultdict[str, deque[int]](deque)
        self._gangs = defaultdict[Gang, list[int]](list)
        self._drawn: dict[str, PodDisruptionBudget] = {}
        self._gained = Counter[str]()
        for place, pod in enumerate(pods):
            if budget := budgets.drawn_on(pod):
                self._drawn[budget.key] = budget
            if gang := budgets.gang_of(pod):
                self._gangs[gang].append(place)
            else:
                (self._queues[budget.key] if budget else self._free).append(place)

    def __iter__(self) -> Iterator[list[PodInfo]]:
        for wave in self._waves():
            if self._drawn:
                mended = (self._budgets.mended_by(p) for p in wave if not p.pod.is_healthy)
                self._gained.update(budget.key for budget in mended if budget)
            yield wave

    def _waves(self) -> Iterator[list[PodInfo]]:
        for stage in sorted(set(self._stages)) or [0]:
            end = bisect_right(self._stages, stage) if self._stages else len(self._pods)
            while places := sorted(self._next_places(end)):
                yield [self._pods[place] for place in places]

    def _next_places(self, end: int) -> list[int]:
        left = Counter({key: _width(b, self._gained[key]) for key, b in self._drawn.items()})
        due = bisect_left(self._free, end)
        places, self._free = self._free[:due], self._free[due:]
        for gang, members in list(self._gangs.items()):
            if members[0] < end and (needs := Counter(self._keys(members))) <= left:
                left.subtract(needs)
                places += self._gangs.pop(gang)
        for key, queue in self._queues.items():
            places += [queue.popleft() for _ in range(min(bisect_left(queue, end), left[key]))]
        return places

    def _keys(self, places: list[int]) -> list[str]:
        return [b.key for place in places if (b := self._budgets.drawn_on(self._pods[place]))]

    def lost(self, pod: PodInfo) -> None:
        """Record that an evicted pod does not come back, which narrows its budget's later waves."""
        if budget := self._budgets.drawn_on(pod) or self._budgets.mended_by(pod):
            self._gained[budget.key] -= 1

    def held_back(self) -> list[tuple[PodInfo, str]]:
        """The pods that no wave took, each with its budget."""
        gangs = ((self._keys(members)[0], members) for members in self._gangs.values())
        queues = *self._queues.items(), *gangs
        return [(self._pods[place], key) for key, queue in queues for place in queue]
