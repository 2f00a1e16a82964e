"""What the search needs to know of shared GPUs."""

from collections import defaultdict
from collections.abc import Callable

from kuberth.planning.room.demand import Need
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import GPU
from kuberth.pods.cache.shares import WHOLE

Supply = tuple[float, float, Callable[[PodInfo], float]]
"""Of one scarce thing on a node: what is free, what a pod needs, and the most that a move frees."""


def shared_gpus(cache: Cache, row: int) -> list[dict[PodInfo, float]]:
    """For each shared GPU of a node, the part that each pod has, out of WHOLE."""
    devices = defaultdict[int, dict[PodInfo, float]](dict)
    for pod in cache.pods_on[row] if cache.gpus.is_sharing else ():
        for device in cache.gpus.of[pod] if pod in cache.gpus.part_of else ():
            devices[device][pod] = cache.gpus.part_of[pod]
    return list(devices.values())


def gpu_supply(cache: Cache, need: Need, row: int) -> Supply | None:
    """In whole GPUs, or in shares of the size that the need asks for."""
    if not (need.share or GPU in need.amounts):
        return None
    shared, frees = shared_gpus(cache, row), defaultdict[PodInfo, float](float)
    idle = float(cache.free[GPU][row]) - len(shared)
    if need.share:
        part = need.share.part(cache.card(row))
        each, needed = WHOLE // part, need.share.devices
        free = max(idle, 0) * each + sum(max(WHOLE - sum(d.values()), 0) // part for d in shared)
    else:
        each, needed, free = 1, need.amounts[GPU], idle
    for device in shared if each else ():
        for pod, held in device.items():
            frees[pod] += -(-held // part) if need.share else 1 / len(device)
    return free, needed, lambda pod: frees.get(pod) or each * pod.requests.held.get(GPU, 0)
