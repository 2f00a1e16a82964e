"""Compares the whole `kuberth schedule` process with the algorithm time of kube-scheduler."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import kube_scheduler
from benchmarks.pod_workloads import WORKLOADS
from tests.controlplane.binaries import UnavailableError

_ROW = "{:<16}{:>7}{:>8}{:>11}{:>10}{:>18}{:>8}"
_HEADINGS = ("workload", "nodes", "pods", "kuberth s", "peak MB", "kube-scheduler s", "ratio")
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def main():
    options = _options()
    print(_ROW.format(*_HEADINGS))
    for name in options.workload or WORKLOADS:
        workload, size = WORKLOADS[name], (options.nodes, options.pods)
        ours, peak = _fastest(workload(*size), options.runs)
        peer = "-", "-"
        if not options.skip_peer:
            theirs = kube_scheduler.algorithm_seconds(workload(*size), options.pods)
            peer = f"{theirs:.2f}", f"{theirs / ours:.1f}"
        print(_ROW.format(name, *size, f"{ours:.2f}", f"{peak / 1e6:.0f}", *peer), flush=True)


def _options():
    parser = argparse.ArgumentParser("python -m benchmarks.pods", description=__doc__)
    add = parser.add_argument
    add("--workload", action="append", choices=WORKLOADS, help="repeatable (default: all)")
    add("--nodes", type=_positive, default=5000, help="default: %(default)s")
    add("--pods", type=_positive, default=15000, help="pending ones (default: %(default)s)")
    add("--runs", type=_positive, default=3, help="kuberth's fastest counts (default: %(default)s)")
    add("--skip-peer", action="store_true", help="leave kube-scheduler out")
    return parser.parse_args()


def _positive(text):
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("must be a whole number above 0")
    return int(text)


def _fastest(objects, runs):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cluster.json")
        # Streamed, because a child's peak memory starts from that of its parent.
        with path.open("w") as file:
            file.write('{"apiVersion": "v1", "kind": "List", "items": [')
            file.writelines("," * bool(n) + json.dumps(obj) for n, obj in enumerate(objects))
            file.write("]}")
        return min(_run_kuberth(path) for _ in range(runs))


def _run_kuberth(path):
    """Seconds from start to exit, and the most bytes of memory held."""
    command = [Path(sys.executable).with_name("kuberth"), "schedule", "-f", path, "-o", "json"]
    start = time.perf_counter()
    with subprocess.Popen([*command, "--check"], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if code := os.waitstatus_to_exitcode(status):
        sys.exit(f"kuberth exited with {code}: if not every pod fits, give more --nodes")
    return seconds, usage.ru_maxrss * _RSS_UNIT


if __name__ == "__main__":
    try:
        main()
    except UnavailableError as error:
        sys.exit(f"{error}; --skip-peer needs no kube-scheduler")
