"""Some volumes cannot be shared: on one node, or with ReadWriteOncePod, at all."""

from collections.abc import Iterator, Sequence

import numpy as np

from kuberth.objects.disks import Disk
from kuberth.pods.catalog import PodInfo
from kuberth.pods.census import Measure
from kuberth.pods.cluster import Cluster
from kuberth.pods.plugins.claims import named_claims, not_found, refuse
from kuberth.pods.rules import Check, FilterPlugin, Rejection
from kuberth.pods.traits import Mark, Traits
from kuberth.pods.view import View

_EXCLUSIVE = ("gce_persistent_disk", "aws_elastic_block_store", "iscsi", "rbd")
_CLAIM_TAKEN = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
    "already in-use by another pod"
)


class Mounting(Measure, frozen=True):
    """Pods that mount this disk in a way that excludes ours."""

    source: str
    disk: Disk

    def of(self, traits: Traits) -> int:
        return any(source == self.source and self._clashes(disk) for source, disk in traits.disks)

    def leads(self) -> Sequence[Sequence[Mark]]:
        return [[("disk", self.source)]]

    def _clashes(self, other: Disk) -> bool:
        mine = self.disk
        if mine.read_only and other.read_only and self.source != "aws_elastic_block_store":
            return False
        if self.source == "rbd" and set(mine.monitors).isdisjoint(other.monitors):
            return False
        return (mine.identity, mine.pool) == (other.identity, other.pool)


class Claiming(Measure, frozen=True):
    namespace: str
    name: str

    def of(self, traits: Traits) -> int:
        volume = traits.claims.get(self.name) if traits.namespace == self.namespace else None
        return bool(volume and volume.persistent_volume_claim)

    def leads(self) -> Sequence[Sequence[Mark]]:
        return [[("claim", self.namespace, self.name)]]


class VolumeRestrictions(FilterPlugin):
    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> Sequence[Rejection] | Check:
        disks = [Mounting(*each) for each in pod.traits.disks if each[0] in _EXCLUSIVE]
        private = []
        for name, claim in named_claims(pod.traits, cluster):
            if claim is None:
                return refuse(cluster, not_found("persistentvolumeclaim", name))
            if "ReadWriteOncePod" in claim.spec.access_modes:
                private.append(Claiming(claim.namespace, name))

        def check(pod: PodInfo, view: View) -> Iterator[Rejection]:
            in_use = [claim for claim in private if view.cluster.census.tally(claim).total]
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
