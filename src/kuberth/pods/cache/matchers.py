"""Descriptions of pods, such as "the pods that this selector matches", that can be counted."""

from collections.abc import Mapping, Sequence, Sized

from msgspec import Struct

from kuberth.objects.selectors import Selector
from kuberth.pods.cache.signature import ANY_POD, IndexKey, PodSignature

Lookups = Sequence[Sequence[IndexKey]]
"""Alternative ways to find some pods in an index. Each such pod has a key from every way."""


class PodMatcher(Struct, frozen=True, cache_hash=True, gc=False):
    """Says how much each pod counts for. Equal matchers share one count."""

    def count(self, pod: PodSignature) -> int:
        """Usually 1 for a pod that matches, and 0 for any other."""
        raise NotImplementedError

    def lookups(self) -> Lookups:
        """How to find the matching pods without trying all. The narrowest way is taken."""
        return [[ANY_POD]]


def label_lookups(selector: Selector) -> list[list[IndexKey]]:
    """One way to find a selector's pods for each of its `In` requirements."""
    return [
        [(requirement.key, value) for value in requirement.values]
        for requirement in selector.requirements
        if requirement.operator == "In"
    ]


class Selected(PodMatcher, frozen=True):
    """The pods that match a selector, in some namespaces or, with None, in any."""

    selector: Selector
    namespaces: frozenset[str] | None

    def count(self, pod: PodSignature) -> int:
        return self.matches(pod.namespace, pod.labels)

    def matches(self, namespace: str, labels: Mapping[str, str]) -> bool:
        inside = self.namespaces is None or namespace in self.namespaces
        return inside and self.selector.matches(labels)

    def lookups(self) -> Lookups:
        anywhere = [ANY_POD] if self.namespaces is None else list(self.namespaces)
        return [*label_lookups(self.selector), anywhere]

    def __and__(self, other: "Selected") -> "Selected":
        lists = [names for names in (self.namespaces, other.namespaces) if names is not None]
        return Selected(self.selector & other.selector, lists[0] & lists[-1] if lists else None)


class MatcherIndex:
    """A set of matchers, in which those that match a pod are found without trying all."""

    def __init__(self) -> None:
        self._by_key: dict[IndexKey, dict[PodMatcher, None]] = {}
        self._keys: dict[PodMatcher, Sequence[IndexKey]] = {}

    def __bool__(self) -> bool:
        return bool(self._keys)

    def add(self, matcher: PodMatcher, pods: Mapping[IndexKey, Sized] = {}) -> Sequence[IndexKey]:
        """File a new matcher under its least crowded lookup, and return that lookup.

        `pods` has the pods under each key, which add to the crowd.
        """
        by_key, least, chosen = self._by_key, -1, list[IndexKey]()
        for keys in matcher.lookups():
            crowd = 0
            for key in keys:
                crowd += len(pods.get(key, ())) + len(by_key.get(key, ()))
            if least < 0 or crowd < least:
                least, chosen = crowd, list(keys)
        for key in chosen:
            by_key.setdefault(key, {})[matcher] = None
        self._keys[matcher] = chosen
        return chosen

    def remove(self, matcher: PodMatcher) -> None:
        for key in set(self._keys.pop(matcher)):
            del self._by_key[key][matcher]
            if not self._by_key[key]:
                del self._by_key[key]

    def matching(self, pod: PodSignature) -> dict[PodMatcher, int]:
        """The matchers that count this pod, each with its amount."""
        by_key = self._by_key
        if not by_key:
            return {}
        near = [matcher for key in pod.index_keys() if key in by_key for matcher in by_key[key]]
        return {matcher: amount for matcher in near if (amount := matcher.count(pod))}
