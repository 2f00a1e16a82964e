"""Random worlds, in which every decision is held against a search that tries everything."""

import random
from itertools import combinations, product

import pytest

import kuberth
from tests.builders import node, resource
from tests.pods.plugins.devices import (
    ATTRIBUTES,
    DRIVER,
    ask,
    device,
    device_claim,
    device_class,
    publish,
    user,
)

NODES = "abc"
COUNTER = 4


def random_world(rng):
    """Devices by pool and name, and for each pod its requests' alternatives and its constraint."""
    devices = {
        (pool, f"d{n}"): {
            "model": rng.randrange(2),
            "numa": rng.randrange(2),
            "size": rng.randrange(3),
        }
        for pool in (*NODES, "shared")
        for n in range(rng.randrange(3 if pool == "shared" else 6))
    }

    def alternatives():
        models = None, None, 0, 1
        return [
            (rng.choice([1, 1, 1, 2, 3, 0]), rng.choice(models))
            for _ in range(rng.choice([1, 1, 2]))
        ]

    pods = {}
    for n in range(7):
        requests = [alternatives() for _ in range(rng.randint(1, 3))]
        is_exact = all(count for request in requests for count, _ in request)
        pods[f"p{n}"] = requests, is_exact and rng.random() < 0.4
    return devices, pods


def manifests(devices, pods):
    yield from (*map(node, NODES), device_class())
    for pool in (*NODES, "shared"):
        where = {"allNodes": True} if pool == "shared" else {}
        counters = [{"name": "set", "counters": {"size": {"value": COUNTER}}}]
        cards = [
            device(
                {
                    "consumesCounters": [
                        {"counterSet": "set", "counters": {"size": {"value": it["size"]}}}
                    ]
                },
                **it,
            )
            for (its, _), it in devices.items()
            if its == pool
        ]
        yield publish(pool, name=f"{pool}-counters", slices=2, sharedCounters=counters, **where)
        yield publish(pool, *cards, slices=2, **where)
    for name, (requests, same_numa) in pods.items():
        asks = [
            [ask(n, *([] if m is None else [f"{ATTRIBUTES}.model == {m}"])) for n, m in request]
            for request in requests
        ]
        constraints = [{"matchAttribute": f"{DRIVER}/numa"}] * same_numa
        yield user(name)
        yield device_claim(name, *[a if a[1:] else a[0] for a in asks], constraints=constraints)


def allocations(devices, taken, on, requests, same_numa):
    """Every valid allocation on a node, as a tuple of devices for each request."""

    def choices(request):
        for count, model in request:
            matching = [
                d
                for d, it in devices.items()
                if d[0] in (on, "shared") and model in (None, it["model"])
            ]
            yield from combinations(matching, count or len(matching) or 1)

    for choice in product(*map(choices, requests)):
        chosen = [each for some in choice for each in some]
        used = [*taken, *chosen]
        drawn = [sum(devices[d]["size"] for d in used if d[0] == pool) for pool in (on, "shared")]
        agree = not same_numa or len({devices[d]["numa"] for d in chosen}) == 1
        if len(set(used)) == len(used) and max(drawn) <= COUNTER and agree:
            yield choice


@pytest.mark.parametrize("seed", range(60))
def test_allocations_are_valid_and_a_pod_is_refused_only_if_there_is_none(seed):
    devices, pods = random_world(random.Random(seed))
    world, taken = kuberth.load(*manifests(devices, pods)), []
    decisions = kuberth.schedule(world, kubernetes_version="1.36").decisions
    assert len(decisions) == len(pods)
    for each in decisions:
        requests, same_numa = pods[each.name]
        if each.node:
            got = tuple(
                tuple((d.pool, d.device) for d in each.devices if d.request[:2] == f"r{n}")
                for n in range(len(requests))
            )
            assert got in allocations(devices, taken, each.node, requests, same_numa)
            taken += [(d.pool, d.device) for d in each.devices]
        else:
            assert not any(any(allocations(devices, taken, n, requests, same_numa)) for n in NODES)


def test_a_gang_that_does_not_fit_gives_its_devices_back():
    group = resource(
        "scheduling.x-k8s.io/v1alpha1", "PodGroup", "g", "default", spec={"minMember": 3}
    )
    gang = [user(name, labels={"scheduling.x-k8s.io/pod-group": "g"}, priority=1) for name in "xyz"]
    claims = [*(device_claim(name, ask()) for name in "xyz"), device_claim("p", ask(2))]
    cluster = node("a"), device_class(), publish("a", device(), device())
    decisions = kuberth.schedule(kuberth.load(*cluster, group, *gang, user("p"), *claims)).decisions
    assert {each.name: len(each.devices) for each in decisions} == {"x": 0, "y": 0, "z": 0, "p": 2}
