"""Finds the affinity terms of other pods that select a given pod."""

from collections.abc import Iterable, Mapping

from kuberth.objects.policy import Namespace
from kuberth.objects.selectors import NOTHING
from kuberth.objects.world import World
from kuberth.pods.cache.matchers import label_lookups
from kuberth.pods.cache.signature import ANY_POD, IndexKey, Term


def namespace_labels(world: World, name: str) -> Mapping[str, str]:
    """A namespace's labels. A dump often lacks its namespaces, but each has at least its name."""
    namespace = world.get(Namespace, name)
    return namespace.metadata.labels if namespace else {"kubernetes.io/metadata.name": name}


class TermIndex:
    """A set of pod affinity and anti-affinity terms, indexed by the labels that they select."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._known: set[Term] = set()
        self._by_key: dict[IndexKey, list[Term]] = {}

    def add(self, terms: Iterable[Term]) -> bool:
        """Return whether any of the terms is new."""
        new = [term for term in dict.fromkeys(terms) if term not in self._known]
        for term in new:
            self._known.add(term)
            for key in min(label_lookups(term.selector) or [[ANY_POD]], key=self._crowd):
                self._by_key.setdefault(key, []).append(term)
        return bool(new)

    def selecting(self, namespace: str, labels: Mapping[str, str]) -> list[Term]:
        """The terms that select a pod of this namespace with these labels."""
        by_key = self._by_key
        near = {t: None for key in (ANY_POD, *labels.items()) if key in by_key for t in by_key[key]}
        if not near:
            return []
        return [t for t in near if self._covers(t, namespace) and t.selector.matches(labels)]

    def _covers(self, term: Term, namespace: str) -> bool:
        return namespace in term.namespaces or (
            term.namespace_selector != NOTHING
            and term.namespace_selector.matches(namespace_labels(self._world, namespace))
        )

    def _crowd(self, keys: list[IndexKey]) -> int:
        return sum(len(self._by_key.get(key, ())) for key in keys)
