"""Manifests for tests, as plain data.

Keyword arguments that a builder does not name go into `spec`, under Kubernetes' own names.
Objects have a uid, so they are taken as stored, unless they are passed through `new`.
"""

import json

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"


def resource(api_version, kind, name, namespace=None, labels=None, meta=None, **fields):
    metadata = {"name": name, "uid": f"uid-{kind}-{namespace or ''}-{name}".lower()}
    metadata |= _given(namespace=namespace, labels=labels) | (meta or {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def new(manifest):
    """As its author wrote it: without a uid, so that it gets the API server's defaults."""
    return manifest | {"metadata": {k: v for k, v in manifest["metadata"].items() if k != "uid"}}


def node(
    name,
    cpu="4",
    memory="8Gi",
    *,
    zone=None,
    labels=None,
    offers=None,
    images=None,
    taints=(),
    **spec,
):
    """A taint is written `key=value:Effect`, and `images` gives each one's size in bytes."""
    labels = {HOSTNAME: name} | ({ZONE: zone} if zone else {}) | (labels or {})
    status = {
        "allocatable": {"cpu": cpu, "memory": memory, "pods": "110"} | (offers or {}),
        "images": [{"names": [image], "sizeBytes": n} for image, n in (images or {}).items()],
    }
    spec = {"taints": [_taint(text) for text in taints], **spec}
    return resource("v1", "Node", name, labels=labels, spec=spec, status=status)


def _taint(text):
    pair, _, effect = text.partition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}


def container(cpu=None, memory=None, *, name="main", image="app", asks=None, **fields):
    """`asks` holds extended resources, which need a limit too."""
    requests = _given(cpu=cpu, memory=memory) | (asks or {})
    resources = {"requests": requests} | _given(limits=asks)
    return {"name": name, "image": image, "resources": resources, **fields}


def pod_spec(cpu=None, memory=None, *, asks=None, on=None, claims=(), **spec):
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]
    containers = [container(cpu, memory, asks=asks)]
    return {"containers": containers} | _given(nodeName=on, volumes=volumes or None) | spec


def pod(name, cpu=None, memory=None, *, namespace="default", labels=None, meta=None, **spec):
    """Pending, unless it is `on` a node. It also takes `asks`, `claims` and `status`."""
    status = spec.pop("status", {})
    spec = pod_spec(cpu, memory, **spec)
    return resource("v1", "Pod", name, namespace, labels, meta, spec=spec, status=status)


def deployment(name, replicas, cpu=None, memory=None, *, namespace="default", **spec):
    """A new one, whose pods have the label `app=NAME`. `spec` is the pods'."""
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(cpu, memory, **spec)}
    spec = {"replicas": replicas, "selector": selector(app=name), "template": template}
    return new(resource("apps/v1", "Deployment", name, namespace, spec=spec))


def selector(**labels):
    return {"matchLabels": labels}


def node_term(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


def pod_term(key, app, **fields):
    return {"topologyKey": key, "labelSelector": selector(app=app), **fields}


def node_affinity(*required, preferred=()):
    """A value for `affinity`; join several with `|`. `preferred` holds pairs of weight and term."""
    terms = {"nodeSelectorTerms": list(required)} if required else None
    return _affinity("nodeAffinity", terms, preferred, "preference")


def near(*required, preferred=()):
    return _affinity("podAffinity", list(required), preferred, "podAffinityTerm")


def apart(*required, preferred=()):
    return _affinity("podAntiAffinity", list(required), preferred, "podAffinityTerm")


def _affinity(kind, required, preferred, term_field):
    weighted = [{"weight": weight, term_field: term} for weight, term in preferred]
    rules = _given(
        requiredDuringSchedulingIgnoredDuringExecution=required or None,
        preferredDuringSchedulingIgnoredDuringExecution=weighted or None,
    )
    return {kind: rules}


def spread(key, app, skew=1, when="DoNotSchedule", **fields):
    """One of `topologySpreadConstraints`."""
    return pod_term(key, app, maxSkew=skew, whenUnsatisfiable=when, **fields)


def service(app, namespace="default"):
    return resource("v1", "Service", app, namespace, spec={"selector": {"app": app}})


def budget(app, allowed, namespace="default", **status):
    spec = {"selector": selector(app=app), "maxUnavailable": allowed}
    status = {"disruptionsAllowed": allowed, **status}
    return resource("policy/v1", "PodDisruptionBudget", app, namespace, spec=spec, status=status)


def storage_class(name="disk", provisioner="csi.example.com", **fields):
    fields = {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer", **fields}
    return resource("storage.k8s.io/v1", "StorageClass", name, **fields)


def volume(name, size="1Gi", *, on=None, labels=None, **spec):
    """A free volume of the class `disk`, which only the node `on` reaches if one is given."""
    reach = on and {"required": {"nodeSelectorTerms": [node_term(HOSTNAME, "In", on)]}}
    spec = {
        "capacity": {"storage": size},
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "disk",
        "csi": {"driver": "csi.example.com", "volumeHandle": name},
        **_given(nodeAffinity=reach),
        **spec,
    }
    status = {"phase": "Bound" if "claimRef" in spec else "Available"}
    return resource("v1", "PersistentVolume", name, labels=labels, spec=spec, status=status)


def claim(name, size="1Gi", *, bound_to=None, namespace="default", meta=None, **spec):
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": size}},
        "storageClassName": "disk",
        **_given(volumeName=bound_to),
        **spec,
    }
    if bound_to:
        meta = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}} | (meta or {})
    status = {"phase": "Bound" if bound_to else "Pending"}
    kind = "PersistentVolumeClaim"
    return resource("v1", kind, name, namespace, meta=meta, spec=spec, status=status)


def config(*profiles, **fields):
    """A KubeSchedulerConfiguration."""
    head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return head | {"profiles": list(profiles)} | fields


def profile(name=None, args=None, **points):
    """`args` are by plugin, and `points` are such as `score=enable("ImageLocality")`."""
    plugin_config = [{"name": plugin, "args": given} for plugin, given in (args or {}).items()]
    return _given(schedulerName=name) | {"plugins": points, "pluginConfig": plugin_config}


def enable(*names, **weights):
    weighted = [{"name": name, "weight": weight} for name, weight in weights.items()]
    return {"enabled": [{"name": name} for name in names] + weighted}


def disable(*names):
    return {"disabled": [{"name": name} for name in names]}


def write(path, *manifests):
    """Save them as JSON documents, and return the path as an argument for a command."""
    path.write_text("\n".join(map(json.dumps, manifests)))
    return str(path)


def _given(**fields):
    return {name: value for name, value in fields.items() if value is not None}
