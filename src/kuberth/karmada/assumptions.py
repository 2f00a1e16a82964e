"""Recent placements that the clusters' totals may not show yet."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from kuberth.karmada.amounts import footprint
from kuberth.karmada.binding import Binding, Component, Targets

LIFETIME = timedelta(minutes=5)


class AssumedWorkload(NamedTuple):
    namespace: str
    components: tuple[Component, ...]


@dataclass
class Assumption:
    namespace: str
    unit: tuple[Component, ...]
    times: Targets
    """How many of that unit each cluster got."""
    healthy: frozenset[str]
    expires: datetime


class Assumptions:
    """Each method that changes them returns whether room was set free."""

    def __init__(self) -> None:
        self._by_binding: dict[str, Assumption] = {}
        """The oldest first."""

    def __iter__(self) -> Iterator[Assumption]:
        return iter(self._by_binding.values())

    def add(self, binding: Binding, times: Targets, now: datetime) -> bool:
        spec, replaced = binding.spec, self.remove(binding)
        self._by_binding[binding.key] = Assumption(
            spec.resource.namespace, footprint(spec), dict(times), _healthy(binding), now + LIFETIME
        )
        return replaced

    def remove(self, binding: Binding) -> bool:
        return self._by_binding.pop(binding.key, None) is not None

    def observe(self, binding: Binding) -> bool:
        """A cluster's part goes when the workload turns healthy there."""
        if (assumed := self._by_binding.get(binding.key)) is None:
            return False
        before, assumed.healthy = assumed.healthy, _healthy(binding)
        return sum(assumed.times.pop(name, 0) for name in assumed.healthy - before) > 0

    def expire(self, now: datetime) -> bool:
        size = len(self._by_binding)
        while (key := next(iter(self._by_binding), "")) and self._by_binding[key].expires < now:
            del self._by_binding[key]
        return len(self._by_binding) < size

    def by_cluster(self) -> dict[str, list[AssumedWorkload]]:
        found: dict[str, list[AssumedWorkload]] = {}
        for each in self:
            for name, times in each.times.items():
                parts = tuple(replace(part, replicas=part.replicas * times) for part in each.unit)
                found.setdefault(name, []).append(AssumedWorkload(each.namespace, parts))
        return found


def _healthy(binding: Binding) -> frozenset[str]:
    members = binding.status.aggregated_status
    return frozenset(each.cluster_name for each in members if each.health == "Healthy")
