"""Compares counting the copies of a small pod with loading the world that they go into."""

import argparse
import tempfile
import time
from pathlib import Path

import kuberth
from kuberth.api.capacity import capacity
from tests import builders as make

_ROW = "{:<12}{:>7}{:>8}{:>9}{:>8}{:>9}{:>7}"
_HEADINGS = ("template", "nodes", "pods", "copies", "load s", "count s", "ratio")
_MOST = 2
TEMPLATES = {
    "pod": make.new(make.pod("small", "100m", "128Mi")),
    # Its default spreading decides the order in which nodes fill, and not the count.
    "deployment": make.deployment("small", 1, "100m", "128Mi"),
}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.capacity", description=__doc__)
    add = parser.add_argument
    add("--nodes", type=int, default=5000, help="default: %(default)s")
    add("--pods-per-node", type=int, default=10, help="running ones (default: %(default)s)")
    add("--runs", type=int, default=3, help="the fastest counts (default: %(default)s)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        items = list(_cluster(options.nodes, options.pods_per_node))
        path = make.write(Path(folder, "cluster.json"), {"kind": "List", "items": items})
        del items
        loading, world = _fastest(options.runs, kuberth.load, path)
    print(_ROW.format(*_HEADINGS))
    slowest, size = 0, (options.nodes, options.nodes * options.pods_per_node)
    for name, template in TEMPLATES.items():
        counting, [found] = _fastest(options.runs, capacity, world, template)
        figures = (f"{each:.2f}" for each in (loading, counting, counting / loading))
        print(_ROW.format(name, *size, found.count, *figures), flush=True)
        slowest = max(slowest, counting)
    if slowest > _MOST * loading:
        raise SystemExit(f"counting costs more than {_MOST} times loading")


def _cluster(nodes, pods_per_node):
    for n in range(nodes):
        name = f"node-{n:05}"
        yield make.node(name, str(16 << n % 3), "128Gi", zone=f"zone-{n % 3}")
        for place in range(pods_per_node):
            app = f"app-{(n * pods_per_node + place) % 500}"
            yield make.pod(f"pod-{n}-{place}", "500m", "1Gi", labels={"app": app}, on=name)


def _fastest(runs, function, *arguments):
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        result = function(*arguments)
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


if __name__ == "__main__":
    main()
