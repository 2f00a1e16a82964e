"""The storage that waiting claims can draw on, indexed by the nodes that reach it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from kuberth.framework.columns import Mask, Rows
from kuberth.framework.recent import Recent
from kuberth.objects.meta import fingerprint
from kuberth.objects.selectors import NodeSelector, selector_of
from kuberth.objects.storage import (
    ClaimReference,
    CSIStorageCapacity,
    PersistentVolume,
    PersistentVolumeClaim,
)
from kuberth.pods.cluster import Cluster
from kuberth.pods.nodes import NodeTable

NO_VOLUME = np.iinfo(np.intp).max

_SHAPES = 256


def reaching(required: NodeSelector | None, nodes: NodeTable) -> Mask:
    """kube-scheduler matches a volume's affinity on labels alone, so field terms always hold."""
    if required is None:
        return nodes.all
    reach = nodes.none.copy()
    for term in required.node_selector_terms:
        if term.match_expressions or term.match_fields:
            reach |= nodes.labels.passing(term.match_expressions)
    return reach


class Stock:
    """The volumes that no claim is bound to, numbered from the smallest.

    Volumes with the same node affinity form a site, of which only the best few need a look.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        spare = (v for v in cluster.world.all(PersistentVolume) if not self._is_in_use(v))
        self._volumes = sorted(spare, key=lambda volume: (volume.size, volume.name))
        self._free = np.array([not volume.spec.claim_ref for volume in self._volumes], bool)
        self._reserved: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        self._taken: list[tuple[int, PersistentVolume]] = []
        self._suiting = Recent[bytes, Mask](_SHAPES)

        sites: dict[NodeSelector | None, int] = {}
        self._site_of = np.zeros(len(self._volumes), np.intp)
        for number, spec in enumerate(volume.spec for volume in self._volumes):
            self._site_of[number] = sites.setdefault(spec.node_affinity.required, len(sites))
            if spec.claim_ref:
                self._reserved[spec.claim_ref.namespace, spec.claim_ref.name].append(number)
        reach = [np.flatnonzero(reaching(required, cluster.nodes)) for required in sites]
        # Each pair of a site and a node that reaches it.
        self._sites = np.repeat(np.arange(len(sites)), np.array(list(map(len, reach)), np.intp))
        self._rows = np.concatenate([np.zeros(0, np.intp), *reach])

    def smallest(self, claim: PersistentVolumeClaim, earlier: Sequence[Rows]) -> Rows:
        """For each node, the smallest volume that it reaches and no earlier choice has taken."""
        self._catch_up()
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

    def take(self, number: int, claim: PersistentVolumeClaim) -> None:
        self._catch_up()
        volume, meta = self._volumes[number], claim.metadata
        ref = ClaimReference(meta.namespace, meta.name, meta.uid)
        taken = replace(volume, spec=replace(volume.spec, claim_ref=ref))
        self._cluster.update(taken)
        self._taken.append((number, taken))
        self._free[number] = False
        self._reserved[meta.namespace, meta.name].append(number)

    def _best(self, numbers: Rows, earlier: Sequence[Rows]) -> Rows:
        choice = np.full(len(self._cluster.nodes), NO_VOLUME)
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
            volume = self._current(number)
            is_offered = volume.class_name == (claim.class_name or "")
            if is_offered and volume.is_reserved_for(claim) and volume.can_serve(claim):
                return number
        return None

    def _catch_up(self) -> None:
        """A trial that was undone has put the last volumes back."""
        while self._taken and self._current(self._taken[-1][0]) is not self._taken[-1][1]:
            number, _ = self._taken.pop()
            self._free[number] = not self._current(number).spec.claim_ref

    def _current(self, number: int) -> PersistentVolume:
        volume = self._volumes[number]
        return self._cluster.world.get(PersistentVolume, volume.name) or volume

    def _is_in_use(self, volume: PersistentVolume) -> bool:
        ref, world = volume.spec.claim_ref, self._cluster.world
        claim = world.get(PersistentVolumeClaim, ref.name, ref.namespace) if ref else None
        return claim is not None and claim.is_bound


class Capacities:
    """The room for new volumes that drivers report."""

    def __init__(self, cluster: Cluster) -> None:
        self._nodes = cluster.nodes
        self._of_class: defaultdict[str, list[tuple[CSIStorageCapacity, Rows]]] = defaultdict(list)
        self._roomy = Recent[tuple[str, int], Mask](_SHAPES)
        for capacity in cluster.world.all(CSIStorageCapacity):
            reach = self._nodes.labels.passing(selector_of(capacity.node_topology).requirements)
            self._of_class[capacity.storage_class_name].append((capacity, np.flatnonzero(reach)))

    def holding(self, class_name: str, size: int) -> Mask:
        def find() -> Mask:
            roomy = self._nodes.none.copy()
            for capacity, rows in self._of_class[class_name]:
                roomy[rows] |= capacity.holds(size)
            return roomy

        return self._roomy.recall((class_name, size), find)
