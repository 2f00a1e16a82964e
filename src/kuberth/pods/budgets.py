"""Which evictions a PodDisruptionBudget does not allow."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from kuberth.framework.recent import Recent
from kuberth.objects.policy import PodDisruptionBudget
from kuberth.objects.selectors import EVERYTHING, Selector, selector_of
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.traits import Traits


class Budgets:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._selectors: defaultdict[str, list[tuple[str, Selector]]] = defaultdict(list)
        self._covering = Recent[Traits, list[str]](1 << 14)
        for budget in cluster.world.all(PodDisruptionBudget):
            # To kube-scheduler an empty selector protects nothing, though evictions honour it.
            if (selector := selector_of(budget.spec.selector)) != EVERYTHING:
                self._selectors[budget.namespace].append((budget.name, selector))

    def charged_for(self, pod: PodInfo) -> list[PodDisruptionBudget]:
        """The budgets that evicting this pod would draw on."""
        traits = pod.traits
        if not traits.labels or traits.namespace not in self._selectors:
            return []
        names = self._covering.recall(
            traits,
            lambda: [n for n, s in self._selectors[traits.namespace] if s.matches(traits.labels)],
        )
        found = (self._cluster.world.get(PodDisruptionBudget, n, traits.namespace) for n in names)
        return [each for each in found if each and pod.pod.name not in each.status.disrupted_pods]

    def violators(self, pods: Iterable[PodInfo]) -> list[bool]:
        """For each pod: whether a budget is spent by the time that its turn comes."""
        drawn = Counter[str]()
        verdicts = []
        for pod in pods:
            budgets = self.charged_for(pod)
            for budget in budgets:
                drawn[budget.key] += 1
            verdicts.append(any(drawn[b.key] > b.status.disruptions_allowed for b in budgets))
        return verdicts

    def draw(self, victim: PodInfo) -> None:
        """Lower its budgets, as the disruption controller would before the next decision."""
        for budget in self.charged_for(victim) if not victim.traits.terminating else ():
            left = max(0, budget.status.disruptions_allowed - 1)
            self._cluster.update(
                replace(budget, status=replace(budget.status, disruptions_allowed=left))
            )
