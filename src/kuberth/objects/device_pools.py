"""Which of the published devices are current, and which of them belong to one node."""

from collections import defaultdict

from kuberth.objects.devices import ResourceSlice
from kuberth.objects.world import World


def current_pools(world: World) -> dict[tuple[str, str], list[ResourceSlice]]:
    """Return the slices of each pool's newest generation, by driver and pool name."""
    pools: dict[tuple[str, str], list[ResourceSlice]] = {}
    for each in world.all(ResourceSlice):
        pool = each.spec.pool
        known = pools.setdefault((each.spec.driver, pool.name), [])
        if known and known[0].spec.pool.generation < pool.generation:
            known.clear()
        if not known or known[0].spec.pool.generation == pool.generation:
            known.append(each)
    return pools


def local_slices(world: World) -> dict[str, list[ResourceSlice]]:
    """Return, by node, the current slices of the pools that serve only that node."""
    local = defaultdict[str, list[ResourceSlice]](list)
    for slices in current_pools(world).values():
        nodes = {d.node_name or each.spec.node_name for each in slices for d in each.spec.devices}
        if len(nodes) == 1 and (node := nodes.pop()):
            local[node] += slices
    return dict(local)
