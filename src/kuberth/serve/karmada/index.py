"""Finds the bindings that a change bears on, without a look at the others."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from kuberth.karmada.binding import Binding
from kuberth.karmada.cluster import Cluster
from kuberth.karmada.cluster_table import ClusterTable
from kuberth.karmada.triggers import concerns
from kuberth.objects.meta import fingerprint
from kuberth.serve.karmada.cached_binding import CachedBinding, Key
from kuberth.serve.karmada.policies import PolicyName

T = TypeVar("T", bound=Hashable)


class _AffinityKey(NamedTuple):
    """What `concerns` reads of a binding, and whether it is refused. Equal ones are tested once."""

    affinities: bytes
    term: str
    is_behind: bool
    is_refused: bool


class _Buckets(Generic[T], dict[T, dict[Key, Binding]]):
    def put(self, label: T, key: Key, binding: Binding) -> None:
        self.setdefault(label, {})[key] = binding

    def take(self, label: T, key: Key) -> None:
        del self[label][key]
        if not self[label]:
            del self[label]


class BindingIndex:
    """The bindings by target cluster, by policy and by affinity.

    `remove` must be given the same entry that `add` was.
    """

    def __init__(self) -> None:
        self._by_target = _Buckets[str]()
        self._by_policy = _Buckets[PolicyName | None]()
        self._by_affinity = _Buckets[_AffinityKey]()

    def add(self, entry: CachedBinding) -> None:
        key, binding = entry.key, entry.binding
        for cluster in binding.spec.targets:
            self._by_target.put(cluster, key, binding)
        for policy in (entry.policy, None) if entry.policy else ():
            self._by_policy.put(policy, key, binding)
        self._by_affinity.put(_affinity_key(binding), key, binding)

    def remove(self, entry: CachedBinding) -> None:
        key, binding = entry.key, entry.binding
        for cluster in binding.spec.targets:
            self._by_target.take(cluster, key)
        for policy in (entry.policy, None) if entry.policy else ():
            self._by_policy.take(policy, key)
        self._by_affinity.take(_affinity_key(binding), key)

    def on(self, cluster: str) -> Iterable[Key]:
        """Return the bindings that have the cluster as a target."""
        return self._by_target.get(cluster, ())

    def following(self, policy: PolicyName | None) -> list[Binding]:
        """Return the bindings whose placement is in this policy, or with None, in any policy."""
        return list(self._by_policy.get(policy, {}).values())

    def concerned_by(self, cluster: Cluster) -> Iterator[Key]:
        """Yield the bindings that Karmada looks at again when this cluster changes."""
        table = ClusterTable([cluster])
        for bindings in self._by_affinity.values():
            if concerns(next(iter(bindings.values())), table):
                yield from bindings

    def refused(self) -> Iterator[Key]:
        """Yield the bindings whose Scheduled condition is False."""
        for affinity, bindings in self._by_affinity.items():
            if affinity.is_refused:
                yield from bindings


def _affinity_key(binding: Binding) -> _AffinityKey:
    placement, status = binding.spec.placement, binding.status
    return _AffinityKey(
        fingerprint(placement and (placement.cluster_affinity, placement.cluster_affinities)),
        status.scheduler_observing_affinity_name,
        status.scheduler_observed_generation != binding.metadata.generation,
        status.scheduled.status == "False",
    )
