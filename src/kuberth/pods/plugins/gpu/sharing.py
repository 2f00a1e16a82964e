"""A fraction of a GPU has to fit on one device, and a shared device is no use to whole requests."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from kuberth.framework.columns import Column, LabelColumn
from kuberth.pods.cache.gpus import GpuAssignments
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import GPU, PodRequests
from kuberth.pods.cache.shares import (
    CARD_LABEL,
    FRACTION,
    MEMORY,
    SHARE_ANNOTATIONS,
    WHOLE,
    ShareError,
    read_share,
)
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.cache.view import View
from kuberth.pods.framework.plugin import FilterPlugin, FilterRule
from kuberth.pods.framework.status import NotModelled, Rejection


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
        return {key: notes[key] for key in sorted(SHARE_ANNOTATIONS) if key in notes}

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
    if not share.memory:
        return [Rejection(~fits, *short)]
    is_unknown = np.isinf(part) & (view.allocatable(GPU) > 0)
    unknown = "node(s) didn't give their GPUs' memory", f"has no valid label {CARD_LABEL}"
    return [
        Rejection(~((fits & (part <= WHOLE)) | is_unknown), *short),
        Rejection(is_unknown, *unknown, unresolvable=True),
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
        return np.array([u + view.shift(_OnGpu(view.gpus, n)) for n, u in enumerate(shared)])
    return shared
