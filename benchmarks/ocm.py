"""Times the whole `kuberth schedule` process on a hub of Open Cluster Management."""

import argparse
import random

from benchmarks.pods import _fastest, _positive
from tests.ocm import hubs

_ROW = "{:<10}{:>10}{:>12}{:>10}{:>18}{:>10}"
_HEADINGS = ("workload", "clusters", "placements", "seconds", "ms per placement", "peak MB")
_REGIONS, _TEAMS = 20, 50
_UNREACHABLE = f"{hubs.GROUP}/unreachable"


def _hub(clusters, dice):
    yield from hubs.everything(*(f"team-{team}" for team in range(_TEAMS)))
    for n in range(clusters):
        yield hubs.cluster(
            f"cluster-{n}",
            {"env": ("prod", "stage", "dev")[n % 3], "ring": str(n % 7), "site": f"s{n // 10}"},
            claims={"region": f"r{n % _REGIONS}"},
            taints=[hubs.taint(_UNREACHABLE)] * (n % 50 == 49),
            version=f"v1.{dice.randint(29, 34)}.{dice.randint(0, 9)}",
            cpu=dice.randint(8, 512),
            memory=f"{dice.randint(32, 2048)}Gi",
        )
        yield hubs.score(f"cluster-{n}", "usage", free=dice.randint(-100, 100))


def _top_ten(n, dice):
    return {
        "numberOfClusters": 10,
        "predicates": [hubs.predicate({"env": ("prod", "stage")[n % 2]})],
        "prioritizerPolicy": hubs.policy("Exact", ResourceAllocatableMemory=1),
    }


def _third(n, dice):
    return {"predicates": [hubs.predicate({"env": ("prod", "stage", "dev")[n % 3]})]}


def _mixed(n, dice):
    """Hardly two are alike. One in five has CEL, and one in ten takes every cluster that fits."""
    regions = [f"r{region}" for region in dice.sample(range(_REGIONS), dice.randint(4, _REGIONS))]
    expressions = [
        f"semver(managedCluster.status.version.kubernetes.substring(1)).minor() >= {29 + n % 4}",
        f"quantity(managedCluster.status.allocatable.cpu).asInteger() > {dice.randint(8, 40)}",
        f"managedCluster.scores('usage').exists(s, s.value > {dice.randint(-60, -20)})",
    ]
    cel = [dice.choice(expressions)] * (n % 5 == 0)
    weights = {"ResourceAllocatableCPU": dice.randint(0, 3), "usage/free": dice.randint(0, 2)}
    canaries = hubs.group("canary", ring=str(dice.randrange(7)))
    return {
        "numberOfClusters": None if n % 10 == 1 else dice.randint(1, 20),
        "predicates": [hubs.predicate({"env": "prod"}, {"region": regions}, cel)],
        "tolerations": [{"key": _UNREACHABLE, "tolerationSeconds": dice.randint(1, 600)}],
        "prioritizerPolicy": hubs.policy(**weights),
        "decisionStrategy": hubs.groups(f"{dice.randint(20, 100)}%", canaries),
    }


_WORKLOADS = {"top-ten": _top_ten, "a-third": _third, "mixed": _mixed}


def _objects(spec, clusters, placements):
    dice = random.Random(1)
    yield from _hub(clusters, dice)
    for n in range(placements):
        yield hubs.placement(f"app-{n}", f"team-{n % _TEAMS}", **spec(n, dice))


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.ocm", description=__doc__)
    add = parser.add_argument
    add("--workload", action="append", choices=_WORKLOADS, help="repeatable (default: all)")
    add("--clusters", type=_positive, default=3500, help="default: %(default)s")
    add("--placements", type=_positive, default=10_000, help="default: %(default)s")
    add("--runs", type=_positive, default=3, help="the fastest counts (default: %(default)s)")
    options = parser.parse_args()
    print(_ROW.format(*_HEADINGS))
    for name in options.workload or _WORKLOADS:
        size = options.clusters, options.placements
        seconds, peak = _fastest(_objects(_WORKLOADS[name], *size), options.runs)
        each = 1000 * seconds / options.placements
        print(_ROW.format(name, *size, f"{seconds:.2f}", f"{each:.3f}", f"{peak / 1e6:.0f}"))


if __name__ == "__main__":
    main()
