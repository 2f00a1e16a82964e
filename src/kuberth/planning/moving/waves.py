"""Disruption budgets as the eviction API applies them, and the waves that follow from them."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from kuberth.objects.policy import PodDisruptionBudget
from kuberth.objects.selectors import Selector, selector_of
from kuberth.objects.world import World
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.signature import PodSignature


class DisruptionBudgets:
    """Tells which PodDisruptionBudget an eviction draws on. Unless `enforced`, there are none."""

    def __init__(self, world: World, enforced: bool = True) -> None:
        self._budgets = defaultdict[str, list[tuple[Selector, PodDisruptionBudget]]](list)
        self._covering: dict[PodSignature, list[PodDisruptionBudget]] = {}
        for budget in world.all(PodDisruptionBudget) if enforced else ():
            self._budgets[budget.namespace].append((selector_of(budget.spec.selector), budget))

    def refusal(self, pod: PodInfo) -> str:
        """Why the pod cannot be evicted in any wave, or "" if it can."""
        if len(budgets := self._budgets_of(pod)) > 1:
            names = " and ".join(each.name for each in budgets)
            return f"is under the disruption budgets {names}, and eviction allows only one"
        budget = self.drawn_on(pod)
        if budget and budget.status.disruptions_allowed <= 0:
            return f"the disruption budget {budget.key} allows no eviction"
        return ""

    def drawn_on(self, pod: PodInfo) -> PodDisruptionBudget | None:
        """The budget that evicting the pod uses up. An unhealthy pod may use none."""
        for budget in self._budgets_of(pod):
            status = budget.status
            spares_unhealthy = (
                budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
                or status.current_healthy >= status.desired_healthy > 0
            )
            return None if spares_unhealthy and not pod.pod.is_healthy else budget
        return None

    def _budgets_of(self, pod: PodInfo) -> list[PodDisruptionBudget]:
        signature = pod.signature
        if signature.namespace not in self._budgets or pod.pod.status.phase == "Pending":
            return []
        if signature not in self._covering:
            budgets = self._budgets[signature.namespace]
            self._covering[signature] = [each for s, each in budgets if s.matches(signature.labels)]
        return self._covering[signature]


class Waves:
    """Gives each wave as many pods as the budgets allow, in the order in which they came.

    A budget recovers between waves, except for the pods that are reported as `lost`.
    """

    def __init__(self, pods: Sequence[PodInfo], budgets: DisruptionBudgets) -> None:
        self._pods = pods
        self._budgets = budgets
        self._queues = defaultdict[str, deque[int]](deque)
        self._width = {"": len(pods)}
        for place, pod in enumerate(pods):
            budget = budgets.drawn_on(pod)
            self._queues[budget.key if budget else ""].append(place)
            if budget:
                self._width[budget.key] = budget.status.disruptions_allowed

    def __iter__(self) -> Iterator[list[PodInfo]]:
        while places := sorted(
            queue.popleft()
            for key, queue in self._queues.items()
            for _ in range(min(len(queue), self._width[key]))
        ):
            yield [self._pods[place] for place in places]

    def lost(self, pod: PodInfo) -> None:
        """Record that an evicted pod does not come back, which narrows its budget's later waves."""
        if budget := self._budgets.drawn_on(pod):
            self._width[budget.key] -= 1

    def held_back(self) -> list[tuple[PodInfo, str]]:
        """The pods that no wave took, each with its budget."""
        return [(self._pods[place], key) for key, queue in self._queues.items() for place in queue]
