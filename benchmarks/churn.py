"""Creates and deletes pods under `kuberth serve pods`, and says whether its memory stays flat."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

from tests import builders as make
from tests.builders import HOSTNAME, ZONE
from tests.controlplane.binaries import UnavailableError
from tests.controlplane.client import Client
from tests.controlplane.plane import ControlPlane
from tests.controlplane.processes import free_ports

_NODES, _ROUND, _REPLICAS, _CLIENTS = 50, 1000, 10, 4
_FEWEST_ROUNDS = 4
_NOISE = 400
"""In bytes a pod: a tenth of what it costs to remember one."""
_ROW = "{:>8}{:>14}{:>17}"

_BOUND = 'scheduler_cache_size{type="pods"}'
_ASSUMED = 'scheduler_cache_size{type="assumed_pods"}'
_REFUSED = 'scheduler_pending_pods{queue="unschedulable"}'
_MEMORY = "process_resident_memory_bytes"


def main():
    rounds = _options().pods // _ROUND
    print(_ROW.format("pods", "MB with them", "MB without them"))
    samples = []
    for number, (full, empty) in enumerate(_churn(rounds), 1):
        print(_ROW.format(number * _ROUND, f"{full / 1e6:.1f}", f"{empty / 1e6:.1f}"), flush=True)
        samples.append(empty)
    # The bounded caches take some 20,000 pods to fill, so a short run counts as growing.
    quarter = rounds // 4
    before, after = median(samples[-2 * quarter : -quarter]), median(samples[-quarter:])
    growth = (after - before) / (quarter * _ROUND)
    is_flat = growth <= _NOISE
    print(
        f"{'flat' if is_flat else 'GROWING'}: {before / 1e6:.1f} MB in the third quarter, "
        f"{after / 1e6:.1f} MB in the last, {growth:+.0f} bytes a pod"
    )
    return 0 if is_flat else 1


def _options():
    parser = argparse.ArgumentParser("python -m benchmarks.churn", description=__doc__)
    text = f"in all, {_ROUND} at a time (default: %(default)s)"
    parser.add_argument("--pods", type=int, default=50_000, help=text)
    options = parser.parse_args()
    if options.pods % _ROUND or options.pods < _FEWEST_ROUNDS * _ROUND:
        parser.error(f"--pods must be a multiple of {_ROUND}, from {_FEWEST_ROUNDS * _ROUND}")
    if sys.platform != "linux":
        parser.error("the scheduler reports its memory only on Linux")
    return options


def _churn(rounds):
    """For each round, the resident bytes while its pods exist, and once they are gone."""
    with ControlPlane() as plane, ThreadPoolExecutor(_CLIENTS) as threads:
        for n in range(_NODES):
            plane.api.create(make.new(make.node(f"node-{n}", "64", "256Gi", zone=f"zone-{n % 3}")))
        memory_at = _start_scheduler(plane)
        clients = [plane.client() for _ in range(_CLIENTS)]
        for first in range(0, rounds * _ROUND, _ROUND):
            pods = [_pod(number) for number in range(first, first + _ROUND)]
            shares = [pods[n::_CLIENTS] for n in range(_CLIENTS)]
            list(threads.map(partial(_each, Client.create), clients, shares))
            refused = sum("nodeSelector" in pod["spec"] for pod in pods)
            full = memory_at(_ROUND - refused, refused)
            # One by one, since deleting a collection can outlast the server's deadline.
            list(threads.map(partial(_each, Client.delete), clients, shares))
            yield full, memory_at(0, 0)


def _start_scheduler(plane):
    """Returns a function that waits for so many pods, and then reads the memory."""
    [port] = free_ports(1)
    scheduler = plane.spawn(
        *(Path(sys.executable).with_name("kuberth"), "serve", "pods"),
        *(f"--kubeconfig={plane.kubeconfig()}", "--kube-api-qps=0", "--secure-port=0"),
        *("--address=127.0.0.1", f"--port={port}"),
    )
    opener = build_opener(ProxyHandler({}))

    def memory_at(bound, refused):
        def settled():
            with closing(opener.open(f"http://127.0.0.1:{port}/metrics", timeout=30)) as reply:
                lines = reply.read().decode().splitlines()
            pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
            metrics = {name: float(value) for name, value in pairs}
            counts = [metrics.get(name) for name in (_BOUND, _ASSUMED, _REFUSED)]
            return counts == [bound, 0, refused] and metrics[_MEMORY]

        what = f"{bound} pods were bound and {refused} refused"
        return scheduler.until(settled, what, seconds=300, pause=0.2)

    return memory_at


def _each(request, client, pods):
    for pod in pods:
        request(client, pod)


def _pod(number):
    """No name, label, size or selector comes back, so whatever is kept about them adds up."""
    serial = number // _REPLICAS
    app = f"app-{serial}"
    rules = (
        {},
        {"nodeSelector": {"pool": app}},  # There is no such pool.
        {"affinity": make.apart(make.pod_term(HOSTNAME, app))},
        {"affinity": make.near(preferred=[(50, make.pod_term(ZONE, app))])},
        {"topologySpreadConstraints": [make.spread(ZONE, app)]},
    )
    spec = rules[serial % len(rules)] | {"schedulerName": "kuberth"}
    labels = {"app": app, "index": str(number)}
    return make.new(
        make.pod(f"{app}-{number}", "100m", f"{65536 + serial}Ki", labels=labels, **spec)
    )


if __name__ == "__main__":
    try:
        sys.exit(main())
    except UnavailableError as error:
        sys.exit(str(error))
