"""How the KAI scheduler's running pods hold shared GPUs.

For each shared device KAI runs a reservation pod, which requests the whole device. That pod and
the pods that share the device have the same value of `GROUP_LABEL`.
"""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import FRACTION, GPU

GROUP_LABEL = "runai-gpu-group"


def bind_groups(cache: Cache, pods: Iterable[PodInfo]) -> None:
    """Bind running pods that have the label, so that each group takes one device.

    A reservation pod keeps its whole device unless the fraction of every other pod is known.
    """
    groups = defaultdict[tuple[str, str], list[PodInfo]](list)
    for pod in pods:
        groups[pod.pod.spec.node_name, pod.signature.labels[GROUP_LABEL]].append(pod)
    for (node, _), members in groups.items():
        row = cache.nodes.row[node]
        device = (cache.gpus.first_idle(row),)
        others = [pod for pod in members if GPU not in pod.requests.held]
        is_known = bool(others) and all(FRACTION in pod.requests.held for pod in others)
        for pod in members:
            if FRACTION in pod.requests.held:
                cache.bind(pod, row, device)
            else:
                cache.bind(_without_gpu(pod) if is_known else pod, row)


def _without_gpu(pod: PodInfo) -> PodInfo:
    held = {resource: amount for resource, amount in pod.requests.held.items() if resource != GPU}
    return replace(pod, requests=replace(pod.requests, held=held))
