"""Compares deciding one large gang with deciding as many single pods, in CPU time."""

import argparse
import gc
import time

import kuberth
from kuberth.api.public import question_of
from kuberth.pods.batch import Batch
from tests import builders as make

_ROW = "{:<26}{:>8}{:>7}{:>9}{:>12}{:>7}"
_MOST = 10
_GPU, _GROUP = "nvidia.com/gpu", "scheduling.x-k8s.io/pod-group"
_REQUIRED = "kueue.x-k8s.io/podset-required-topology"
_PREFERRED = "kueue.x-k8s.io/podset-preferred-topology"
_APART = make.apart(make.pod_term("kubernetes.io/hostname", "job"))
# The annotations of each pod, and more of its spec. No rack holds a gang.
CASES = {
    "in one block": ({_REQUIRED: "block"}, {}),
    "in the fewest racks": ({_PREFERRED: "rack"}, {}),
    "in a block's fewest racks": ({_REQUIRED: "block", _PREFERRED: "rack"}, {}),
    "near itself, by block": ({}, {"affinity": make.near(make.pod_term("block", "job"))}),
    "refused by every rack": ({_REQUIRED: "rack"}, {}),
    "one to a node, refused": ({_REQUIRED: "block"}, {"affinity": _APART}),
}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.gangs", description=__doc__)
    add = parser.add_argument
    add("--nodes", type=int, default=5000, help="in 300 racks, 15 blocks (default: %(default)s)")
    add("--pods", type=int, default=512, help="default: %(default)s")
    add("--runs", type=int, default=5, help="the fastest counts (default: %(default)s)")
    options = parser.parse_args()
    cluster = kuberth.load(*_cluster(options.nodes))
    print(_ROW.format("gang", "placed", "racks", "gang ms", "singles ms", "ratio"))
    worst = 0
    for name, (notes, spec) in CASES.items():
        gang = kuberth.load(cluster, *_gang(options.pods, notes, spec))
        singles = kuberth.load(cluster, *_pods(options.pods, labels={"app": "job"}, **spec))
        runs = [(_decide(gang), _decide(singles)) for _ in range(options.runs)]
        (together, nodes), (alone, _) = map(min, zip(*runs, strict=True))
        racks = {node.rpartition("-")[0] for node in nodes}
        figures = (f"{each:.1f}" for each in (1000 * together, 1000 * alone, together / alone))
        print(_ROW.format(name, len(nodes), len(racks), *figures), flush=True)
        worst = max(worst, together / alone)
    if worst >= _MOST:
        raise SystemExit(f"a gang costs {_MOST} times as much as its pods, or more")


def _cluster(nodes):
    """Nodes of 8 GPUs, of which pods hold from none to all."""
    for n in range(nodes):
        rack = n * 300 // nodes
        name, labels = f"rack{rack}-{n}", {"rack": f"r{rack}", "block": f"b{rack // 20}"}
        yield make.node(name, "96", "1Ti", labels=labels, offers={_GPU: "8"})
        if taken := (n * n + rack) % 9:
            yield make.pod(f"running-{n}", str(4 * taken), asks={_GPU: str(taken)}, on=name)


def _pods(size, **fields):
    return [make.pod(f"job-{n}", "4", "16Gi", asks={_GPU: "1"}, **fields) for n in range(size)]


def _gang(size, notes, spec):
    kind = "scheduling.x-k8s.io/v1alpha1", "PodGroup"
    labels, meta = {"app": "job", _GROUP: "job"}, {"annotations": notes}
    group = make.resource(*kind, "job", "default", spec={"minMember": size})
    return [group, *_pods(size, labels=labels, meta=meta, **spec)]


def _decide(world):
    """The CPU seconds of deciding, and the nodes given. Filling the cache would hide any gap."""
    question = question_of(world, {})
    batch = Batch(question.scheduler(question.world))
    gc.collect()
    start = time.process_time()
    batch.run()
    return time.process_time() - start, [d.node for d in batch.decisions.values() if d.node]


if __name__ == "__main__":
    main()
