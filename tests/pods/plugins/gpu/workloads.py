"""Made-up mixes of pods, and the simpler policies to measure against.

A node is (cores, GiB, GPUs), and a pod is (cores, GiB, GPUs, percent of each).
"""

import random
from collections import Counter
from pathlib import Path

from tests import builders as b

EXAMPLE = Path(__file__).parents[4] / "examples/gpu"
CONFIG = EXAMPLE / "scheduler.yaml"
GPU = "nvidia.com/gpu"
NODES = [(96, 384, 8)] * 14 + [(64, 512, 4)] * 8 + [(32, 128, 4)] * 6 + [(48, 192, 2)] * 8


def _whole(rng, counts, cores=(2, 6, 12, 16), memory=(16, 48, 96)):
    gpus = rng.choice(counts)
    return gpus * rng.choice(cores), gpus * rng.choice(memory), gpus, 100


def _part(rng, percents):
    return rng.choice((1, 4, 8)), rng.choice((8, 32)), 1, rng.choice(percents)


MIXES = {
    "whole": lambda rng: _whole(rng, (1, 1, 1, 2, 4)),
    "memory": lambda rng: _whole(rng, (1, 1, 2), (2, 4), (16, 32, 128)),
    "awkward": lambda rng: _part(rng, (20, 30, 35, 45, 60, 70)),
    "both": lambda rng: rng.choice(
        (_part(rng, (25, 50, 75)), _whole(rng, (1, 1, 2)), (4, 8, 0, 100))
    ),
}


def arrivals(mix, seed, nodes=NODES):
    """Until they ask for 130% of the GPUs."""
    rng, pods = random.Random(seed), []
    while sum(gpus * part for *_, gpus, part in pods) < 130 * sum(gpus for *_, gpus in nodes):
        pods.append(MIXES[mix](rng))
    return pods


def node(name, cores, memory, gpus):
    return b.node(name, str(cores), f"{memory}Gi", offers={GPU: str(gpus)})


def pod(name, cores, memory, gpus, part=100, **spec):
    if part < 100:
        spec["meta"] = {"annotations": {"gpu-fraction": f"{part / 100:.6f}"}}
    elif gpus:
        spec["asks"] = {GPU: str(gpus)}
    return b.pod(name, str(cores), f"{memory}Gi", **spec)


def manifests(pods, nodes=NODES):
    yield from (node(f"n{n:02}", *each) for n, each in enumerate(nodes))
    yield from (pod(f"p{n:04}", *each) for n, each in enumerate(pods))


def _ways(free, pod):
    """What each way to place the pod leaves of a node."""
    (cores, memory, devices), (cpu, gib, gpus, part) = free, pod
    for first in range(len(devices) - gpus + 1 if cores >= cpu and memory >= gib else 0):
        if not gpus or devices[first] >= part:
            left = (room - part * (first <= n < first + gpus) for n, room in enumerate(devices))
            yield cores - cpu, memory - gib, tuple(sorted(left))


def allocated(pods, cost):
    """Percents of a GPU, when each pod goes where `cost(before, after)` is least."""
    nodes, total = [(cores, memory, (100,) * gpus) for cores, memory, gpus in NODES], 0
    for each in pods:
        ways = [(cost(f, left), n, left) for n, f in enumerate(nodes) for left in _ways(f, each)]
        if ways:
            _, row, nodes[row] = min(ways)
            total += each[2] * each[3]
    return total


def best_fit(before, after):
    return after[0] / 96 + sum(after[2]) / 800, -sum(room * room for room in after[2])


def one_step(pods):
    """The growth in what the next pod could not use."""
    shapes, known = Counter(each for each in pods if each[2]), {}

    def unusable(free):
        if free not in known:
            known[free] = sum(
                count * sum(r for r in free[2] if r < shape[3] or not any(_ways(free, shape)))
                for shape, count in shapes.items()
            )
        return known[free]

    return lambda before, after: (unusable(after) - unusable(before), best_fit(before, after))
