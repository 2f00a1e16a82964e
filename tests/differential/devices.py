"""Random DRA: slices, classes, and claims for the pods of a world."""

from tests.differential.dice import ZONE, ZONES, manifest

API = "resource.k8s.io/v1"
GPUS, LINKS = "gpu.example.com", "link.example.com"
MODELS = ("small", "large")
SELECTORS = (
    f'device.attributes["{GPUS}"].model == "large"',
    f'device.attributes["{GPUS}"].socket == 0',
    f'device.attributes["{GPUS}"].firmware.isGreaterThan(semver("1.2.0"))',
    f'device.capacity["{GPUS}"].memory.compareTo(quantity("30Gi")) >= 0',
    f'cel.bind(gpu, device.attributes["{GPUS}"], "fast" in gpu && gpu.fast)',
)


def with_devices(objects, dice):
    """The objects and their DRA objects. Some of the pods get claims, in place."""
    nodes = [obj["metadata"]["name"] for obj in objects if obj["kind"] == "Node"]
    slices = [_gpus(dice, node) for node in nodes if dice.chance(0.8)]
    free = {s["spec"]["nodeName"]: [each["name"] for each in s["spec"]["devices"]] for s in slices}
    claims, shared = [], []
    for pod in (obj for obj in objects if obj["kind"] == "Pod"):
        meta, node = pod["metadata"], pod["spec"].get("nodeName")
        if node:
            own = [_held(pod, free[node].pop())] if free.get(node) and dice.chance(0.3) else []
            shared += own
        else:
            own = [_claim(dice, meta, n) for n in range(dice.pick(0, 1, 1, 1, 2))]
        claims += own
        nearby = [c for c in shared if c["metadata"]["namespace"] == meta["namespace"]]
        if not node and nearby and dice.chance(0.15):
            own.append(dice.choice(nearby))
        if own:
            pod["spec"]["resourceClaims"] = [
                {"name": f"c{n}", "resourceClaimName": claim["metadata"]["name"]}
                for n, claim in enumerate(own)
            ]
    classes = [
        manifest(API, "DeviceClass", name, spec={"selectors": _cel(f'device.driver == "{name}"')})
        for name in (GPUS, LINKS)
    ]
    return [*objects, *classes, *slices, _links(dice), *claims]


def _cel(*expressions):
    return [{"cel": {"expression": each}} for each in expressions]


def _slice(driver, pool, devices, **reach):
    pool = {"name": pool, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": driver, "pool": pool, "devices": devices, **reach}
    return manifest(API, "ResourceSlice", f"{driver}-{pool['name']}", spec=spec)


def _gpus(dice, node):
    def gpu(number):
        attributes = {
            "model": {"string": dice.choice(MODELS)},
            "socket": {"int": dice.pick(0, 1)},
            "firmware": {"version": dice.pick("1.2.0", "1.10.0", "1.2.0-rc.1")},
            "fast": dice.maybe(0.6, {"bool": dice.chance(0.7)}),
        }
        capacity = {"memory": {"value": dice.pick("16Gi", "40G", "80Gi")}}
        return {"name": f"gpu-{number}", "attributes": attributes, "capacity": capacity}

    return _slice(GPUS, node, [gpu(n) for n in range(dice.randint(1, 5))], nodeName=node)


def _links(dice):
    zone = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": dice.some(ZONES, 2)}]}
    reach = dice.pick({"allNodes": True}, {"nodeSelector": {"nodeSelectorTerms": [zone]}})
    return _slice(LINKS, "fabric", [{"name": f"link-{n}"} for n in range(2)], **reach)


def _demand(dice, may_ask_all=True):
    if dice.chance(0.15):
        return {"deviceClassName": LINKS, "count": dice.pick(1, 1, 2, 3)}
    asks_all = dice.chance(0.12) and may_ask_all
    amount = {"allocationMode": "All"} if asks_all else {"count": dice.pick(1, 1, 1, 2, 3)}
    selectors = _cel(*dice.some(SELECTORS, 1, least=0))
    return {"deviceClassName": GPUS, "selectors": selectors or None, **amount}


def _claim(dice, pod, number):
    def request(name):
        if dice.chance(0.25):
            # In a later alternative for all devices, 1.34 takes the first one's count by mistake.
            choices = [{"name": n, **_demand(dice, n == "a")} for n in "ab"]
            return {"name": name, "firstAvailable": choices}
        return {"name": name, "exactly": _demand(dice)}

    same = [{"matchAttribute": f"{GPUS}/{dice.pick('model', 'socket')}"}]
    requests = [request(f"r{n}") for n in range(dice.pick(1, 1, 2))]
    spec = {"devices": {"requests": requests, "constraints": dice.maybe(0.3, same)}}
    return manifest(API, "ResourceClaim", f"{pod['name']}-{number}", pod["namespace"], spec=spec)


def _held(pod, device):
    meta, node = pod["metadata"], pod["spec"]["nodeName"]
    here = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    result = {"request": "gpu", "driver": GPUS, "pool": node, "device": device}
    status = {
        "allocation": {
            "devices": {"results": [result]},
            "nodeSelector": {"nodeSelectorTerms": [here]},
        },
        "reservedFor": [{"resource": "pods", "name": meta["name"], "uid": meta["uid"]}],
    }
    spec = {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": GPUS}}]}}
    return manifest(API, "ResourceClaim", meta["name"], meta["namespace"], spec=spec, status=status)
