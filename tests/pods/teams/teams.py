"""Manifests for pools and gangs. A node named `a1` is in the pool `a`."""

from tests import builders as b

POOL, GROUP, GPU = "resource.aibee.cn/pool", "scheduling.x-k8s.io/pod-group", "nvidia.com/gpu"


def pool(name, **spec):
    spec = {"nodeSelector": b.selector(team=name)} | spec
    return b.resource("resource.aibee.cn/v1alpha1", "Pool", name, spec=spec)


def node(name, cpu="4", **fields):
    return b.node(name, cpu, labels={"team": name[0]}, **fields)


def pod(name, home, cpu="4", *, gang=None, notes=None, meta=None, **spec):
    annotations = ({POOL: home} if home else {}) | (notes or {})
    labels = {GROUP: gang} if gang else None
    return b.pod(name, cpu, labels=labels, meta={"annotations": annotations} | (meta or {}), **spec)


def group(name, least):
    kind = "scheduling.x-k8s.io/v1alpha1", "PodGroup"
    return b.resource(*kind, name, "default", spec={"minMember": least})


def gang(name, size, home=None, cpu="4", least=None, on=(), **spec):
    nodes = [*on, *[None] * size]
    pods = [pod(f"{name}{n}", home, cpu, gang=name, on=nodes[n], **spec) for n in range(size)]
    return group(name, least or size), *pods


def native_group(name, least, key):
    spec = {
        "schedulingPolicy": {"gang": {"minCount": least}},
        "schedulingConstraints": {"topology": [{"key": key}]},
    }
    return b.resource("scheduling.k8s.io/v1alpha2", "PodGroup", name, "default", spec=spec)
