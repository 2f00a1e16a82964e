"""Which PodDisruptionBudgets an eviction draws on, as kube-scheduler sees it."""

from collections import defaultdict

from msgspec.structs import replace

from kuberth.objects.meta import Object
from kuberth.objects.policy import PodDisruptionBudget
from kuberth.objects.selectors import EVERYTHING, Selector, selector_of
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.lister import Index, Lister
from kuberth.pods.cache.matchers import label_lookups
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.signature import ANY_POD, IndexKey, PodSignature

_LOG = 4096


class Budget:
    """The latest version of one PodDisruptionBudget."""

    __slots__ = "object", "selector"

    def __init__(self, budget: PodDisruptionBudget) -> None:
        self.object = budget
        self.selector: Selector = selector_of(budget.spec.selector)


class Budgets(Index):
    """All budgets. A change of status, which is frequent, is absorbed and noted in `changed`."""

    KINDS = (PodDisruptionBudget.GROUP_KIND,)
    BY_ROW = False

    def __init__(self, lister: Lister) -> None:
        self._by_name = {each.key: Budget(each) for each in lister.all(PodDisruptionBudget)}
        self._by_label = defaultdict[tuple[str, IndexKey], list[Budget]](list)
        self._covering: dict[PodSignature, list[Budget]] = {}
        self.changed: list[Budget] = []
        for budget in self._by_name.values():
            # To kube-scheduler an empty selector protects nothing, though evictions honour it.
            if budget.selector != EVERYTHING:
                ways = label_lookups(budget.selector) or [[ANY_POD]]
                namespace = budget.object.namespace
                for key in set(min(ways, key=lambda keys: self._crowd(namespace, keys))):
                    self._by_label[namespace, key].append(budget)

    def absorb(self, old: Object | None, new: Object | None) -> bool:
        if not (isinstance(old, PodDisruptionBudget) and isinstance(new, PodDisruptionBudget)):
            return False
        self._by_name[new.key].object = new
        self.changed.append(self._by_name[new.key])
        return old.spec == new.spec and len(self.changed) < _LOG + 8 * len(self._by_name)

    def covering(self, pod: PodSignature) -> list[Budget]:
        """The budgets that select pods of this signature."""
        found = self._covering.get(pod)
        if found is None:
            keys = [ANY_POD, *pod.labels.items()] if pod.labels and self._by_label else []
            near = (each for key in keys for each in self._by_label.get((pod.namespace, key), ()))
            found = self._covering[pod] = [b for b in near if b.selector.matches(pod.labels)]
        return found

    def _crowd(self, namespace: str, keys: list[IndexKey]) -> int:
        return sum(len(self._by_label.get((namespace, key), ())) for key in keys)


def draw_on_budgets(cache: Cache, victim: PodInfo) -> None:
    """Lower the victim's budgets, as the disruption controller would before the next decision."""
    covering = cache.index(Budgets).covering(victim.signature)
    for budget in [each.object for each in covering if not victim.signature.terminating]:
        status = budget.status
        if status.disruptions_allowed > 0 and victim.pod.name not in status.disrupted_pods:
            left = replace(status, disruptions_allowed=status.disruptions_allowed - 1)
            cache.apply([replace(budget, status=left)])
