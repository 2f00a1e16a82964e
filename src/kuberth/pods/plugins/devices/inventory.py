"""The devices that each node can reach, and which of them the allocated claims hold."""

from collections.abc import Iterator
from typing import Any

from kuberth.framework.recent import Recent
from kuberth.objects.devices import DeviceClass, DeviceTaint, DeviceTaintRule, ResourceSlice
from kuberth.objects.meta import Object
from kuberth.objects.quantity import milli
from kuberth.objects.resource_claims import ResourceClaim
from kuberth.pods.cache.lister import Index, Lister
from kuberth.pods.plugins.devices.claims import is_extended
from kuberth.pods.plugins.devices.pools import (
    CounterId,
    DeviceId,
    DevicePool,
    PoolDevice,
    PoolId,
    pools_by_node,
)
from kuberth.pods.plugins.devices.search import IDLE, Usage
from kuberth.pods.plugins.devices.selectors import Selector, compiled

_ALLOCATORS_KEPT = 256


class Allocations(Index):
    """What the claims hold. It follows each change, so a trial undoes it with the claims."""

    KINDS = (ResourceClaim.GROUP_KIND,)
    BY_ROW = False

    def __init__(self, lister: Lister) -> None:
        self._shares = lister.settings.features.dra_consumable_capacity
        self.usage: dict[DeviceId, Usage] = {}
        """Of the devices that are in use."""
        self.extended: dict[tuple[str, str], dict[str, ResourceClaim]] = {}
        """The claims for extended resources, by their owner's namespace and name."""
        self.clock = 0
        self._changed_at: dict[PoolId, int] = {}
        """In the order of their last change."""
        for claim in lister.all(ResourceClaim):
            self._count(claim, 1)

    def absorb(self, old: Object | None, new: Object | None) -> bool:
        for claim, times in (old, -1), (new, 1):
            if isinstance(claim, ResourceClaim):
                self._count(claim, times)
        return True

    def changed_since(self, clock: int) -> Iterator[PoolId]:
        """The pools in which a device has been taken or given back since then."""
        for pool, at in reversed(self._changed_at.items()):
            if at <= clock:
                return
            yield pool

    def counters_left(self, pool: DevicePool) -> dict[CounterId, int]:
        """What the allocated devices leave. A pool with one counter overdrawn has none left."""
        left = pool.counters.copy()
        for device, amounts in pool.consumers:
            if device in self.usage:
                for counter, amount in amounts.items():
                    left[counter] -= amount
        return dict.fromkeys(left, -1) if min(left.values(), default=0) < 0 else left

    def _count(self, claim: ResourceClaim, times: int) -> None:
        if is_extended(claim) and (owner := claim.metadata.controller):
            own = self.extended.setdefault((claim.namespace, owner.name), {})
            own[claim.name] = claim
            if times < 0:
                del own[claim.name]
            if not own:
                del self.extended[claim.namespace, owner.name]
        for each in claim.status.allocation.devices.results if claim.status.allocation else ():
            if each.admin_access:
                continue
            device = each.driver, each.pool, each.device
            owners, shares, consumed = self.usage.pop(device, IDLE)
            if self._shares and each.share_id is not None:
                total = dict(consumed)
                for name, amount in each.consumed_capacity.items():
                    total[name] = total.get(name, 0) + times * milli(amount)
                usage = Usage(owners, shares + times, tuple(sorted(total.items())))
            else:
                usage = Usage(owners + times, shares, consumed)
            if usage.owners or usage.shares:
                self.usage[device] = usage
            self.clock += 1
            self._changed_at.pop(device[:2], None)
            self._changed_at[device[:2]] = self.clock


class Inventory(Index):
    """What the drivers and administrators publish. Any change to that makes a new one."""

    KINDS = tuple(view.GROUP_KIND for view in (DeviceClass, ResourceSlice, DeviceTaintRule))

    def __init__(self, lister: Lister) -> None:
        self.features = lister.settings.features
        self.classes = {each.name: each for each in lister.all(DeviceClass)}
        self.pools = pools_by_node(lister)
        """By row."""
        self.kept = Recent[object, Any](_ALLOCATORS_KEPT)
        """For the allocators, which are valid as long as this inventory is."""
        self._rules = list(lister.all(DeviceTaintRule))

    def selectors_of(self, name: str) -> list[Selector]:
        """The selectors of a class that exists. Raises InputError or NotInstalledError."""
        found = self.classes[name]
        return compiled(found.spec.selectors, found, "spec")

    def taints(self, device: PoolDevice) -> list[DeviceTaint]:
        """The taints that keep requests off a device: its own, and those of DeviceTaintRules."""
        if not (self.features.dra_device_taints and (device.device.taints or self._rules)):
            return []
        added = (rule.spec.taint for rule in self._rules if self._selects(rule, device))
        taints = *device.device.taints, *added
        return [each for each in taints if each.effect in ("NoSchedule", "NoExecute")]

    def _selects(self, rule: DeviceTaintRule, device: PoolDevice) -> bool:
        if (wanted := rule.spec.device_selector) is None:
            return False
        names = zip((wanted.driver, wanted.pool, wanted.device), device.id, strict=True)
        if any(name not in (None, its) for name, its in names):
            return False
        selectors = compiled(wanted.selectors, rule, "spec.deviceSelector")
        if wanted.device_class_name is not None:
            if wanted.device_class_name not in self.classes:
                return False
            selectors += self.selectors_of(wanted.device_class_name)
        return all(each(device.id[0], device.device) is True for each in selectors)
