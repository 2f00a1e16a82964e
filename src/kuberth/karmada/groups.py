"""Where the members of each affinity and anti-affinity group are."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal

from kuberth.karmada.binding import Binding, binding_name

Side = Literal["affinity", "anti-affinity"]
_Key = tuple[Side, str, str]
"""A group's side, namespace and name."""


class _AffinityGroup:
    def __init__(self) -> None:
        self.members: dict[str, frozenset[str]] = {}
        self.holders = Counter[str]()


class GroupIndex:
    """The workload affinity groups of the ResourceBindings that are on some cluster."""

    def __init__(self) -> None:
        self._groups = defaultdict[_Key, _AffinityGroup](_AffinityGroup)
        self._joined: dict[str, list[_Key]] = {}

    def set(self, binding: Binding, clusters: frozenset[str]) -> None:
        """Record that the binding is on just these clusters. With none, it leaves its groups."""
        for key in self._joined.pop(binding.key, ()):
            group = self._groups[key]
            group.holders -= Counter(group.members.pop(binding.name))
            if not group.members:
                del self._groups[key]
        if clusters and binding.namespace and (keys := list(_keys(binding))):
            self._joined[binding.key] = keys
            for key in keys:
                self._groups[key].members[binding.name] = clusters
                self._groups[key].holders.update(clusters)

    def others(self, side: Side, name: str, binding: Binding) -> tuple[int, Counter[str]]:
        """Count a group's members other than this binding: in all, and on each cluster."""
        resource = binding.spec.resource
        group = self._groups.get((side, resource.namespace, name)) or _AffinityGroup()
        own = group.members.get(binding_name(resource.kind, resource.name), ())
        return len(group.members) - bool(own), group.holders - Counter(own)


def _keys(binding: Binding) -> Iterator[_Key]:
    groups = binding.spec.workload_affinity_groups
    if groups.affinity_group:
        yield "affinity", binding.namespace, groups.affinity_group
    if groups.anti_affinity_group:
        yield "anti-affinity", binding.namespace, groups.anti_affinity_group
