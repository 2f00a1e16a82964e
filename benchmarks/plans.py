"""Times `compress`, `resilience` and scheduling with pools, beside plain scheduling."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

from benchmarks.pod_workloads import mixed
from benchmarks.pods import _positive
from tests import builders as make
from tests.pods.teams.teams import POOL, pool

_ROW = "{:<34}{:>9}{:>8}  {}"
_POOLS = 20


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.plans", description=__doc__)
    add = parser.add_argument
    add("--nodes", type=_positive, default=2000, help="default: %(default)s")
    add("--pods", type=_positive, default=12_000, help="default: %(default)s")
    add("--runs", type=_positive, default=3, help="the fastest counts (default: %(default)s)")
    options = parser.parse_args()
    objects = list(mixed(options.nodes, options.pods))

    def run(command, world, *flags):
        with tempfile.TemporaryDirectory() as folder:
            path = make.write(Path(folder, "world.json"), {"kind": "List", "items": world})
            times = [_timed(command, "-f", path, *flags) for _ in range(options.runs)]
        return min(seconds for seconds, _ in times), times[0][1]

    def show(name, seconds, result=""):
        print(_ROW.format(name, f"{seconds:.2f}", f"{seconds / plain:.2f}", result), flush=True)

    print(_ROW.format("command", "seconds", "ratio", "result"))
    plain, placed = run("schedule", objects)
    show("schedule", plain)
    for teams in _POOLS, 1:
        seconds, answer = run("schedule", list(_in_pools(objects, teams)))
        borrowers = sum(bool(each["decision"]["lender"]) for each in answer["decisions"])
        show(f"schedule, pods in {teams} of {_POOLS} pools", seconds, f"{borrowers} pods borrow")

    nodes = {each["name"]: {"nodeName": each["decision"]["node"]} for each in placed["decisions"]}
    running = [
        obj | {"spec": obj["spec"] | nodes[obj["metadata"]["name"]]}
        if obj["kind"] == "Pod"
        else obj
        for obj in objects
    ]
    seconds, answer = run("compress", running, "--move-bare-pods")
    kept, bound = len(answer["status"]["kept"]), answer["status"]["lowerBound"]
    show("compress", seconds, f"keeps {kept} nodes, and the bound is {bound}")
    show("resilience", run("resilience", running)[0])


def _in_pools(objects, teams):
    yield from (pool(f"t{n}") for n in range(_POOLS))
    for obj in objects:
        meta = dict(obj["metadata"])
        if obj["kind"] == "Node":
            team = zlib.crc32(meta["name"].encode()) % _POOLS
            meta["labels"] = meta["labels"] | {"team": f"t{team}"}
        elif obj["kind"] == "Pod":
            meta["annotations"] = {POOL: f"t{zlib.crc32(meta['labels']['app'].encode()) % teams}"}
        yield obj | {"metadata": meta}


def _timed(*arguments):
    command = [Path(sys.executable).with_name("kuberth"), *arguments, "-o", "json"]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, check=True)
    return time.perf_counter() - start, json.loads(done.stdout)


if __name__ == "__main__":
    main()
