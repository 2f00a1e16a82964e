"""`simulate`: for a person, and in kluster-capacity's shapes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Raw

from kuberth.objects.manifest import manifests_as_json
from kuberth.objects.meta import Object
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.roles import is_daemon, is_static
from kuberth.objects.world import World
from kuberth.planning.simulation import Replay, key_of
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.usage import Usage, usage_of
from kuberth.reports.data import decision_entries
from kuberth.reports.kluster import resource_fields
from kuberth.reports.nodes import node_map, usage_table
from kuberth.reports.page import Mark, Page, Table
from kuberth.reports.text import counted

_NODES_SHOWN = 60


def simulation_data(replay: Replay) -> dict[str, Any]:
    cache = replay.scheduler.cache
    nodes = sorted(zip(cache.nodes.objects, cache.pods_on, strict=True), key=lambda n: n[0].name)
    entries = decision_entries(replay.decisions)
    for entry, decision in zip(entries, replay.decisions, strict=True):
        if node := replay.came_from.get(key_of(decision)):
            entry.current_node = node
    return {
        "unschedulablePods": _manifests(map(replay.pod, replay.unplaced)),
        "details": [_detail(node, pods) for node, pods in nodes],
        "stopReason": _stop_reason(replay),
        "decisions": entries,
        "droppedPods": replay.dropped,
    }


def saved_fields(replay: Replay, world: World) -> dict[str, Any]:
    """Return the fields of kluster-capacity's saved result. Its other commands' stay empty."""
    nodes = world.all(Node)
    return {
        "pods": _manifests(world.all(Pod)),
        "nodes": dict(zip((node.name for node in nodes), _manifests(nodes), strict=True)),
        "pods_for_estimation": None,
        "nodes_to_scale_down": None,
        "select_node_count": 0,
        "scheduler_count": 0,
        "failed_scheduler_count": 0,
        "stop_reason": _stop_reason(replay),
    }


def _manifests(objects: Iterable[Object]) -> list[Raw]:
    return list(map(Raw, manifests_as_json(objects)))


def _detail(node: Node, pods: Sequence[PodInfo]) -> dict[str, Any]:
    requests = Counter[str]()
    for pod in pods:
        requests.update(pod.requests.amounts)
    return {
        "nodeName": node.name,
        "replicas": len(pods),
        "nodeAllocatable": {name: str(amount) for name, amount in node.allocatable.items()},
        "podRequest": resource_fields(requests),
        "onlyDSPod": all(is_daemon(each.pod) for each in pods),
    }


def _stop_reason(replay: Replay) -> str:
    unplaced = len(replay.unplaced)
    pods = len(replay.scheduler.cache.row_of) + unplaced
    if unplaced or not replay.switches.retry:
        return f"AllScheduled: {pods} pod(s) were tried, of which {unplaced} found no node."
    return f"AllSucceed: {pods} pod(s) have a node."


def simulation_page(replay: Replay, wide: bool, before: Usage | None) -> Page:
    """Build the page. Given the usage `before`, as for HTML, it lists everything and has a map."""
    after, unplaced = usage_of(replay.scheduler.cache), replay.unplaced
    moves = sorted(
        (key_of(each), replay.came_from[key_of(each)], each.node) for each in replay.moved
    )
    refusals = [(key_of(e), replay.came_from.get(key_of(e), "-"), e.message) for e in unplaced]
    tables = [
        Table("Moved pods", ["MOVED", "FROM", "TO"], moves, "pod"),
        usage_table(after, wide or before is not None or len(after.nodes) < _NODES_SHOWN),
        Table("Not placed", ["NOT PLACED", "FROM", "WHY"], refusals, "pod", leads=True),
    ]
    answer = list(_answer(replay, len(moves)))
    if before is None:
        return Page("Simulation", answer, not unplaced, tables)
    marks: dict[str, Mark] = dict.fromkeys(replay.switches.exclude_nodes, "removed")
    nodes = node_map(
        before,
        after,
        marks,
        pod_notes=lambda: dict.fromkeys(map(key_of, unplaced), "finds no node"),
    )
    return Page("Simulation", answer, not unplaced, tables, [nodes])


def _answer(replay: Replay, moved: int) -> Iterator[str]:
    pods_on, tried = replay.scheduler.cache.pods_on, len(replay.decisions)
    used = sum(any(not (is_daemon(p.pod) or is_static(p.pod)) for p in pods) for pods in pods_on)
    placed = f"{tried - len(replay.unplaced):,} of {counted(tried, 'pod')}"
    nodes = f"{used:,} of {counted(len(pods_on), 'node')}"
    yield f"Placed {placed} afresh, which leaves {nodes} in use." if tried else "No pod can move."
    if moved:
        yield f"{counted(moved, 'pod')} would be on another node than now."
    if replay.dropped:
        yield (
            f"That leaves out {counted(len(replay.dropped), 'pod')} of the excluded nodes: "
            "--drop-pods-of-excluded-nodes=false places them too."
        )
