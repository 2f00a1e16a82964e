"""Volume sources built into Kubernetes that a CSI driver has taken over."""

from collections import defaultdict
from typing import NamedTuple

from msgspec.structs import replace

from kuberth.framework.columns import Mask
from kuberth.objects.disks import Disk
from kuberth.objects.node import OLD_REGION, OLD_ZONE, REGION, ZONE
from kuberth.objects.selectors import NodeRequirement, NodeSelector, NodeSelectorTerm
from kuberth.objects.storage import CSINode, PersistentVolume
from kuberth.pods.cache.lister import Index, Lister

_MIGRATED_PLUGINS = "storage.alpha.kubernetes.io/migrated-plugins"


class _Migration(NamedTuple):
    provisioner: str
    driver: str
    zone_label: str | None = None
    """The driver's own, if it stands in for the standard ones."""


_MIGRATIONS = {
    "aws_elastic_block_store": _Migration(
        "kubernetes.io/aws-ebs", "ebs.csi.aws.com", "topology.ebs.csi.aws.com/zone"
    ),
    "gce_persistent_disk": _Migration(
        "kubernetes.io/gce-pd", "pd.csi.storage.gke.io", "topology.gke.io/zone"
    ),
    "cinder": _Migration(
        "kubernetes.io/cinder", "cinder.csi.openstack.org", "topology.cinder.csi.openstack.org/zone"
    ),
    "azure_disk": _Migration("kubernetes.io/azure-disk", "disk.csi.azure.com"),
    "portworx_volume": _Migration("kubernetes.io/portworx-volume", "pxd.portworx.com"),
}
DRIVER_OF = {each.provisioner: each.driver for each in _MIGRATIONS.values()}


def driver_and_handle(source: tuple[str, Disk] | None) -> tuple[str, str] | None:
    """The CSI driver and volume handle that a built-in volume source translates to."""
    if source is None or source[0] not in _MIGRATIONS:
        return None
    # An EBS volume is written either as vol-1 or as aws://zone/vol-1.
    identity = source[1].identity
    handle = identity.rpartition("/")[2] if identity.startswith("aws://") else identity
    return _MIGRATIONS[source[0]].driver, handle


def affinities(volume: PersistentVolume, lister: Lister) -> list[tuple[Mask, NodeSelector | None]]:
    """What a bound volume requires of the nodes that have migrated its source, and of the rest."""
    source, written = volume.spec.disk(), volume.spec.node_affinity.required
    migration = _MIGRATIONS.get(source[0]) if source else None
    if migration is None or migration.zone_label is None:
        return [(lister.nodes.all, written)]
    migrated = lister.index(_MigratedNodes).nodes[migration.provisioner]
    return [(~migrated, written), (migrated, _for_driver(volume, migration.zone_label))]


class _MigratedNodes(Index):
    """For each built-in provisioner, the nodes on which a CSI driver has taken it over."""

    KINDS = (CSINode.GROUP_KIND,)

    def __init__(self, lister: Lister) -> None:
        names = defaultdict(list)
        for node in lister.all(CSINode):
            for provisioner in node.metadata.annotations.get(_MIGRATED_PLUGINS, "").split(","):
                names[provisioner].append(node.name)
        self.nodes = {each: lister.nodes.named(names[each]) for each in DRIVER_OF}


def _for_driver(volume: PersistentVolume, zone_label: str) -> NodeSelector | None:
    """The volume's zones, from its affinity or else its labels, under the driver's label."""
    written, labels = volume.spec.node_affinity.required, volume.metadata.labels
    terms = written.node_selector_terms if written else (NodeSelectorTerm(),)
    expressions = [each for term in terms for each in term.match_expressions]
    places = ({each.key for each in expressions}, labels)
    key = next((key for place in places for key in (ZONE, OLD_ZONE) if key in place), None)
    if key is None:
        return written

    renamed = {OLD_REGION: REGION} if key == OLD_ZONE else {}
    added = []
    if any(each.key == key and each.values for each in expressions):
        renamed[key] = zone_label
    elif zones := tuple(filter(None, labels.get(key, "").split("__"))):
        added.append(NodeRequirement(zone_label, "In", zones))
    elif written is None:
        return None

    def translated(term: NodeSelectorTerm) -> NodeSelectorTerm:
        kept = (replace(e, key=renamed.get(e.key, e.key)) for e in term.match_expressions)
        return replace(term, match_expressions=(*kept, *added))

    return NodeSelector(tuple(map(translated, terms)))
