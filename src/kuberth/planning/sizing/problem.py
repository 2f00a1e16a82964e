"""What some pods need and what the nodes have, as the scheduler's own rules tell it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.planning.devices import DeviceAmounts
from kuberth.planning.sizing.gangs import chosen_domains
from kuberth.planning.sizing.limits import Signatures, SpreadLimit, SpreadLimits
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.matchers import PodMatcher
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import GPU
from kuberth.pods.cache.shares import CARD_LABEL, MEMORY, WHOLE, largest_card
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.status import DecisionError
from kuberth.pods.scheduler import Scheduler

_GROUPS = 96
"""With more groups than this, amounts are rounded down until enough of them coincide."""
_BITS = 53, 6, 5, 4, 3, 2
_GAP = 0.7
_BULK = slice(2)
"""The columns of cpu and memory."""


@dataclass(frozen=True)
class PodClass:
    """Pods that the model does not tell apart."""

    size: int
    asks: Column
    """By resource: the least that any of them asks."""
    total: Column
    fits: Mask
    """The nodes that may take one, in some order of placing."""
    limits: tuple[int, ...]

    def most(self, room: Column, rows: Rows) -> Column:
        """How many of them each of those nodes could take, if it got no others."""
        asked = self.asks > 0
        copies = (room[rows][:, asked] // self.asks[asked]).min(axis=1, initial=self.size)
        most: Column = copies * self.fits[rows]
        return most


@dataclass(frozen=True)
class PackingProblem:
    """The input of the model: classes of pods, the room on each node, and limits on spreading."""

    groups: Sequence[PodClass]
    hopeless: int
    """The pods that no node takes, old or new. They are in no group."""
    limits: Sequence[SpreadLimit]
    room: Column
    """A row for each node, and a column for each resource."""
    existing: Rows
    probes: Rows
    """One empty node of each offer."""

    @property
    def size(self) -> int:
        return sum(group.size for group in self.groups)

    def as_scheduled(self) -> "PackingProblem":
        """A copy with only the room that the scheduler is likely to fill on each offer.

        The scheduler leaves gaps as large as most of a pod. It hardly sorts pods to the shapes that
        suit them, so each node gets cpu and memory in the usual ratio, and loses what it has
        beyond.
        """
        fits = np.array([group.fits[self.probes] for group in self.groups]).T
        asks = np.array([group.asks[_BULK] for group in self.groups])
        totals = np.array([group.total[_BULK] for group in self.groups])
        wanted, room = np.maximum(fits @ totals, 1), self.room.copy()
        own = room[self.probes, _BULK]
        filled = own - _GAP * (fits @ (asks * totals)) / wanted
        share = np.where(wanted > 1, filled / wanted, np.inf).min(axis=1, keepdims=True)
        largest = (fits[:, :, None] * asks).max(axis=1)
        room[self.probes, _BULK] = np.minimum(own, np.maximum(np.ceil(share * wanted), largest))
        return replace(self, room=room)


def packing_problem(
    scheduler: Scheduler,
    pods: Sequence[PodInfo],
    probes: Rows,
    strict: bool,
    costs: Column | None = None,
) -> PackingProblem:
    """Describe the packing of `pods` on the cache's nodes, of which `probes` stand for the offers.

    With `strict`, affinity counts as it stands, which tells what would help next. Otherwise pods
    that are yet to be placed may satisfy it, as a lower bound has to assume.

    With the offers' `costs`, each gang is kept to the domain that is cheapest to complete. That is
    a good guess, and so gives no lower bound.
    """
    cache = scheduler.cache
    existing, reach = ~cache.nodes.mask(probes), _Reachable(scheduler, pods, strict)
    alike: defaultdict[object, list[PodInfo]] = defaultdict(list)
    for pod in pods:
        is_unique = scheduler.profile(pod.signature).reads_whole_pod or scheduler.settings.extenders
        alike[pod if is_unique else (pod.signature, pod.requests)].append(pod)
    devices = DeviceAmounts(scheduler, pods)
    asked = sorted({name for pod in pods for name in pod.requests.amounts})
    asked += [MEMORY] * any(pod.requests.share and pod.requests.share.memory for pod in pods)
    resources = list(dict.fromkeys(["cpu", "memory", "pods", GPU, *asked, *devices.resources]))
    room = np.maximum(np.array([_free(cache, name, devices) for name in resources], float).T, 0)

    kinds: defaultdict[PodSignature, list[PodClass]] = defaultdict(list)
    for first, *others in alike.values():
        if (fits := reach(first)).any():
            size, asks = 1 + len(others), _asks(scheduler, first, resources, devices)
            kinds[first.signature].append(PodClass(size, asks, size * asks, fits, ()))

    chosen = () if costs is None else chosen_domains(scheduler, pods, kinds, room, probes, costs)
    for signature, inside in list(chosen):
        kinds[signature] = [replace(each, fits=each.fits & inside) for each in kinds[signature]]

    def most(members: Signatures) -> Column:
        joined = _joined([group for signature in members for group in kinds[signature]], ())
        return joined.most(room, np.arange(len(room)))

    hopeful = [pod for pod in pods if pod.signature in kinds]
    limits = list(SpreadLimits(scheduler, existing, most, strict).on(hopeful))
    groups = _merged(kinds, limits, probes)
    hopeless = len(pods) - sum(group.size for group in groups)
    return PackingProblem(groups, hopeless, limits, room, np.flatnonzero(existing), probes)


class _Reachable:
    """Gives the nodes that may take a pod, ignoring rejections that placing the others may lift."""

    def __init__(self, scheduler: Scheduler, pods: Sequence[PodInfo], strict: bool) -> None:
        self._scheduler = scheduler
        self._company = [] if strict else list({pod.signature: None for pod in pods})
        self._coming: dict[PodMatcher, bool] = {}
        self._masks: dict[bytes, Mask] = {}

    def __call__(self, pod: PodInfo) -> Mask:
        nodes = self._scheduler.cache.nodes
        try:
            rejections = self._scheduler.run_filters(pod).findings
        except DecisionError:
            return nodes.none
        fits = nodes.all
        for _, _, each in rejections:
            if each.awaits is None or (each.unresolvable and not self._is_coming(each.awaits)):
                fits = fits & ~each.where
        return self._masks.setdefault(fits.tobytes(), fits)

    def _is_coming(self, company: PodMatcher) -> bool:
        if company not in self._coming:
            self._coming[company] = any(map(company.count, self._company))
        return self._coming[company]


def _asks(
    scheduler: Scheduler, pod: PodInfo, resources: Sequence[str], devices: DeviceAmounts
) -> Column:
    amounts = scheduler.rules(pod).needs(pod.requests) | devices.asks(pod)
    amounts[GPU] = amounts.get(GPU, 0) * WHOLE
    if share := pod.requests.share:  # An offer's cards may be larger than any that exists.
        amounts[GPU] = share.total(largest_card(scheduler.cache.nodes.labels[CARD_LABEL]))
        amounts[MEMORY] = share.memory * share.devices
    return np.array([amounts.get(name, 0) for name in resources], float)


def _free(cache: Cache, resource: str, devices: DeviceAmounts) -> Column:
    """GPUs are counted in the parts that pods may share, and in their memory."""
    if resource == MEMORY:
        cards = np.array([cache.card(row) for row in range(len(cache.nodes))])
        memory: Column = np.ceil(cache.left(GPU) * cards)
        return memory
    if resource in devices.resources:
        return devices.free(resource) * (float(WHOLE) if resource == GPU else 1)
    return np.rint(cache.left(GPU) * float(WHOLE)) if resource == GPU else cache.free[resource]


def _merged(
    kinds: dict[PodSignature, list[PodClass]], limits: Sequence[SpreadLimit], probes: Rows
) -> list[PodClass]:
    under: defaultdict[PodSignature, tuple[int, ...]] = defaultdict(tuple)
    for number, limit in enumerate(limits):
        for signature in limit.members:
            under[signature] += (number,)
    attempts = []
    for bits in _BITS:
        alike: defaultdict[tuple[tuple[int, ...], bytes, bytes], list[PodClass]] = defaultdict(list)
        for signature, groups in kinds.items():
            for group in groups:
                fraction, exponent = np.frexp(group.asks)
                rounded = np.ldexp(np.floor(fraction * 2**bits), exponent)
                alike[under[signature], rounded.tobytes(), group.fits[probes].tobytes()].append(
                    group
                )
        attempts.append(alike)
        if len(alike) <= _GROUPS:
            break
    # Where it is rules that set the groups apart, coarser amounts would gain little.
    enough = max(_GROUPS, 1.5 * len(attempts[-1]))
    finest = next(each for each in attempts if len(each) <= enough)
    return [_joined(groups, key[0]) for key, groups in finest.items()]


def _joined(groups: Sequence[PodClass], limits: tuple[int, ...]) -> PodClass:
    return PodClass(
        sum(group.size for group in groups),
        np.min([group.asks for group in groups], axis=0),
        np.sum([group.total for group in groups], axis=0),
        np.any(list({id(group.fits): group.fits for group in groups}.values()), axis=0),
        limits,
    )
