"""Tells when moving running pods might let a pod fit."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.gangs.domains import Domains
from kuberth.pods.scheduler import Scheduler


def is_scattered(scheduler: Scheduler, pods: Sequence[PodInfo]) -> bool:
    """Whether the cluster has enough free for a pod or gang, but not where it could use it.

    `pods` are the pod and the pending rest of its gang. This goes by sums, and promises nothing.
    """
    cache, gang = scheduler.cache, pods[0].signature.gang
    lacking, places = 1, [cache.nodes.all]
    if gang and scheduler.gangs.is_short(gang):
        lacking = (scheduler.gangs.needed(gang, len(pods)) or 0) - scheduler.gangs.running(gang)
        if not 0 < lacking <= len(pods):
            return False
        if (domains := Domains(scheduler, gang, pods, lacking)).keys:
            places = [domain.nodes for domain, _ in domains.with_bounds()]
        pods = sorted(pods, key=lambda pod: pod.requests.largest_first)[-lacking:]
    asked, rules = Counter[str](), scheduler.rules(pods[0])
    for pod in pods[:lacking]:
        asked.update(scheduler.rules(pod).needs(pod.requests))
    if not asked or any(cache.left(r).clip(0).sum() < amount for r, amount in asked.items()):
        return False
    needs = rules.needs(pods[0].requests).items()
    alike = sum(pod.requests is pods[0].requests for pod in pods[:lacking])

    def has_place(if_empty: bool) -> bool:
        has = cache.nodes.allocatable if if_empty else cache.left
        copies = np.min([has(r).clip(0) // amount for r, amount in needs], axis=0) * rules.allowed
        return any(copies[nodes].sum() >= alike for nodes in places)

    return has_place(if_empty=True) and not has_place(if_empty=False)
