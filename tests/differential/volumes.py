"""Random storage: classes, claims in every state, volumes, limits and capacities."""

from tests.differential import rules
from tests.differential.dice import HOST, OLD_ZONE, REGION, ZONE, ZONES, manifest, reference

STORAGE = "storage.k8s.io/v1"
DISK, EBS, GCE = "disk.example.com", "ebs.csi.aws.com", "pd.csi.storage.gke.io"
SIZES = ("1Gi", "2Gi", "5Gi", "5G", "10Gi")
MODES = ("ReadWriteOnce",) * 6 + ("ReadWriteMany", "ReadWriteOncePod")
PROVISIONERS = {
    "late": DISK,
    "zonal": DISK,
    "ebs": "kubernetes.io/aws-ebs",
    "local": "kubernetes.io/no-provisioner",
    "instant": DISK,
}


class Storage:
    """Hands out pod volumes, and gathers the objects that stand behind them."""

    def __init__(self, dice, nodes):
        self.dice, self.nodes = dice, nodes
        self.claims, self.volumes = [], []
        for _ in range(dice.randint(0, 12)):
            self._volume(dice.pick("local", "local", "local", "late"), dice.choice(MODES))

    def pod_volume(self, pod, name):
        dice, namespace = self.dice, pod["metadata"]["namespace"]
        if dice.chance(0.2):
            return {"name": name} | self._inline()
        if dice.chance(0.12):
            # Another's claim on a pod that holds room would make kube-scheduler fail every pod.
            may_clash = pod["metadata"]["name"].startswith("pending")
            owner = dice.maybe(0.9 if may_clash else 1, [reference(pod)])
            self._claim(f"{pod['metadata']['name']}-{name}", namespace, owner)
            template = {"spec": self._claim_spec("late", MODES[0])}
            return {"name": name, "ephemeral": {"volumeClaimTemplate": template}}
        nearby = (c["metadata"] for c in self.claims if c["metadata"]["namespace"] == namespace)
        # The API server refuses a pod that names the claim of its own ephemeral volume.
        known = [each for each in nearby if not each["name"].startswith(pod["metadata"]["name"])]
        if known and dice.chance(0.3):
            claim = dice.choice(known)["name"]
        else:
            self._claim(claim := f"{name}-of-{pod['metadata']['name']}", namespace)
        return {"name": name, "persistentVolumeClaim": {"claimName": claim}}

    def objects(self):
        dice = self.dice
        capacity = {"storageCapacity": dice.chance(0.5)}
        return [
            manifest(STORAGE, "CSIDriver", DISK, spec=capacity),
            *map(self._class, PROVISIONERS),
            *(self._csi_node(node) for node in self.nodes if dice.chance(0.85)),
            *(self._capacity(f"room-{n}") for n in range(dice.randint(0, 6))),
            *self.claims,
            *self.volumes,
            *map(self._attachment, dice.some(self.volumes, 3, least=0)),
        ]

    def _inline(self):
        dice = self.dice
        name, mode = dice.pick("one", "two"), {"readOnly": dice.chance(0.5)}
        iqn = f"iqn.2001-04.com.example:{name}"
        monitors = dice.some(["m1:6789", "m2:6789"], 2)
        return dice.pick(
            {"gcePersistentDisk": mode | {"pdName": name}},
            {"awsElasticBlockStore": mode | {"volumeID": f"vol-{name}"}},
            {"iscsi": mode | {"iqn": iqn, "lun": dice.pick(0, 1), "targetPortal": "portal:3260"}},
            {"rbd": mode | {"image": name, "monitors": monitors, "pool": dice.pick(None, "rbd")}},
            {"csi": {"driver": DISK}},
            {"emptyDir": {}},
        )

    def _claim_spec(self, storage_class, mode):
        return {
            "storageClassName": storage_class,
            "accessModes": [mode],
            "resources": {"requests": {"storage": self.dice.choice(SIZES[:-1])}},
            "volumeMode": self.dice.maybe(0.05, "Block"),
            "selector": self.dice.maybe(0.08, {"matchLabels": {"speed": "fast"}}),
        }

    def _claim(self, name, namespace, owners=None):
        dice = self.dice
        if dice.chance(0.02):
            return
        late = ("late", "zonal", "ebs", "local", "local")
        storage_class = dice.pick(*late * 6, "instant", "unknown", "")
        spec = self._claim_spec(storage_class, mode := dice.choice(MODES))
        meta = {"ownerReferences": owners, "annotations": {}}
        if dice.chance(0.01):
            meta |= {"deletionTimestamp": "2025-02-01T00:00:00Z", "finalizers": ["example.com/x"]}
        claim = manifest("v1", "PersistentVolumeClaim", name, namespace, meta, spec=spec)
        self.claims.append(claim)
        notes = claim["metadata"]["annotations"]
        if dice.chance(0.5):
            volume = self._volume(storage_class, mode, claim) if dice.chance(0.97) else "vanished"
            claim["spec"]["volumeName"] = volume
            claim["status"] = {"phase": "Bound" if dice.chance(0.98) else "Lost"}
            notes |= dice.maybe(0.98, {"pv.kubernetes.io/bind-completed": "yes"}) or {}
        elif dice.chance(0.12):
            notes["volume.kubernetes.io/selected-node"] = dice.choice(self.nodes)
        elif dice.chance(0.12):
            self._volume(storage_class, mode, claim)

    def _volume(self, storage_class, mode, claim=None):
        dice, name = self.dice, f"pv-{len(self.volumes)}"
        csi = {"csi": {"driver": dice.pick(DISK, DISK, EBS), "volumeHandle": f"vol-{name}"}}
        ebs = {"awsElasticBlockStore": {"volumeID": dice.pick("", "aws://a/") + f"vol-{name}"}}
        gce = {"gcePersistentDisk": {"pdName": name}}
        terms = dice.pick(
            [{"matchExpressions": [_among(HOST, dice.some(self.nodes, 2))]}],
            [{"matchExpressions": [_among(dice.pick(ZONE, ZONE, OLD_ZONE), dice.some(ZONES, 2))]}],
            dice.several(lambda: rules.node_term(dice, self.nodes)),
        )
        # Sizes differ, as kube-scheduler picks at random between volumes that are equally good.
        size = dice.pick(1, 2, 5, 10) * 1024 + len(self.volumes)
        spec = {
            "storageClassName": storage_class,
            "accessModes": [mode],
            "capacity": {"storage": f"{size}Mi"},
            "volumeMode": dice.maybe(0.05, "Block"),
            "nodeAffinity": dice.maybe(0.5, {"required": {"nodeSelectorTerms": terms}}),
            "claimRef": claim and {k: claim["metadata"][k] for k in ("namespace", "name", "uid")},
        } | dice.pick(csi, csi, csi, ebs, gce)
        # A disk in two GCE zones would need zone names that tell its region.
        zones = dice.some(ZONES, 1 if "gcePersistentDisk" in spec else 2)
        labels = {
            "speed": dice.maybe(0.5, "fast"),
            dice.pick(ZONE, OLD_ZONE): dice.maybe(0.2, "__".join(zones)),
            REGION: dice.maybe(0.05, dice.pick("north", "south")),
        }
        status = {"phase": "Bound" if claim else dice.pick(*["Available"] * 9, "Released")}
        self.volumes.append(
            manifest("v1", "PersistentVolume", name, None, {"labels": labels}, spec=spec)
            | {"status": status}
        )
        return name

    def _class(self, name):
        zones = {"key": ZONE, "values": self.dice.some(ZONES, 2)}
        return manifest(
            STORAGE,
            "StorageClass",
            name,
            provisioner=PROVISIONERS[name],
            volumeBindingMode="Immediate" if name == "instant" else "WaitForFirstConsumer",
            allowedTopologies=[{"matchLabelExpressions": [zones]}] if name == "zonal" else None,
        )

    def _csi_node(self, node):
        dice = self.dice
        drivers = [
            {"name": name, "nodeID": node, "allocatable": dice.maybe(0.9, {"count": count})}
            for name in (DISK, EBS, GCE)
            for count in [dice.pick(0, 1, 2, 2, 3, 5)]
            if dice.chance(0.8)
        ]
        migrated = "kubernetes.io/aws-ebs,kubernetes.io/gce-pd"
        notes = dice.maybe(0.7, {"storage.alpha.kubernetes.io/migrated-plugins": migrated})
        meta = {"annotations": notes}
        return manifest(STORAGE, "CSINode", node, None, meta, spec={"drivers": drivers})

    def _capacity(self, name):
        dice = self.dice
        return manifest(
            STORAGE,
            "CSIStorageCapacity",
            name,
            "shop",
            storageClassName=dice.pick("late", "zonal"),
            nodeTopology=rules.selector(dice, rules.NODE_LABELS),
            capacity=dice.maybe(0.9, dice.choice(SIZES)),
            maximumVolumeSize=dice.maybe(0.3, dice.choice(SIZES)),
        )

    def _attachment(self, volume):
        name = volume["metadata"]["name"]
        spec = {
            "attacher": volume["spec"].get("csi", {}).get("driver", EBS),
            "nodeName": self.dice.choice(self.nodes),
            "source": {"persistentVolumeName": name},
        }
        return manifest(STORAGE, "VolumeAttachment", name, spec=spec)


def _among(key, values):
    return {"key": key, "operator": "In", "values": values}
