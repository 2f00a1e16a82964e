"""Times the whole `kuberth schedule` process on Karmada's bindings, from its start to its exit."""

import argparse
import random

from benchmarks.pods import _fastest, _positive
from tests.builders import deployment, new
from tests.karmada import fleets

_ROW = "{:<12}{:>10}{:>10}{:>10}{:>14}{:>10}"
_HEADINGS = ("workload", "clusters", "bindings", "seconds", "ms a binding", "peak MB")


def _clusters(dice, count, modelled=False):
    for number in range(count):
        nodes = dice.randint(40, 400)
        sizes = {"cpu": str(nodes * 32), "memory": f"{nodes * 128}Gi", "pods": str(nodes * 110)}
        summary, spec = {"allocatable": sizes}, {"region": f"region-{number % 8}"}
        if modelled:
            spec["resourceModels"] = [
                {"grade": n, "ranges": [{"name": "cpu", "min": 2**n}, _memory(4 * 2**n)]}
                for n in range(6)
            ]
            summary["allocatableModelings"] = [{"grade": n, "count": nodes // 6} for n in range(6)]
        labels = {"tier": "abc"[number % 3]}
        yield fleets.cluster(f"member-{number}", labels=labels, summary=summary, **spec)


def _memory(gibibytes):
    return {"name": "memory", "min": f"{gibibytes}Gi"}


def _binding(dice, number, scheduling, cpu="500m", **rules):
    needs = {"replicaRequirements": {"resourceRequest": {"cpu": cpu, "memory": "1Gi"}}}
    return fleets.binding(
        dice.randint(1, 30), scheduling, name=f"app-{number}", spec=needs, **rules
    )


def dynamic(clusters, bindings, modelled=False):
    """Every binding may use every cluster, and is divided by room."""
    dice = random.Random(1)
    yield from _clusters(dice, clusters, modelled)
    for number in range(bindings):
        yield _binding(dice, number, fleets.DYNAMIC, "100m" if modelled else "500m")


def models(clusters, bindings):
    """The same, on clusters that report resource models."""
    return dynamic(clusters, bindings, modelled=True)


def mixed(clusters, bindings):
    """Every strategy, with selectors and spreading, and requests of its own for each binding."""
    dice = random.Random(1)
    yield from _clusters(dice, clusters)
    regions = [fleets.spread("region", 2, 3), fleets.spread("cluster", 3, 5)]
    placements = [
        (fleets.DYNAMIC, []),
        (fleets.AGGREGATED, []),
        (fleets.EVEN, []),
        (fleets.DUPLICATED, [fleets.spread("cluster", 2, 2)]),
        (fleets.DYNAMIC, regions),
    ]
    for number in range(bindings):
        scheduling, spreads = dice.choice(placements)
        affinity = {"labelSelector": {"matchLabels": {"tier": dice.choice("abc")}}}
        cpu = f"{dice.randint(50, 900)}m"
        yield _binding(
            dice, number, scheduling, cpu, clusterAffinity=affinity, spreadConstraints=spreads
        )


def policies(clusters, bindings):
    """The bindings are first derived from Deployments and one policy."""
    dice = random.Random(1)
    yield from _clusters(dice, clusters)
    yield fleets.policy(replicaScheduling=fleets.DYNAMIC)
    for number in range(bindings):
        yield new(deployment(f"app-{number}", dice.randint(1, 30), "500m", "1Gi"))


WORKLOADS = {each.__name__: each for each in (dynamic, mixed, models, policies)}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.karmada", description=__doc__)
    add = parser.add_argument
    add("--workload", action="append", choices=WORKLOADS, help="repeatable (default: all)")
    add("--clusters", type=_positive, default=100, help="default: %(default)s")
    add("--bindings", type=_positive, default=10000, help="default: %(default)s")
    add("--runs", type=_positive, default=3, help="the fastest counts (default: %(default)s)")
    options = parser.parse_args()
    print(_ROW.format(*_HEADINGS))
    for name in options.workload or WORKLOADS:
        size = options.clusters, options.bindings
        seconds, peak = _fastest(WORKLOADS[name](*size), options.runs)
        each = 1000 * seconds / options.bindings
        print(
            _ROW.format(name, *size, f"{seconds:.2f}", f"{each:.3f}", f"{peak / 1e6:.0f}"),
            flush=True,
        )


if __name__ == "__main__":
    main()
