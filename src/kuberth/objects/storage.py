"""Views of PersistentVolumes, their claims, and the objects that storage drivers publish."""

from typing import ClassVar, Literal

from kuberth.objects.disks import DiskSources
from kuberth.objects.meta import Count, Fields, GroupKind, Name, Object
from kuberth.objects.pod import Resources
from kuberth.objects.quantity import Quantity, ResourceList, check_amounts, milli, whole
from kuberth.objects.selectors import LabelSelector, NodeSelector, selector_of

BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
_LEGACY_CLASS = "volume.beta.kubernetes.io/storage-class"
_GROUP = "storage.k8s.io"

AccessMode = Literal["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"]
VolumeMode = Literal["Filesystem", "Block"]


class Phase(Fields, frozen=True):
    """The status of a claim or a volume, of which only the phase is read."""

    phase: str = ""


class ClaimSpec(Fields, frozen=True):
    """A PersistentVolumeClaim's spec."""

    access_modes: tuple[AccessMode, ...] = ()
    resources: Resources = Resources()
    selector: LabelSelector | None = None
    storage_class_name: str | None = None
    volume_name: str = ""
    volume_mode: VolumeMode = "Filesystem"
    volume_attributes_class_name: str = ""


class PersistentVolumeClaim(Object, frozen=True):
    """A PersistentVolumeClaim."""

    GROUP_KIND: ClassVar = GroupKind("", "PersistentVolumeClaim")

    spec: ClaimSpec = ClaimSpec()
    status: Phase = Phase()

    @property
    def class_name(self) -> str | None:
        """The claim's StorageClass. None asks for the default class, and "" for no class."""
        return self.metadata.annotations.get(_LEGACY_CLASS, self.spec.storage_class_name)

    @property
    def size(self) -> int:
        """The storage that the claim requests, in bytes."""
        return whole(milli(self.spec.resources.requests.get("storage", 0)))

    @property
    def is_bound(self) -> bool:
        """Whether the claim names a volume and the controller has completed the binding."""
        return bool(self.spec.volume_name) and BIND_COMPLETED in self.metadata.annotations


class ClaimReference(Fields, frozen=True):
    """A volume's `claimRef`: the claim that it is bound to or reserved for."""

    namespace: str = ""
    name: str = ""
    uid: str = ""


class CsiSource(Fields, frozen=True):
    driver: str = ""
    volume_handle: str = ""


class VolumeNodeAffinity(Fields, frozen=True):
    required: NodeSelector | None = None


class VolumeSpec(DiskSources, frozen=True):
    """A PersistentVolume's spec."""

    capacity: ResourceList = {}
    access_modes: tuple[AccessMode, ...] = ()
    claim_ref: ClaimReference | None = None
    storage_class_name: str = ""
    volume_mode: VolumeMode = "Filesystem"
    volume_attributes_class_name: str = ""
    node_affinity: VolumeNodeAffinity = VolumeNodeAffinity()
    csi: CsiSource | None = None

    def __post_init__(self) -> None:
        check_amounts("capacity", self.capacity)


class PersistentVolume(Object, frozen=True):
    """A PersistentVolume."""

    GROUP_KIND: ClassVar = GroupKind("", "PersistentVolume")
    NAMESPACED: ClassVar = False

    spec: VolumeSpec = VolumeSpec()
    status: Phase = Phase()

    @property
    def class_name(self) -> str:
        return self.metadata.annotations.get(_LEGACY_CLASS, self.spec.storage_class_name)

    @property
    def size(self) -> int:
        """The volume's capacity in bytes."""
        return whole(milli(self.spec.capacity.get("storage", 0)))

    def is_reserved_for(self, claim: PersistentVolumeClaim) -> bool:
        """Return whether the volume's `claimRef` names this claim."""
        ref = self.spec.claim_ref
        return (
            ref is not None
            and (ref.namespace, ref.name) == (claim.namespace, claim.name)
            and ref.uid in ("", claim.metadata.uid)
        )

    def can_serve(self, claim: PersistentVolumeClaim) -> bool:
        """Return whether the claim may bind to this volume, leaving node affinity aside."""
        mine, wanted = self.spec, claim.spec
        if (
            self.size < claim.size
            or mine.volume_mode != wanted.volume_mode
            or mine.volume_attributes_class_name != wanted.volume_attributes_class_name
            or self.metadata.deletion_timestamp
        ):
            return False
        if mine.claim_ref:
            return self.is_reserved_for(claim)
        return (
            self.status.phase == "Available"
            and self.class_name == (claim.class_name or "")
            and set(wanted.access_modes) <= set(mine.access_modes)
            and (not wanted.selector or selector_of(wanted.selector).matches(self.metadata.labels))
        )


class TopologyRequirement(Fields, frozen=True):
    key: Name
    values: tuple[str, ...] = ()


class TopologyTerm(Fields, frozen=True):
    """One of a StorageClass's `allowedTopologies`."""

    match_label_expressions: tuple[TopologyRequirement, ...] = ()


class StorageClass(Object, frozen=True):
    """A StorageClass."""

    GROUP_KIND: ClassVar = GroupKind(_GROUP, "StorageClass")
    NAMESPACED: ClassVar = False

    provisioner: str = ""
    volume_binding_mode: Literal["Immediate", "WaitForFirstConsumer"] = "Immediate"
    allowed_topologies: tuple[TopologyTerm, ...] = ()

    @property
    def binds_late(self) -> bool:
        """Whether its claims stay unbound until a pod that uses them is scheduled."""
        return self.volume_binding_mode == "WaitForFirstConsumer"

    @property
    def provisions(self) -> bool:
        """Whether it creates volumes on demand."""
        return self.provisioner not in ("", NO_PROVISIONER)


class VolumeLimit(Fields, frozen=True):
    count: Count | None = None


class CsiNodeDriver(Fields, frozen=True):
    name: str = ""
    allocatable: VolumeLimit = VolumeLimit()


class CsiNodeSpec(Fields, frozen=True):
    drivers: tuple[CsiNodeDriver, ...] = ()


class CSINode(Object, frozen=True):
    """A CSINode: how many volumes of each driver the node of the same name can attach."""

    GROUP_KIND: ClassVar = GroupKind(_GROUP, "CSINode")
    NAMESPACED: ClassVar = False

    spec: CsiNodeSpec = CsiNodeSpec()


class CsiDriverSpec(Fields, frozen=True):
    attach_required: bool = True
    storage_capacity: bool = False


class CSIDriver(Object, frozen=True):
    """A CSIDriver, which says whether its volumes are attached, and their capacity is checked."""

    GROUP_KIND: ClassVar = GroupKind(_GROUP, "CSIDriver")
    NAMESPACED: ClassVar = False

    spec: CsiDriverSpec = CsiDriverSpec()


class CSIStorageCapacity(Object, frozen=True):
    """The storage that one StorageClass has left for the nodes in `node_topology`."""

    GROUP_KIND: ClassVar = GroupKind(_GROUP, "CSIStorageCapacity")

    storage_class_name: str = ""
    node_topology: LabelSelector | None = None
    capacity: Quantity | None = None
    maximum_volume_size: Quantity | None = None

    def __post_init__(self) -> None:
        sizes = {"capacity": self.capacity, "maximumVolumeSize": self.maximum_volume_size}
        for name, size in sizes.items():
            check_amounts(name, {"storage": size or 0})

    def holds(self, size: int) -> bool:
        """Return whether a volume of this many bytes can be provisioned here."""
        limit = self.capacity if self.maximum_volume_size is None else self.maximum_volume_size
        return limit is not None and whole(milli(limit)) >= size


class AttachmentSource(Fields, frozen=True):
    persistent_volume_name: str = ""


class AttachmentSpec(Fields, frozen=True):
    attacher: str = ""
    node_name: str = ""
    source: AttachmentSource = AttachmentSource()


class VolumeAttachment(Object, frozen=True):
    """A VolumeAttachment, which counts against a node's limit even without a pod."""

    GROUP_KIND: ClassVar = GroupKind(_GROUP, "VolumeAttachment")
    NAMESPACED: ClassVar = False

    spec: AttachmentSpec = AttachmentSpec()
