"""The affinity terms that pods aim at one another."""

from collections import defaultdict
from collections.abc import Mapping

from kuberth.framework.recent import Recent
from kuberth.objects.policy import Namespace
from kuberth.objects.world import World
from kuberth.pods.census import label_leads
from kuberth.pods.traits import ANY_POD, Mark, Term, Traits


def namespace_labels(world: World, name: str) -> Mapping[str, str]:
    """A dump often lacks its namespaces, but each of them has at least this label."""
    namespace = world.get(Namespace, name)
    return namespace.metadata.labels if namespace else {"kubernetes.io/metadata.name": name}


class TermIndex:
    """Every term that a bound or nominated pod has carried, found by the pods that it selects."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._known: set[Term] = set()
        self._by_mark: defaultdict[Mark, list[Term]] = defaultdict(list)
        self._aimed = Recent[Traits, tuple[Term, ...]](1024)

    def add(self, terms: tuple[Term, ...]) -> None:
        for term in terms:
            if term not in self._known:
                self._known.add(term)
                self._aimed.clear()
                for mark in min(label_leads(term.selector) or [[ANY_POD]], key=self._crowd):
                    self._by_mark[mark].append(term)

    def aimed_at(self, traits: Traits) -> tuple[Term, ...]:
        if not self._known:
            return ()
        aimed = self._aimed.get(traits)
        return self._aimed.put(traits, self._find(traits)) if aimed is None else aimed

    def _find(self, traits: Traits) -> tuple[Term, ...]:
        marks = [ANY_POD, *(("label", *label) for label in traits.labels.items())]
        labels = namespace_labels(self._world, traits.namespace)
        return tuple(
            term
            for term in dict.fromkeys(t for mark in marks for t in self._by_mark.get(mark, ()))
            if term.selector.matches(traits.labels)
            and (traits.namespace in term.namespaces or term.namespace_selector.matches(labels))
        )

    def _crowd(self, marks: list[Mark]) -> int:
        return sum(len(self._by_mark.get(mark, ())) for mark in marks)
