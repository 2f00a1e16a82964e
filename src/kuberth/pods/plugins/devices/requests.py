"""Judges single devices for one request: its class, selectors, capacity and tolerations."""

from typing import cast

from kuberth.objects.devices import Device, DeviceCapacity
from kuberth.objects.meta import fingerprint
from kuberth.objects.quantity import Quantity, milli
from kuberth.objects.resource_claims import DeviceDemand, ResourceClaim
from kuberth.pods.plugins.devices.inventory import Inventory
from kuberth.pods.plugins.devices.pools import MOST_KEPT, DevicePool, PoolDevice
from kuberth.pods.plugins.devices.search import Misfit, Verdict
from kuberth.pods.plugins.devices.selectors import compiled


class Request:
    """An exact request or a subrequest. Making it raises InputError or NotInstalledError."""

    def __init__(
        self, name: str, demand: DeviceDemand, claim: ResourceClaim, path: str, inventory: Inventory
    ) -> None:
        self.name = name
        """As an allocation has it: `request`, or `request/subrequest`."""
        self.demand = demand
        self.selectors = compiled(demand.selectors, claim, path)
        self._of_class = inventory.selectors_of(demand.device_class_name)
        self._inventory = inventory
        self._asks = demand.capacity.requests if demand.capacity else {}
        self._key = fingerprint(
            (demand.device_class_name, demand.selectors, demand.tolerations, self._asks)
        )

    def verdicts(self, pool: DevicePool) -> list[Verdict]:
        """One for each of the pool's devices. Requests that differ only in count share them."""
        found = pool.verdicts.get(self._key)
        if found is None:
            if len(pool.verdicts) >= MOST_KEPT:
                pool.verdicts.clear()
            found = pool.verdicts[self._key] = [
                misfit or self._verdict(each)
                for misfit, each in zip(self._misfits(pool), pool.devices, strict=True)
            ]
        return cast("list[Verdict]", found)

    def _misfits(self, pool: DevicePool) -> list[Misfit | str | None]:
        """What the first selector that does not match says of each device."""
        found: list[Misfit | str | None] = [None] * len(pool.devices)
        for selectors, misfit, owner in (
            (self._of_class, Misfit.CLASS, f": class {self.demand.device_class_name}"),
            (self.selectors, Misfit.SELECTOR, ""),
        ):
            for index, selector in enumerate(selectors):
                for device, said in enumerate(pool.matches(selector)):
                    if said is not True and not found[device]:
                        found[device] = (
                            f"{owner}: selector #{index}: CEL runtime error: {said}"
                            if said
                            else misfit
                        )
                if all(found):
                    return found
        return found

    def _verdict(self, each: PoolDevice) -> Verdict:
        device, features = each.device, self._inventory.features
        if device.binding_conditions and not features.dra_binding_conditions:
            return Misfit.FEATURE
        takes: dict[str, Quantity] | None = {}
        is_shared = device.allow_multiple_allocations and features.dra_consumable_capacity
        if (is_shared or self._asks) and (takes := self.consumed(device)) is None:
            return Misfit.CAPACITY
        if device.consumes_counters and not features.dra_partitionable_devices:
            return Misfit.PARTITION
        for taint in self._inventory.taints(each):
            if not any(toleration.tolerates(taint) for toleration in self.demand.tolerations):
                return Misfit.TAINT
        return tuple([(name, milli(n)) for name, n in takes.items()]) if is_shared and takes else ()

    def consumed(self, device: Device) -> dict[str, Quantity] | None:
        """What the request takes of each capacity of an idle device. None if it does not fit."""
        if self._asks.keys() - device.capacity.keys():
            return None
        takes = {}
        for name, capacity in device.capacity.items():
            amount = _rounded(self._asks.get(name), capacity)
            if amount is None or milli(amount) > milli(capacity.value):
                return None
            takes[name] = amount
        return takes


def _rounded(asked: Quantity | None, capacity: DeviceCapacity) -> Quantity | None:
    """The least amount that the policy allows and that covers the request, if there is one."""
    policy = capacity.request_policy
    if asked is None:
        return capacity.value if policy is None or policy.default is None else policy.default
    if policy and (span := policy.valid_range):
        excess, step = milli(asked) - milli(span.min), milli(span.step or 0)
        if excess <= 0:
            asked = span.min
        elif step > 0 and excess % step:
            total = milli(asked) + step - excess % step
            asked = f"{total}m" if total % 1000 else str(total // 1000)
        return asked if span.max is None or milli(asked) <= milli(span.max) else None
    if policy and policy.valid_values:
        enough = [each for each in policy.valid_values if milli(each) >= milli(asked)]
        return min(enough, key=milli, default=None)
    return asked
