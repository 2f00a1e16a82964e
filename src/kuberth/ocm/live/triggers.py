"""Which placements a change can affect, going by what each read when it was last decided."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple, cast

from kuberth.objects.meta import Object
from kuberth.ocm.cel.document import document, pruned
from kuberth.ocm.cel.expressions import Projection
from kuberth.ocm.evaluation import Evaluation
from kuberth.ocm.hub import Hub
from kuberth.ocm.kinds import (
    AddOnPlacementScore,
    Key,
    ManagedCluster,
    ManagedClusterSet,
    ManagedClusterSetBinding,
)
from kuberth.ocm.plugins.cluster_sets import membership
from kuberth.ocm.plugins.custom import ANYTHING
from kuberth.ocm.plugins.resource_allocatable import allocatable
from kuberth.ocm.selectors import ClusterRequirements


class _Interest(NamedTuple):
    """What a placement's last decision depended on. Placements that are alike share one."""

    namespace: str
    named: frozenset[str]
    """The sets that it asks for. Empty if any change of its namespace's sets matters."""
    sets: frozenset[str]
    reads: frozenset[Hashable]
    selectors: tuple[ClusterRequirements, ...]
    """Its predicates. A cluster that meets none cannot matter. Empty if any member can."""

    def considers(self, cluster: ManagedCluster | None, member_of: set[str]) -> bool:
        if cluster is None or self.sets.isdisjoint(member_of):
            return False
        return not self.selectors or any(each.accepts(cluster) for each in self.selectors)


class Triggers:
    """Finds the placements that must be decided again after a change.

    `watch` starts watching for a placement. `affected` returns it once, and then stops watching for
    it until it has been decided again.
    """

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._interests: dict[Key, _Interest] = {}
        self._keys: dict[_Interest, set[Key]] = defaultdict(set)
        self._readers: dict[Hashable, int] = defaultdict(int)

    def watch(self, evaluation: Evaluation) -> None:
        """Record what a placement's decision depended on, in place of any earlier record."""
        attempt = evaluation.attempt
        self.forget(attempt.key)
        interest = self._interests[attempt.key] = _Interest(
            attempt.placement.namespace,
            frozenset(attempt.placement.spec.cluster_sets if evaluation.sets else ()),
            frozenset(evaluation.sets),
            frozenset(attempt.reads),
            # The reason for selecting nothing also depends on whether the sets are empty.
            evaluation.selectors if len(evaluation.selected) else (),
        )
        self._keys[interest].add(attempt.key)
        for part in interest.reads:
            self._readers[part] += 1

    def forget(self, key: Key) -> None:
        if interest := self._interests.pop(key, None):
            self._keys[interest].remove(key)
            if not self._keys[interest]:
                del self._keys[interest]
            for part in interest.reads:
                self._readers[part] -= 1
                if not self._readers[part]:
                    del self._readers[part]

    def affected(self, old: Object | None, new: Object | None) -> list[Key]:
        """Return the watched placements that a change can affect, and forget them.

        The hub must have taken the change in. Do not pass a Placement or a PlacementDecision.
        """
        test = self._test(old, new) if self._keys else None
        if test is None and ANYTHING not in self._readers:
            return []
        keys = [
            key
            for interest, keys in self._keys.items()
            if ANYTHING in interest.reads or (test and test(interest))
            for key in keys
        ]
        for key in keys:
            self.forget(key)
        return keys

    def _test(self, old: Object | None, new: Object | None) -> Callable[[_Interest], bool] | None:
        def may_use(interest: _Interest, name: str) -> bool:
            return not interest.named or name in interest.named

        match obj := new or old:
            case ManagedCluster():
                return self._cluster(cast("ManagedCluster", old), cast("ManagedCluster", new))
            case AddOnPlacementScore() if getattr(old, "status", 0) != getattr(new, "status", 0):
                return self._score(obj)
            case ManagedClusterSet() if getattr(old, "spec", 0) != getattr(new, "spec", 0):
                bound = {space for space, sets in self._hub.bindings.items() if obj.name in sets}
                return lambda each: each.namespace in bound and may_use(each, obj.name)
            case ManagedClusterSetBinding() if not (old and new):
                return lambda each: each.namespace == obj.namespace and may_use(each, obj.name)
        return None

    def _cluster(
        self, old: ManagedCluster | None, new: ManagedCluster | None
    ) -> Callable[[_Interest], bool] | None:
        before, after = self._sets_of(old), self._sets_of(new)
        changed = set(self._differences(old, new)) & self._readers.keys() if old and new else set()
        if before == after and not changed:
            return None

        def test(each: _Interest) -> bool:
            is_moved = each.sets.isdisjoint(before) != each.sets.isdisjoint(after)
            if not is_moved and each.reads.isdisjoint(changed):
                return False
            return each.considers(old, before) or each.considers(new, after)

        return test

    def _score(self, score: AddOnPlacementScore) -> Callable[[_Interest], bool] | None:
        parts = {("scores", score.name), ("scores", None)}
        if self._readers.keys().isdisjoint(parts):
            return None
        sets = self._sets_of(cluster := self._hub.world.get(ManagedCluster, score.namespace))
        return lambda each: not each.reads.isdisjoint(parts) and each.considers(cluster, sets)

    def _sets_of(self, cluster: ManagedCluster | None) -> set[str]:
        found: set[str] = set()
        if cluster and not cluster.metadata.deletion_timestamp:
            for each in self._hub.world.all(ManagedClusterSet):
                with suppress(ValueError):  # Its placements wait for it to be mended.
                    found |= {each.name} if membership(each).accepts(cluster) else set()
        return found

    def _differences(self, old: ManagedCluster, new: ManagedCluster) -> Iterator[Hashable]:
        yield from (("label", key) for key in _unequal(old.metadata.labels, new.metadata.labels))
        yield from (("claim", key) for key in _unequal(old.claims, new.claims))
        if old.spec.taints != new.spec.taints:
            yield "taints"
        for resource in ("cpu", "memory"):
            if allocatable(old, resource) != allocatable(new, resource):
                yield "resource", resource
        documents = cache(lambda: (document(old), document(new)))
        for part in self._readers:
            if isinstance(part, Projection):
                before, after = (pruned(each, part.outline) for each in documents())
                yield from [part] * (before != after)


def _unequal(old: Mapping[str, str], new: Mapping[str, str]) -> set[str]:
    return {key for key, _ in old.items() ^ new.items()}
