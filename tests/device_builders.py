"""Manifests of DRA for tests, in the manner of `builders`."""

from tests import builders as b

API = "resource.k8s.io/v1"
DRIVER = "gpu.example.com"


def gpu_class(**spec):
    return b.resource(API, "DeviceClass", "gpu", spec=spec)


def gpus(node, count, **fields):
    """The slice of a node's GPUs. `fields` go into each device."""
    spec = {
        "driver": DRIVER,
        "pool": {"name": node, "generation": 1, "resourceSliceCount": 1},
        "nodeName": node,
        "devices": [{"name": f"gpu-{n}", **fields} for n in range(count)],
    }
    return b.resource(API, "ResourceSlice", f"{node}-gpus", spec=spec)


def asking(count):
    exactly = {"deviceClassName": "gpu", "count": count}
    return {"devices": {"requests": [{"name": "gpu", "exactly": exactly}]}}


def gpu_claim(name, count=1):
    return b.resource(API, "ResourceClaim", name, "default", spec=asking(count))


def gpu_template(count=1):
    return b.resource(API, "ResourceClaimTemplate", "gpus", "default", spec={"spec": asking(count)})


def using(claim=None):
    """A pod's keyword arguments for the named claim, or for one of its own from the template."""
    source = {"resourceClaimName": claim} if claim else {"resourceClaimTemplateName": "gpus"}
    return {"resourceClaims": [{"name": "gpu", **source}]}


def held(claim):
    """The pool and name of each device that a claim's manifest has been allocated."""
    allocation = claim.get("status", {}).get("allocation") or {"devices": {"results": []}}
    return [(each["pool"], each["device"]) for each in allocation["devices"]["results"]]
