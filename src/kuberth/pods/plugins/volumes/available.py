"""The storage that waiting claims can draw on, indexed by the nodes that reach it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from kuberth.framework.columns import Mask, Rows
from kuberth.framework.recent import Recent
from kuberth.objects.meta import Object, fingerprint
from kuberth.objects.selectors import NodeSelector, selector_of
from kuberth.objects.storage import (
    CSIStorageCapacity,
    PersistentVolume,
    PersistentVolumeClaim,
)
from kuberth.pods.cache.lister import Index, Lister

NO_VOLUME = np.iinfo(np.intp).max

_SHAPES = 256


def reaching(required: NodeSelector | None, lister: Lister) -> Mask:
    """The nodes that a volume's node affinity allows.

    kube-scheduler matches it on labels alone, so a term with only fields always holds.
    """
    terms = required.node_selector_terms if required else ()
    if not any(term.match_fields for term in terms):
        return lister.labels.matching(required)
    written = (term for term in terms if term.match_expressions or term.match_fields)
    reach: Mask = np.any([lister.labels.passing(t.match_expressions) for t in written], axis=0)
    return reach


class AvailableVolumes(Index):
    """The volumes that no claim is bound to, numbered from the smallest.

    Volumes with the same node affinity form a site, of which only the best few need a look.
    """

    KINDS = PersistentVolume.GROUP_KIND, PersistentVolumeClaim.GROUP_KIND

    def __init__(self, lister: Lister) -> None:
        self._lister = lister
        spare = (v for v in lister.all(PersistentVolume) if not self._is_in_use(v))
        self._volumes = sorted(spare, key=lambda volume: (volume.size, volume.name))
        self._free = np.array([not volume.spec.claim_ref for volume in self._volumes], bool)
        self._reserved: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        self._numbers = {volume.name: number for number, volume in enumerate(self._volumes)}
        self._suiting = Recent[bytes, Mask](_SHAPES)

        sites: dict[NodeSelector | None, int] = {}
        self._site_of = np.zeros(len(self._volumes), np.intp)
        for number, spec in enumerate(volume.spec for volume in self._volumes):
            self._site_of[number] = sites.setdefault(spec.node_affinity.required, len(sites))
            if spec.claim_ref:
                self._reserved[spec.claim_ref.namespace, spec.claim_ref.name].append(number)
        reach = [np.flatnonzero(reaching(required, lister)) for required in sites]
        # Each pair of a site and a node that reaches it.
        self._sites = np.repeat(np.arange(len(sites)), np.array(list(map(len, reach)), np.intp))
        self._rows = np.concatenate([np.zeros(0, np.intp), *reach])

    def smallest(self, claim: PersistentVolumeClaim, earlier: Sequence[Rows]) -> Rows:
        """For each node, the smallest volume that it reaches and no earlier choice has taken."""
        suiting = self._suiting.recall(
            fingerprint((claim.spec, claim.class_name)),
            lambda: np.array([volume.can_serve(claim) for volume in self._volumes], bool),
        )
        choice = self._best(np.flatnonzero(suiting & self._free), earlier)
        reserved = self._reserved_for(claim)
        if reserved is None:
            return choice
        # A reserved volume is the only choice, unless the pod has named the claim before.
        spent = np.any([taken == reserved for taken in earlier], axis=0)
        return np.where(spent, choice, self._best(np.array([reserved]), earlier))

    def volume(self, number: int) -> PersistentVolume:
        """The latest version of a volume that `smallest` has chosen."""
        volume = self._volumes[number]
        return self._lister.get(PersistentVolume, volume.name) or volume

    def absorb(self, old: Object | None, new: Object | None) -> bool:
        """Follow a free volume that is reserved or released, and ignore those that are in use."""
        if isinstance(old, PersistentVolumeClaim):
            is_released = old.is_bound and not (isinstance(new, type(old)) and new.is_bound)
            return not (is_released and self._lister.get(PersistentVolume, old.spec.volume_name))
        number = self._numbers.get(old.name) if old else None
        if number is None:
            return not isinstance(new, PersistentVolume) or self._is_in_use(new)
        free = self._volumes[number]
        if not isinstance(new, PersistentVolume) or not _differs_only_in_claim(new, free):
            return False
        self._free[number] = not new.spec.claim_ref
        if (ref := new.spec.claim_ref) and number not in self._reserved[ref.namespace, ref.name]:
            self._reserved[ref.namespace, ref.name].append(number)
        return True

    def _best(self, numbers: Rows, earlier: Sequence[Rows]) -> Rows:
        choice = np.full(len(self._lister.nodes), NO_VOLUME)
        for _ in range(len(earlier) + 1 if len(numbers) else 0):
            best = np.full(len(self._volumes), NO_VOLUME)
            np.minimum.at(best, self._site_of[numbers], numbers)
            offers = best[self._sites]
            for taken in earlier:
                offers[offers == taken[self._rows]] = NO_VOLUME
            np.minimum.at(choice, self._rows, offers)
            numbers = numbers[numbers != best[self._site_of[numbers]]]
        return choice

    def _reserved_for(self, claim: PersistentVolumeClaim) -> int | None:
        for number in self._reserved.get((claim.namespace, claim.name), ()):
            volume = self.volume(number)
            is_offered = volume.class_name == (claim.class_name or "")
            if is_offered and volume.is_reserved_for(claim) and volume.can_serve(claim):
                return number
        return None

    def _is_in_use(self, volume: PersistentVolume) -> bool:
        ref = volume.spec.claim_ref
        claim = self._lister.get(PersistentVolumeClaim, ref.name, ref.namespace) if ref else None
        return claim is not None and claim.is_bound


def _differs_only_in_claim(volume: PersistentVolume, free: PersistentVolume) -> bool:
    unclaimed = replace(volume.spec, claim_ref=None), volume.status, volume.metadata
    return unclaimed == (free.spec, free.status, free.metadata)


class Capacities(Index):
    """The room for new volumes that drivers report."""

    KINDS = (CSIStorageCapacity.GROUP_KIND,)

    def __init__(self, lister: Lister) -> None:
        self._nodes = lister.nodes
        self._of_class: defaultdict[str, list[tuple[CSIStorageCapacity, Rows]]] = defaultdict(list)
        self._roomy = Recent[tuple[str, int], Mask](_SHAPES)
        for capacity in lister.all(CSIStorageCapacity):
            reach = lister.labels.passing(selector_of(capacity.node_topology).requirements)
            self._of_class[capacity.storage_class_name].append((capacity, np.flatnonzero(reach)))

    def holding(self, class_name: str, size: int) -> Mask:
        """The nodes that can have a new volume of this class and size."""

        def find() -> Mask:
            roomy = self._nodes.none.copy()
            for capacity, rows in self._of_class[class_name]:
                roomy[rows] |= capacity.holds(size)
            return roomy

        return self._roomy.recall((class_name, size), find)
