"""The free resources that the workload's own pods cannot use.

The measure follows Weng et al., "Beware of Fragmentation", USENIX ATC 2023.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kuberth.objects.meta import fingerprint
from kuberth.pods.catalog import PodInfo
from kuberth.pods.demand import GPU
from kuberth.pods.plan import Plan
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.traits import Traits
from kuberth.pods.view import View

_ON_SHAPES = {
    "GpuSharing",
    "NodeAffinity",
    "NodeResourcesFit",
    "NodeUnschedulable",
    "ResourcePools",
    "TaintToleration",
}
"""The filters that judge what a pod is like, and not which pod it is or who its neighbours are."""


class Waste(NamedTuple):
    free: float
    fragmented: float
    """On nodes that would not take one more of a pod, averaged over the pods that ask for it."""
    stranded: float
    """On nodes that would not take one more of any of those pods."""


def waste(
    scheduler: Scheduler, pods: Iterable[PodInfo], resources: Sequence[str]
) -> dict[str, Waste]:
    cluster, profile = scheduler.cluster, scheduler.settings.profiles[0]
    profile = replace(
        profile, filters=[each for each in profile.filters if each.name in _ON_SHAPES]
    )
    free = np.maximum(np.array([cluster.left(name) for name in resources], float), 0)
    usable = np.zeros(free.shape, bool)
    lost, askers = np.zeros(len(resources)), np.zeros(len(resources))
    for pod, number in _shapes(scheduler, pods).items():
        fits = Plan(profile, pod, cluster).passing(pod, [View(cluster)])
        held = pod.demand.held
        asks = np.array([r in held or (r == GPU and pod.demand.has_gpus) for r in resources])
        usable[asks] |= fits
        lost += number * asks * (free * ~fits).sum(axis=1)
        askers += number * asks
    stranded = (free * ~usable).sum(axis=1) * (askers > 0)
    found = np.array([free.sum(axis=1), lost / np.maximum(askers, 1), stranded]).T.tolist()
    return {name: Waste(*amounts) for name, amounts in zip(resources, found, strict=True)}


def _shapes(scheduler: Scheduler, pods: Iterable[PodInfo]) -> Counter[PodInfo]:
    """One pod of each shape, and how many there are."""
    reach: dict[Traits, object] = {}
    samples: dict[object, PodInfo] = {}
    counts = Counter[PodInfo]()
    for pod in pods:
        traits, spec = pod.traits, pod.traits.spec
        if traits not in reach:
            rules = spec.node_selector, spec.affinity.node_affinity.required, spec.tolerations
            reach[traits] = fingerprint(rules), scheduler.cluster.pools.home(traits)
        counts[samples.setdefault((reach[traits], pod.demand), pod)] += 1
    return counts
