"""The free resources that the workload's own pods cannot use.

The measure follows Weng et al., "Beware of Fragmentation", USENIX ATC 2023.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kuberth.objects.meta import fingerprint
from kuberth.objects.storage import PersistentVolumeClaim
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import GPU
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.plugin import FilterPlugin
from kuberth.pods.framework.profile import Profile
from kuberth.pods.framework.rules import RuleCache
from kuberth.pods.scheduler import Scheduler


class Waste(NamedTuple):
    """How much of one resource is free, and how much of that the pods cannot use."""

    free: float
    fragmented: float
    """On nodes that would not take one more of a pod, averaged over the pods that ask for it."""
    stranded: float
    """On nodes that would not take one more of any of those pods."""


def waste(
    scheduler: Scheduler, pods: Iterable[PodInfo], resources: Sequence[str]
) -> dict[str, Waste]:
    """Measure each resource's waste in the cache as it stands, for a workload like `pods`."""
    cache, profile = scheduler.cache, scheduler.settings.profiles[0]
    profile = Profile(profile.name, [each for each in profile.filters if _judges_shape(each)])
    prepared = RuleCache(cache)
    free = np.maximum(np.array([cache.left(name) for name in resources], float), 0)
    usable = np.zeros(free.shape, bool)
    lost, askers = np.zeros(len(resources)), np.zeros(len(resources))
    for pod, number in _shapes(scheduler, profile, pods).items():
        fits = prepared.rules(profile, pod).passing(pod.requests, [scheduler.view])
        held = pod.requests.held
        asks = np.array([r in held or (r == GPU and pod.requests.has_gpus) for r in resources])
        usable[asks] |= fits
        lost += number * asks * (free * ~fits).sum(axis=1)
        askers += number * asks
    stranded = (free * ~usable).sum(axis=1) * (askers > 0)
    found = np.array([free.sum(axis=1), lost / np.maximum(askers, 1), stranded]).T.tolist()
    return {name: Waste(*amounts) for name, amounts in zip(resources, found, strict=True)}


def _judges_shape(plugin: FilterPlugin[Any]) -> bool:
    """Whether a filter judges what a pod is like, and not its own volumes or its neighbours."""
    return not plugin.COUNTS_PODS and PersistentVolumeClaim.GROUP_KIND not in plugin.KINDS


def _shapes(scheduler: Scheduler, profile: Profile, pods: Iterable[PodInfo]) -> Counter[PodInfo]:
    """One pod of each shape, and how many there are."""
    reach: dict[PodSignature, object] = {}
    samples: dict[object, PodInfo] = {}
    counts = Counter[PodInfo]()
    for pod in pods:
        signature = pod.signature
        if signature not in reach:
            read = [each.read(signature) for each in profile.filters]
            reach[signature] = fingerprint(read), scheduler.pools.home(signature)
        counts[samples.setdefault((reach[signature], pod.requests), pod)] += 1
    return counts
