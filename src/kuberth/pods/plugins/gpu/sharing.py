"""A fraction of a GPU has to fit on one device, and a shared device is no use to whole requests."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from kuberth.framework.columns import Column, LabelColumn, count
from kuberth.pods.cache.gpus import GpuAssignments
from kuberth.pods.cache.kai import SCHEDULERS, Reservations
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import GPU, PodRequests
from kuberth.pods.cache.shares import (
    CARD_LABEL,
    FRACTION,
    MEMORY,
    SHARE_ANNOTATIONS,
    WHOLE,
    GpuShare,
    ShareError,
    card_memory,
    read_share,
)
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.cache.view import Added, View
from kuberth.pods.framework.plugin import FilterPlugin, FilterRule
from kuberth.pods.framework.status import NotModelled, Rejection

_RESERVES = "reserves"
"""Among a pod's wishes, if its scheduler starts a reservation pod for each GPU that it shares."""


@dataclass(frozen=True)
class _OnGpu:
    """How much of the GPU with one index a pod holds."""

    gpus: GpuAssignments
    index: int

    def __call__(self, pod: PodInfo) -> float:
        return self.gpus.part_of.get(pod, 0) if self.index in self.gpus.of.get(pod, ()) else 0


class GpuSharing(FilterPlugin[dict[str, str]]):
    """Part of every profile. It does nothing until a pod asks for part of a GPU."""

    ANNOTATIONS = SHARE_ANNOTATIONS

    def read(self, pod: PodSignature) -> dict[str, str]:
        notes = pod.metadata.annotations
        wanted = {key: notes[key] for key in sorted(SHARE_ANNOTATIONS) if key in notes}
        if wanted and pod.scheduler_name in SCHEDULERS:
            wanted[_RESERVES] = ""
        return wanted

    def prepare_filter(self, wanted: dict[str, str], lister: Lister) -> FilterRule:
        if wanted:
            return partial(_check_share, wanted, lister.labels[CARD_LABEL])
        return _check_whole if lister.shares_gpus() else ()


def _check_share(
    notes: Mapping[str, str], cards: LabelColumn, requests: PodRequests, view: View
) -> Iterable[Rejection]:
    if (share := requests.share) is None:
        why = _why_unread(notes, requests)
        return [NotModelled(view.nodes.all, f"not modelled: {why}", unresolvable=True)]
    shared, part = _shared(view), share.parts(cards)
    is_open = shared > 0
    idle, roomy = view.free(GPU) - is_open.sum(axis=0), is_open & (shared <= WHOLE - part)
    if share.devices == 1:  # The usual case, and quicker.
        gpus, fits = "no GPU", (idle >= 1) | roomy.any(axis=0)
    else:
        gpus = f"fewer than {share.devices} GPUs"
        fits = np.maximum(idle, 0) + roomy.sum(axis=0) >= share.devices
    short = f"Insufficient {GPU}", f"has {gpus} with {share} free"
    crowded = []
    if _RESERVES in notes:
        devices = is_open.sum(axis=0) + np.maximum(share.devices - roomy.sum(axis=0), 0)
        owed, slots = devices - view.count(Reservations()), view.free("pods")
        detail = "has no pod slot for the reservation pod of a shared GPU"
        crowded.append(Rejection(fits & (slots > 0) & (slots <= owed), "Too many pods", detail))
    if not share.memory:
        return [Rejection(~fits, *short), *crowded]
    is_unknown = np.isinf(part) & (view.allocatable(GPU) > 0)
    unknown = "node(s) didn't give their GPUs' memory", f"has no valid label {CARD_LABEL}"
    return [
        Rejection(~((fits & (part <= WHOLE)) | is_unknown), *short),
        Rejection(is_unknown, *unknown, unresolvable=True),
        *crowded,
    ]


def _why_unread(notes: Mapping[str, str], requests: PodRequests) -> str:
    try:
        read_share(notes, GPU in requests.amounts)
    except ShareError as bad:
        return str(bad)
    # Only offline do the annotations become a request.
    key = MEMORY if MEMORY in notes else FRACTION
    return f"the annotation {key}, which on a live cluster needs a device plugin"


def _check_whole(requests: PodRequests, view: View) -> Iterator[Rejection]:
    if whole := requests.amounts.get(GPU):
        free = view.free(GPU)
        idle = free - (_shared(view) > 0).sum(axis=0)
        detail = f"has fewer than {whole} GPU(s) that are not shared"
        yield Rejection((idle < whole) & (free >= whole), f"Insufficient {GPU}", detail)


def _shared(view: View) -> Column:
    """By device and node, how much of it is shared out."""
    shared = view.gpus.shared.T
    if view.overlays and len(shared):
        shared = np.array([u + view.shift(_OnGpu(view.gpus, n)) for n, u in enumerate(shared)])
        for overlay in (each for each in view.overlays if isinstance(each, Added)):
            for pod, row in overlay.pods.items():
                if share := pod.requests.share:
                    shared = _with_share(shared, share, row, view)
    return shared


def _with_share(shared: Column, share: GpuShare, row: int, view: View) -> Column:
    """Put the share of a pod that has no GPUs yet, such as a nominated one, where it fits best."""
    card = card_memory(view.nodes.objects[row].metadata.labels.get(CARD_LABEL, ""))
    part, number = min(share.part(card), WHOLE), min(share.devices, int(view.allocatable(GPU)[row]))
    if (missing := number - count(shared[:, row] <= WHOLE - part)) > 0:
        shared = np.pad(shared, ((0, missing), (0, 0)))
    used = shared[:, row]
    used[[n for n in np.argsort(-used) if used[n] <= WHOLE - part][:number]] += part
    return shared
