"""How many DRA devices each node has of each driver, and how many of those are allocated."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kuberth.framework.columns import Column
from kuberth.objects.device_pools import current_pools
from kuberth.objects.devices import ResourceSlice
from kuberth.objects.resource_claims import ResourceClaim
from kuberth.objects.world import World


class DeviceCounts(NamedTuple):
    published: Column
    allocated: Column
    """A device that can be shared counts once it has any user. Admin access takes none."""


def device_counts(world: World, row_of: Mapping[str, int]) -> dict[str, DeviceCounts]:
    """Count the devices that are tied to one node by name. The keys are the drivers, sorted."""
    if not world.all(ResourceSlice):
        return {}
    taken = {
        (each.driver, each.pool, each.device)
        for claim in world.all(ResourceClaim)
        if claim.status.allocation
        for each in claim.status.allocation.devices.results
        if not each.admin_access
    }
    counts = defaultdict[str, DeviceCounts](lambda: DeviceCounts(*np.zeros((2, len(row_of)))))
    for (driver, pool), slices in current_pools(world).items():
        for spec in (each.spec for each in slices):
            for device in spec.devices:
                if (row := row_of.get(device.node_name or spec.node_name)) is not None:
                    counts[driver].published[row] += 1
                    counts[driver].allocated[row] += (driver, pool, device.name) in taken
    return dict(sorted(counts.items()))
