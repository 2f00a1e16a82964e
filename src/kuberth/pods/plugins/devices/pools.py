"""Groups ResourceSlices into pools, as each node sees them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kuberth.objects.devices import Device, DeviceAttribute, ResourceSlice, ResourceSliceSpec
from kuberth.objects.quantity import milli
from kuberth.pods.cache.lister import Lister
from kuberth.pods.features import Features
from kuberth.pods.plugins.devices.search import Amounts
from kuberth.pods.plugins.devices.selectors import Selector

MOST_KEPT = 64
"""For how many selectors, and for how many requests, a pool keeps the answers."""

PoolId = tuple[str, str]
"""A driver, and the name of one of its pools."""
DeviceId = tuple[str, str, str]
CounterId = tuple[str, str]
"""A counter set, and one of its counters."""

# For each of a pool's slices that a node sees: its place, and those of the devices if not all.
_Sight = tuple[tuple[int, tuple[int, ...] | None], ...]


class PoolDevice(NamedTuple):
    id: DeviceId
    device: Device
    slice: ResourceSliceSpec


class DevicePool:
    """The newest generation of a pool, as some nodes see it."""

    def __init__(self, pool: PoolId) -> None:
        self.id = pool
        self.devices: list[PoolDevice] = []
        """Those that these nodes can use, in the order in which they are tried."""
        self.counters: dict[CounterId, int] = {}
        self.consumers: list[tuple[DeviceId, dict[CounterId, int]]] = []
        """All the devices that draw on the counters, also those of other nodes."""
        self.is_incomplete = False
        self.invalid = ""
        """What is wrong with it, if anything."""
        self.verdicts: dict[object, list[object]] = {}
        """For requests to keep what they make of the devices."""
        self._values: dict[str, list[DeviceAttribute | None]] = {}
        self._matches: dict[Selector, list[bool | str]] = {}

    def values(self, name: str) -> list[DeviceAttribute | None]:
        """Each device's attribute with this full name, in which the driver's domain is implied."""
        if name not in self._values:
            domain, _, short = name.partition("/")
            short = short if domain == self.id[0] else name
            written = [each.device.attributes for each in self.devices]
            self._values[name] = [each.get(name) or each.get(short) for each in written]
        return self._values[name]

    def matches(self, selector: Selector) -> list[bool | str]:
        """Whether each device matches, or why the selector fails on it."""
        if selector not in self._matches:
            if len(self._matches) >= MOST_KEPT:
                self._matches.clear()
            driver = self.id[0]
            self._matches[selector] = [selector(driver, each.device) for each in self.devices]
        return self._matches[selector]

    @cached_property
    def capacities(self) -> list[Amounts | None]:
        """Each device's capacity, if it allows several allocations."""
        return [
            tuple([(name, milli(size.value)) for name, size in each.device.capacity.items()])
            if each.device.allow_multiple_allocations
            else None
            for each in self.devices
        ]

    def __str__(self) -> str:
        return "/".join(self.id)


def pools_by_node(lister: Lister) -> list[tuple[DevicePool, ...]]:
    """For each row, the node's pools in the order in which they are tried."""
    features, slices = lister.settings.features, defaultdict[PoolId, list[ResourceSlice]](list)
    for each in lister.all(ResourceSlice):
        spec = each.spec
        needs_partitions = spec.per_device_node_selection or (
            spec.shared_counters and features.dra_complete_pools
        )
        if features.dra_partitionable_devices or not needs_partitions:
            slices[spec.driver, spec.pool.name].append(each)
    found: list[list[DevicePool]] = [[] for _ in range(len(lister.nodes))]
    for name in sorted(slices):
        specs = [each.spec for each in sorted(slices[name], key=lambda each: each.name)]
        for sight, rows in _sights(specs, lister).items():
            pool = _pool(name, specs, sight, features)
            if pool and (pool.devices or pool.is_incomplete or pool.invalid):
                for row in rows:
                    found[row].append(pool)
    return [tuple(sorted(pools, key=_must_wait) if pools[1:] else pools) for pools in found]


def consumption(device: Device) -> dict[CounterId, int]:
    """What a device takes from its pool's counters, in thousandths."""
    return {
        (each.counter_set, name): milli(counter.value)
        for each in device.consumes_counters
        for name, counter in each.counters.items()
    }


def _must_wait(pool: DevicePool) -> bool:
    return any(each.device.binding_conditions for each in pool.devices)


def _rows(part: ResourceSliceSpec | Device, lister: Lister) -> Iterable[int]:
    if part.node_name:
        row = lister.nodes.row.get(part.node_name)
        return () if row is None else (row,)
    rows: list[int] = np.flatnonzero(lister.labels.matching(part.node_selector)).tolist()
    return rows


def _sights(specs: Sequence[ResourceSliceSpec], lister: Lister) -> dict[_Sight, list[int]]:
    """Group the nodes by which of a pool's devices they see."""
    seen = defaultdict[int, list[tuple[int, tuple[int, ...] | None]]](list)
    for place, spec in enumerate(specs):
        if spec.per_device_node_selection:
            devices = defaultdict[int, list[int]](list)
            for index, device in enumerate(spec.devices):
                for row in _rows(device, lister):
                    devices[row].append(index)
            for row, indexes in devices.items():
                seen[row].append((place, tuple(indexes)))
        else:
            for row in _rows(spec, lister):
                seen[row].append((place, None))
    sights = defaultdict[_Sight, list[int]](list)
    for row, sight in seen.items():
        sights[tuple(sight)].append(row)
    return sights


def _pool(
    name: PoolId, specs: Sequence[ResourceSliceSpec], sight: _Sight, features: Features
) -> DevicePool | None:
    """The pool for the nodes with this sight of it. None if they see only outdated slices."""
    generation = max([specs[place].pool.generation for place, _ in sight])
    seen = [(specs[at], some) for at, some in sight if specs[at].pool.generation == generation]
    pool, whole = DevicePool(name), [spec for spec, _ in seen]
    if features.dra_complete_pools and len(whole) != whole[0].pool.resource_slice_count:
        if any(spec.pool.generation > generation for spec in specs):
            return None
        whole = [spec for spec in specs if spec.pool.generation == generation]
    pool.is_incomplete = len(whole) != whole[0].pool.resource_slice_count
    if pool.is_incomplete and features.dra_complete_pools:
        return pool
    for spec, some in seen:
        devices = spec.devices if some is None else [spec.devices[index] for index in some]
        pool.devices += [PoolDevice((*name, each.name), each, spec) for each in devices]
    if seen[1:]:
        names = [each.name for spec, _ in seen for each in spec.devices]
        if len(set(names)) < len(names):
            pool.invalid = f"duplicate device name {next(n for n in names if names.count(n) > 1)}"
    if features.dra_partitionable_devices:
        _add_counters(pool, whole)
    return pool


def _add_counters(pool: DevicePool, specs: Sequence[ResourceSliceSpec]) -> None:
    names = set[str]()
    for each in (each for spec in specs for each in spec.shared_counters):
        if each.name in names:
            pool.invalid = f"duplicate counter set name {each.name}"
        names.add(each.name)
        pool.counters |= {(each.name, n): milli(c.value) for n, c in each.counters.items()}
    for device in [each for spec in specs for each in spec.devices if each.consumes_counters]:
        pool.consumers.append(((*pool.id, device.name), amounts := consumption(device)))
        for counter_set, counter in sorted(amounts.keys() - pool.counters.keys()):
            pool.invalid = f"counter {counter} not found in counter set {counter_set}"
