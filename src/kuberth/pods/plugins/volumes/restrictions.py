"""Some volumes cannot be shared: on one node, or with ReadWriteOncePod, at all."""

from collections.abc import Iterator

import numpy as np

from kuberth.objects.disks import Disk
from kuberth.objects.storage import PersistentVolumeClaim
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.matchers import Lookups, PodMatcher
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.cache.view import View
from kuberth.pods.framework.plugin import FilterRule
from kuberth.pods.framework.status import Rejection
from kuberth.pods.plugins.volumes.claims import Storage, VolumePlugin, not_found, refuse

_EXCLUSIVE = ("gce_persistent_disk", "aws_elastic_block_store", "iscsi", "rbd")
_CLAIM_TAKEN = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
    "already in-use by another pod"
)


class Mounting(PodMatcher, frozen=True):
    """Pods that mount this disk in a way that excludes ours."""

    source: str
    disk: Disk

    def count(self, pod: PodSignature) -> int:
        return any(source == self.source and self._clashes(disk) for source, disk in pod.disks)

    def lookups(self) -> Lookups:
        return [[("disk", self.source)]]

    def _clashes(self, other: Disk) -> bool:
        mine = self.disk
        if mine.read_only and other.read_only and self.source != "aws_elastic_block_store":
            return False
        if self.source == "rbd" and set(mine.monitors).isdisjoint(other.monitors):
            return False
        return (mine.identity, mine.pool) == (other.identity, other.pool)


class Claiming(PodMatcher, frozen=True):
    """The pods that name this claim."""

    namespace: str
    name: str

    def count(self, pod: PodSignature) -> int:
        volume = pod.claims.get(self.name) if pod.namespace == self.namespace else None
        return bool(volume and volume.persistent_volume_claim)

    def lookups(self) -> Lookups:
        return [[("claim", self.namespace, self.name)]]


class VolumeRestrictions(VolumePlugin):
    KINDS = (PersistentVolumeClaim.GROUP_KIND,)
    COUNTS_PODS = True

    def prepare_filter(self, wanted: Storage, lister: Lister) -> FilterRule:
        disks = [Mounting(*each) for each in wanted.disks if each[0] in _EXCLUSIVE]
        private = []
        for name, claim in wanted.named_claims(lister):
            if claim is None:
                return refuse(lister, not_found("persistentvolumeclaim", name))
            if "ReadWriteOncePod" in claim.spec.access_modes:
                private.append(Claiming(claim.namespace, name))

        def check(requests: PodRequests, view: View) -> Iterator[Rejection]:
            in_use = [claim for claim in private if view.counts[claim].total]
            if not disks and not in_use:
                return  # kube-scheduler skips the plugin then, and so overlooks nominated pods.
            for each in disks:
                detail = f"has the disk {each.disk.identity} in use"
                yield Rejection(view.count(each) > 0, "node(s) had no available disk", detail)
            if private:
                # kube-scheduler keeps one count for all the claims, and expects one user of each.
                users = len(in_use) + sum(map(view.shift, private))
                detail = f"another pod uses the claim {(in_use or private)[0].name}"
                yield Rejection(np.greater(users, 0) & view.nodes.all, _CLAIM_TAKEN, detail)

        return check if disks or private else ()
