"""A fraction of a GPU has to fit on one device, and a shared device is no use to whole requests."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from kuberth.pods.cache.gpus import GpuAssignments
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import FRACTION, GPU, WHOLE, PodRequests
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.cache.view import View
from kuberth.pods.framework.plugin import FilterPlugin, FilterRule
from kuberth.pods.framework.status import NotModelled, Rejection


@dataclass(frozen=True)
class _OnGpu:
    """How much of the GPU with one index a pod holds."""

    gpus: GpuAssignments
    index: int

    def __call__(self, pod: PodInfo) -> int:
        return pod.requests.held.get(FRACTION, 0) if self.gpus.of.get(pod) == (self.index,) else 0


class GpuSharing(FilterPlugin[bool]):
    """Part of every profile. It does nothing until a pod asks for a fraction."""

    ANNOTATIONS = (FRACTION,)

    def read(self, pod: PodSignature) -> bool:
        return FRACTION in pod.metadata.annotations

    def prepare_filter(self, wanted: bool, lister: Lister) -> FilterRule:
        if wanted:
            return _check_fraction
        return _check if lister.shares_gpus() else ()


def _check_fraction(requests: PodRequests, view: View) -> Iterable[Rejection]:
    if FRACTION in requests.held:
        return _check(requests, view)
    # Only offline does the annotation become a request.
    what = f"the annotation {FRACTION}, which on a live cluster needs a device plugin"
    return [NotModelled(view.nodes.all, f"not modelled: {what}", unresolvable=True)]


def _check(requests: PodRequests, view: View) -> Iterator[Rejection]:
    part, whole = requests.held.get(FRACTION), requests.amounts.get(GPU)
    if not part and not whole:
        return
    shared = view.gpus.shared.T
    if view.overlays and len(shared):
        shared = np.array([u + view.shift(_OnGpu(view.gpus, n)) for n, u in enumerate(shared)])
    free, is_open = view.free(GPU), shared > 0
    idle = free - is_open.sum(axis=0)
    if part:
        fits = (idle >= 1) | (is_open & (shared <= WHOLE - part)).any(axis=0)
        detail = f"has no GPU with {part / WHOLE:g} of it free"
        yield Rejection(~fits, f"Insufficient {GPU}", detail)
    elif whole:
        detail = f"has fewer than {whole} GPU(s) that are not shared"
        yield Rejection((idle < whole) & (free >= whole), f"Insufficient {GPU}", detail)
