"""What the parts of the world generator share."""

import random

HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"
DRIVER_ZONES = ("topology.ebs.csi.aws.com/zone", "topology.gke.io/zone")
GPU = "example.com/gpu"

ZONES = ("a", "b", "c")
NAMESPACES = ("shop", "bank", "lab")


class Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def pick(self, *options):
        return self.choice(options)

    def maybe(self, probability, value):
        return value if self.chance(probability) else None

    def some(self, options, most, least=1):
        """A few distinct ones."""
        return self.sample(list(options), min(self.randint(least, most), len(options)))

    def several(self, make, most=2):
        """Usually one."""
        return [make() for _ in range(self.pick(1, self.randint(1, most)))]


def manifest(api_version, kind, name, namespace=None, meta=None, **body):
    """An object with a uid, as a stored one has. Fields that are None are left out."""
    uid = "-".join(filter(None, (kind.lower(), namespace, name)))
    metadata = {"name": name, "namespace": namespace, "uid": uid} | (meta or {})
    return pruned({"apiVersion": api_version, "kind": kind, "metadata": metadata} | body)


def reference(obj):
    """Names a controlling owner."""
    name = {key: obj["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "controller": True} | name


def pruned(value):
    if isinstance(value, dict):
        return {key: pruned(each) for key, each in value.items() if each is not None}
    return [pruned(each) for each in value] if isinstance(value, list) else value
