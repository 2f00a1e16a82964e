"""Views of the in-tree volume sources, which both pods and PersistentVolumes can have."""

from msgspec import field

from kuberth.objects.meta import Fields


class Disk(Fields, frozen=True):
    """Any in-tree disk source. Each kind of source sets only the fields that it has."""

    read_only: bool = False
    pd_name: str = ""
    volume_id: str = field(default="", name="volumeID")
    disk_uri: str = field(default="", name="diskURI")
    iqn: str = ""
    monitors: tuple[str, ...] = ()
    pool: str = "rbd"
    image: str = ""

    @property
    def identity(self) -> str:
        """The name or ID that tells this disk from others of its kind."""
        return self.pd_name or self.volume_id or self.disk_uri or self.iqn or self.image


class DiskSources(Fields, frozen=True):
    """The in-tree sources of a volume, of which at most one is set."""

    gce_persistent_disk: Disk | None = None
    aws_elastic_block_store: Disk | None = None
    azure_disk: Disk | None = None
    cinder: Disk | None = None
    portworx_volume: Disk | None = None
    iscsi: Disk | None = None
    rbd: Disk | None = None

    def disk(self) -> tuple[str, Disk] | None:
        """Return the field name and value of the source that is set, or None."""
        for source in DiskSources.__struct_fields__:
            if (disk := getattr(self, source)) is not None:
                return source, disk
        return None
