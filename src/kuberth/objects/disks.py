"""Volume sources built into Kubernetes, which pods and persistent volumes both can name."""

from msgspec import field

from kuberth.objects.meta import Fields


class Disk(Fields, frozen=True):
    """One type for every source: each sets only the fields that identify its own disks."""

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
        return self.pd_name or self.volume_id or self.disk_uri or self.iqn or self.image


class DiskSources(Fields, frozen=True):
    gce_persistent_disk: Disk | None = None
    aws_elastic_block_store: Disk | None = None
    azure_disk: Disk | None = None
    cinder: Disk | None = None
    portworx_volume: Disk | None = None
    iscsi: Disk | None = None
    rbd: Disk | None = None

    def disk(self) -> tuple[str, Disk] | None:
        """The source that is set, by its field name."""
        for source in DiskSources.__struct_fields__:
            if (disk := getattr(self, source)) is not None:
                return source, disk
        return None
