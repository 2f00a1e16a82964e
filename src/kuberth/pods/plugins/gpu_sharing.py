"""A fraction of a GPU has to fit on one device, and a shared device is no use to whole requests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.demand import FRACTION, GPU, WHOLE
from kuberth.pods.devices import Devices
from kuberth.pods.rules import Check, FilterPlugin, Rejection
from kuberth.pods.view import View


@dataclass(frozen=True)
class _OnDevice:
    devices: Devices
    device: int

    def __call__(self, pod: PodInfo) -> int:
        return pod.demand.held.get(FRACTION, 0) if self.devices.of.get(pod) == (self.device,) else 0


class GpuSharing(FilterPlugin):
    """Part of every profile. It does nothing until a pod asks for a fraction."""

    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> Sequence[Rejection] | Check:
        return _check if pod.traits.gpu_fraction or cluster.devices.is_sharing else ()


def _check(pod: PodInfo, view: View) -> Iterator[Rejection]:
    part, whole = pod.demand.held.get(FRACTION), pod.demand.requests.get(GPU)
    if not part and not whole:
        return
    devices = view.cluster.devices
    shared = devices.shared.T
    if view.suppositions and len(shared):
        shared = np.array([u + view.shift(_OnDevice(devices, n)) for n, u in enumerate(shared)])
    free, is_open = view.free(GPU), shared > 0
    idle = free - is_open.sum(axis=0)
    if part:
        fits = (idle >= 1) | (is_open & (shared <= WHOLE - part)).any(axis=0)
        detail = f"has no GPU with {part / WHOLE:g} of it free"
        yield Rejection(~fits, f"Insufficient {GPU}", detail)
    elif whole:
        detail = f"has fewer than {whole} GPU(s) that are not shared"
        yield Rejection((idle < whole) & (free >= whole), f"Insufficient {GPU}", detail)
