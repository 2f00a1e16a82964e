"""Manifests of classes, slices and claims, with every field at a test's disposal."""

from tests.builders import pod, resource

API = "resource.k8s.io/v1"
DRIVER = "gpu.example.com"
ATTRIBUTES = f"device.attributes['{DRIVER}']"
_TYPES = {int: "int", bool: "bool", str: "string"}


def cel(*expressions):
    return [{"cel": {"expression": each}} for each in expressions]


def device_class(name="gpu", *expressions, **spec):
    return resource(API, "DeviceClass", name, spec={"selectors": cel(*expressions), **spec})


def device(fields=None, **attributes):
    typed = {k: v if isinstance(v, dict) else {_TYPES[type(v)]: v} for k, v in attributes.items()}
    return {"attributes": typed, **(fields or {})}


def publish(pool, *devices, name=None, generation=1, slices=1, first=0, **spec):
    """A slice for the node named as its pool, unless `spec` selects nodes in another way."""
    is_local = not spec.keys() & {"allNodes", "nodeSelector", "perDeviceNodeSelection"}
    spec = {
        "driver": DRIVER,
        "pool": {"name": pool, "generation": generation, "resourceSliceCount": slices},
        "devices": [{"name": f"d{n}", **each} for n, each in enumerate(devices, first)],
        **({"nodeName": pool} if is_local else {}),
        **spec,
    }
    return resource(API, "ResourceSlice", name or pool, spec=spec)


def ask(count=1, *expressions, **fields):
    """The body of a request or a subrequest. A count of 0 asks for all devices."""
    amount = {"count": count} if count else {"allocationMode": "All"}
    return {"deviceClassName": "gpu", "selectors": cel(*expressions), **amount, **fields}


def device_claim(name, *asks, status=None, **devices):
    """Its requests are r0, r1 and so on. A list stands for `firstAvailable`, of s0, s1..."""
    requests = [
        {"name": f"r{n}", "exactly": each}
        if isinstance(each, dict)
        else {
            "name": f"r{n}",
            "firstAvailable": [{"name": f"s{i}", **s} for i, s in enumerate(each)],
        }
        for n, each in enumerate(asks)
    ]
    spec = {"devices": {"requests": requests, **devices}}
    return resource(API, "ResourceClaim", name, "default", spec=spec, status=status or {})


def allocated(name, node, *devices, users=(), **result):
    """A claim that holds devices of the pool `node`, and is reserved for the pods `users`."""
    results = [
        {"request": "r0", "driver": DRIVER, "pool": node, "device": each, **result}
        for each in devices
    ]
    named = {"key": "metadata.name", "operator": "In", "values": [node]}
    selector = {"nodeSelectorTerms": [{"matchFields": [named]}]}
    reserved = [{"resource": "pods", "name": n, "uid": f"uid-pod-default-{n}"} for n in users]
    allocation = {"devices": {"results": results}, "nodeSelector": selector}
    status = {"allocation": allocation, "reservedFor": reserved}
    return device_claim(name, ask(len(devices)), status=status)


def user(name, *claims, **fields):
    """A pod with these claims, or with the one that has its own name."""
    entries = [{"name": each, "resourceClaimName": each} for each in claims or [name]]
    return pod(name, resourceClaims=entries, **fields)


def asking(*asks, name="p", **devices):
    """A pod, and its claim."""
    return user(name), device_claim(name, *asks, **devices)
