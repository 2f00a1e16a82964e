"""A storage driver attaches only so many volumes to a node."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from kuberth.framework.columns import Mask
from kuberth.framework.recent import Recent
from kuberth.objects.storage import (
    CSINode,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
    VolumeAttachment,
)
from kuberth.pods.catalog import PodInfo
from kuberth.pods.census import Measure
from kuberth.pods.cluster import Cluster
from kuberth.pods.plugins.migration import DRIVER_OF, driver_and_handle
from kuberth.pods.rules import Check, FilterPlugin, Rejection
from kuberth.pods.traits import ANY_POD, Mark, Traits
from kuberth.pods.view import View


class NodeVolumeLimits(FilterPlugin):
    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> Sequence[Rejection] | Check:
        if not pod.traits.claims and not pod.traits.disks:
            return ()
        volumes = cluster.derived(Volumes)
        wanted = [
            (volumes.drivers[d], h) for d, h in volumes.of(pod.traits).items() if d in volumes
        ]

        def check(pod: PodInfo, view: View) -> Iterator[Rejection]:
            for driver, handles in wanted:
                yield Rejection(
                    driver.overflows(handles, view),
                    "node(s) exceed max volume count",
                    f"can attach no more volumes of {driver.name}",
                )

        return check if wanted else ()


class Volumes:
    """Which volumes each pod needs attached, and the drivers that have a limit somewhere."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.drivers: dict[str, Driver] = {}
        self._of = Recent[Traits, dict[str, set[str]]](1 << 16)
        world, row_of = cluster.world, cluster.nodes.row
        for node in world.all(CSINode):
            for driver in node.spec.drivers if node.name in row_of else ():
                if driver.allocatable.count is not None:
                    if driver.name not in self.drivers:
                        self.drivers[driver.name] = Driver(driver.name, self)
                    self.drivers[driver.name].limit[row_of[node.name]] = driver.allocatable.count
        for spec in (attachment.spec for attachment in world.all(VolumeAttachment)):
            volume = world.get(PersistentVolume, spec.source.persistent_volume_name)
            if volume and volume.spec.csi and spec.attacher in self and spec.node_name in row_of:
                attached = self.drivers[spec.attacher].attached[row_of[spec.node_name]]
                attached.add(volume.spec.csi.volume_handle)

    def __contains__(self, driver: str) -> bool:
        return driver in self.drivers

    def of(self, traits: Traits) -> dict[str, set[str]]:
        """The handles of the pod's volumes, by driver."""
        if not traits.claims and not traits.disks:
            return {}
        return self._of.recall(traits, lambda: self._resolve(traits))

    def _resolve(self, traits: Traits) -> dict[str, set[str]]:
        world = self.cluster.world
        claims = (
            world.get(PersistentVolumeClaim, name, traits.namespace) for name in traits.claims
        )
        found = [*map(driver_and_handle, traits.disks), *map(self._behind, filter(None, claims))]
        handles = defaultdict(set)
        for driver, handle in filter(None, found):
            handles[driver].add(handle)
        return dict(handles)

    def _behind(self, claim: PersistentVolumeClaim) -> tuple[str, str] | None:
        world = self.cluster.world
        if volume := world.get(PersistentVolume, claim.spec.volume_name):
            csi = volume.spec.csi
            return (csi.driver, csi.volume_handle) if csi else driver_and_handle(volume.spec.disk())
        if storage_class := world.get(StorageClass, claim.class_name or ""):
            driver = DRIVER_OF.get(storage_class.provisioner, storage_class.provisioner)
            return driver, f"to be provisioned for {claim.key}"
        return None


class Attaching(Measure, frozen=True):
    """A pod's volumes of one driver. Pods may share them, so the sum is only an upper bound."""

    driver: "Driver"

    def of(self, traits: Traits) -> int:
        return len(self.driver.volumes.of(traits).get(self.driver.name, ()))

    def leads(self) -> Sequence[Sequence[Mark]]:
        return [[ANY_POD]]


class Driver:
    """How many distinct volumes one driver has on each node."""

    def __init__(self, name: str, volumes: Volumes) -> None:
        size = len(volumes.cluster.nodes)
        self.name = name
        self.volumes = volumes
        self.limit = np.full(size, np.inf)
        self.attached: defaultdict[int, set[str]] = defaultdict(set)
        self._in_use: list[set[str]] = [set() for _ in range(size)]
        self._rows_using: defaultdict[str, set[int]] = defaultdict(set)
        self._count = np.zeros(size)
        self._clock = -1

    def overflows(self, handles: set[str], view: View) -> Mask:
        self._catch_up(view.cluster)
        # This bound is exact unless the node shares our volumes, or a supposition bears on it.
        most = self._count + len(handles)
        unsure = view.nodes.mask(row for h in handles for row in self._rows_using.get(h, ()))
        for shift in (each.shift(Attaching(self)) for each in view.suppositions):
            most += np.abs(shift)
            unsure |= np.not_equal(shift, 0)
        over: Mask = most > self.limit
        for row in np.flatnonzero(over & unsure).tolist():
            in_use = self._used_by(view.pods_on(row))
            new = len(handles - in_use)
            over[row] = new and len(in_use | self.attached[row]) + new > self.limit[row]
        return over

    def _used_by(self, pods: Iterable[PodInfo]) -> set[str]:
        return set[str]().union(*(self.volumes.of(pod.traits).get(self.name, ()) for pod in pods))

    def _catch_up(self, cluster: Cluster) -> None:
        for row in cluster.changed_since(self._clock).tolist():
            before, now = self._in_use[row], self._used_by(cluster.pods_on[row])
            for handle in before - now:
                self._rows_using[handle].remove(row)
            for handle in now - before:
                self._rows_using[handle].add(row)
            self._in_use[row] = now
            self._count[row] = len(now | self.attached[row])
        self._clock = cluster.clock
