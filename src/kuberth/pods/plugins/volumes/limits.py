"""A storage driver attaches only so many volumes to a node."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from kuberth.framework.columns import Column, Mask, count
from kuberth.objects.meta import Object
from kuberth.objects.storage import (
    CSINode,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
    VolumeAttachment,
)
from kuberth.pods.cache.lister import Index, Lister
from kuberth.pods.cache.matchers import PodMatcher
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.cache.view import View
from kuberth.pods.framework.plugin import FilterRule
from kuberth.pods.framework.status import Rejection
from kuberth.pods.plugins.volumes.claims import CLAIM_KINDS, Storage, VolumePlugin, storage_of
from kuberth.pods.plugins.volumes.migration import DRIVER_OF, driver_and_handle

Handles = dict[str, set[str]]
"""The handles of some volumes, by CSI driver."""

_KINDS = (*CLAIM_KINDS, CSINode.GROUP_KIND, VolumeAttachment.GROUP_KIND)


class NodeVolumeLimits(VolumePlugin):
    KINDS = _KINDS
    COUNTS_PODS = True

    def prepare_filter(self, wanted: Storage, lister: Lister) -> FilterRule:
        by_driver = _handles(wanted, lister)

        def check(requests: PodRequests, view: View) -> Iterator[Rejection]:
            attached = lister.index(_AttachedVolumes)
            for driver, handles in by_driver.items():
                if attached.may_overflow(driver, len(handles), view):
                    yield Rejection(
                        attached.overflows(driver, handles, view),
                        "node(s) exceed max volume count",
                        f"can attach no more volumes of {driver}",
                    )

        return check if by_driver else ()

    def couples_nodes(self, wanted: Storage) -> bool:
        return False


def _handles(pod: Storage, lister: Lister) -> Handles:
    """The volumes that a pod needs attached, counting those that are yet to be provisioned."""
    claims = (lister.get(PersistentVolumeClaim, name, pod.namespace) for name, _ in pod.claims)
    found = [*map(driver_and_handle, pod.disks), *(_behind(c, lister) for c in claims if c)]
    handles: Handles = {}
    for driver, handle in filter(None, found):
        handles.setdefault(driver, set()).add(handle)
    return handles


def _behind(claim: PersistentVolumeClaim, lister: Lister) -> tuple[str, str] | None:
    if volume := lister.get(PersistentVolume, claim.spec.volume_name):
        csi = volume.spec.csi
        return (csi.driver, csi.volume_handle) if csi else driver_and_handle(volume.spec.disk())
    if storage_class := lister.get(StorageClass, claim.class_name or ""):
        driver = DRIVER_OF.get(storage_class.provisioner, storage_class.provisioner)
        return driver, f"to be provisioned for {claim.key}"
    return None


class _AnyVolume(PodMatcher, frozen=True):
    """A pod's claims and disks. It is an upper bound on the volumes that the pod attaches."""

    def count(self, pod: PodSignature) -> int:
        return len(pod.claims) + len(pod.disks)


class _AttachedVolumes(Index):
    """How many distinct volumes each driver has on each node, and how many it may have."""

    KINDS = _KINDS

    def __init__(self, lister: Lister) -> None:
        self._lister = lister
        size = len(lister.nodes)
        self.limits = defaultdict[str, Column](lambda: np.full(size, np.inf))
        self._counts = defaultdict[str, Column](lambda: np.zeros(size))
        self._attachments = defaultdict[int, dict[str, VolumeAttachment]](dict)
        self._attachment_counts = np.zeros(size)
        self._users: list[list[PodSignature]] = [[] for _ in range(size)]
        """For each node, its pods with storage when it was last counted."""
        self._handles: dict[PodSignature, Handles] = {}
        self._rows_with = defaultdict[object, set[int]](set)
        """The nodes that have had a claim, a volume or a handle. It may name too many."""
        self._outdated: set[int] = set()
        self._clock = -1
        for each in (*lister.all(CSINode), *lister.all(VolumeAttachment)):
            self.absorb(None, each)

    def absorb(self, old: Object | None, new: Object | None) -> bool:
        row_of = self._lister.nodes.row
        for obj, is_new in (old, False), (new, True):
            if isinstance(obj, CSINode) and obj.name in row_of:
                for driver in obj.spec.drivers:
                    if (limit := driver.allocatable.count) is not None:
                        self.limits[driver.name][row_of[obj.name]] = limit if is_new else np.inf
            elif isinstance(obj, VolumeAttachment) and obj.spec.node_name in row_of:
                self._outdated.add(row := row_of[obj.spec.node_name])
                self._attachments[row].pop(obj.name, None)
                if is_new:
                    self._attachments[row][obj.name] = obj
                self._attachment_counts[row] = len(self._attachments[row])
            elif isinstance(obj, PersistentVolumeClaim | PersistentVolume):
                self._outdated.update(self._rows_with.pop(obj.key, ()))
                self._handles.clear()
        return not isinstance(old or new, StorageClass)

    def may_overflow(self, driver: str, more: int, view: View) -> bool:
        """False if no node can be near the driver's limit, which is the usual case."""
        if driver not in self.limits or view.overlays:
            return driver in self.limits
        most = view.counts[_AnyVolume()].on_node.column() + self._attachment_counts
        return bool(count(most > self.limits[driver] - more))

    def overflows(self, driver: str, handles: set[str], view: View) -> Mask:
        """The nodes on which these further volumes would exceed the driver's limit."""
        self._catch_up(view.as_it_is())
        # This bound is exact unless the node has one of the volumes, or an overlay bears on it.
        most, limit = self._counts[driver] + len(handles), self.limits[driver]
        shifts = [overlay.shift(_AnyVolume()) for overlay in view.overlays]
        over: Mask = sum(map(np.abs, shifts), most) > limit
        if count(over):
            unsure = view.nodes.mask(r for h in handles for r in self._rows_with.get((h,), ()))
            for shift in shifts:
                unsure |= np.not_equal(shift, 0)
            for row in np.flatnonzero(over & unsure).tolist():
                in_use = self._used_by([pod.signature for pod in view.pods_on(row)])[driver]
                new = len(handles - in_use)
                over[row] = new and len(in_use | self._attached(row)[driver]) + new > limit[row]
        return over

    def _catch_up(self, view: View) -> None:
        changed = (view.changed_at > self._clock).nonzero()[0].tolist()
        for row in self._outdated.union(changed):
            users = [its for pod in view.pods_on(row) if (its := pod.signature).claims or its.disks]
            if users != self._users[row] or row in self._outdated:
                self._users[row] = users
                self._count(row, users)
        self._clock, self._outdated = view.clock, set()

    def _count(self, row: int, users: list[PodSignature]) -> None:
        in_use, attached = self._used_by(users), self._attached(row)
        for driver in {*self._counts, *in_use, *attached}:
            self._counts[driver][row] = len(in_use[driver] | attached[driver])
        keys: list[object] = [(handle,) for handles in in_use.values() for handle in handles]
        keys += [a.spec.source.persistent_volume_name for a in self._attachments[row].values()]
        for namespace, name in ((pod.namespace, name) for pod in users for name in pod.claims):
            claim = self._lister.get(PersistentVolumeClaim, name, namespace)
            keys += [f"{namespace}/{name}", claim and claim.spec.volume_name]
        for key in filter(None, keys):
            self._rows_with[key].add(row)

    def _used_by(self, pods: list[PodSignature]) -> defaultdict[str, set[str]]:
        in_use = defaultdict[str, set[str]](set)
        for pod in pods:
            if pod not in self._handles:
                storage = storage_of(pod)
                self._handles[pod] = _handles(storage, self._lister) if storage else {}
            for driver, handles in self._handles[pod].items():
                in_use[driver] |= handles
        return in_use

    def _attached(self, row: int) -> defaultdict[str, set[str]]:
        """The volumes that VolumeAttachments keep on a node, whether or not a pod uses them."""
        attached = defaultdict[str, set[str]](set)
        for spec in (each.spec for each in self._attachments[row].values()):
            volume = self._lister.get(PersistentVolume, spec.source.persistent_volume_name)
            if volume and volume.spec.csi:
                attached[spec.attacher].add(volume.spec.csi.volume_handle)
        return attached
