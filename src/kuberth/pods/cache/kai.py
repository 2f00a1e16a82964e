"""Which GPUs the running pods hold, where some are shared.

For each shared device KAI runs a reservation pod, which requests the whole device. That pod and
the pods that share the device have the same value of `GROUP_LABEL`. A pod on several devices has
a label `GROUP_LABEL/NAME` for each instead.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.gpus import DEVICES_ANNOTATION, Indexes
from kuberth.pods.cache.matchers import PodMatcher
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import GPU
from kuberth.pods.cache.shares import FRACTION, SHARE_ANNOTATIONS
from kuberth.pods.cache.signature import PodSignature

GROUP_LABEL = "runai-gpu-group"
SCHEDULERS = "kai-scheduler", "runai-scheduler"

_Group = tuple[str, str]
"""The name of a node, and of one of KAI's groups on it."""


class Reservations(PodMatcher, frozen=True):
    """The reservation pods: those that are in a group, and ask for no share."""

    def count(self, pod: PodSignature) -> int:
        return GROUP_LABEL in pod.labels and SHARE_ANNOTATIONS.isdisjoint(pod.metadata.annotations)


def bind_to_gpus(cache: Cache, pods: Sequence[PodInfo]) -> None:
    """Bind running pods so that each keeps the GPUs that it names, and each group takes one."""
    devices = dict[_Group, int]()
    # The pods that neither name GPUs nor are in a group are packed from the largest down.
    for pod in sorted(_counted_once(cache, pods), key=_order):
        row, groups = cache.nodes.row[pod.pod.spec.node_name], _groups(pod)
        wanted = _named_gpus(pod, int(cache.nodes.allocatable(GPU)[row]))
        if groups and pod.requests.share:
            if len(groups) == len(wanted) == 1:
                devices.setdefault(groups[0], wanted[0])
            elif not wanted:
                new = [group for group in groups if group not in devices]
                devices.update(zip(new, cache.gpus.idle(row, len(new)), strict=True))
                wanted = tuple(devices[group] for group in groups)
        cache.bind(pod, row, wanted)


def _counted_once(cache: Cache, pods: Sequence[PodInfo]) -> list[PodInfo]:
    """The pods, without the reservation pods' GPUs where the share of every other is known.

    Otherwise the reservation pod keeps its whole device, and stands for the unknown shares.
    """
    keepers = defaultdict[_Group, list[PodInfo]](list)
    sharers = defaultdict[_Group, list[PodInfo]](list)
    for pod in pods:
        for group in _groups(pod):
            (keepers if GPU in pod.requests.held else sharers)[group].append(pod)
    changed = dict[PodInfo, PodInfo]()
    for group in keepers.keys() & sharers.keys():
        card = cache.card(cache.nodes.row[group[0]])
        shares = {pod: pod.requests.share for pod in sharers[group]}
        unknown = [pod for pod, share in shares.items() if not share or (share.memory and not card)]
        changed |= {pod: _without_gpus(pod) for pod in unknown or keepers[group]}
    return [changed.get(pod, pod) for pod in pods]


def _groups(pod: PodInfo) -> list[_Group]:
    labels = pod.pod.metadata.labels
    names = {name for key, name in labels.items() if key.partition("/")[0] == GROUP_LABEL}
    return [(pod.pod.spec.node_name, name) for name in sorted(names)]


def _order(pod: PodInfo) -> tuple[bool, bool, float]:
    share, is_named = pod.requests.share, DEVICES_ANNOTATION in pod.pod.metadata.annotations
    each = pod.requests.held[FRACTION] / share.devices if share else 0
    return not is_named, not _groups(pod), -each


def _named_gpus(pod: PodInfo, offered: int) -> Indexes:
    """The annotation is only a wish, since a pod that has moved to another node still has it."""
    written = pod.pod.metadata.annotations.get(DEVICES_ANNOTATION, "").split(",")
    numbers = (int(each) for each in written if each.isdecimal() and len(each) < 4)
    return tuple(number for number in numbers if number < offered)


def _without_gpus(pod: PodInfo) -> PodInfo:
    held = {name: n for name, n in pod.requests.held.items() if name not in (GPU, FRACTION)}
    return replace(pod, requests=replace(pod.requests, held=held, share=None))
