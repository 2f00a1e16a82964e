"""Recent decisions that the clusters' resource summaries may not show yet.

With the gate SchedulingOvercommitProtection, their replicas count as using room. An assumption ends
on one cluster when the workload turns healthy there. It ends on all of them when its binding gets
new targets or is deleted, or after LIFETIME.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from kuberth.karmada.amounts import footprint
from kuberth.karmada.binding import Binding, Component, Targets

LIFETIME = timedelta(minutes=5)


class AssumedWorkload(NamedTuple):
    """The replicas that one cluster is assumed to have got, as its estimator is told of them."""

    namespace: str
    components: tuple[Component, ...]


@dataclass
class Assumption:
    """What one binding's last decision sent to the clusters."""

    namespace: str
    unit: tuple[Component, ...]
    times: Targets
    """How many of that unit each cluster got."""
    healthy: frozenset[str]
    expires: datetime


class Assumptions:
    """The current assumption of each binding.

    A method that changes them returns whether room may have been set free.
    """

    def __init__(self) -> None:
        self._by_binding: dict[str, Assumption] = {}
        """The oldest first."""

    def __iter__(self) -> Iterator[Assumption]:
        return iter(self._by_binding.values())

    def add(self, binding: Binding, times: Targets, now: datetime) -> bool:
        """Assume `times` units of the binding on each cluster, in place of what was assumed."""
        spec, replaced = binding.spec, self.remove(binding)
        self._by_binding[binding.key] = Assumption(
            spec.resource.namespace, footprint(spec), dict(times), _healthy(binding), now + LIFETIME
        )
        return replaced

    def remove(self, binding: Binding) -> bool:
        return self._by_binding.pop(binding.key, None) is not None

    def observe(self, binding: Binding) -> bool:
        """Drop the clusters on which the binding's status has newly turned healthy."""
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
        """List what each cluster is assumed to have got, in the form that estimators take."""
        found: dict[str, list[AssumedWorkload]] = {}
        for each in self:
            for name, times in each.times.items():
                parts = tuple(replace(part, replicas=part.replicas * times) for part in each.unit)
                found.setdefault(name, []).append(AssumedWorkload(each.namespace, parts))
        return found


def _healthy(binding: Binding) -> frozenset[str]:
    members = binding.status.aggregated_status
    return frozenset(each.cluster_name for each in members if each.health == "Healthy")
