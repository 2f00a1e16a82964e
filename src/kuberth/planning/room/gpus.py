"""What the search needs to know of shared GPUs."""

from collections import defaultdict
from collections.abc import Callable

from kuberth.planning.room.demand import Need
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import FRACTION, GPU, WHOLE


def shared_gpus(cache: Cache, row: int) -> list[dict[PodInfo, int]]:
    """For each shared GPU of a node, the part that each pod has, out of WHOLE."""
    devices = defaultdict[int, dict[PodInfo, int]](dict)
    for pod in cache.pods_on[row] if cache.gpus.is_sharing else ():
        if part := pod.requests.held.get(FRACTION):
            devices[cache.gpus.of[pod][0]][pod] = part
    return list(devices.values())


def gpu_supply(
    cache: Cache, need: Need, row: int
) -> tuple[float, float, Callable[[PodInfo], float]] | None:
    """In GPUs or in fractions: what is free, what a pod needs, and the most that a move frees."""
    if not (need.fraction or GPU in need.amounts):
        return None
    shared = shared_gpus(cache, row)
    idle = float(cache.free[GPU][row]) - len(shared)
    if part := need.fraction:
        each = WHOLE // part
        free = max(idle, 0) * each + sum(max(WHOLE - sum(d.values()), 0) // part for d in shared)
        frees: dict[PodInfo, float] = {p: -(-n // part) for d in shared for p, n in d.items()}
        return free, 1, lambda pod: frees.get(pod) or each * pod.requests.held.get(GPU, 0)
    frees = {pod: 1 / len(device) for device in shared for pod in device}
    return idle, need.amounts[GPU], lambda pod: frees.get(pod) or pod.requests.held.get(GPU, 0)
